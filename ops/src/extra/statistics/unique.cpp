#include <spoolgrad/ops/extra/search.h>
#include <spoolgrad/ops/operators.h>

#include "ops/src/extra/statistics/runs.h"
#include "ops/src/index/take_put.h"
#include "ops/src/reduce/reduction.h"

// The shapes of these results depend on the values, so the host reads one count. The gradient of a
// distinct value goes to its first occurrence.

namespace spoolgrad {
namespace {

using UniqueResults = std::tuple<Tensor, Tensor, Tensor>;

/// Each element's place among the distinct values of its column.
Tensor dense_ranks(const Tensor& columns) {
  const auto [sorted, order] = columns.sort(0);
  return order.new_zeros(order.sizes()).scatter_(0, order, detail::run_numbers(sorted, 0));
}

/// A number for each row that sorts as the row does. Ranking the columns two at a time takes a
/// logarithmic number of sorts, where a radix sort would take one for each column.
Tensor row_keys(const Tensor& rows) {
  Tensor ranks = dense_ranks(rows);
  while (ranks.size(1) > 1) {
    const Tensor pairs = ranks.slice(1, 0, std::nullopt, 2) * rows.size(0);
    pairs.narrow(1, 0, ranks.size(1) / 2).add_(ranks.slice(1, 1, std::nullopt, 2));
    ranks = dense_ranks(pairs);
  }
  return ranks.squeeze(1);
}

/// The distinct slices along `dim`, the place of each slice among them, and their counts.
UniqueResults unique_slices(const char* name, const Tensor& self, int64_t dim, bool sorts) {
  dim = wrap_dim(name, dim, self);
  if (sorts) detail::check_ordered(name, self);
  SPOOLGRAD_REQUIRE(self.dim() > 0, name, "a 0-dim tensor has no slices; unsqueeze it first");
  const int64_t length = self.size(dim);
  if (length == 0) return {self.clone(), self.new_zeros({0}, kInt64), self.new_zeros({0}, kInt64)};
  SPOOLGRAD_REQUIRE(self.numel() > 0, name, "the slices of ", self.sizes(), " along dimension ",
                    dim, " have no elements to compare");

  Tensor rows = self.detach().movedim(dim, 0).reshape({length, -1}), order;
  if (sorts) {
    const detail::InnerSteps inner;
    std::tie(rows, order) = (rows.size(1) == 1 ? rows : row_keys(rows).unsqueeze(1)).sort(0);
    order = order.squeeze(1);
  }
  const Tensor is_start = detail::run_starts(rows, 0).any(1);
  const Tensor starts = detail::find_nonzero(name, {}, is_start).squeeze(1);
  const Tensor counts = cat({starts.slice(0, 1), starts.new_full({1}, length)}) - starts;
  const Tensor runs = is_start.cumsum(0) - 1;
  if (!sorts) return {self.index_select(dim, starts), runs, counts};
  return {self.index_select(dim, order.gather(0, starts)), runs.scatter(0, order, runs), counts};
}

UniqueResults unique_elements(const char* name, const Tensor& self, bool sorts, bool return_inverse,
                              bool return_counts) {
  const auto [values, inverse, counts] =
      unique_slices(name, self.reshape({self.impl(name).numel}), 0, sorts);
  return {values, return_inverse ? inverse.view(self.sizes()) : inverse.new_zeros({0}),
          return_counts ? counts : counts.new_zeros({0})};
}

}  // namespace

UniqueResults _unique2(const Tensor& self, bool /*sorted*/, bool return_inverse,
                       bool return_counts) {
  return unique_elements("_unique2", self, true, return_inverse, return_counts);
}

std::tuple<Tensor, Tensor> _unique(const Tensor& self, bool /*sorted*/, bool return_inverse) {
  const UniqueResults all = unique_elements("_unique", self, true, return_inverse, false);
  return {std::get<0>(all), std::get<1>(all)};
}

UniqueResults unique_dim(const Tensor& self, int64_t dim, bool /*sorted*/, bool /*return_inverse*/,
                         bool /*return_counts*/) {
  return unique_slices("unique_dim", self, dim, true);
}

UniqueResults unique_consecutive(const Tensor& self, bool return_inverse, bool return_counts,
                                 std::optional<int64_t> dim) {
  const char* name = "unique_consecutive";
  const bool is_vector = self.impl(name).sizes.size() == 1;
  if (dim && !(is_vector && dim == 0)) return unique_slices(name, self, *dim, false);
  return unique_elements(name, self, false, return_inverse, return_counts);
}

}  // namespace spoolgrad
