#include "autograd/src/capture/compile/fusion.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "autograd/src/capture/compile/footprint.h"
#include "autograd/src/capture/compile/gpu_run.h"

namespace spoolgrad::detail {
namespace {

// A tile has at least one row, and should still fit the first-level cache.
constexpr int64_t kMaxRowBytes = 16 << 10;

/// Goes through the calls with one run open. A call joins that if it can. If not, it goes before
/// the run or waits behind it, so that a loss or a small constant does not cut the run in two.
class Grouper {
 public:
  explicit Grouper(const Program& program)
      : program_(program), run_(program), behind_(program), gpu_run_(program) {}

  void add(uint32_t position) {
    const Program::Call& call = program_.calls[position];
    if (!is_pure(call.kind)) {
      close_run();
      return emit(position);
    }
    const std::optional<Tileable> tileable = as_tileable(program_, call);
    const bool must_wait = behind_.conflicts_with(call);
    if (tileable && !members_.empty() && !must_wait && try_to_join(position, *tileable)) return;
    if (tileable && could_start_run(call, *tileable) && !would_cut_run(call, *tileable)) {
      close_run();
      if (try_to_join(position, *tileable)) return;
    }
    if (members_.empty() || !(must_wait || run_.conflicts_with(call))) return emit(position);
    waiting_.push_back(position);
    behind_.add(call);
  }

  std::vector<Group> finish() {
    close_run();
    return std::move(groups_);
  }

 private:
  bool could_start_run(const Program::Call& call, const Tileable& tileable) const {
    if (program_.device.is_cuda()) return is_elementwise(call.kind);
    return tileable.patterns[0].elements() >= kernels::kFewestToFuse;
  }

  // On a GPU even one number is worth a run, but not the end of a run of longer tensors.
  bool would_cut_run(const Program::Call& call, const Tileable& tileable) const {
    return !members_.empty() && tileable.positions == 1 && !run_.conflicts_with(call) &&
           !behind_.conflicts_with(call);
  }

  bool try_to_join(uint32_t position, const Tileable& tileable) {
    const Program::Call& call = program_.calls[position];
    const int64_t rows = run_.rows_with(call, tileable);
    const int64_t largest = std::max(largest_, tileable.bytes());
    if (program_.device.is_cuda()) {
      if (rows != tileable.positions || !gpu_run_.try_to_add(call, tileable)) return false;
    } else {
      const bool belongs = members_.empty() || run_.conflicts_with(call) ||
                           (rows == run_.rows() && could_start_run(call, tileable));
      if (!belongs || largest / rows > kMaxRowBytes) return false;
    }
    members_.push_back(position);
    run_.add(call, &tileable);
    largest_ = largest;
    return true;
  }

  void emit(uint32_t position) { groups_.push_back({{position}}); }

  // Even a run of one call is marked as fused for now, since it may become an epilogue.
  void close_run() {
    if (members_.empty()) return;
    groups_.push_back({members_, run_.rows()});
    for (const uint32_t position : waiting_) emit(position);
    members_.clear();
    waiting_.clear();
    run_ = behind_ = Footprint(program_);
    gpu_run_ = GpuRun(program_);
    largest_ = 0;
  }

  const Program& program_;
  std::vector<Group> groups_;
  std::vector<uint32_t> members_;
  std::vector<uint32_t> waiting_;
  Footprint run_;
  Footprint behind_;
  GpuRun gpu_run_;
  int64_t largest_ = 0;
};

// Kernels that share no memory save no pass over it by taking turns.
bool shares_memory(const Program& program, const Group& run) {
  std::unordered_map<uint32_t, uint32_t> first_users;
  return std::ranges::any_of(run.calls, [&](uint32_t position) {
    return std::ranges::any_of(program.calls[position].operands, [&](const Program::Operand& it) {
      return !it.is_absent() &&
             first_users.emplace(program.memory_of(it), position).first->second != position;
    });
  });
}

}  // namespace

Locals::Locals(const Program& program) : program_(program), mentions_(program.buffers.size()) {
  for (const Program::Call& call : program.calls) {
    for (const Program::Operand& operand : call.operands) {
      if (call.fate != Program::kDropped && !operand.is_absent()) ++mentions_[operand.buffer];
    }
  }
}

std::vector<uint32_t> Locals::of(const Group& run) const {
  std::vector<uint32_t> locals;
  std::unordered_map<uint32_t, uint32_t> seen;
  for (const uint32_t position : run.calls) {
    const Program::Call& call = program_.calls[position];
    const std::optional<Tileable> tileable = as_tileable(program_, call);
    for (size_t k = 0; k < call.operands.size(); ++k) {
      const uint32_t buffer = call.operands[k].buffer;
      if (buffer == Program::kAbsent || ++seen[buffer] > 1) continue;
      if (!program_.buffers[buffer].is_kept && tileable &&
          overwrites_buffer(program_, call, *tileable, k)) {
        locals.push_back(buffer);
      }
    }
  }
  std::erase_if(locals, [&](uint32_t buffer) { return seen[buffer] < mentions_[buffer]; });
  return locals;
}

std::vector<Group> fuse(Program& program, Program::Fate fate) {
  Grouper grouper(program);
  for (uint32_t i = 0; i < program.calls.size(); ++i) {
    if (program.calls[i].fate == fate) grouper.add(i);
  }
  std::vector<Group> groups = grouper.finish();
  if (program.device.is_cpu()) join_heads_and_sums(program, groups);
  const Locals locals(program);
  std::vector<Group> steps;
  for (Group& group : groups) {
    if (group.calls.size() > 1 && (program.device.is_cuda() || shares_memory(program, group))) {
      group.locals = locals.of(group);
      steps.push_back(std::move(group));
    } else {
      for (const uint32_t position : group.calls) steps.push_back({{position}});
    }
  }
  return steps;
}

}  // namespace spoolgrad::detail
