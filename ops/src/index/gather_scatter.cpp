#include <spoolgrad/ops/indexing.h>

#include <limits>

#include "ops/src/autocast.h"
#include "ops/src/index/take_put.h"
#include "ops/src/operation.h"

// The operations that take one index tensor or one mask. Python's x[...] is in subscript.cpp.

namespace spoolgrad {
namespace detail {
namespace {

Tensor index_select_to(const char* operation, Destination destination, const Tensor& self,
                       int64_t dim, const Tensor& index) {
  return take(operation, destination, self, select_along(operation, self, dim, index));
}

Tensor index_add_to(const char* operation, Destination destination, const Tensor& self, int64_t dim,
                    const Tensor& index, const Tensor& source, const Scalar& alpha) {
  const Selection selection = select_along(operation, self, dim, index);
  const IntArrayRef expected = selection.pattern.sizes;
  SPOOLGRAD_REQUIRE(IntArrayRef(source.impl(operation).sizes) == expected, operation,
                    "the source is ", source.sizes(), " but must be ", expected, ", for ",
                    index.numel(), " indices into dimension ", dim, " of ", self.sizes());
  const Tensor scaled = alpha.equal(1) ? source : source.mul(as_values(operation, alpha, source));
  return put(operation, destination, self, selection, scaled, PutMode::kAdd);
}

int64_t rank_of(const Tensor& tensor) { return std::max<int64_t>(tensor.dim(), 1); }

Tensor gather_to(const char* operation, Destination destination, const Tensor& self, int64_t dim,
                 const Tensor& index, bool sparse_grad) {
  SPOOLGRAD_REQUIRE(!sparse_grad, operation,
                    "there are no sparse tensors; leave sparse_grad false");
  return take(operation, destination, self, select_elements(operation, self, dim, index));
}

template <PutMode kMode>
Tensor scatter_to(const char* operation, Destination destination, const Tensor& self, int64_t dim,
                  const Tensor& index, const Tensor& source) {
  const Selection selection = select_elements(operation, self, dim, index);
  return put(operation, destination, self, selection, corner_of(operation, source, index), kMode);
}

Tensor scatter_add_to(const char* operation, Destination destination, const Tensor& self,
                      int64_t dim, const Tensor& index, const Tensor& source) {
  if (const Autocast cast{if_mixed(kWidenOnGpu, self, source), destination}) {
    return scatter_add_to(operation, destination, cast(self), dim, index, cast(source));
  }
  return scatter_to<PutMode::kAdd>(operation, destination, self, dim, index, source);
}

Tensor scatter_value_to(const char* operation, Destination destination, const Tensor& self,
                        int64_t dim, const Tensor& index, const Scalar& value) {
  const Selection selection = select_elements(operation, self, dim, index);
  return put(operation, destination, self, selection, as_values(operation, value, self),
             PutMode::kReplace);
}

Tensor masked_select_to(const char* operation, Destination destination, const Tensor& self,
                        const Tensor& mask) {
  common_device(operation, {self, mask});
  SPOOLGRAD_REQUIRE(mask.dtype() == kBool, operation, "the mask must be bool, not ", mask.dtype());
  const Dims sizes = broadcast_sizes(operation, self.sizes(), mask.sizes());
  const Tensor elements = self.expand(sizes).flatten();
  const Tensor positions = find_nonzero(operation, {}, mask.expand(sizes).flatten()).select(1, 0);
  return take(operation, destination, elements, select_along(operation, elements, 0, positions));
}

/// The subscript `[:, :, index]`, with `index` in place `dim`.
std::vector<indexing::TensorIndex> subscript_along(const char* name, const Tensor& self,
                                                   int64_t dim, const Tensor& index) {
  common_device(name, {self, index});
  SPOOLGRAD_REQUIRE(self.dim() > 0, name, "a 0-dim tensor has no positions; unsqueeze it first");
  SPOOLGRAD_REQUIRE(index.dtype() == kInt64 && index.dim() <= 1, name,
                    "the index must be a vector of int64, not ", index.dtype(), " ", index.sizes());
  std::vector<indexing::TensorIndex> subscript(wrap_dim(name, dim, self), indexing::Slice());
  subscript.emplace_back(index.reshape({index.numel()}));
  return subscript;
}

}  // namespace

Selection select_elements(const char* operation, const Tensor& self, int64_t dim,
                          const Tensor& index) {
  common_device(operation, {self, index});
  dim = wrap_dim(operation, dim, self);
  // As in PyTorch, an empty index may have any shape and dtype.
  const bool empty = index.numel() == 0;
  SPOOLGRAD_REQUIRE(empty || rank_of(index) == rank_of(self), operation, "the index ",
                    index.sizes(), " must have as many dimensions as the tensor ", self.sizes());

  Selection selection;
  for (int64_t d = 0; d < index.dim(); ++d) {
    const bool walks = d != dim && !empty;
    SPOOLGRAD_REQUIRE(!walks || index.size(d) <= self.size(d), operation, "the index ",
                      index.sizes(), " is larger than the tensor ", self.sizes(), " in dimension ",
                      d, "; it may be so only in dimension ", dim);
    selection.pattern.add_dim(index.size(d), walks ? d : Pattern::kIndexed);
  }
  selection.pattern.index_end = index.dim();
  selection.add_index(empty ? index.to(kInt64) : as_indices(operation, index), {dim, dim});
  return selection;
}

Tensor corner_of(const char* operation, const Tensor& source, const Tensor& index) {
  if (IntArrayRef(source.impl(operation).sizes) == index.sizes()) return source;
  if (index.numel() == 0) return source.flatten().slice(0, 0, 0).view(index.sizes());

  Tensor corner = source.dim() == 0 ? source.unsqueeze(0) : source;
  SPOOLGRAD_REQUIRE(corner.dim() == rank_of(index), operation, "the index ", index.sizes(),
                    " must have as many dimensions as the source ", source.sizes());
  for (int64_t d = 0; d < corner.dim(); ++d) {
    const int64_t size = index.dim() == 0 ? 1 : index.size(d);
    SPOOLGRAD_REQUIRE(size <= corner.size(d), operation, "the index ", index.sizes(),
                      " is larger than the source ", source.sizes(), " in dimension ", d);
    if (size < corner.size(d)) corner = corner.narrow(d, 0, size);
  }
  return index.dim() == 0 ? corner.squeeze() : corner;
}

}  // namespace detail

SPOOLGRAD_NO_IN_PLACE(index_select, (int64_t dim, const Tensor& index),
                      detail::index_select_to(called, to, self, dim, index))
SPOOLGRAD_NO_IN_PLACE(gather, (int64_t dim, const Tensor& index, bool sparse_grad),
                      detail::gather_to(called, to, self, dim, index, sparse_grad))
SPOOLGRAD_NO_IN_PLACE(masked_select, (const Tensor& mask),
                      detail::masked_select_to(called, to, self, mask))
SPOOLGRAD_NO_IN_PLACE(nonzero, (), detail::find_nonzero(called, to, self))
SPOOLGRAD_THREE_FORMS(index_add,
                      (int64_t dim, const Tensor& index, const Tensor& source, const Scalar& alpha),
                      detail::index_add_to(called, to, self, dim, index, source, alpha))
SPOOLGRAD_THREE_FORMS(scatter, (int64_t dim, const Tensor& index, const Tensor& source),
                      detail::scatter_to<detail::PutMode::kReplace>(called, to, self, dim, index,
                                                                    source))
SPOOLGRAD_THREE_FORMS(scatter, (int64_t dim, const Tensor& index, const Scalar& value),
                      detail::scatter_value_to(called, to, self, dim, index, value))
SPOOLGRAD_THREE_FORMS(scatter_add, (int64_t dim, const Tensor& index, const Tensor& source),
                      detail::scatter_add_to(called, to, self, dim, index, source))

std::vector<Tensor> where(const Tensor& condition) {
  const Tensor mask = condition.impl("where").sizes.empty() ? condition.unsqueeze(0) : condition;
  return detail::find_nonzero("where", {}, mask).unbind(1);
}

Tensor one_hot(const Tensor& self, int64_t num_classes) {
  const char* operation = "one_hot";
  SPOOLGRAD_REQUIRE(self.impl(operation).dtype == kInt64, operation, "labels must be int64, not ",
                    self.dtype(), "; convert them with to(kInt64)");
  if (num_classes == -1) {
    SPOOLGRAD_REQUIRE(self.numel() > 0, operation, "there are no labels; give num_classes");
    const int64_t largest = detail::read_count(operation, self.max());
    SPOOLGRAD_REQUIRE(largest >= 0 && largest < std::numeric_limits<int64_t>::max(), operation,
                      largest, " cannot be a label");
    num_classes = largest + 1;
  }
  SPOOLGRAD_REQUIRE(num_classes > 0, operation, "num_classes must be positive, not ", num_classes);

  Dims sizes = self.sizes();
  sizes.push_back(num_classes);
  const Tensor result = detail::make_tensor(operation, sizes, kInt64, self.device()).zero_();
  return detail::scatter_value_to(operation, Destination::in_place(result), result, -1,
                                  self.unsqueeze(-1), 1);
}

Tensor& Tensor::index_fill_(int64_t dim, const Tensor& index, const Scalar& value) const {
  return index_put_(detail::subscript_along("index_fill", *this, dim, index), value);
}
Tensor Tensor::index_fill(int64_t dim, const Tensor& index, const Scalar& value) const {
  return clone().index_fill_(dim, index, value);
}
SPOOLGRAD_FREE_FUNCTION(index_fill, (int64_t dim, const Tensor& index, const Scalar& value),
                        (dim, index, value))

Tensor& Tensor::index_copy_(int64_t dim, const Tensor& index, const Tensor& source) const {
  const auto subscript = detail::subscript_along("index_copy", *this, dim, index);
  detail::common_device("index_copy", {*this, source});
  Dims expected = sizes();
  expected[subscript.size() - 1] = index.numel();
  const bool fits = source.dim() == 0 ? expected.size() == 1 && index.numel() == 1
                                      : source.sizes() == IntArrayRef(expected);
  SPOOLGRAD_REQUIRE(fits && source.dtype() == dtype(), "index_copy", "the source must be ", dtype(),
                    " ", IntArrayRef(expected), ", not ", source.dtype(), " ", source.sizes());
  return index_put_(subscript, source);
}
Tensor Tensor::index_copy(int64_t dim, const Tensor& index, const Tensor& source) const {
  const Autocast cast{if_mixed(kWidenOnCpu, *this, source)};
  return cast(*this).clone().index_copy_(dim, index, cast(source));
}
SPOOLGRAD_FREE_FUNCTION(index_copy, (int64_t dim, const Tensor& index, const Tensor& source),
                        (dim, index, source))

}  // namespace spoolgrad
