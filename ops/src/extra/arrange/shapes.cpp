#include <spoolgrad/ops/extra/arrange.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>

#include "ops/src/operation.h"

// Adding, moving and turning dimensions; joining and splitting along them.

namespace spoolgrad {
namespace {

Tensor raised_to_rank(const char* name, Tensor x, size_t rank) {
  while (x.impl(name).sizes.size() < rank) x = x.unsqueeze(x.dim() < 2 ? 0 : 2);
  return x;
}

std::vector<Tensor> raised_to_rank(const char* name, TensorList tensors, size_t rank) {
  std::vector<Tensor> raised;
  for (const Tensor& tensor : tensors) raised.push_back(raised_to_rank(name, tensor, rank));
  return raised;
}

void require_rank(const char* name, const Tensor& x, size_t rank) {
  SPOOLGRAD_REQUIRE(x.impl(name).sizes.size() >= rank, name, "the tensor needs at least ", rank,
                    rank == 1 ? " dimension" : " dimensions", ", but is ", x.sizes());
}

std::vector<Tensor> in_sections(const char* name, const Tensor& self, int64_t sections, int64_t dim,
                                bool evenly) {
  require_rank(name, self, 1);
  const int64_t length = self.size(wrap_dim(name, dim, self));
  SPOOLGRAD_REQUIRE(sections > 0 && sections <= INT32_MAX, name, "there cannot be ", sections,
                    " sections");
  SPOOLGRAD_REQUIRE(!evenly || length % sections == 0, name, "dimension ", dim, " of ",
                    self.sizes(), " has no ", sections, " equal sections; use tensor_split");
  std::vector<int64_t> lengths(sections, length / sections);
  std::fill_n(lengths.begin(), length % sections, length / sections + 1);
  return self.split_with_sizes(lengths, dim);
}

/// The dimension that hsplit, vsplit or dsplit cuts, given the rank that it needs.
int64_t dim_to_cut(const char* name, const Tensor& self, size_t rank, int64_t dim) {
  require_rank(name, self, rank);
  return std::min(dim, self.dim() - 1);
}

Tensor with_dims_moved(const char* name, const Tensor& self, IntArrayRef source,
                       IntArrayRef destination) {
  SPOOLGRAD_REQUIRE(source.size() == destination.size(), name, "the dimensions ", source,
                    " and their places ", destination, " must pair up");
  const Dims from = detail::distinct_dims(name, self, source),
             to = detail::distinct_dims(name, self, destination);
  if (self.impl(name).sizes.empty()) return self.view(self.sizes());
  Dims order(self.dim(), -1);
  for (size_t i = 0; i < from.size(); ++i) order[to[i]] = from[i];
  for (int64_t d = 0; d < self.dim(); ++d) {
    if (std::ranges::find(from, d) == from.end()) *std::ranges::find(order, -1) = d;
  }
  return self.permute(order);
}

}  // namespace

Tensor atleast_1d(const Tensor& self) { return raised_to_rank("atleast_1d", self, 1); }
Tensor atleast_2d(const Tensor& self) { return raised_to_rank("atleast_2d", self, 2); }
Tensor atleast_3d(const Tensor& self) { return raised_to_rank("atleast_3d", self, 3); }
std::vector<Tensor> atleast_1d(TensorList tensors) {
  return raised_to_rank("atleast_1d", tensors, 1);
}
std::vector<Tensor> atleast_2d(TensorList tensors) {
  return raised_to_rank("atleast_2d", tensors, 2);
}
std::vector<Tensor> atleast_3d(TensorList tensors) {
  return raised_to_rank("atleast_3d", tensors, 3);
}

Tensor column_stack(TensorList tensors) {
  SPOOLGRAD_REQUIRE(!tensors.empty(), "column_stack", "the list of tensors is empty");
  std::vector<Tensor> columns = raised_to_rank("column_stack", tensors, 1);
  for (Tensor& column : columns) {
    if (column.dim() == 1) column = column.unsqueeze(1);
  }
  return cat(columns, 1);
}
Tensor row_stack(TensorList tensors) { return vstack(tensors); }
Tensor dstack(TensorList tensors) {
  SPOOLGRAD_REQUIRE(!tensors.empty(), "dstack", "the list of tensors is empty");
  return cat(raised_to_rank("dstack", tensors, 3), 2);
}

std::vector<Tensor> tensor_split(const Tensor& self, int64_t sections, int64_t dim) {
  return in_sections("tensor_split", self, sections, dim, false);
}
std::vector<Tensor> tensor_split(const Tensor& self, IntArrayRef indices, int64_t dim) {
  require_rank("tensor_split", self, 1);
  dim = wrap_dim("tensor_split", dim, self);
  std::vector<Tensor> pieces;
  int64_t start = 0;
  for (const int64_t end : indices) {
    pieces.push_back(self.slice(dim, start, end));
    start = end;
  }
  pieces.push_back(self.slice(dim, start));
  return pieces;
}
std::vector<Tensor> tensor_split(const Tensor& self, const Tensor& indices_or_sections,
                                 int64_t dim) {
  const Tensor& cuts = indices_or_sections;
  SPOOLGRAD_REQUIRE(cuts.impl("tensor_split").dtype == kInt64 && cuts.dim() <= 1, "tensor_split",
                    "expected an int64 number or vector but got ", cuts.dtype(), " ", cuts.sizes());
  const Tensor on_host = cuts.cpu();
  if (cuts.dim() == 0) return tensor_split(self, on_host.item<int64_t>(), dim);
  std::vector<int64_t> indices(cuts.numel());
  for (int64_t i = 0; i < cuts.numel(); ++i) indices[i] = on_host[i].item<int64_t>();
  return tensor_split(self, indices, dim);
}
SPOOLGRAD_METHOD(tensor_split, (int64_t sections, int64_t dim), (sections, dim))
SPOOLGRAD_METHOD(tensor_split, (IntArrayRef indices, int64_t dim), (indices, dim))
SPOOLGRAD_METHOD(tensor_split, (const Tensor& indices_or_sections, int64_t dim),
                 (indices_or_sections, dim))

#define SPOOLGRAD_SPLIT(f, rank, dim)                                              \
  std::vector<Tensor> f(const Tensor& self, int64_t sections) {                    \
    return in_sections(#f, self, sections, dim_to_cut(#f, self, rank, dim), true); \
  }                                                                                \
  std::vector<Tensor> f(const Tensor& self, IntArrayRef indices) {                 \
    return tensor_split(self, indices, dim_to_cut(#f, self, rank, dim));           \
  }                                                                                \
  SPOOLGRAD_METHOD(f, (int64_t sections), (sections))                              \
  SPOOLGRAD_METHOD(f, (IntArrayRef indices), (indices))

SPOOLGRAD_SPLIT(vsplit, 2, 0)
SPOOLGRAD_SPLIT(hsplit, 1, 1)
SPOOLGRAD_SPLIT(dsplit, 3, 2)
#undef SPOOLGRAD_SPLIT

Tensor rot90(const Tensor& self, int64_t k, IntArrayRef dims) {
  require_rank("rot90", self, 2);
  SPOOLGRAD_REQUIRE(dims.size() == 2, "rot90", "a plane has two dimensions, not ", dims);
  const Dims plane = detail::distinct_dims("rot90", self, dims);
  if (k % 2 == 0) return k % 4 == 0 ? self.clone() : self.flip(plane);
  const bool is_forward = k % 4 == 1 || k % 4 == -3;
  return self.flip(plane[is_forward ? 1 : 0]).transpose(plane[0], plane[1]);
}
Tensor fliplr(const Tensor& self) {
  require_rank("fliplr", self, 2);
  return self.flip(1);
}
Tensor flipud(const Tensor& self) {
  require_rank("flipud", self, 1);
  return self.flip(0);
}
SPOOLGRAD_METHOD(rot90, (int64_t k, IntArrayRef dims), (k, dims))
SPOOLGRAD_METHOD(fliplr, (), ())
SPOOLGRAD_METHOD(flipud, (), ())

Tensor ravel(const Tensor& self) {
  const int64_t count = self.impl("ravel").numel;
  return self.contiguous().view({count});
}
Tensor movedim(const Tensor& self, IntArrayRef source, IntArrayRef destination) {
  return with_dims_moved("movedim", self, source, destination);
}
Tensor moveaxis(const Tensor& self, IntArrayRef source, IntArrayRef destination) {
  return with_dims_moved("moveaxis", self, source, destination);
}
Tensor moveaxis(const Tensor& self, int64_t source, int64_t destination) {
  return with_dims_moved("moveaxis", self, source, destination);
}
Tensor swapdims(const Tensor& self, int64_t dim0, int64_t dim1) {
  return self.transpose(dim0, dim1);
}
Tensor& Tensor::swapdims_(int64_t dim0, int64_t dim1) const { return transpose_(dim0, dim1); }
SPOOLGRAD_METHOD(ravel, (), ())
SPOOLGRAD_METHOD(movedim, (IntArrayRef source, IntArrayRef destination), (source, destination))
SPOOLGRAD_METHOD(moveaxis, (IntArrayRef source, IntArrayRef destination), (source, destination))
SPOOLGRAD_METHOD(moveaxis, (int64_t source, int64_t destination), (source, destination))
SPOOLGRAD_METHOD(swapdims, (int64_t dim0, int64_t dim1), (dim0, dim1))

}  // namespace spoolgrad
