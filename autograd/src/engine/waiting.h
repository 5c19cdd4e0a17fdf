#pragma once

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "autograd/src/engine/entry.h"
#include "core/src/dtypes.h"

namespace spoolgrad::detail {

/// An entry that a backward pass has reached, and the sum so far of each output's gradients.
struct Waiting {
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

  Waiting take_latest() {
    if (!latest_) return std::move(older_.extract(older_.begin()).mapped());
    Waiting taken = std::move(*latest_);
    latest_.reset();
    return taken;
  }

  /// Adds the entry if it is not there. The reference lasts until a later entry is added.
  Waiting& operator[](Entry* entry) {
    const int64_t number = entry->sequence;
    if (latest_ && latest_->entry == entry) return *latest_;
    if (latest_ ? number > latest_->entry->sequence
                : older_.empty() || number > older_.begin()->first) {
      if (latest_)
        older_.emplace_hint(older_.begin(), latest_->entry->sequence, std::move(*latest_));
      return latest_.emplace(entry);
    }
    // Entries of different threads can have the same number.
    auto place = older_.lower_bound(number);
    for (; place != older_.end() && place->first == number; ++place) {
      if (place->second.entry == entry) return place->second;
    }
    return older_.emplace_hint(place, number, entry)->second;
  }

 private:
  std::optional<Waiting> latest_;
  std::multimap<int64_t, Waiting, std::greater<>, PoolAllocator<std::pair<const int64_t, Waiting>>>
      older_;
};

}  // namespace spoolgrad::detail
