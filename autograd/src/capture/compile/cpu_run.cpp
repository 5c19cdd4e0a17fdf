#include "autograd/src/capture/compile/cpu_run.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

#include "autograd/src/capture/compile/arena.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/softmax.h"

namespace spoolgrad::detail {
namespace {

int64_t knob(const char* name, int64_t usual) {
  const char* set = std::getenv(name);
  return set ? std::atoi(set) : usual;
}
// A tile's scratch space should leave half of the first-level cache to what streams past it.
const int64_t kScratchBytes = knob("K_SCRATCH", 16 << 10);
// But starting a member costs about as much as a flat loop over a few hundred bytes, and any other
// kernel takes ten times as long to start. Then a long run spills into the second-level cache.
const int64_t kMinFlatBytes = knob("K_FLAT", 2 << 10);
const int64_t kMinGeneralBytes = knob("K_GENERAL", 16 << 10);
const int64_t kMaxBytes = knob("K_MAX", 4 << 10);

template <class Kernel>
void call_part(const void* arguments, Pointers data, int64_t begin, int64_t end) {
  cpu::run_part(*static_cast<const Kernel*>(arguments), data, begin, end);
}

auto part_function_of(KernelKind kind) {
  switch (kind) {
    case KernelKind::kMap:
      return call_part<kernels::Map>;
    case KernelKind::kCopy:
      return call_part<kernels::Copy>;
    case KernelKind::kReduce:
      return call_part<kernels::Reduce>;
    case KernelKind::kSoftmax:
      return call_part<kernels::Softmax>;
    default:
      return call_part<kernels::SoftmaxBackward>;
  }
}

Tileable tileable_member(const Program& program, const Program::Call& call) {
  return as_tileable(program, call).value_or(Tileable{});
}

}  // namespace

std::optional<cpu::FlatLoop> as_flat_loop(const Program& program, const Program::Call& call) {
  if (program.device.is_cuda() || !is_elementwise(call.kind)) return std::nullopt;
  return call.kind == KernelKind::kMap ? cpu::as_flat_loop(program.arguments_of<kernels::Map>(call))
                                       : cpu::as_flat_loop(program.arguments_of<kernels::Copy>(call));
}

CpuRun::CpuRun(const Program& program, const Group& group)
    : program_(program),
      group_(group),
      members_(group.calls.data() + group.has_head,
               group.calls.size() - group.has_head - group.has_sum) {
  choose_tile();
  scratch_bytes_ = lay_out(rows_per_tile_);
}

void CpuRun::choose_tile() {
  int64_t row_bytes = 1;
  int64_t fewest = 1;
  int64_t unit = 1;
  for (const uint32_t position : members_) {
    const Program::Call& call = program_.calls[position];
    const Tileable member = tileable_member(program_, call);
    cost_ += member.cost * (member.positions / group_.rows);
    row_bytes = std::max(row_bytes, member.bytes() / group_.rows);
    fewest = std::max(fewest, as_flat_loop(program_, call) ? kMinFlatBytes : kMinGeneralBytes);
    // Whole registers and cache lines.
    constexpr int64_t kLanes = 16;
    unit = std::max(unit, kLanes / std::gcd(kLanes, member.positions / group_.rows));
  }
  constexpr int64_t kTrialRows = 64;
  const auto scratch_of_trial = static_cast<int64_t>(std::max<size_t>(lay_out(kTrialRows), 1));
  const int64_t fitting = std::min(kScratchBytes * kTrialRows / scratch_of_trial, kMaxBytes / row_bytes);
  rows_per_tile_ = std::max(fitting, divide_up(fewest, row_bytes));
  if (rows_per_tile_ > unit) rows_per_tile_ -= rows_per_tile_ % unit;
  if (group_.has_sum) rows_per_tile_ = cpu::kRowsPerSummedTile;
}

size_t CpuRun::lay_out(int64_t rows) {
  std::vector<Lifetime> lifetimes;
  offsets_.clear();
  for (const uint32_t buffer : group_.locals) {
    offsets_[buffer] = lifetimes.size();
    lifetimes.push_back({program_.buffers[buffer].bytes / group_.rows * rows, SIZE_MAX, 0});
  }
  for (size_t i = 0; i < group_.calls.size(); ++i) {
    for (const Program::Operand& operand : program_.calls[group_.calls[i]].operands) {
      const auto local = offsets_.find(operand.buffer);
      if (local == offsets_.end()) continue;
      Lifetime& lifetime = lifetimes[local->second];
      lifetime = {lifetime.bytes, std::min(lifetime.first, i), i};
    }
  }
  const ArenaLayout layout = lay_out_arena(lifetimes);
  for (auto& [buffer, place] : offsets_) place = layout.offsets[place];
  return layout.bytes;
}

cpu::FusedRun CpuRun::outline() const {
  return {{}, group_.rows, rows_per_tile_, cost_, scratch_bytes_};
}

cpu::FusedRun::Member CpuRun::member(const Program::Call& call) const {
  const Tileable tileable = tileable_member(program_, call);
  const std::optional<cpu::FlatLoop> loop = as_flat_loop(program_, call);
  cpu::FusedRun::Member member{.positions_per_row = tileable.positions / group_.rows};
  if (loop) {
    member.loop = *loop;
  } else {
    member.part = part_function_of(call.kind);
  }
  for (size_t k = 0; k < call.operands.size(); ++k) {
    const auto width = static_cast<int64_t>(elementSize(tileable.patterns[k].dtype));
    const bool moves = loop && !loop->is_repeated(k);
    member.places[k] = place_of(call.operands[k], moves ? member.positions_per_row * width : 0, !loop);
  }
  return member;
}

cpu::FusedRun::Place CpuRun::place_of(const Program::Operand& operand, int64_t row_bytes,
                                      bool finds_rows) const {
  if (operand.is_absent()) return {};
  const auto local = offsets_.find(operand.buffer);
  if (local == offsets_.end()) return {0, static_cast<int32_t>(row_bytes), 0};
  const auto slab = static_cast<int32_t>(program_.buffers[operand.buffer].bytes / group_.rows);
  return {local->second + operand.offset, finds_rows ? -slab : 0, 1};
}

}  // namespace spoolgrad::detail
