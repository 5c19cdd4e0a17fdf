#pragma once

#include <cstdint>
#include <optional>

#include "autograd/src/capture/compile/program.h"
#include "ops/src/kernels/loop_plan.h"

// When kernels may take turns on tiles. Cut each kernel's loop into the same number of rows, and
// each buffer that one of them writes into as many slabs. If row i of every kernel touches only
// slab i of those buffers, no row depends on another, and any of them may run first.

namespace spoolgrad::detail {

/// How one operand's elements follow from a kernel's positions, in as few loops as will do. The
/// innermost loop comes first.
struct AccessPattern {
  struct Loop {
    bool operator==(const Loop&) const = default;

    int64_t size;
    int64_t stride;
  };

  AccessPattern() = default;
  AccessPattern(const kernels::LoopPlan& plan, int operand, ScalarType type);
  void add_outer(int64_t size, int64_t stride);

  bool is_contiguous() const { return loops.size() == 1 && loops[0].stride == 1; }
  int64_t elements() const;

  ScalarType dtype = kUInt8;
  SmallVector<Loop, 3> loops;
};

/// A kernel that can compute any range of its positions by itself.
struct Tileable {
  /// Its largest operand, counting repeats.
  int64_t bytes() const;

  int64_t positions;
  /// The work for one position, as parallel_for counts it.
  int64_t cost;
  /// For each operand. That of an absent one means nothing.
  SmallVector<AccessPattern, 5> patterns;
};

std::optional<Tileable> as_tileable(const Program& program, const Program::Call& call);

/// Where among the program's arguments the number lies that stands in for an absent operand of an
/// elementwise call.
size_t first_byte_of_number(const Program::Call& call, size_t operand);

/// Whether a call writes every byte of that operand's buffer, and reads none.
bool overwrites_buffer(const Program& program, const Program::Call& call, const Tileable& tileable,
                       size_t operand);

/// How some accesses to one memory can be cut into slabs.
struct Slabs {
  /// For an access that cannot be cut.
  Slabs() = default;
  Slabs(const AccessPattern& pattern, const Program::Buffer& buffer, size_t offset);
  void join(const Slabs& other);

  /// The number of slabs must divide this.
  int64_t count = 1;
  uint32_t start = 0;
  /// All slabs together.
  int64_t bytes = 0;
  /// The first slab may begin anywhere from `earliest` to `latest`, in bytes: no later than the
  /// first row's first element, and late enough to hold its last. For the right half of each row
  /// of a [n, 8] matrix of floats, that is 0 to 16; for the left half, -16 to 0; for both, 0.
  int64_t earliest = 0;
  int64_t latest = 0;
};

}  // namespace spoolgrad::detail
