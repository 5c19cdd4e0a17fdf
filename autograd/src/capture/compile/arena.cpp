#include "autograd/src/capture/compile/arena.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "core/src/allocator.h"

namespace spoolgrad::detail {
namespace {

// An allocator of offsets. It takes the smallest gap that fits, and joins gaps that touch.
class Gaps {
 public:
  size_t take(size_t bytes) {
    const auto best = by_size_.lower_bound({bytes, 0});
    if (best == by_size_.end()) return take_from_end(bytes);
    const auto [size, offset] = *best;
    remove(offset);
    if (size > bytes) add(offset + bytes, size - bytes);
    return offset;
  }

  void give_back(size_t offset, size_t bytes) {
    if (by_offset_.contains(offset + bytes)) bytes += remove(offset + bytes);
    const size_t start = join_gap_before(offset);
    add(start, offset + bytes - start);
  }

  size_t end() const { return end_; }

 private:
  size_t take_from_end(size_t bytes) {
    const size_t offset = join_gap_before(end_);
    end_ = offset + bytes;
    return offset;
  }

  // Removes the gap that ends at `offset`, if there is one, and returns where it started.
  size_t join_gap_before(size_t offset) {
    const auto next = by_offset_.lower_bound(offset);
    if (next == by_offset_.begin()) return offset;
    const auto [start, size] = *std::prev(next);
    return start + size == offset ? offset - remove(start) : offset;
  }

  void add(size_t offset, size_t bytes) {
    by_offset_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  size_t remove(size_t offset) {
    const size_t bytes = by_offset_.extract(offset).mapped();
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::map<size_t, size_t> by_offset_;
  std::set<std::pair<size_t, size_t>> by_size_;
  size_t end_ = 0;
};

}  // namespace

ArenaLayout lay_out_arena(const std::vector<Lifetime>& lifetimes) {
  // At each kernel, allocate before freeing, so that its result never overlaps an input.
  std::vector<std::tuple<size_t, bool, size_t>> events;
  for (size_t i = 0; i < lifetimes.size(); ++i) {
    events.emplace_back(lifetimes[i].first, false, i);
    events.emplace_back(lifetimes[i].last, true, i);
  }
  std::sort(events.begin(), events.end());

  Gaps gaps;
  std::vector<size_t> offsets(lifetimes.size());
  for (const auto& [kernel, ends, i] : events) {
    const size_t lines = std::max<size_t>((lifetimes[i].bytes + kAlignment - 1) / kAlignment, 1);
    if (ends) {
      gaps.give_back(offsets[i], lines * kAlignment);
    } else {
      offsets[i] = gaps.take(lines * kAlignment);
    }
  }
  return {std::move(offsets), gaps.end()};
}

}  // namespace spoolgrad::detail
