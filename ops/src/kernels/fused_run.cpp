#include "ops/src/kernels/fused_run.h"

#include <algorithm>
#include <memory>

#include "core/src/parallel.h"
#include "core/src/per_thread.h"
#include "ops/src/kernels/divide_up.h"

namespace spoolgrad::kernels {
namespace {

/// The thread keeps it, so that a warm call neither allocates nor locks.
uintptr_t thread_scratch(size_t bytes) {
  struct alignas(detail::kAlignment) Line {
    std::byte bytes[detail::kAlignment];
  };
  auto& lines = detail::per_thread<std::vector<Line>>();
  if (lines.size() * sizeof(Line) < bytes) lines = std::vector<Line>(bytes / sizeof(Line) + 1);
  return reinterpret_cast<uintptr_t>(lines.data());
}

[[gnu::noinline]] void run_general_member(const FusedRun::Member& member, int64_t first,
                                          int64_t rows, uintptr_t scratch) {
  detail::Operand operands[LoopPlan::kMaxOperands];
  for (size_t k = 0; k < std::size(operands); ++k) {
    operands[k].byte_offset = member.places[k].address(first, scratch);
  }
  member.part(member.arguments, detail::Pointers(operands), first * member.positions_per_row,
              (first + rows) * member.positions_per_row);
}

}  // namespace

bool FusedRun::stays_within(const void* first) const {
  const auto stays = [&](const Place& it) {
    return it.row_bytes == 0 || it.first == reinterpret_cast<uintptr_t>(first);
  };
  return std::ranges::all_of(members, [&](const Member& member) {
    return member.part == nullptr && std::ranges::all_of(member.places, stays);
  });
}

void FusedRun::run() const {
  detail::parallel_for(divide_up(rows, rows_per_share), cost * rows_per_share,
                       [this](int64_t begin, int64_t end) {
                         run_rows(begin * rows_per_share, std::min(end * rows_per_share, rows));
                       });
}

uintptr_t FusedRun::run_rows(int64_t begin, int64_t end) const {
  const uintptr_t scratch = thread_scratch(scratch_bytes);
  for (int64_t first = begin; first < end; first += rows_per_tile) {
    const int64_t count = std::min(rows_per_tile, end - first);
    for (const Member& member : members) {
      if (member.part != nullptr) {
        run_general_member(member, first, count, scratch);
        continue;
      }
      void* addresses[LoopPlan::kMaxOperands];
      for (size_t k = 0; k < std::size(addresses); ++k) {
        addresses[k] = reinterpret_cast<void*>(member.places[k].address(first, scratch));
      }
      member.loop.function(addresses[0], addresses + 1, member.loop.repeated,
                           count * member.positions_per_row);
    }
  }
  return scratch;
}

}  // namespace spoolgrad::kernels
