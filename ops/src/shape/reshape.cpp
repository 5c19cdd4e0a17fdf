#include <spoolgrad/ops/views.h>

#include <algorithm>
#include <numeric>

#include "ops/src/shape/view.h"

// Views that show all the elements under another shape or in another order.

namespace spoolgrad {
namespace detail {
namespace {

// Gives `layout` the shape `sizes`, if strides exist for that. The old dimensions fall into runs
// that memory holds evenly spaced, and each new dimension must lie within one run.
bool try_reshape(ViewLayout& layout, const Dims& sizes, bool contiguous) {
  Dims strides = contiguous_strides(sizes);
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

struct Reshape {
  static constexpr Op op{"reshape", "x",      "y = x in another shape", "∇x = ∇y in the shape of x",
                         "",        Op::kView};
  const char* name;

  Tensor forward(const Tensor& x, const ViewLayout& layout) const { return layout.over(x); }
  Tensor same_view_of(const Tensor& x, IntArrayRef sizes) const {
    ViewLayout layout(name, x);
    return try_reshape(layout, sizes, x.is_contiguous()) ? run(*this, x, layout) : Tensor();
  }
  Tensor backward(Step& step) const { return step.grad().reshape(step.input().sizes); }
  // An alias, unlike a view, does not keep its base, so the next derivative may write over it.
  Tensor fused_backward(Step& step) const {
    const Tensor& grad = step.grad();
    const bool is_whole = grad.is_contiguous() && grad.nbytes() == grad.impl().storage->bytes();
    if (!is_whole) return backward(step);
    const Dims& sizes = step.input().sizes;
    return make_alias(grad, sizes, contiguous_strides(sizes), 0);
  }
};

struct Transpose {
  static constexpr Op op{
      "transpose", "x",      "y = x with two dimensions swapped", "∇x = ∇y, swapped back",
      kViewNote,   Op::kView};
  int64_t dim0, dim1;
  SPOOLGRAD_ATTRIBUTES(dim0, dim1)

  Tensor forward(const Tensor& x) const {
    ViewLayout layout(op.name, x);
    if (dim0 != dim1) {
      std::swap(layout.sizes[dim0], layout.sizes[dim1]);
      std::swap(layout.strides[dim0], layout.strides[dim1]);
    }
    return layout.over(x);
  }
  Tensor same_view_of(const Tensor& x, IntArrayRef /*sizes*/) const {
    return view_of_gradient(*this, x);
  }
  Tensor backward(const Tensor& grad) const { return grad.transpose(dim0, dim1); }
};

struct Permute {
  static constexpr Op op{
      "permute", "x",      "y = x with its dimensions reordered", "∇x = ∇y in the order of x",
      kViewNote, Op::kView};
  const char* name;
  Dims dims;
  SPOOLGRAD_ATTRIBUTES(dims)

  Tensor forward(const Tensor& x) const {
    ViewLayout layout(name, x);
    for (int64_t d = 0; d < layout.rank(); ++d) {
      layout.sizes[d] = x.size(dims[d]);
      layout.strides[d] = x.stride(dims[d]);
    }
    return layout.over(x);
  }
  Tensor same_view_of(const Tensor& x, IntArrayRef /*sizes*/) const {
    return view_of_gradient(*this, x);
  }
  Tensor backward(const Tensor& grad) const {
    Dims inverse(dims.size());
    for (int64_t d = 0; d < grad.dim(); ++d) inverse[dims[d]] = d;
    return grad.permute(inverse);
  }
};

struct Expand {
  static constexpr Op op{"expand",  "x",      "y = x, repeated", "∇x = Σ ∇y, over the repeats",
                         kViewNote, Op::kView};

  Tensor forward(const Tensor& x, const ViewLayout& layout) const { return layout.over(x); }
  // The engine sums any gradient over the dimensions that were broadcast.
  Tensor backward(Tensor grad) const { return grad; }
};

// `shape` with its -1, if any, worked out so that it holds the elements of `old_shape`.
Dims complete_shape(const char* operation, IntArrayRef shape, IntArrayRef old_shape) {
  const int64_t count = checked_numel(operation, old_shape);
  Dims sizes = shape;
  int64_t* free = std::find(sizes.begin(), sizes.end(), -1);
  if (free != sizes.end()) *free = 1;
  SPOOLGRAD_REQUIRE(std::all_of(sizes.begin(), sizes.end(), [](int64_t size) { return size >= 0; }),
                    operation, "the shape ", shape, " may have one -1, and no other negative size");
  int64_t product = checked_numel(operation, sizes);
  if (free != sizes.end()) {
    SPOOLGRAD_REQUIRE(product > 0, operation, "the -1 in ", shape, " could be any size");
    *free = count / product;
    product *= *free;
  }
  SPOOLGRAD_REQUIRE(product == count, operation, "the shape ", shape, " does not hold the ", count,
                    " elements of ", old_shape);
  return sizes;
}

Tensor view_or_copy(const char* operation, const Tensor& source, const Dims& sizes) {
  ViewLayout layout(operation, source);
  if (try_reshape(layout, sizes, source.is_contiguous()))
    return run(Reshape{operation}, source, layout);
  return view_or_copy(operation, source.contiguous(), sizes);
}

Dims all_dims(const char* operation, const Tensor& tensor) {
  Dims dims(tensor.impl(operation).sizes.size());
  std::iota(dims.begin(), dims.end(), 0);
  return dims;
}

}  // namespace
}  // namespace detail

using detail::become_view;
using detail::complete_shape;
using detail::view_or_copy;
using detail::ViewLayout;

Tensor Tensor::view(IntArrayRef size) const {
  ViewLayout layout("view", *this);
  SPOOLGRAD_REQUIRE(
      detail::try_reshape(layout, complete_shape("view", size, sizes()), is_contiguous()), "view",
      "a tensor ", sizes(), " with strides ", strides(), " cannot be seen as ", size,
      " without a copy; use reshape");
  return run(detail::Reshape{"view"}, *this, layout);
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
  const Dims named = detail::distinct_dims("squeeze", *this, dims);
  for (int64_t d = dim(); d-- > 0;) {
    if (size(d) == 1 && std::find(named.begin(), named.end(), d) != named.end()) layout.erase(d);
  }
  return run(detail::Reshape{"squeeze"}, *this, layout);
}
Tensor Tensor::squeeze(int64_t dim) const { return squeeze(IntArrayRef(dim)); }
Tensor Tensor::squeeze() const { return squeeze(detail::all_dims("squeeze", *this)); }

Tensor Tensor::unsqueeze(int64_t dim) const {
  ViewLayout layout("unsqueeze", *this);
  dim = wrap_dim("unsqueeze", dim, layout.rank() + 1);
  layout.insert(dim, 1, dim < layout.rank() ? size(dim) * stride(dim) : 1);
  return run(detail::Reshape{"unsqueeze"}, *this, layout);
}

Tensor Tensor::permute(IntArrayRef dims) const {
  SPOOLGRAD_REQUIRE(dims.size() == impl("permute").sizes.size(), "permute", "the order ", dims,
                    " must name each dimension of the tensor ", sizes(), " once");
  return run(detail::Permute{"permute", detail::distinct_dims("permute", *this, dims)}, *this);
}

Tensor Tensor::transpose(int64_t dim0, int64_t dim1) const {
  dim0 = wrap_dim("transpose", dim0, *this);
  return run(detail::Transpose{dim0, wrap_dim("transpose", dim1, *this)}, *this);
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
  Dims order = detail::all_dims("numpy_T", *this);
  std::reverse(order.begin(), order.end());
  return run(detail::Permute{"numpy_T", order}, *this);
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
  return run(detail::Expand{}, *this, layout);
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

Tensor Tensor::movedim(int64_t source, int64_t destination) const {
  source = wrap_dim("movedim", source, *this);
  destination = wrap_dim("movedim", destination, *this);
  if (dim() == 0) return view(sizes());
  Dims order = detail::all_dims("movedim", *this);
  order.erase_at(source);
  order.insert_at(destination, source);
  return permute(order);
}

std::vector<Tensor> broadcast_tensors(TensorList tensors) {
  const char* name = "broadcast_tensors";
  Dims sizes;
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
  const int64_t capacity = std::max<int64_t>(stored - storage_offset(), 0);
  if (wanted <= capacity) {
    return become_view(name, self(), as_strided(size, detail::contiguous_strides(size)));
  }
  const Tensor larger = detail::make_tensor(name, size, dtype(), device());
  larger.view({wanted}).narrow(0, 0, capacity).copy_(as_strided({capacity}, {1}));
  return become_view(name, self(), larger);
}

SPOOLGRAD_FREE_FUNCTION(reshape, (IntArrayRef shape), (shape))
SPOOLGRAD_FREE_FUNCTION(flatten, (int64_t start_dim, int64_t end_dim), (start_dim, end_dim))
SPOOLGRAD_FREE_FUNCTION(unflatten, (int64_t dim, IntArrayRef sizes), (dim, sizes))
SPOOLGRAD_FREE_FUNCTION(squeeze, (), ())
SPOOLGRAD_FREE_FUNCTION(squeeze, (int64_t dim), (dim))
SPOOLGRAD_FREE_FUNCTION(squeeze, (IntArrayRef dims), (dims))
SPOOLGRAD_FREE_FUNCTION(unsqueeze, (int64_t dim), (dim))
SPOOLGRAD_FREE_FUNCTION(transpose, (int64_t dim0, int64_t dim1), (dim0, dim1))
SPOOLGRAD_FREE_FUNCTION(t, (), ())
SPOOLGRAD_FREE_FUNCTION(permute, (IntArrayRef dims), (dims))
SPOOLGRAD_FREE_FUNCTION(movedim, (int64_t source, int64_t destination), (source, destination))

}  // namespace spoolgrad
