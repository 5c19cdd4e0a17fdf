#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <vector>

#include "core/src/launch.h"

// What the compiler of plans works on: kernel calls on numbered buffers, with no addresses. Both
// forms of capture make one, and it then goes through these files:
//
//   simplify.cpp     drops copies and dead kernels
//   hoist.cpp        finds what need not be computed at each call
//   fusion.cpp       groups the kernels that can take turns on small tiles
//   kernel_list.cpp  makes the groups ready to run

namespace spoolgrad::detail {

struct Program {
  static constexpr uint32_t kAbsent = ~uint32_t{0};

  struct Buffer {
    size_t bytes;
    /// Buffers that may share bytes have the same `memory`. If they are known to begin at the same
    /// address, they have the same `start` too. Both are numbers of buffers.
    uint32_t memory;
    uint32_t start;
    /// Whether anything may read it after the program.
    bool is_kept = true;
    /// Whether it always holds the same values; or else, whether each change raises its version.
    bool is_constant = false;
    bool has_true_version = false;
  };

  struct Operand {
    bool is_absent() const { return buffer == kAbsent; }
    bool is_written() const { return access != Access::kRead; }

    uint32_t buffer = kAbsent;
    Access access = Access::kRead;
    size_t offset = 0;
  };

  enum Fate : uint8_t { kRuns, kDropped, kHoisted };

  struct Call {
    const char* name;
    void (*kernel)(const void* arguments, Pointers data);
    void (*describe)(const void* arguments, Fields& fields);
    KernelKind kind;
    Fate fate;
    /// Its place among the step's launches, or kAbsent if the compiler has added it.
    uint32_t number;
    /// Where its arguments lie in `Program::arguments`.
    uint32_t first_byte;
    uint32_t bytes;
    SmallVector<Operand, 5> operands = {};
    /// Held during a call that draws random numbers, as it is outside a plan.
    std::recursive_mutex* generator = nullptr;
  };

  /// Returns where the copy begins. Several calls may share it.
  uint32_t add_arguments(const void* given, size_t bytes) {
    const size_t first = (arguments.size() + kArgumentAlignment - 1) & -kArgumentAlignment;
    const auto* begin = static_cast<const std::byte*>(given);
    arguments.resize(first);
    arguments.insert(arguments.end(), begin, begin + bytes);
    return static_cast<uint32_t>(first);
  }

  /// The caller adds the operands.
  Call& add(const KernelCall& call, uint32_t number, uint32_t first_byte) {
    return calls.emplace_back(Call{call.name, call.kernel, call.describe, call.kind, kRuns, number,
                                   first_byte, static_cast<uint32_t>(call.argument_bytes)});
  }
  Call& add(const KernelCall& call, uint32_t number) {
    return add(call, number, add_arguments(call.arguments, call.argument_bytes));
  }

  /// A new buffer that shares no memory.
  uint32_t add_buffer(size_t bytes) {
    const auto number = static_cast<uint32_t>(buffers.size());
    buffers.push_back({bytes, number, number});
    return number;
  }

  template <class Kernel>
  Kernel arguments_of(const Call& call) const {
    std::array<std::byte, sizeof(Kernel)> whole = {};
    std::memcpy(whole.data(), &arguments[call.first_byte], call.bytes);
    return std::bit_cast<Kernel>(whole);
  }
  uint32_t memory_of(const Operand& operand) const { return buffers[operand.buffer].memory; }

  static constexpr size_t kArgumentAlignment = 16;

  Device device = kCPU;
  std::vector<Buffer> buffers;
  std::vector<Call> calls;
  std::vector<std::byte> arguments;
};

/// Lets readers of a copy read its source, and drops each kernel whose results nobody reads.
void simplify(Program& program);

/// Marks the calls that compute constants as hoisted, and adds calls that pack weights for their
/// products. Their results are kept buffers that the plan must provide.
void hoist(Program& program);

}  // namespace spoolgrad::detail
