#include <spoolgrad/ops/distance.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>
#include <vector>

#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/elementwise/promotion.h"
#include "ops/src/reduce/vector_norm.h"

namespace spoolgrad {
namespace {

/// The floating dtype of a measure between two tensors.
ScalarType measure_dtype(const char* name, const Tensor& x1, const Tensor& x2) {
  detail::common_device(name, {x1, x2});
  detail::Promotion promotion;
  promotion.add(x1.impl());
  promotion.add(x2.impl());
  const ScalarType dtype = promotion.result();
  SPOOLGRAD_REQUIRE(isFloatingType(dtype), name, "expected floating tensors but got ", x1.dtype(),
                    " and ", x2.dtype(), "; convert them with to()");
  return dtype;
}

/// Beyond this many rows libtorch, too, finds Euclidean distances from a product.
constexpr int64_t kFewRows = 25;
constexpr int64_t kMaxDifferencesAtOnce = int64_t{1} << 20;

/// |a - b|^2 is |a|^2 + |b|^2 - 2 a.b. The terms cancel for near rows, and need twice the range.
/// So they are float64, and the rows must be narrower.
Tensor distances_from_product(const Tensor& x1, const Tensor& x2) {
  const Tensor a = x1.to(kFloat64), b = x2.to(kFloat64).mT();
  const Tensor squares = a.square().sum(-1, true).add(b.square().sum(-2, true)).sub(a.matmul(b), 2);
  // The root has no slope at 0, and rounding can leave less than 0.
  const Tensor coincide = squares.le(0);
  return squares.masked_fill(coincide, 1).sqrt().masked_fill(coincide, 0);
}

/// Takes a few of `rows` [..., P, 1, M] at a time, since all their differences may not fit.
Tensor distances_from_differences(const Tensor& rows, const Tensor& others, double p) {
  if (rows.numel() == 0 || others.numel() == 0) return rows.sub(others).sum(-1);
  const int64_t at_once = std::max<int64_t>(kMaxDifferencesAtOnce / others.numel(), 1);
  std::vector<Tensor> parts = rows.split(at_once, -3);
  for (Tensor& part : parts) part = part.sub(others).norm(p, -1);
  return cat(parts, -2);
}

}  // namespace

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  const char* name = "cosine_similarity";
  const ScalarType dtype = measure_dtype(name, x1, x2);
  SPOOLGRAD_REQUIRE(eps >= 0, name, "eps is ", eps, " but must be 0 or more");
  const detail::Dims sizes = detail::broadcast_sizes(name, x1.sizes(), x2.sizes());
  dim = detail::wrap_dim(name, dim, x1.dim() > x2.dim() ? x1 : x2);

  const auto direction = [&](const Tensor& x) {
    return detail::unit_vectors(x.to(detail::compute_dtype(dtype)).expand(sizes), 2, dim, eps);
  };
  return direction(x1).mul(direction(x2)).sum(dim).to(dtype);
}

Tensor pairwise_distance(const Tensor& x1, const Tensor& x2, double p, double eps, bool keepdim) {
  const char* name = "pairwise_distance";
  detail::common_device(name, {x1, x2});
  detail::broadcast_sizes(name, x1.sizes(), x2.sizes());
  return x1.sub(x2).add(eps).norm(p, -1, keepdim);
}

Tensor cdist(const Tensor& x1, const Tensor& x2, double p) {
  const ScalarType dtype = measure_dtype("cdist", x1, x2);
  SPOOLGRAD_REQUIRE(x1.dim() >= 2 && x2.dim() >= 2 && x1.size(-1) == x2.size(-1), "cdist",
                    x1.sizes(), " and ", x2.sizes(), " must be matrices with rows of one length");
  SPOOLGRAD_REQUIRE(p >= 0, "cdist", "p is ", p, " but must be 0 or more");
  const Tensor rows = x1.to(detail::compute_dtype(dtype)).unsqueeze(-2), others = x2.unsqueeze(-3);
  detail::broadcast_sizes("cdist", rows.sizes(), others.sizes());
  const bool multiplies =
      p == 2 && dtype != kFloat64 && std::max(x1.size(-2), x2.size(-2)) > kFewRows;
  return (multiplies ? distances_from_product(x1, x2) : distances_from_differences(rows, others, p))
      .to(dtype);
}

}  // namespace spoolgrad
