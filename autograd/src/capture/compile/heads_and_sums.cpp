#include <algorithm>
#include <unordered_set>

#include "autograd/src/capture/compile/footprint.h"
#include "autograd/src/capture/compile/fusion.h"
#include "ops/src/kernels/convolution.h"
#include "ops/src/kernels/fused_run.h"
#include "ops/src/kernels/matrix.h"
#include "ops/src/kernels/norm.h"

// A product, convolution or norm decides by itself in which pieces it finishes its result, and a
// sum in which pieces it reads its terms. So a run can join them only if each row is one element.

namespace spoolgrad::detail {
namespace {

// How many steps may lie between a run and its head or its sum.
constexpr size_t kMaxDistance = 16;

/// The one operand through which a kernel meets a run, which is contiguous.
struct Joint {
  size_t operand;
  int64_t elements;
  ScalarType dtype;
};

template <class Kernel>
std::optional<Joint> result_of_head(const Program& program, const Program::Call& call,
                                    size_t operand) {
  const auto kernel = program.arguments_of<Kernel>(call);
  if (!kernel.is_large()) return std::nullopt;
  return Joint{operand, kernel.result_size(), kernel.dtype};
}

std::optional<Joint> as_head(const Program& program, const Program::Call& call) {
  switch (call.kind) {
    case KernelKind::kProduct:
      return result_of_head<kernels::MatrixProduct>(program, call, 0);
    case KernelKind::kConvolution:
      return result_of_head<kernels::Convolution>(program, call, kernels::Convolution::kFeatures);
    case KernelKind::kNorm:
      return result_of_head<kernels::Norm>(program, call, 0);
    default:
      return std::nullopt;
  }
}

std::optional<Joint> as_sum(const Program& program, const Program::Call& call) {
  using kernels::Reduce;
  if (call.kind != KernelKind::kReduce) return std::nullopt;
  const auto reduce = program.arguments_of<Reduce>(call);
  if (!cpu::sums_everything(reduce)) return std::nullopt;
  return Joint{Reduce::kInput, reduce.reduced.numel, reduce.input};
}

class Joiner {
 public:
  Joiner(Program& program, std::vector<Group>& groups)
      : program_(program), groups_(groups), locals_(program) {}

  void join(size_t run) {
    Footprint footprint(program_);
    for (const uint32_t position : groups_[run].calls) {
      const std::optional<Tileable> tileable = as_tileable(program_, program_.calls[position]);
      if (!tileable || !is_elementwise(program_.calls[position].kind)) return;
      if (tileable->positions != groups_[run].rows) return;
      footprint.add(program_.calls[position], &*tileable);
    }
    for (size_t other = run + 1; other < std::min(groups_.size(), run + kMaxDistance); ++other) {
      if (try_to_join(run, footprint, other)) return;
    }
    for (size_t other = run; other-- > 0 && other + kMaxDistance > run;) {
      if (try_to_join(run, footprint, other)) return;
    }
  }

 private:
  bool try_to_join(size_t run, const Footprint& footprint, size_t other) {
    if (groups_[other].calls.size() != 1) return false;
    const uint32_t position = groups_[other].calls[0];
    const Program::Call& call = program_.calls[position];
    const bool is_head = other < run;
    const std::optional<Joint> joint = is_head ? as_head(program_, call) : as_sum(program_, call);
    if (!joint || joint->elements != groups_[run].rows || !meets_only_at(call, *joint, footprint)) {
      return false;
    }

    Group joined = groups_[run];
    joined.calls.insert_at(is_head ? 0 : joined.calls.size(), position);
    (is_head ? joined.has_head : joined.has_sum) = true;
    if (!can_repeat(joined, call.operands[joint->operand])) return false;

    // One of the two moves to the other, past all that lies between them.
    const auto [first, last] = std::minmax(run, other);
    const bool first_moves = passes(groups_[first], first + 1, last);
    if (!first_moves && !passes(groups_[last], first + 1, last)) return false;
    const uint32_t met = call.operands[joint->operand].buffer;
    if (is_head && program_.buffers[met].bytes == joint->elements * elementSize(joint->dtype)) {
      work_in_place(joined, met);
    }
    groups_[first_moves ? first : last] = {};
    groups_[first_moves ? last : first] = std::move(joined);
    return true;
  }

  bool meets_only_at(const Program::Call& call, const Joint& joint, const Footprint& run) const {
    Program::Call others = call;
    others.operands[joint.operand] = {};
    Program::Call only = call;
    only.operands = {call.operands[joint.operand]};
    Footprint of_joint(program_);
    of_joint.add(only);
    const Tileable elements{
        joint.elements, 0, {AccessPattern(kernels::LoopPlan(joint.elements, 1), 0, joint.dtype)}};
    return run.conflicts_with(only) && run.rows_with(only, elements) == joint.elements &&
           !run.conflicts_with(others) && !of_joint.conflicts_with(others);
  }

  // Whether a row gives the same if it is computed again. A head writes its result again first.
  bool can_repeat(const Group& joined, const Program::Operand& joint) const {
    const std::vector<uint32_t> local_list = locals_.of(joined);
    const std::unordered_set<uint32_t> locals(local_list.begin(), local_list.end());
    std::unordered_set<uint32_t> made;
    std::unordered_set<uint32_t> inputs;
    std::unordered_set<uint32_t> written;
    for (size_t i = joined.has_head; i + joined.has_sum < joined.calls.size(); ++i) {
      const Program::Call& call = program_.calls[joined.calls[i]];
      for (const Program::Operand& it : call.operands) {
        if (it.is_absent() || locals.contains(it.buffer)) continue;
        if (it.is_written()) written.insert(program_.memory_of(it));
        if (!it.is_written() && !made.contains(it.buffer)) inputs.insert(program_.memory_of(it));
      }
      const std::optional<Tileable> tileable = as_tileable(program_, call);
      if (tileable && overwrites_buffer(program_, call, *tileable, 0)) {
        made.insert(call.operands[0].buffer);
      }
    }
    if (joined.has_head) inputs.erase(program_.memory_of(joint));
    return std::ranges::none_of(inputs, [&](uint32_t memory) { return written.contains(memory); });
  }

  // If only the epilogue reads the head's result, the head can write where the epilogue's own
  // result goes. Then each piece goes out to memory once.
  void work_in_place(const Group& joined, uint32_t result) {
    const uint32_t heir = heir_of(joined, result);
    for (size_t i = 0; heir != Program::kAbsent && i < joined.calls.size(); ++i) {
      for (Program::Operand& it : program_.calls[joined.calls[i]].operands) {
        if (it.buffer == result) it.buffer = heir;
      }
    }
  }

  uint32_t heir_of(const Group& joined, uint32_t result) const {
    if (program_.buffers[result].is_kept) return Program::kAbsent;
    const std::vector<uint32_t> locals = locals_.of(joined);
    std::unordered_set<uint32_t> touched;
    uint32_t mentions_left = locals_.mentions(result);
    for (const uint32_t position : joined.calls) {
      const Program::Call& call = program_.calls[position];
      // Its result comes last: the call that reads the head's for the last time may write over it.
      for (size_t k = call.operands.size(); k-- > 0;) {
        const Program::Operand& it = call.operands[k];
        if (it.is_absent() || std::ranges::count(locals, it.buffer) > 0) continue;
        const bool is_untouched = touched.insert(program_.memory_of(it)).second;
        if (it.buffer == result) {
          --mentions_left;
        } else if (k == 0 && is_untouched && mentions_left == 0 && can_inherit(call, result)) {
          return it.buffer;
        }
      }
    }
    return Program::kAbsent;
  }

  bool can_inherit(const Program::Call& call, uint32_t result) const {
    const std::optional<Tileable> tileable = as_tileable(program_, call);
    const Program::Buffer& heir = program_.buffers[call.operands[0].buffer];
    return tileable && overwrites_buffer(program_, call, *tileable, 0) &&
           heir.bytes == program_.buffers[result].bytes;
  }

  bool passes(const Group& moving, size_t begin, size_t end) const {
    Footprint footprint(program_);
    for (const uint32_t position : moving.calls) footprint.add(program_.calls[position]);
    for (size_t i = begin; i < end; ++i) {
      for (const uint32_t position : groups_[i].calls) {
        const Program::Call& call = program_.calls[position];
        if (!is_pure(call.kind) || footprint.conflicts_with(call)) return false;
      }
    }
    return true;
  }

  Program& program_;
  std::vector<Group>& groups_;
  /// work_in_place() adds mentions of a buffer, but one that is local to no run either way.
  Locals locals_;
};

}  // namespace

void join_heads_and_sums(Program& program, std::vector<Group>& groups) {
  Joiner joiner(program, groups);
  for (size_t i = 0; i < groups.size(); ++i) {
    if (groups[i].is_fused() && !groups[i].has_head && !groups[i].has_sum) joiner.join(i);
  }
  std::erase_if(groups, [](const Group& group) { return group.calls.empty(); });
}

}  // namespace spoolgrad::detail
