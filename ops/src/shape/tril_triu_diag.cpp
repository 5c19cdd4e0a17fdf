#include <spoolgrad/ops/join.h>

#include <algorithm>
#include <cstdlib>

#include "ops/src/kernels/join.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

template <bool kLower>
struct Triangle {
  static constexpr Op op{kLower ? "tril" : "triu", "x", "y = {}(x)", "∇x = {}(∇y)",
                         "The other triangle is 0."};
  const char* name;
  int64_t diagonal;
  SPOOLGRAD_ATTRIBUTES(diagonal)

  Tensor forward(const Tensor& x, Write* write) const {
    const Tensor& y = write->target();
    if (!same_elements(y, x)) copy_elements(y, write->unaliased(x));
    if (y.numel() > 0) {
      const int64_t rows = y.size(-2), columns = y.size(-1);
      const kernels::ClearTriangle kernel{.matrices = y.numel() / (rows * columns),
                                          .rows = rows,
                                          .columns = columns,
                                          .element_size = y.element_size(),
                                          .diagonal = std::clamp(diagonal, -rows, columns),
                                          .above = kLower};
      launch(name, y.device(), kernel, {updates(y)});
    }
    return write->finish();
  }
  Tensor backward(const Tensor& grad) const { return to(name, {}, grad, diagonal); }

  static Tensor to(const char* name, Destination destination, const Tensor& x, int64_t diagonal) {
    SPOOLGRAD_REQUIRE(x.impl(name).sizes.size() >= 2, name, "the tensor ", x.sizes(),
                      " must have at least 2 dimensions");
    Write write(name, destination, {x}, x.sizes(), x.dtype(), x.device());
    return run(Triangle{name, diagonal}, x, &write);
  }
};
using Tril = Triangle<true>;
using Triu = Triangle<false>;

}  // namespace
}  // namespace detail

Tensor diag(const Tensor& self, int64_t diagonal) {
  const size_t rank = self.impl("diag").sizes.size();
  SPOOLGRAD_REQUIRE(rank == 1 || rank == 2, "diag", "the tensor must be a vector or a matrix, not ",
                    self.sizes());
  if (rank == 2) return self.diagonal(diagonal).clone();

  SPOOLGRAD_REQUIRE(
      diagonal >= -detail::kMaxLength && std::max(diagonal, self.numel()) <= detail::kMaxLength,
      "diag", "a matrix with ", self.numel(), " elements on diagonal ", diagonal, " is too large");
  const int64_t side = self.numel() + std::abs(diagonal);
  Tensor matrix = detail::make_tensor("diag", {side, side}, self.dtype(), self.device()).zero_();
  matrix.diagonal(diagonal).copy_(self);
  return matrix;
}

SPOOLGRAD_METHOD_AND_OUT(diag, (int64_t diagonal), (diagonal))
SPOOLGRAD_THREE_FORMS(tril, (int64_t diagonal), detail::Tril::to(called, to, self, diagonal))
SPOOLGRAD_THREE_FORMS(triu, (int64_t diagonal), detail::Triu::to(called, to, self, diagonal))

}  // namespace spoolgrad
