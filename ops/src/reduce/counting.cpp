#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/reduce.h>

#include <algorithm>
#include <limits>

#include "ops/src/reduce/reduction.h"

namespace spoolgrad {
namespace detail {
namespace {

struct CountNonzero {
  static constexpr Op op{"count_nonzero", "x", "y = how many elements are not 0"};
  ReducedShape shape;
  SPOOLGRAD_ATTRIBUTES(shape.kept)

  Tensor forward(const Tensor& x) const {
    return reduce(op.name, x, shape,
                  {.fold = Fold::kSum, .read_as = kBool, .dtype = kInt64, .result = kInt64});
  }
};

}  // namespace
}  // namespace detail

Tensor count_nonzero(const Tensor& self, std::optional<int64_t> dim) {
  const IntArrayRef dims = dim ? IntArrayRef(*dim) : IntArrayRef();
  return run(detail::CountNonzero{{"count_nonzero", self, dims, false}}, self);
}

Tensor bincount(const Tensor& self, const std::optional<Tensor>& weights, int64_t minlength) {
  SPOOLGRAD_REQUIRE(isIntegralType(self.impl("bincount").dtype, false) && self.dim() == 1,
                    "bincount", "expected a vector of integers but got ", self.dtype(), " ",
                    self.sizes());
  SPOOLGRAD_REQUIRE(minlength >= 0, "bincount", "minlength is ", minlength,
                    " but must be 0 or more");
  const bool is_weighted = weights && weights->defined();
  if (is_weighted) {
    detail::common_device("bincount", {self, *weights});
    SPOOLGRAD_REQUIRE(weights->sizes() == self.sizes() && !weights->is_complex(), "bincount",
                      "the weights must be real and ", self.sizes(), ", not ", weights->dtype(),
                      " ", weights->sizes());
  }
  if (self.numel() > 0) {
    const auto lowest = self.min().item<int64_t>(), highest = self.max().item<int64_t>();
    SPOOLGRAD_REQUIRE(lowest >= 0 && highest < std::numeric_limits<int64_t>::max(), "bincount",
                      "there is no bin for ", lowest < 0 ? lowest : highest);
    minlength = std::max(highest + 1, minlength);
  }

  // A float32 bin would stop counting ones at 2^24. The input is widened a piece at a time.
  constexpr int64_t kPiece = 1 << 18;
  const Tensor sums = self.new_zeros({minlength}, is_weighted ? kFloat64 : kInt64);
  const Tensor amounts = is_weighted ? *weights : sums.new_ones({}).expand(self.sizes());
  for (int64_t start = 0; start < self.numel(); start += kPiece) {
    sums.index_add_(0, self.slice(0, start, start + kPiece).to(kInt64),
                    amounts.slice(0, start, start + kPiece).to(sums.dtype()));
  }
  return amounts.dtype() == kFloat32 ? sums.to(kFloat32) : sums;
}

SPOOLGRAD_METHOD(count_nonzero, (std::optional<int64_t> dim), (dim))
SPOOLGRAD_METHOD(bincount, (const std::optional<Tensor>& weights, int64_t minlength),
                 (weights, minlength))

}  // namespace spoolgrad
