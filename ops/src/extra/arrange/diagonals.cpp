#include <spoolgrad/ops/extra/arrange.h>

#include <algorithm>
#include <cstdlib>

#include "ops/src/operation.h"

namespace spoolgrad {
namespace {

Tensor on_diagonals(const char* name, const Tensor& self, int64_t offset, int64_t dim1,
                    int64_t dim2) {
  Dims sizes = self.impl(name).sizes;
  SPOOLGRAD_REQUIRE(!sizes.empty(), name, "a 0-dim tensor is no diagonal; unsqueeze it first");
  dim1 = wrap_dim(name, dim1, self.dim() + 1);
  dim2 = wrap_dim(name, dim2, self.dim() + 1);
  SPOOLGRAD_REQUIRE(dim1 != dim2, name, "dim1 and dim2 must differ, but both are ", dim1);
  SPOOLGRAD_REQUIRE(
      offset >= -detail::kMaxLength && std::max(offset, sizes.back()) <= detail::kMaxLength, name,
      "a matrix with ", sizes.back(), " elements on diagonal ", offset, " is too large");
  const int64_t side = sizes.back() + std::abs(offset);
  sizes.pop_back();
  sizes.insert_at(std::min(dim1, dim2), side);
  sizes.insert_at(std::max(dim1, dim2), side);
  Tensor result = detail::make_tensor(name, sizes, self.dtype(), self.device()).zero_();
  result.diagonal(offset, dim1, dim2).copy_(self);
  return result;
}

}  // namespace

Tensor diag_embed(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  return on_diagonals("diag_embed", self, offset, dim1, dim2);
}
Tensor diagflat(const Tensor& self, int64_t offset) {
  return on_diagonals("diagflat", self.reshape({self.impl("diagflat").numel}), offset, 0, 1);
}
SPOOLGRAD_METHOD(diag_embed, (int64_t offset, int64_t dim1, int64_t dim2), (offset, dim1, dim2))
SPOOLGRAD_METHOD(diagflat, (int64_t offset), (offset))

Tensor block_diag(TensorList tensors) {
  const char* name = "block_diag";
  if (tensors.empty()) return detail::make_tensor(name, {1, 0}, get_default_dtype(), kCPU);
  std::vector<Tensor> blocks;
  ScalarType dtype = kBool;
  int64_t rows = 0, columns = 0;
  for (const Tensor& tensor : tensors) {
    detail::common_device(name, {tensors[0], tensor});
    SPOOLGRAD_REQUIRE(tensor.dim() <= 2, name, "tensor ", blocks.size(), " is ", tensor.sizes(),
                      ", but a block has 2 dimensions at most");
    const Tensor& block = blocks.emplace_back(atleast_2d(tensor));
    SPOOLGRAD_REQUIRE(
        std::max(block.size(0), block.size(1)) <= detail::kMaxLength - std::max(rows, columns),
        name, "the result is too large");
    dtype = promoteTypes(dtype, block.dtype());
    rows += block.size(0);
    columns += block.size(1);
  }
  Tensor result = detail::make_tensor(name, {rows, columns}, dtype, blocks[0].device()).zero_();
  int64_t row = 0, column = 0;
  for (const Tensor& block : blocks) {
    result.narrow(0, row, block.size(0)).narrow(1, column, block.size(1)).copy_(block);
    row += block.size(0);
    column += block.size(1);
  }
  return result;
}

Tensor& Tensor::fill_diagonal_(const Scalar& value, bool wrap) const {
  const char* name = "fill_diagonal_";
  const IntArrayRef shape = impl(name).sizes;
  SPOOLGRAD_REQUIRE(dim() == 2 || (dim() > 2 && std::ranges::count(shape, shape[0]) == dim()), name,
                    "expected a matrix, or more dimensions of one size, but got ", shape);
  detail::check_writable(name, Destination::in_place(*this), {*this});
  detail::check_fits(name, value, dtype());
  Tensor rest = *this;
  if (wrap && dim() == 2 && size(0) > size(1)) {
    const int64_t period = size(1) + 1, whole = size(0) / period;
    narrow(0, 0, whole * period).unflatten(0, {whole, period}).diagonal(0, 1, 2).fill_(value);
    rest = slice(0, whole * period);
  }
  while (rest.dim() > 1) rest = rest.diagonal();
  rest.fill_(value);
  return self();
}

}  // namespace spoolgrad
