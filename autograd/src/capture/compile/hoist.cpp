#include <algorithm>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "autograd/src/capture/compile/program.h"
#include "ops/src/kernels/copy.h"
#include "ops/src/kernels/matrix.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::detail {
namespace {

// What is hoisted keeps its memory between calls, so there is a limit to it. A large constant gains
// more from being fused.
constexpr size_t kMaxHoistedBytes = 1 << 20;
constexpr size_t kLargestConstant = 64 << 10;

/// Finds the temporaries that are complete before anything that varies reads them, and whose every
/// writer reads only constants.
class ConstantFinder {
 public:
  explicit ConstantFinder(Program& program) : program_(program) {
    for (const Program::Buffer& it : program.buffers) {
      varies_.push_back(!it.is_constant && (it.is_kept || it.bytes > kLargestConstant));
    }
  }

  /// Returns how many bytes the hoisted calls write.
  size_t hoist() {
    // A later write can spoil a buffer that has already passed for a constant, so go round again.
    constexpr int kMaxRounds = 8;
    for (int round = 0; round < kMaxRounds; ++round) {
      if (mark_calls()) return bytes_;
    }
    for (Program::Call& call : program_.calls) {
      if (call.fate == Program::kHoisted) call.fate = Program::kRuns;
    }
    return 0;
  }

 private:
  enum State : uint8_t { kUnwritten, kWritten, kInUse };

  bool mark_calls() {
    states_.assign(program_.buffers.size(), kUnwritten);
    bytes_ = 0;
    bool is_settled = true;
    for (Program::Call& call : program_.calls) {
      if (call.fate == Program::kDropped) continue;
      const bool is_constant = makes_constant(call);
      call.fate = is_constant ? Program::kHoisted : Program::kRuns;
      for (const Program::Operand& operand : call.operands) {
        if (operand.is_absent() || varies_[operand.buffer]) continue;
        State& state = states_[operand.buffer];
        if (!operand.is_written()) {
          if (!is_constant) state = kInUse;
        } else if (is_constant) {
          if (std::exchange(state, kWritten) == kUnwritten) bytes_ += size_of(operand);
        } else {
          varies_[operand.buffer] = true;
          is_settled &= state == kUnwritten;
        }
      }
    }
    return is_settled;
  }

  bool makes_constant(const Program::Call& call) const {
    return is_pure(call.kind) && std::ranges::all_of(call.operands, [&](const auto& it) {
             if (it.is_absent()) return true;
             if (varies_[it.buffer] || !it.is_written()) return !varies_[it.buffer];
             return states_[it.buffer] != kInUse && bytes_ + size_of(it) <= kMaxHoistedBytes;
           });
  }

  size_t size_of(const Program::Operand& it) const { return program_.buffers[it.buffer].bytes; }

  Program& program_;
  std::vector<bool> varies_;
  std::vector<State> states_;
  size_t bytes_ = 0;
};

/// A product with a transposed b, as in a linear layer, starts by transposing that. This does it
/// once for all products that share b: between calls if the plan never writes it.
class WeightPacker {
 public:
  WeightPacker(Program& program, size_t budget)
      : program_(program), budget_(budget), writes_(program.buffers.size()) {}

  void pack() {
    std::vector<Program::Call> calls = std::exchange(program_.calls, {});
    program_.calls.reserve(calls.size());
    std::map<Weight, std::vector<size_t>> users;
    for (size_t i = 0; i < calls.size(); ++i) {
      if (calls[i].fate != Program::kRuns) continue;
      if (const std::optional<Weight> weight = weight_of(calls[i])) users[*weight].push_back(i);
      for (const Program::Operand& it : calls[i].operands) {
        if (!it.is_absent() && it.is_written()) ++writes_[program_.memory_of(it)];
      }
    }
    std::map<size_t, const std::vector<size_t>*> by_first_user;
    for (const auto& [weight, products] : users) by_first_user[products.front()] = &products;
    for (size_t i = 0; i < calls.size(); ++i) {
      if (const auto found = by_first_user.find(i); found != by_first_user.end()) {
        pack_for(calls, *found->second);
      }
      program_.calls.push_back(std::move(calls[i]));
    }
  }

 private:
  static constexpr size_t kB = 2, kAddend = 3;
  /// Its buffer, offset, dtype and layout, and how often its memory has been written before.
  using Weight = std::tuple<uint32_t, size_t, ScalarType, int64_t, int64_t, int64_t, size_t>;

  std::optional<Weight> weight_of(const Program::Call& call) const {
    if (call.kind != KernelKind::kProduct) return std::nullopt;
    const auto product = program_.arguments_of<kernels::MatrixProduct>(call);
    if (!cpu::transposes_b(product, !call.operands[kAddend].is_absent())) return std::nullopt;
    const Program::Operand& b = call.operands[kB];
    return Weight{b.buffer,
                  b.offset,
                  product.dtype,
                  product.k,
                  product.n,
                  product.strides[kB].column,
                  writes_[program_.memory_of(b)]};
  }

  void pack_for(std::vector<Program::Call>& calls, const std::vector<size_t>& products) {
    const Program::Operand b = calls[products.front()].operands[kB];
    const auto first = program_.arguments_of<kernels::MatrixProduct>(calls[products.front()]);
    const size_t bytes = first.k * first.n * elementSize(first.dtype);
    const bool stands =
        program_.buffers[b.buffer].has_true_version && writes_[program_.memory_of(b)] == 0;
    if (bytes > budget_ || (!stands && products.size() == 1)) return;
    budget_ -= bytes;

    const uint32_t packed = program_.add_buffer(bytes);
    program_.buffers[packed].is_kept = stands;
    const Dims sizes{first.k, first.n};
    const kernels::Copy copy{
        first.dtype,
        first.dtype,
        {},
        false,
        {sizes, {{sizes, {first.n, 1}}, {sizes, {1, first.strides[kB].column}}}}};
    Program::Call& call =
        program_.add(kernel_call<&cpu::run<kernels::Copy>>("pack", copy, {}), Program::kAbsent);
    call.operands = {{packed, Access::kWrite}, b};
    call.fate = stands ? Program::kHoisted : Program::kRuns;

    for (const size_t i : products) {
      auto product = program_.arguments_of<kernels::MatrixProduct>(calls[i]);
      product.strides[kB] = {product.n, 1};
      product.b_was_transposed = true;
      calls[i].first_byte = program_.add_arguments(&product, sizeof(product));
      calls[i].operands[kB] = {packed};
    }
  }

  Program& program_;
  size_t budget_;
  /// For each memory, how many calls write it.
  std::vector<size_t> writes_;
};

}  // namespace

void hoist(Program& program) {
  const size_t constant_bytes = ConstantFinder(program).hoist();
  for (const Program::Call& call : program.calls) {
    for (const Program::Operand& it : call.operands) {
      if (call.fate == Program::kHoisted && !it.is_absent())
        program.buffers[it.buffer].is_kept = true;
    }
  }
  WeightPacker(program, kMaxHoistedBytes - std::min(constant_bytes, kMaxHoistedBytes)).pack();
}

}  // namespace spoolgrad::detail
