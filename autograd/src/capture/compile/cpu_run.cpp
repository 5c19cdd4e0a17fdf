#include "autograd/src/capture/compile/cpu_run.h"

#include <algorithm>
#include <numeric>

#include "autograd/src/capture/compile/arena.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/kernels/softmax.h"

namespace spoolgrad::detail {
namespace {

// How much of each operand a tile has. Starting a flat loop costs about as much as running it over
// a kilobyte, and any other kernel takes several times as long to start. So a run with more than
// about eight values alive at once spills into the second-level cache, and is still quicker for it.
constexpr int64_t kFlatTileBytes = 4 << 10;
constexpr int64_t kGeneralTileBytes = 16 << 10;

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
  return call.kind == KernelKind::kMap
             ? cpu::as_flat_loop(program.arguments_of<kernels::Map>(call))
             : cpu::as_flat_loop(program.arguments_of<kernels::Copy>(call));
}

CpuRun::CpuRun(const Program& program, const Group& group)
    : program_(program),
      group_(group),
      members_(group.calls.data() + group.has_head,
               group.calls.size() - group.has_head - group.has_sum) {
  choose_tile();
  lay_out();
}

void CpuRun::choose_tile() {
  int64_t row_bytes = 1;
  int64_t tile_bytes = kFlatTileBytes;
  int64_t unit = 1;
  for (const uint32_t position : members_) {
    const Program::Call& call = program_.calls[position];
    const Tileable member = tileable_member(program_, call);
    cost_ += member.cost * (member.positions / group_.rows);
    row_bytes = std::max(row_bytes, member.bytes() / group_.rows);
    if (!as_flat_loop(program_, call)) tile_bytes = kGeneralTileBytes;
    // Whole registers and cache lines.
    constexpr int64_t kLanes = 16;
    unit = std::max(unit, kLanes / std::gcd(kLanes, member.positions / group_.rows));
  }
  rows_per_tile_ = divide_up(tile_bytes, row_bytes);
  if (rows_per_tile_ > unit) rows_per_tile_ -= rows_per_tile_ % unit;
  if (group_.has_sum) rows_per_tile_ = cpu::kRowsPerSummedTile;
}

void CpuRun::lay_out() {
  std::vector<Lifetime> lifetimes;
  for (const uint32_t buffer : group_.locals) {
    offsets_[buffer] = lifetimes.size();
    lifetimes.push_back(
        {program_.buffers[buffer].bytes / group_.rows * rows_per_tile_, SIZE_MAX, 0});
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
  scratch_bytes_ = layout.bytes;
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
    member.places[k] =
        place_of(call.operands[k], moves ? member.positions_per_row * width : 0, !loop);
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
