#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/extra/aliases.h>
#include <spoolgrad/ops/indexing.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>
#include <cmath>

#include "ops/src/create/factory.h"

// Rarer forms of making, viewing and indexing.

namespace spoolgrad {

Tensor range(const Scalar& start, const Scalar& end, const Scalar& step, TensorOptions options) {
  const bool is_real = !start.isComplex() && !end.isComplex() && !step.isComplex();
  const double steps = is_real ? (end.toDouble() - start.toDouble()) / step.toDouble() : -1;
  SPOOLGRAD_REQUIRE(steps >= 0 && std::isfinite(steps), "range", "steps of ", step,
                    " do not lead from ", start, " to ", end);
  options = options.dtype(options.dtype());
  if (start.isIntegral(true) && end.isIntegral(true) && step.isIntegral(true)) {
    const int64_t last = end.toLong();
    SPOOLGRAD_REQUIRE(last > INT64_MIN && last < INT64_MAX, "range", "the end ", end,
                      " is too far from 0");
    return arange(start, step.toLong() > 0 ? last + 1 : last - 1, step, options);
  }
  // Half a step past the last value, where rounding cannot change the count.
  const double stop = start.toDouble() + (std::floor(steps) + 0.5) * step.toDouble();
  return arange(start, stop, step, options);
}
Tensor range(const Scalar& start, const Scalar& end, TensorOptions options) {
  return range(start, end, 1, options);
}

Tensor Tensor::new_empty_strided(IntArrayRef size, IntArrayRef stride,
                                 TensorOptions options) const {
  return empty_strided(size, stride, detail::options_like("new_empty_strided", *this, options));
}

Tensor concatenate(TensorList tensors, int64_t dim) { return cat(tensors, dim); }
Tensor Tensor::expand(IntArrayRef size, bool /*implicit*/) const { return expand(size); }
Tensor& Tensor::swapaxes_(int64_t axis0, int64_t axis1) const { return transpose_(axis0, axis1); }
Tensor alias(const Tensor& self) { return self.expand(self.impl("alias").sizes); }
SPOOLGRAD_METHOD(alias, (), ())

bool Tensor::is_non_overlapping_and_dense() const {
  return impl("is_non_overlapping_and_dense").contiguous || detail::is_dense(*this);
}

void Tensor::check_packable(const char* operation, ScalarType type, size_t rank,
                            int64_t largest) const {
  check_dtype(operation, type);
  SPOOLGRAD_REQUIRE(sizes().size() == rank, operation, "asked for ", rank,
                    " dimensions of a tensor ", sizes());
  const bool fits = detail::span_of(operation, sizes(), strides()) <= largest &&
                    std::ranges::all_of(sizes(), [&](int64_t size) { return size <= largest; });
  SPOOLGRAD_REQUIRE(fits, operation, "32 bits cannot index a tensor ", sizes(), " with strides ",
                    strides(), "; use packed_accessor64");
}

Tensor Tensor::operator[](const Scalar& index) const {
  SPOOLGRAD_REQUIRE(index.isIntegral(false), "operator[]", "the index is the ", index.type(), " ",
                    index, " but must be an integer");
  return select(0, index.toLong());
}

void Tensor::append_index(std::vector<indexing::TensorIndex>& subscript,
                          const std::optional<Tensor>& index) {
  if (index && index->defined()) {
    subscript.emplace_back(*index);
  } else {
    subscript.emplace_back(indexing::Slice());
  }
}

std::vector<Tensor> nonzero_numpy(const Tensor& self) {
  return nonzero(self.dim() == 0 ? self.unsqueeze(0) : self).unbind(1);
}
SPOOLGRAD_METHOD(nonzero_numpy, (), ())

Tensor& Tensor::index_fill_(int64_t dim, const Tensor& index, const Tensor& value) const {
  const char* name = "index_fill";
  detail::common_device(name, {*this, index});
  SPOOLGRAD_REQUIRE(!sizes().empty(), name, "a 0-dim tensor has no positions; unsqueeze it first");
  SPOOLGRAD_REQUIRE(index.dtype() == kInt64 && index.dim() <= 1, name,
                    "the index must be a vector of int64, not ", index.dtype(), " ", index.sizes());
  SPOOLGRAD_REQUIRE(value.impl(name).sizes.empty() && (is_complex() || !value.is_complex()), name,
                    "the value is ", value.dtype(), " ", value.sizes(),
                    " but must be a 0-dim tensor that ", dtype(), " can hold");
  std::vector<indexing::TensorIndex> subscript(wrap_dim(name, dim, *this), indexing::Slice());
  subscript.emplace_back(index.flatten());
  return index_put_(subscript, value.to(dtype()));
}
Tensor Tensor::index_fill(int64_t dim, const Tensor& index, const Tensor& value) const {
  return clone().index_fill_(dim, index, value);
}
SPOOLGRAD_FREE_FUNCTION(index_fill, (int64_t dim, const Tensor& index, const Tensor& value),
                        (dim, index, value))

}  // namespace spoolgrad
