#include "autograd/src/capture/compile/slab.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/src/kernels/fused_run.h"
#include "ops/src/kernels/softmax.h"

namespace spoolgrad::detail {
namespace {

using kernels::LoopPlan;

// An operand that lies across the innermost loop needs square panels, which rows would cut up.
bool has_transposed_operand(const LoopPlan& plan) {
  for (int k = 0; k < plan.operand_count; ++k) {
    for (int dim = 1; dim < plan.dims; ++dim) {
      if (plan.strides[0][k] > 1 && plan.strides[dim][k] == 1) return true;
    }
  }
  return false;
}

std::optional<Tileable> tileable_elements(const LoopPlan& plan, const ScalarType* dtypes,
                                          int64_t cost) {
  if (plan.numel == 0 || has_transposed_operand(plan)) return std::nullopt;
  Tileable tileable{plan.numel, cost, {}};
  for (int k = 0; k < plan.operand_count; ++k) tileable.patterns.emplace_back(plan, k, dtypes[k]);
  return tileable;
}

std::optional<Tileable> tileable_rows(const kernels::Reduce& reduce, const Program::Call& call) {
  using kernels::Reduce;
  const bool has_extras = !std::all_of(call.operands.begin() + Reduce::kA, call.operands.end(),
                                       [](const Program::Operand& it) { return it.is_absent(); });
  if (has_extras || !cpu::reduces_rows(reduce)) return std::nullopt;
  Tileable tileable{reduce.kept.numel, reduce.reduced.numel, {}};
  AccessPattern& input = tileable.patterns.emplace_back(reduce.reduced, 0, reduce.input);
  input.add_outer(reduce.kept.numel, reduce.kept.strides[0][Reduce::kInput]);
  tileable.patterns.emplace_back(reduce.kept, Reduce::kResult, reduce.folding.result);
  tileable.patterns.resize(call.operands.size());
  return tileable;
}

std::optional<Tileable> tileable_lines(const kernels::Softmax& softmax, size_t operands) {
  constexpr int64_t kCostOfElement = 8;
  const kernels::Axis& axis = softmax.axis;
  if (axis.inner != 1) return std::nullopt;
  const AccessPattern whole(LoopPlan(axis.outer * axis.length, 1), 0, softmax.dtype);
  return Tileable{axis.outer, kCostOfElement * axis.length, {operands, whole}};
}

}  // namespace

size_t first_byte_of_number(const Program::Call& call, size_t operand) {
  if (call.kind == KernelKind::kCopy) return call.first_byte + offsetof(kernels::Copy, constant);
  return call.first_byte + offsetof(kernels::Map, constants) + operand * sizeof(Element);
}

AccessPattern::AccessPattern(const LoopPlan& plan, int operand, ScalarType type) : dtype(type) {
  for (int dim = 0; dim < plan.dims; ++dim) add_outer(plan.sizes[dim], plan.strides[dim][operand]);
}

void AccessPattern::add_outer(int64_t size, int64_t stride) {
  if (loops.empty()) return loops.push_back({size, size == 1 ? 1 : stride});
  if (size > 1 && stride != loops.back().size * loops.back().stride) {
    return loops.push_back({size, stride});
  }
  loops.back().size *= size;
}

int64_t AccessPattern::elements() const {
  int64_t count = 1;
  for (const Loop& loop : loops) count *= loop.size;
  return count;
}

int64_t Tileable::bytes() const {
  int64_t largest = 0;
  for (const AccessPattern& it : patterns) {
    largest = std::max(largest, it.elements() * static_cast<int64_t>(elementSize(it.dtype)));
  }
  return largest;
}

std::optional<Tileable> as_tileable(const Program& program, const Program::Call& call) {
  switch (call.kind) {
    case KernelKind::kMap: {
      const auto map = program.arguments_of<kernels::Map>(call);
      return tileable_elements(map.plan, map.dtypes, cpu::element_cost(map));
    }
    case KernelKind::kCopy: {
      const auto copy = program.arguments_of<kernels::Copy>(call);
      const ScalarType dtypes[] = {copy.to, copy.from};
      return tileable_elements(copy.plan, dtypes, 1);
    }
    case KernelKind::kReduce:
      return tileable_rows(program.arguments_of<kernels::Reduce>(call), call);
    case KernelKind::kSoftmax:
    case KernelKind::kSoftmaxBackward:
      return tileable_lines(program.arguments_of<kernels::Softmax>(call), call.operands.size());
    default:
      return std::nullopt;
  }
}

bool overwrites_buffer(const Program& program, const Program::Call& call, const Tileable& tileable,
                       size_t operand) {
  const Program::Operand& written = call.operands[operand];
  const AccessPattern& pattern = tileable.patterns[operand];
  const auto is_it = [&](const Program::Operand& it) { return it.buffer == written.buffer; };
  return written.access == Access::kWrite && std::ranges::count_if(call.operands, is_it) == 1 &&
         pattern.is_contiguous() &&
         std::cmp_equal(pattern.elements() * elementSize(pattern.dtype),
                        program.buffers[written.buffer].bytes);
}

// Only the outermost loop is cut. A row is some steps of that, each with all the inner loops.
Slabs::Slabs(const AccessPattern& pattern, const Program::Buffer& buffer, size_t offset)
    : start(buffer.start) {
  const auto [steps, stride] = pattern.loops.back();
  if (stride <= 0) return;
  int64_t below = 0;
  int64_t above = 0;
  for (size_t i = 0; i + 1 < pattern.loops.size(); ++i) {
    const int64_t reach = (pattern.loops[i].size - 1) * pattern.loops[i].stride;
    (reach < 0 ? below : above) += reach;
  }
  const auto width = static_cast<int64_t>(elementSize(pattern.dtype));
  bytes = steps * stride * width;
  latest = static_cast<int64_t>(offset) + below * width;
  earliest = static_cast<int64_t>(offset) + (above + 1 - stride) * width;
  count = earliest <= latest ? steps : 1;
}

void Slabs::join(const Slabs& other) {
  latest = std::min(latest, other.latest);
  earliest = std::max(earliest, other.earliest);
  const bool line_up = start == other.start && bytes == other.bytes && earliest <= latest;
  count = line_up ? std::gcd(count, other.count) : 1;
}

}  // namespace spoolgrad::detail
