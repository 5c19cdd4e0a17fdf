#include "ops/src/extra/layers/embedding_bag.h"

#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/embedding.h>
#include <spoolgrad/ops/extra/layers.h>
#include <spoolgrad/ops/join.h>

#include <cmath>

#include "core/src/dtypes.h"
#include "ops/src/checks.h"
#include "ops/src/extra/statistics/scan.h"
#include "ops/src/index/take_put.h"

// An index that counts for nothing goes to one more bag, the spare, which is cut off at the end.

namespace spoolgrad {
namespace detail {
namespace {

constexpr const char* kEmbeddingBag = "embedding_bag";

/// A step of the running maximum that starts afresh in each bag. The tags are the bags.
ScanState max_within_bag(const ScanState& earlier, const ScanState& later) {
  return {later.values.maximum(earlier.values).where(later.tags.eq(earlier.tags), later.values),
          later.tags};
}

/// For each bag and column, the first of `rows` that holds the maximum; or their count, if the bag
/// is empty. `ends` says where each bag stops.
Tensor find_bag_maxima(const Tensor& rows, const Tensor& bag_of, const Tensor& is_skipped,
                       const Tensor& ends, int64_t bags) {
  const int64_t count = rows.size(0);
  const Tensor skipped = is_skipped.unsqueeze(1);
  const Tensor maxima =
      scan({rows.masked_fill(skipped, -INFINITY), bag_of.unsqueeze(1)}, 0, max_within_bag)
          .values.index_select(0, ends.index_select(0, bag_of).sub(1));
  const Tensor wins = rows.eq(maxima).logical_or(rows.isnan()).logical_and(skipped.logical_not());
  // The last write to a position stays, so the rows go in reverse.
  const Tensor places = bag_of.flip(0).unsqueeze(1).where(wins.flip(0), bags);
  const Tensor numbers = arange(count - 1, -1, -1, bag_of.options()).unsqueeze(1);
  return bag_of.new_full({bags + 1, rows.size(1)}, count)
      .scatter_(0, places, numbers.expand_as(places))
      .narrow(0, 0, bags);
}

/// The sum of each bag's `values`.
Tensor sum_into_bags(const Tensor& values, const Tensor& places, int64_t bags) {
  Dims sizes = values.sizes();
  sizes[0] = bags + 1;
  return values.new_zeros(sizes).index_add(0, places, values).narrow(0, 0, bags);
}

}  // namespace

void BagLookup::check() const {
  const char* name = kEmbeddingBag;
  common_device(name, {weight, indices, offsets});
  check_floating(name, weight.dtype());
  SPOOLGRAD_REQUIRE(weight.dim() == 2, name, "the weight is ", weight.sizes(),
                    " but must be [num_embeddings, embedding_dim]");
  SPOOLGRAD_REQUIRE(indices.dim() == 1 && offsets.dim() == 1, name, "the indices ", indices.sizes(),
                    " and the offsets ", offsets.sizes(), " must be vectors");
  SPOOLGRAD_REQUIRE(mode >= kSum && mode <= kMax, name, "mode is ", mode,
                    " but must be 0 for the sum, 1 for the mean or 2 for the maximum");
  SPOOLGRAD_REQUIRE(!sparse, name, "there are no sparse tensors; leave sparse false");
  SPOOLGRAD_REQUIRE(mode != kMax || !scale_grad_by_freq, name,
                    "scale_grad_by_freq needs the mode kSum or kMean, not kMax");
  SPOOLGRAD_REQUIRE(!include_last_offset || offsets.numel() > 0, name,
                    "there are no offsets, but include_last_offset needs at least one");
  const int64_t rows = weight.size(0), padding = padding_idx.value_or(0);
  SPOOLGRAD_REQUIRE(!padding_idx || (padding >= -rows && padding < rows), name, "padding_idx is ",
                    padding, " but the table has ", rows, " rows");
  if (per_sample_weights.defined()) {
    SPOOLGRAD_REQUIRE(mode == kSum, name, "per_sample_weights need the mode kSum");
    common_device(name, {weight, per_sample_weights});
    check_same_dtype(name, weight, per_sample_weights);
    SPOOLGRAD_REQUIRE(per_sample_weights.is_same_size(indices), name, "per_sample_weights are ",
                      per_sample_weights.sizes(), " but the indices ", indices.sizes());
  }

  const Tensor used = as_indices(name, indices), starts = as_indices(name, offsets);
  require(name, used.ge(0).logical_and(used.lt(rows)),
          str("each index must lie in [0, ", rows, ")"));
  require(name, starts.slice(0, 0, 1).eq(0), "the first offset must be 0");
  const Tensor next = constant_pad_nd(starts, {0, 1}, indices.numel()).slice(0, 1);
  require(name, starts.le(next),
          str("offsets must not fall, nor pass the ", indices.numel(), " indices"));
}

std::tuple<Tensor, Tensor, Tensor, Tensor> BagLookup::results() const {
  const Tensor used = indices.to(kInt64), starts = offsets.to(kInt64);
  const int64_t count = used.numel(), bags = starts.numel() - (include_last_offset ? 1 : 0);
  const Tensor later_starts = starts.slice(0, 1);
  const Tensor bag_of = used.new_zeros({count + 1})
                            .index_add_(0, later_starts, ones_like(later_starts))
                            .narrow(0, 0, count)
                            .cumsum(0);
  Tensor is_skipped = bag_of.ge(bags);
  if (padding_idx) {
    is_skipped.logical_or_(used.eq(*padding_idx + (*padding_idx < 0 ? weight.size(0) : 0)));
  }
  const Tensor places = bag_of.masked_fill(is_skipped, bags);
  const Tensor sizes = sum_into_bags(ones_like(places), places, bags);

  Tensor rows = embedding(weight, used, -1, scale_grad_by_freq);
  if (mode == kMax) {
    const Tensor ends = constant_pad_nd(later_starts, {0, 1}, count);
    const Tensor winners = find_bag_maxima(rows.detach(), bag_of, is_skipped, ends, bags);
    const Tensor winning_rows = constant_pad_nd(used, {0, 1}).index_select(0, winners.flatten());
    return {constant_pad_nd(rows, {0, 0, 0, 1}).gather(0, winners), bag_of, sizes,
            winning_rows.view_as(winners)};
  }
  rows = rows.to(compute_dtype(weight.dtype()));
  if (per_sample_weights.defined()) {
    // A skipped index may have any weight, even NaN.
    rows = rows.mul(per_sample_weights.masked_fill(is_skipped, 0).unsqueeze(1));
  }
  Tensor result = sum_into_bags(rows, places, bags);
  if (mode == kMean) result = result.div(sizes.clamp_min(1).unsqueeze(1));
  return {result.to(weight.dtype()), bag_of, sizes, sizes};
}

}  // namespace detail

std::tuple<Tensor, Tensor, Tensor, Tensor> embedding_bag(
    const Tensor& weight, const Tensor& indices, const Tensor& offsets, bool scale_grad_by_freq,
    int64_t mode, bool sparse, const std::optional<Tensor>& per_sample_weights,
    bool include_last_offset, std::optional<int64_t> padding_idx) {
  const detail::BagLookup lookup{weight,     indices,
                                 offsets,    per_sample_weights.value_or(Tensor()),
                                 mode,       scale_grad_by_freq,
                                 sparse,     include_last_offset,
                                 padding_idx};
  lookup.check();
  return lookup.results();
}

}  // namespace spoolgrad
