#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/distance.h>
#include <spoolgrad/ops/extra/arrange.h>
#include <spoolgrad/ops/extra/layers.h>
#include <spoolgrad/ops/matrix.h>

#include <algorithm>

#include "core/src/dtypes.h"
#include "ops/src/autocast.h"
#include "ops/src/checks.h"

namespace spoolgrad {
namespace {

void check_bilinear(const Tensor& a, const Tensor& b, const Tensor& weight, const Tensor& bias) {
  const char* name = "bilinear";
  detail::common_device(name, {a, b, weight});
  SPOOLGRAD_REQUIRE(a.dim() > 0 && b.dim() > 0 &&
                        a.sizes().slice(0, a.dim() - 1) == b.sizes().slice(0, b.dim() - 1),
                    name, "the inputs ", a.sizes(), " and ", b.sizes(),
                    " must be vectors, or batches of them with one shape");
  SPOOLGRAD_REQUIRE(
      weight.dim() == 3 && weight.size(1) == a.size(-1) && weight.size(2) == b.size(-1), name,
      "the weight is ", weight.sizes(), " but must be [out_features, ", a.size(-1), ", ",
      b.size(-1), "] for the inputs ", a.sizes(), " and ", b.sizes());
  detail::check_same_dtype(name, a, b);
  detail::check_same_dtype(name, a, weight);
  if (!bias.defined()) return;
  detail::common_device(name, {a, bias});
  detail::check_same_dtype(name, a, bias);
  SPOOLGRAD_REQUIRE(bias.dim() == 1 && bias.size(0) == weight.size(0), name, "the bias is ",
                    bias.sizes(), " but must be [", weight.size(0), "]");
}

/// The first of the two products leaves a matrix for each sample, with two of the weight's three
/// dimensions. The order is chosen so that those are the smaller two.
Tensor bilinear_form(const Tensor& a, const Tensor& b, const Tensor& weight) {
  const int64_t outputs = weight.size(0), first = weight.size(1), second = weight.size(2);
  if (outputs >= std::max(first, second)) {
    return linear(a.unsqueeze(-1).mul(b.unsqueeze(-2)).flatten(-2), weight.flatten(1));
  }
  if (first > second) return bilinear_form(b, a, weight.mT());
  return linear(b, weight.flatten(0, 1))
      .unflatten(-1, {outputs, first})
      .mul(a.unsqueeze(-2))
      .sum(-1);
}

}  // namespace

Tensor bilinear(const Tensor& input1, const Tensor& input2, const Tensor& weight,
                const std::optional<Tensor>& bias) {
  if (const Autocast cast{kWiden}) {
    return bilinear(cast(input1), cast(input2), cast(weight), cast(bias));
  }
  const Tensor shift = bias.value_or(Tensor());
  check_bilinear(input1, input2, weight, shift);
  const ScalarType wide = detail::compute_dtype(input1.dtype());
  const Tensor a = input1.to(wide), b = input2.to(wide);
  const Tensor y = bilinear_form(a, b, weight.to(wide));
  return (shift.defined() ? y.add(shift) : y).to(input1.dtype());
}

Tensor pdist(const Tensor& self, double p) {
  detail::check_floating("pdist", self.impl("pdist").dtype);
  SPOOLGRAD_REQUIRE(self.dim() == 2, "pdist", "the input is ", self.sizes(),
                    " but must be a matrix; for a batch use cdist");
  SPOOLGRAD_REQUIRE(p >= 0, "pdist", "p is ", p, " but must be 0 or more");
  const Tensor all_pairs = cdist(self, self, p).flatten();
  const int64_t n = self.size(0);
  const Tensor above = triu_indices(n, n, 1, self.device());
  return all_pairs.index_select(0, above[1].add(above[0], n));
}

}  // namespace spoolgrad
