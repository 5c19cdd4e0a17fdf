#include "ops/src/kernels/distance.h"

#include <spoolgrad/ops/distance.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>
#include <vector>

#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/autocast.h"
#include "ops/src/checks.h"
#include "ops/src/elementwise/promotion.h"
#include "ops/src/operation.h"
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

using detail::kernel_call, detail::make_tensor, detail::reads, detail::row_major, detail::writes;

/// cdist on the CPU, for a p of 1 or 2 and operands with elements, of one dtype and batch shape.
struct Cdist {
  static constexpr detail::Op kEuclidean{"cdist", "a b", "y = √(Σ (a − b)²)",
                                         "∇a = Σ ∇y · (a − b) / y\n∇b = Σ ∇y · (b − a) / y",
                                         "Each row of a meets each row of b."};
  static constexpr detail::Op kManhattan{"cdist", "a b", "y = Σ |a − b|",
                                         "∇a = Σ ∇y · sgn(a − b)\n∇b = Σ ∇y · sgn(b − a)",
                                         kEuclidean.note};
  static constexpr detail::Saves saves = detail::kFirst | detail::kSecond | detail::kResult;
  const detail::Op& op;

  bool is_euclidean() const { return &op == &kEuclidean; }
  kernels::Distances kernel_for(const Tensor& a, const Tensor& b) const {
    const int64_t rows = a.size(-2), width = a.size(-1);
    return {a.dtype(), is_euclidean(), a.numel() / (rows * width), rows, b.size(-2), width};
  }

  Tensor forward(const Tensor& a, const Tensor& b) const {
    Dims sizes = a.sizes();
    sizes.back() = b.size(-2);
    Tensor y = make_tensor(op.name, sizes, a.dtype(), kCPU);
    launch(kernel_call<&cpu::run<kernels::Distances>>(
        op.name, kernel_for(a, b), {writes(y), reads(row_major(a)), reads(row_major(b))}));
    return y;
  }

  void backward(detail::Step& step) const {
    const Tensor a = step.saved(0), b = step.saved(1), y = step.saved(2);
    if (step.needs(0)) step.give(0, gradient(a, b, y, step.grad()));
    if (step.needs(1)) step.give(1, gradient(b, a, y.mT(), step.grad().mT()));
  }
  Tensor gradient(const Tensor& a, const Tensor& b, const Tensor& y, const Tensor& grad) const {
    const auto differences = [&] { return a.unsqueeze(-2).sub(b.unsqueeze(-3)); };
    if (!is_euclidean()) return differences().sign().mul(grad.unsqueeze(-1)).sum(-2);
    // The root has no slope at 0.
    const Tensor coincide = y.eq(0);
    const Tensor lengths = y.masked_fill(coincide, 1), kept = grad.masked_fill(coincide, 0);
    if (a.dtype() == kFloat64 || std::max(a.size(-2), b.size(-2)) <= kFewRows) {
      return differences().div(lengths.unsqueeze(-1)).mul(kept.unsqueeze(-1)).sum(-2);
    }
    // A product needs far less memory. Its terms cancel for near rows, so they are float64.
    const Tensor weights = kept.to(kFloat64).div(lengths);
    return weights.sum(-1, true).mul(a).sub(weights.matmul(b.to(kFloat64)));
  }

  void fused_backward(detail::Step& step) const {
    const Tensor grad = row_major(step.grad());
    for (const size_t input : {0, 1}) {
      if (!step.needs(input)) continue;
      const Tensor own = step.saved(input), other = step.saved(1 - input);
      const Tensor result = make_tensor("cdist_backward", own.sizes(), own.dtype(), kCPU);
      launch(kernel_call<&cpu::run<kernels::DistancesBackward>>(
          "cdist_backward", kernels::DistancesBackward{kernel_for(own, other), input == 1},
          {writes(result), reads(row_major(own)), reads(row_major(other.mT())),
           reads(step.saved(2)), reads(grad)}));
      step.give(input, result);
    }
  }
};

/// `x` in `dtype`, with its matrices repeated to fill a batch.
Tensor as_batch(const Tensor& x, ScalarType dtype, Dims batch) {
  batch.append(x.sizes().slice(x.dim() - 2));
  return x.sizes() == IntArrayRef(batch) ? x.to(dtype) : x.to(dtype).expand(batch);
}

}  // namespace

Tensor cosine_similarity(const Tensor& x1, const Tensor& x2, int64_t dim, double eps) {
  if (const Autocast cast{kWidenOnGpu}) return cosine_similarity(cast(x1), cast(x2), dim, eps);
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
  if (const Autocast cast{kWiden}) return cdist(cast(x1), cast(x2), p);
  const ScalarType dtype = measure_dtype("cdist", x1, x2);
  SPOOLGRAD_REQUIRE(x1.dim() >= 2 && x2.dim() >= 2 && x1.size(-1) == x2.size(-1), "cdist",
                    x1.sizes(), " and ", x2.sizes(), " must be matrices with rows of one length");
  SPOOLGRAD_REQUIRE(p >= 0, "cdist", "p is ", p, " but must be 0 or more");
  const ScalarType wide = detail::compute_dtype(dtype);
  const Dims batch = detail::broadcast_sizes("cdist", x1.sizes().slice(0, x1.dim() - 2),
                                             x2.sizes().slice(0, x2.dim() - 2));
  // The kernel's lanes run along the rows, so a few long ones would leave most of them empty.
  const bool are_few_and_long = x1.size(-2) < 4 && x2.size(-2) < 4 && x1.size(-1) >= 32;
  if (x1.is_cpu() && (p == 1 || p == 2) && x1.numel() > 0 && x2.numel() > 0 && !are_few_and_long) {
    const Tensor a = as_batch(x1, wide, batch), b = as_batch(x2, wide, batch);
    return run(Cdist{p == 2 ? Cdist::kEuclidean : Cdist::kManhattan}, a, b).to(dtype);
  }
  const bool multiplies =
      p == 2 && dtype != kFloat64 && std::max(x1.size(-2), x2.size(-2)) > kFewRows;
  if (multiplies) return distances_from_product(x1, x2).to(dtype);
  const Tensor rows = x1.to(wide).unsqueeze(-2), others = x2.to(wide).unsqueeze(-3);
  return distances_from_differences(rows, others, p).to(dtype);
}

}  // namespace spoolgrad
