#include <spoolgrad/ops/views.h>

#include <algorithm>
#include <numeric>

#include "autograd/src/engine/write.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/shape/view.h"

// Views that show all the elements under another shape or in another order.

namespace spoolgrad {
namespace {

using detail::become_view;
using detail::Dims;
using detail::finish_view;
using detail::Step;
using detail::ViewLayout;
using detail::wrap_dim;

Tensor reshaped(const char* operation, const Tensor& source, const ViewLayout& layout) {
  return finish_view(operation, source, layout.over(source),
                     [](Step& step) { return step.grad().reshape(step.input().sizes); });
}

// `shape` with its -1, if any, worked out so that it holds the elements of `old_shape`.
Dims complete_shape(const char* operation, IntArrayRef shape, IntArrayRef old_shape) {
  const int64_t count = detail::checked_numel(operation, old_shape);
  Dims sizes = shape;
  int64_t* free = std::find(sizes.begin(), sizes.end(), -1);
  if (free != sizes.end()) *free = 1;
  SPOOLGRAD_REQUIRE(std::all_of(sizes.begin(), sizes.end(), [](int64_t size) { return size >= 0; }),
                    operation, "the shape ", shape, " may have one -1, and no other negative size");
  int64_t product = detail::checked_numel(operation, sizes);
  if (free != sizes.end()) {
    SPOOLGRAD_REQUIRE(product > 0, operation, "the -1 in ", shape, " could be any size");
    *free = count / product;
    product *= *free;
  }
  SPOOLGRAD_REQUIRE(product == count, operation, "the shape ", shape, " does not hold the ", count,
                    " elements of ", old_shape);
  return sizes;
}

// Gives `layout` the shape `sizes`, if strides exist for that. The old dimensions fall into runs
// that memory holds evenly spaced, and each new dimension must lie within one run.
bool try_reshape(ViewLayout& layout, const Dims& sizes, bool contiguous) {
  Dims strides = detail::contiguous_strides(sizes);
  int64_t old_dim = layout.rank();
  int64_t left_in_run = 1;
  int64_t stride = 1;
  for (size_t dim = sizes.size(); !contiguous && dim-- > 0;) {
    while (left_in_run % sizes[dim] != 0) {
      --old_dim;
      if (layout.sizes[old_dim] == 1) continue;
      if (left_in_run == 1) stride = layout.strides[old_dim];
      if (layout.strides[old_dim] != stride * left_in_run) return false;
      left_in_run *= layout.sizes[old_dim];
    }
    strides[dim] = stride;
    stride *= sizes[dim];
    left_in_run /= sizes[dim];
  }
  layout.sizes = sizes;
  layout.strides = std::move(strides);
  return true;
}

Tensor view_or_copy(const char* operation, const Tensor& source, const Dims& sizes) {
  ViewLayout layout(operation, source);
  if (try_reshape(layout, sizes, source.is_contiguous()))
    return reshaped(operation, source, layout);
  return view_or_copy(operation, source.contiguous(), sizes);
}

Tensor permuted(const char* operation, const Tensor& source, const Dims& order) {
  ViewLayout layout(operation, source);
  Dims inverse(order.size());
  for (int64_t dim = 0; dim < layout.rank(); ++dim) {
    layout.sizes[dim] = source.size(order[dim]);
    layout.strides[dim] = source.stride(order[dim]);
    inverse[order[dim]] = dim;
  }
  return finish_view(operation, source, layout.over(source),
                     [inverse](Step& step) { return step.grad().permute(inverse); });
}

Dims all_dims(const char* operation, const Tensor& tensor) {
  Dims dims(tensor.impl(operation).sizes.size());
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

Dims distinct_dims(const char* operation, const Tensor& tensor, IntArrayRef dims) {
  Dims wrapped;
  for (const int64_t dim : dims) {
    const int64_t next = wrap_dim(operation, dim, tensor);
    SPOOLGRAD_REQUIRE(std::find(wrapped.begin(), wrapped.end(), next) == wrapped.end(), operation,
                      "dimension ", next, " appears twice in ", dims);
    wrapped.push_back(next);
  }
  return wrapped;
}

}  // namespace

Tensor Tensor::view(IntArrayRef size) const {
  ViewLayout layout("view", *this);
  SPOOLGRAD_REQUIRE(try_reshape(layout, complete_shape("view", size, sizes()), is_contiguous()),
                    "view", "a tensor ", sizes(), " with strides ", strides(),
                    " cannot be seen as ", size, " without a copy; use reshape");
  return reshaped("view", *this, layout);
}

Tensor Tensor::reshape(IntArrayRef shape) const {
  return view_or_copy("reshape", *this, complete_shape("reshape", shape, impl("reshape").sizes));
}

Tensor Tensor::flatten(int64_t start_dim, int64_t end_dim) const {
  const int64_t first = wrap_dim("flatten", start_dim, *this);
  const int64_t last = wrap_dim("flatten", end_dim, *this);
  SPOOLGRAD_REQUIRE(first <= last, "flatten", "start_dim ", start_dim, " comes after end_dim ",
                    end_dim);
  if (dim() == 0) return view_or_copy("flatten", *this, {1});
  if (first == last) return *this;
  Dims shape = sizes().slice(0, first);
  shape.push_back(detail::checked_numel("flatten", sizes().slice(first, last - first + 1)));
  shape.append(sizes().slice(last + 1));
  return view_or_copy("flatten", *this, shape);
}

Tensor Tensor::unflatten(int64_t dim, IntArrayRef sizes) const {
  const IntArrayRef old = impl("unflatten").sizes;
  dim = wrap_dim("unflatten", dim, this->dim());
  SPOOLGRAD_REQUIRE(!sizes.empty(), "unflatten", "give at least one size");
  Dims shape = old.slice(0, dim);
  shape.append(complete_shape("unflatten", sizes, old[dim]));
  shape.append(old.slice(dim + 1));
  return view_or_copy("unflatten", *this, complete_shape("unflatten", shape, old));
}

Tensor Tensor::squeeze(IntArrayRef dims) const {
  ViewLayout layout("squeeze", *this);
  const Dims named = distinct_dims("squeeze", *this, dims);
  for (int64_t d = dim(); d-- > 0;) {
    if (size(d) == 1 && std::find(named.begin(), named.end(), d) != named.end()) layout.erase(d);
  }
  return reshaped("squeeze", *this, layout);
}
Tensor Tensor::squeeze(int64_t dim) const { return squeeze(IntArrayRef(dim)); }
Tensor Tensor::squeeze() const { return squeeze(all_dims("squeeze", *this)); }

Tensor Tensor::unsqueeze(int64_t dim) const {
  ViewLayout layout("unsqueeze", *this);
  dim = wrap_dim("unsqueeze", dim, layout.rank() + 1);
  layout.insert(dim, 1, dim < layout.rank() ? size(dim) * stride(dim) : 1);
  return reshaped("unsqueeze", *this, layout);
}

Tensor Tensor::permute(IntArrayRef dims) const {
  SPOOLGRAD_REQUIRE(dims.size() == impl("permute").sizes.size(), "permute", "the order ", dims,
                    " must name each dimension of the tensor ", sizes(), " once");
  return permuted("permute", *this, distinct_dims("permute", *this, dims));
}

Tensor Tensor::transpose(int64_t dim0, int64_t dim1) const {
  ViewLayout layout("transpose", *this);
  dim0 = wrap_dim("transpose", dim0, *this);
  dim1 = wrap_dim("transpose", dim1, *this);
  if (dim0 != dim1) {
    std::swap(layout.sizes[dim0], layout.sizes[dim1]);
    std::swap(layout.strides[dim0], layout.strides[dim1]);
  }
  return finish_view("transpose", *this, layout.over(*this),
                     [dim0, dim1](Step& step) { return step.grad().transpose(dim0, dim1); });
}

Tensor Tensor::t() const {
  SPOOLGRAD_REQUIRE(impl("t").sizes.size() <= 2, "t", "the tensor ", sizes(),
                    " has more than 2 dimensions; use transpose or mT");
  return transpose(0, -1);
}

Tensor Tensor::mT() const {
  SPOOLGRAD_REQUIRE(impl("mT").sizes.size() != 1, "mT", "the tensor ", sizes(), " is not a matrix");
  return transpose(dim() == 0 ? 0 : -2, -1);
}

Tensor Tensor::numpy_T() const {
  Dims order = all_dims("numpy_T", *this);
  std::reverse(order.begin(), order.end());
  return permuted("numpy_T", *this, order);
}

Tensor Tensor::expand(IntArrayRef size) const {
  ViewLayout layout("expand", *this);
  const auto added = static_cast<int64_t>(size.size()) - dim();
  SPOOLGRAD_REQUIRE(added >= 0, "expand", size, " has fewer dimensions than the tensor ", sizes());
  for (int64_t d = 0; d < added; ++d) layout.insert(0, 1, 0);
  for (int64_t d = 0; d < layout.rank(); ++d) {
    if (size[d] == layout.sizes[d] || (size[d] == -1 && d >= added)) continue;
    SPOOLGRAD_REQUIRE(layout.sizes[d] == 1 && size[d] >= 0, "expand", "cannot expand ", sizes(),
                      " to ", size, "; only a dimension of size 1 can grow");
    layout.sizes[d] = size[d];
    layout.strides[d] = 0;
  }
  detail::checked_numel("expand", layout.sizes);
  return finish_view("expand", *this, layout.over(*this),
                     [](Step& step) { return step.take_grad(); });
}

Tensor& Tensor::squeeze_() const { return become_view("squeeze_", self(), squeeze()); }
Tensor& Tensor::squeeze_(int64_t dim) const { return squeeze_(IntArrayRef(dim)); }
Tensor& Tensor::squeeze_(IntArrayRef dims) const {
  return become_view("squeeze_", self(), squeeze(dims));
}
Tensor& Tensor::unsqueeze_(int64_t dim) const {
  return become_view("unsqueeze_", self(), unsqueeze(dim));
}
Tensor& Tensor::transpose_(int64_t dim0, int64_t dim1) const {
  return become_view("transpose_", self(), transpose(dim0, dim1));
}
Tensor& Tensor::t_() const { return become_view("t_", self(), t()); }

Tensor reshape(const Tensor& self, IntArrayRef shape) { return self.reshape(shape); }
Tensor flatten(const Tensor& self, int64_t start_dim, int64_t end_dim) {
  return self.flatten(start_dim, end_dim);
}
Tensor unflatten(const Tensor& self, int64_t dim, IntArrayRef sizes) {
  return self.unflatten(dim, sizes);
}
Tensor squeeze(const Tensor& self) { return self.squeeze(); }
Tensor squeeze(const Tensor& self, int64_t dim) { return self.squeeze(dim); }
Tensor squeeze(const Tensor& self, IntArrayRef dims) { return self.squeeze(dims); }
Tensor unsqueeze(const Tensor& self, int64_t dim) { return self.unsqueeze(dim); }
Tensor transpose(const Tensor& self, int64_t dim0, int64_t dim1) {
  return self.transpose(dim0, dim1);
}
Tensor t(const Tensor& self) { return self.t(); }
Tensor permute(const Tensor& self, IntArrayRef dims) { return self.permute(dims); }

Tensor Tensor::movedim(int64_t source, int64_t destination) const {
  source = detail::wrap_dim("movedim", source, *this);
  destination = detail::wrap_dim("movedim", destination, *this);
  if (dim() == 0) return view(sizes());
  Dims order = all_dims("movedim", *this);
  order.erase_at(source);
  order.insert_at(destination, source);
  return permute(order);
}
Tensor movedim(const Tensor& self, int64_t source, int64_t destination) {
  return self.movedim(source, destination);
}

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
  const char* name = "broadcast_tensors";
  detail::Dims sizes;
  for (const Tensor& tensor : tensors) {
    sizes = detail::broadcast_sizes(name, sizes, tensor.impl(name).sizes);
  }
  std::vector<Tensor> expanded = tensors.vec();
  for (Tensor& tensor : expanded) tensor = tensor.expand(sizes);
  return expanded;
}

Tensor& Tensor::resize_(IntArrayRef size) const {
  const char* name = "resize_";
  if (IntArrayRef(impl(name).sizes) == size) return self();
  SPOOLGRAD_REQUIRE(!requires_grad(), name, "a tensor that requires grad cannot change from ",
                    sizes(), " to ", size, "; use view or reshape");
  const int64_t wanted = detail::checked_numel(name, size);
  const auto stored = static_cast<int64_t>(impl().storage->bytes() / itemsize());
  const int64_t room = std::max<int64_t>(stored - storage_offset(), 0);
  if (wanted <= room) {
    return detail::become_view(name, self(), as_strided(size, detail::contiguous_strides(size)));
  }
  const Tensor larger = detail::make_tensor(name, size, dtype(), device());
  larger.view({wanted}).narrow(0, 0, room).copy_(as_strided({room}, {1}));
  return detail::become_view(name, self(), larger);
}

}  // namespace spoolgrad
