#pragma once

#include <functional>
#include <map>
#include <memory>
#include <utility>

#include "autograd/src/engine/entry.h"
#include "core/src/dtypes.h"

namespace spoolgrad::detail {

/// An entry that a backward pass has reached, and the sum so far of each output's gradients.
struct Waiting : Pooled {
  explicit Waiting(Entry* reached) : entry(reached) {
    while (gradients.size() < entry->outputs.size()) gradients.emplace_back();
  }
  /// In 16 bits, a large sum would swallow each further term.
  void widen(Tensor& sum) {
    if (!is_16_bit_float(sum.dtype())) return;
    sum = sum.to(kFloat32);
    is_widened = true;
  }

  Entry* entry;
  Step::Grads gradients;
  bool is_widened = false;
  bool has_lent = false;  // whether it is a view, and gradients went straight to its base's sum
};

/// A priority queue that gives the latest entry first. Most entries are played as soon as they
/// are reached, so the latest waits outside the map.
class WaitingEntries {
 public:
  bool empty() const { return !latest_ && older_.empty(); }

  std::unique_ptr<Waiting> take_latest() {
    return std::move(latest_ ? latest_ : older_.extract(older_.begin()).mapped());
  }

  /// Adds the entry if it is not there.
  Waiting& operator[](Entry* entry) {
    if (latest_ && latest_->entry == entry) return *latest_;
    const int64_t number = entry->sequence;
    if (latest_ && latest_->entry->sequence < number) {
      const int64_t before = latest_->entry->sequence;
      older_.emplace_hint(older_.begin(), before, std::move(latest_));
    }
    if (!latest_ && (older_.empty() || older_.begin()->first < number)) {
      return *(latest_ = std::make_unique<Waiting>(entry));
    }
    // Entries of different threads can have the same number.
    auto place = older_.lower_bound(number);
    for (; place != older_.end() && place->first == number; ++place) {
      if (place->second->entry == entry) return *place->second;
    }
    return *older_.emplace_hint(place, number, std::make_unique<Waiting>(entry))->second;
  }

 private:
  using Item = std::pair<const int64_t, std::unique_ptr<Waiting>>;

  std::unique_ptr<Waiting> latest_;
  std::multimap<int64_t, std::unique_ptr<Waiting>, std::greater<>, PoolAllocator<Item>> older_;
};

}  // namespace spoolgrad::detail
