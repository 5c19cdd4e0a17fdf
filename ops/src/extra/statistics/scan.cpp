#include "ops/src/extra/statistics/scan.h"

namespace spoolgrad::detail {

// Combine neighbours in pairs. Scanning those gives the totals at the odd positions, and each even
// position is one more step from the odd one before it.
ScanState scan(const ScanState& terms, int64_t dim,
               const std::function<ScanState(const ScanState&, const ScanState&)>& combine) {
  const int64_t length = terms.values.size(dim);
  if (length < 2) return terms;
  const auto slice = [dim](const ScanState& state, int64_t start, int64_t end, int64_t step) {
    return ScanState{state.values.slice(dim, start, end, step),
                     state.tags.slice(dim, start, end, step)};
  };
  const ScanState pairs = combine(slice(terms, 0, length - 1, 2), slice(terms, 1, length, 2));
  const ScanState odd = scan(pairs, dim, combine);
  const ScanState even = combine(slice(odd, 0, (length - 1) / 2, 1), slice(terms, 2, length, 2));

  const auto interleaved = [&](Tensor ScanState::*part) {
    Tensor totals = (terms.*part).clone();
    totals.slice(dim, 1, length, 2).copy_(odd.*part);
    totals.slice(dim, 2, length, 2).copy_(even.*part);
    return totals;
  };
  return {interleaved(&ScanState::values), interleaved(&ScanState::tags)};
}

}  // namespace spoolgrad::detail
