#include "autograd/src/capture/compile/cpu_run.h"

#include <algorithm>
#include <numeric>
#include <unordered_set>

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
// A processor prefetches only a few streams of memory, and takes a while to pick one up again. So a
// run with more has the longest tiles that keep its scratch space in the second-level cache.
constexpr size_t kMaxStreams = 8;
constexpr int64_t kLongTileBytes = 128 << 10;
constexpr int64_t kLongScratchBytes = 256 << 10;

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

// Such an operand is gathered into a buffer an element at a time, anew for each tile.
bool has_short_rows(const AccessPattern& pattern) {
  return pattern.loops.size() > 1 && pattern.loops[0].size < 16;
}

Tileable tileable_member(const Program& program, const Program::Call& call) {
  return as_tileable(program, call).value_or(Tileable{});
}

}  // namespace

std::optional<kernels::FlatLoop> as_flat_loop(const Program& program, const Program::Call& call) {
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
  const int64_t tile_bytes = choose_tile();
  lay_out();
  if (group.has_sum || count_streams() <= kMaxStreams) return;
  const int64_t scratch = std::max(static_cast<int64_t>(scratch_bytes_), int64_t{1});
  rows_per_tile_ *=
      std::max<int64_t>(std::min(kLongTileBytes / tile_bytes, kLongScratchBytes / scratch), 1);
  lay_out();
}

size_t CpuRun::count_streams() const {
  std::unordered_set<uint32_t> streams;
  for (const uint32_t position : members_) {
    for (const Program::Operand& it : program_.calls[position].operands) {
      if (it.is_absent() || offsets_.contains(it.buffer)) continue;
      // A buffer of no known size is a part of a larger one.
      const size_t bytes = program_.buffers[it.buffer].bytes;
      if (bytes == 0 || bytes > kLargestSmallBlock) streams.insert(program_.memory_of(it));
    }
  }
  return streams.size();
}

int64_t CpuRun::choose_tile() {
  int64_t row_bytes = 1;
  int64_t tile_bytes = kFlatTileBytes;
  int64_t unit = 1;
  for (const uint32_t position : members_) {
    const Program::Call& call = program_.calls[position];
    const Tileable member = tileable_member(program_, call);
    cost_ += member.cost * (member.positions / group_.rows);
    row_bytes = std::max(row_bytes, member.bytes() / group_.rows);
    if (!as_flat_loop(program_, call)) tile_bytes = std::max(tile_bytes, kGeneralTileBytes);
    if (std::ranges::any_of(member.patterns, has_short_rows)) tile_bytes = kLongTileBytes;
    // Whole registers and cache lines.
    constexpr int64_t kLanes = 16;
    unit = std::max(unit, kLanes / std::gcd(kLanes, member.positions / group_.rows));
  }
  rows_per_tile_ = divide_up(tile_bytes, row_bytes);
  if (rows_per_tile_ > unit) rows_per_tile_ -= rows_per_tile_ % unit;
  if (group_.has_sum) rows_per_tile_ = cpu::kRowsPerSummedTile;
  rows_per_share_ = rows_per_tile_;
  return tile_bytes;
}

void CpuRun::lay_out() {
  std::vector<Lifetime> lifetimes;
  for (const uint32_t buffer : group_.locals) {
    offsets_[buffer] = lifetimes.size();
    lifetimes.push_back(
        {static_cast<size_t>(program_.buffers[buffer].bytes / group_.rows * rows_per_tile_),
         SIZE_MAX, 0});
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

kernels::FusedRun CpuRun::outline() const {
  return {{}, group_.rows, rows_per_tile_, rows_per_share_, cost_, scratch_bytes_};
}

kernels::FusedRun::Member CpuRun::member(const Program::Call& call) const {
  const Tileable tileable = tileable_member(program_, call);
  const std::optional<kernels::FlatLoop> loop = as_flat_loop(program_, call);
  kernels::FusedRun::Member member{.positions_per_row = tileable.positions / group_.rows};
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

kernels::FusedRun::Place CpuRun::place_of(const Program::Operand& operand, int64_t row_bytes,
                                          bool finds_rows) const {
  if (operand.is_absent()) return {};
  const auto local = offsets_.find(operand.buffer);
  if (local == offsets_.end()) return {0, static_cast<int32_t>(row_bytes), 0};
  const auto slab = static_cast<int32_t>(program_.buffers[operand.buffer].bytes / group_.rows);
  return {local->second + operand.offset, finds_rows ? -slab : 0, 1};
}

}  // namespace spoolgrad::detail
