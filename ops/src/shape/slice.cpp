#include <spoolgrad/ops/views.h>

#include <algorithm>

#include "ops/src/kernels/divide_up.h"
#include "ops/src/shape/view.h"

// Views that show some of the elements.

namespace spoolgrad {
namespace detail {
namespace {

constexpr Op view_of_part(const char* name) {
  return {name, "x", "y = x[part]", "∇x = 0, then ∇x[part] = ∇y", kViewNote, Op::kView};
}

/// Adds the gradient of a part to that same part of the input's, which `part_of` picks out.
template <class PartOf>
void add_to_part(Step& step, const PartOf& part_of) {
  Tensor whole = step.sum_so_far();
  const bool is_first = !whole.defined();
  if (is_first) whole = step.input().zeros();
  Tensor part = part_of(whole);
  // Windows that overlap are added up, in float32 at least.
  if (is_16_bit_float(whole.dtype()) && overlaps_itself(part)) {
    whole = whole.to(kFloat32);
    part = part_of(whole);
  }
  add_through_view(part, step.grad().to(whole.dtype()));
  if (is_first) step.give(0, std::move(whole));
}

struct Select {
  static constexpr Op op = view_of_part("select");
  int64_t dim, index;
  SPOOLGRAD_ATTRIBUTES(dim, index)

  Tensor forward(const Tensor& x) const {
    ViewLayout layout(op.name, x);
    layout.offset += (index < 0 ? index + x.size(dim) : index) * x.stride(dim);
    layout.erase(dim);
    return layout.over(x);
  }
  Tensor same_view_of(const Tensor& x, IntArrayRef /*sizes*/) const {
    return view_of_gradient(*this, x);
  }
  void backward(Step& step) const {
    add_to_part(step, [&](const Tensor& x) { return view_of_gradient(*this, x); });
  }
};

struct SliceView {
  static constexpr Op op = view_of_part("slice");
  int64_t dim, start, end, stride;
  SPOOLGRAD_ATTRIBUTES(dim, start, end, stride)

  Tensor forward(const Tensor& x) const {
    ViewLayout layout(op.name, x);
    layout.offset += start * x.stride(dim);
    layout.sizes[dim] = divide_up(end - start, stride);
    layout.strides[dim] *= std::min(stride, std::max<int64_t>(x.size(dim), 1));
    return layout.over(x);
  }
  Tensor same_view_of(const Tensor& x, IntArrayRef /*sizes*/) const {
    return view_of_gradient(*this, x);
  }
  void backward(Step& step) const {
    add_to_part(step, [&](const Tensor& x) { return view_of_gradient(*this, x); });
  }
};

struct Diagonal {
  static constexpr Op op = view_of_part("diagonal");
  int64_t offset, dim1, dim2;
  SPOOLGRAD_ATTRIBUTES(offset, dim1, dim2)

  Tensor forward(const Tensor& x) const {
    const int64_t shift = std::clamp(offset, -x.size(dim1), x.size(dim2));
    const int64_t row = std::max<int64_t>(-shift, 0);
    const int64_t column = std::max<int64_t>(shift, 0);
    ViewLayout layout(op.name, x);
    layout.offset += row * x.stride(dim1) + column * x.stride(dim2);
    layout.erase(std::max(dim1, dim2));
    layout.erase(std::min(dim1, dim2));
    layout.insert(layout.rank(), std::min(x.size(dim1) - row, x.size(dim2) - column),
                  x.stride(dim1) + x.stride(dim2));
    return layout.over(x);
  }
  Tensor same_view_of(const Tensor& x, IntArrayRef /*sizes*/) const {
    return view_of_gradient(*this, x);
  }
  void backward(Step& step) const {
    add_to_part(step, [&](const Tensor& x) { return view_of_gradient(*this, x); });
  }
};

struct Unfold {
  static constexpr Op op{"unfold",
                         "x",
                         "y = the windows of x",
                         "∇x = Σ ∇y, over the windows that hold the element",
                         kViewNote,
                         Op::kView};
  int64_t dim, size, stride;
  SPOOLGRAD_ATTRIBUTES(dim, size, stride)

  Tensor forward(const Tensor& x, const ViewLayout& layout) const { return layout.over(x); }
  void backward(Step& step) const {
    add_to_part(step, [&](const Tensor& x) { return x.unfold(dim, size, stride); });
  }
};

/// Its derivative is the engine's, which works for any view from the two layouts alone.
struct AsStrided {
  static constexpr const Op& op = kAsStrided;

  Tensor forward(const Tensor& x, IntArrayRef sizes, IntArrayRef strides, int64_t offset) const {
    return make_alias(x, sizes, strides, offset);
  }
};

/// Consecutive pieces along `dim`, as one entry: backward then joins their gradients in one pass.
struct Split {
  static constexpr Op op{"split",
                         "x",
                         "y = the pieces of x",
                         "∇x = the gradients of the pieces, joined",
                         "A piece that was not used has zeros.",
                         Op::kView};
  const char* name;
  int64_t dim;
  bool keepdim;
  SPOOLGRAD_ATTRIBUTES(dim, keepdim)

  std::vector<Tensor> forward(const Tensor& x, IntArrayRef lengths) const {
    std::vector<Tensor> pieces;
    pieces.reserve(lengths.size());
    int64_t start = 0;
    for (const int64_t length : lengths) {
      ViewLayout layout(name, x);
      layout.offset += start * layout.strides[dim];
      layout.sizes[dim] = length;
      if (!keepdim) layout.erase(dim);
      pieces.push_back(layout.over(x));
      start += length;
    }
    return pieces;
  }
  void backward(Step& step) const {
    Tensor whole = step.sum_so_far();
    const bool is_first = !whole.defined();
    if (is_first) whole = step.input().zeros();
    for (int64_t piece = 0, first = 0; first < whole.size(dim); ++piece) {
      const int64_t length = keepdim ? step.output(piece).sizes[dim] : 1;
      if (const Tensor& grad = step.grad(piece); grad.defined()) {
        const Tensor part = keepdim ? whole.narrow(dim, first, length) : whole.select(dim, first);
        if (is_first) {
          part.copy_(grad);
        } else {
          part.add_(grad);
        }
      }
      first += length;
    }
    if (is_first) step.give(0, std::move(whole));
  }
};

int64_t existing_dim(const char* operation, int64_t dim, const Tensor& tensor) {
  return wrap_dim(operation, dim, static_cast<int64_t>(tensor.impl(operation).sizes.size()));
}

// A list of views takes memory in proportion to its length, even if the tensor takes none.
std::vector<int64_t> equal_lengths(const char* operation, int64_t count, int64_t length) {
  SPOOLGRAD_REQUIRE(count <= INT32_MAX, operation, count, " pieces are too many");
  return std::vector<int64_t>(count, length);
}

}  // namespace
}  // namespace detail

using detail::existing_dim;

Tensor Tensor::select(int64_t dim, int64_t index) const {
  dim = existing_dim("select", dim, *this);
  SPOOLGRAD_REQUIRE(index >= -size(dim) && index < size(dim), "select", "index ", index,
                    " is out of range for dimension ", dim, " of size ", size(dim));
  return run(detail::Select{dim, index}, *this);
}

Tensor Tensor::slice(int64_t dim, std::optional<int64_t> start, std::optional<int64_t> end,
                     int64_t step) const {
  dim = existing_dim("slice", dim, *this);
  SPOOLGRAD_REQUIRE(step > 0, "slice", "the step is ", step,
                    " but must be positive; flip reverses");
  const auto position = [length = size(dim)](int64_t index) {
    return std::clamp<int64_t>(index < 0 ? index + length : index, 0, length);
  };
  const int64_t first = position(start.value_or(0));
  const int64_t last = std::max(first, position(end.value_or(INT64_MAX)));
  Tensor view = run(detail::SliceView{dim, first, last, step}, *this);
  detail::report_function("slice", {*this}, view, "dim, start, end, stride", dim, start.value_or(0),
                          end.value_or(INT64_MAX), step);
  return view;
}

Tensor Tensor::narrow(int64_t dim, int64_t start, int64_t length) const {
  const int64_t whole = size(existing_dim("narrow", dim, *this));
  const int64_t first = start < 0 ? start + whole : start;
  SPOOLGRAD_REQUIRE(first >= 0 && length >= 0 && length <= whole - first, "narrow", "dimension ",
                    dim, " of size ", whole, " does not have ", length, " positions from ", start);
  return slice(dim, first, first + length);
}

Tensor Tensor::narrow(int64_t dim, const Tensor& start, int64_t length) const {
  SPOOLGRAD_REQUIRE(start.impl("narrow").sizes.empty() && isIntegralType(start.dtype(), false),
                    "narrow", "start must be a 0-dim integer tensor, not ", start.dtype(), ' ',
                    start.sizes());
  return narrow(dim, start.item<int64_t>(), length);
}

Tensor Tensor::diagonal(int64_t offset, int64_t dim1, int64_t dim2) const {
  dim1 = existing_dim("diagonal", dim1, *this);
  dim2 = existing_dim("diagonal", dim2, *this);
  SPOOLGRAD_REQUIRE(dim1 != dim2, "diagonal", "both dimensions are ", dim1, "; they must differ");
  return run(detail::Diagonal{offset, dim1, dim2}, *this);
}

Tensor Tensor::unfold(int64_t dim, int64_t size, int64_t step) const {
  dim = wrap_dim("unfold", dim, *this);
  detail::ViewLayout layout("unfold", *this);
  const bool is_number = layout.rank() == 0;
  const int64_t whole = is_number ? 1 : layout.sizes[dim];
  SPOOLGRAD_REQUIRE(size >= 0 && size <= whole && step > 0, "unfold", "cannot take windows of ",
                    size, " with step ", step, " from dimension ", dim, " of size ", whole);
  layout.insert(layout.rank(), size, is_number ? 1 : layout.strides[dim]);
  if (!is_number) {
    layout.sizes[dim] = (whole - size) / step + 1;
    layout.strides[dim] *= std::min(step, std::max<int64_t>(whole, 1));
  }
  detail::checked_numel("unfold", layout.sizes);
  return run(detail::Unfold{dim, size, step}, *this, layout);
}

Tensor Tensor::as_strided(IntArrayRef size, IntArrayRef stride,
                          std::optional<int64_t> storage_offset) const {
  const detail::TensorImpl& source = impl("as_strided");
  const int64_t offset = storage_offset.value_or(source.offset);
  const int64_t span = detail::span_of("as_strided", size, stride);
  const auto capacity = static_cast<int64_t>(source.storage->bytes() / itemsize());
  SPOOLGRAD_REQUIRE(offset >= 0 && offset <= capacity - span, "as_strided", "the shape ", size,
                    " with strides ", stride, " at offset ", offset,
                    " does not fit in a storage of ", capacity, " elements");
  Tensor view = run(detail::AsStrided{}, *this, size, stride, offset);
  detail::record_strided_view(view, *this);
  return view;
}

Tensor& Tensor::as_strided_(IntArrayRef size, IntArrayRef stride,
                            std::optional<int64_t> storage_offset) const {
  return detail::become_view("as_strided_", self(), as_strided(size, stride, storage_offset));
}

std::vector<Tensor> Tensor::split_with_sizes(IntArrayRef split_sizes, int64_t dim) const {
  dim = existing_dim("split", dim, *this);
  int64_t left = size(dim);
  for (const int64_t length : split_sizes)
    left = length >= 0 && length <= left ? left - length : -1;
  SPOOLGRAD_REQUIRE(left == 0, "split", "the lengths ", split_sizes, " do not add up to ",
                    size(dim), ", the size of dimension ", dim);
  return run(detail::Split{"split", dim, true}, *this, split_sizes);
}

std::vector<Tensor> Tensor::split(IntArrayRef split_sizes, int64_t dim) const {
  return split_with_sizes(split_sizes, dim);
}

std::vector<Tensor> Tensor::split(int64_t split_size, int64_t dim) const {
  const int64_t whole = size(existing_dim("split", dim, *this));
  SPOOLGRAD_REQUIRE(split_size > 0 || (split_size == 0 && whole == 0), "split", "the length is ",
                    split_size, " but must be positive");
  const int64_t count = whole == 0 ? 1 : divide_up(whole, split_size);
  std::vector<int64_t> lengths = detail::equal_lengths("split", count, split_size);
  lengths.back() = whole - (count - 1) * split_size;
  return split_with_sizes(lengths, dim);
}

std::vector<Tensor> Tensor::chunk(int64_t chunks, int64_t dim) const {
  const int64_t whole = size(existing_dim("chunk", dim, *this));
  SPOOLGRAD_REQUIRE(chunks > 0, "chunk", "the number of chunks is ", chunks,
                    " but must be positive");
  if (whole == 0) return split_with_sizes(detail::equal_lengths("chunk", chunks, 0), dim);
  return split(divide_up(whole, chunks), dim);
}

std::vector<Tensor> Tensor::unbind(int64_t dim) const {
  dim = existing_dim("unbind", dim, *this);
  return run(detail::Split{"unbind", dim, false}, *this,
             detail::equal_lengths("unbind", size(dim), 1));
}

SPOOLGRAD_FREE_FUNCTION(select, (int64_t dim, int64_t index), (dim, index))
SPOOLGRAD_FREE_FUNCTION(slice,
                        (int64_t dim, optional<int64_t> start, optional<int64_t> end, int64_t step),
                        (dim, start, end, step))
SPOOLGRAD_FREE_FUNCTION(narrow, (int64_t dim, int64_t start, int64_t length), (dim, start, length))
SPOOLGRAD_FREE_FUNCTION(narrow, (int64_t dim, const Tensor& start, int64_t length),
                        (dim, start, length))
SPOOLGRAD_FREE_FUNCTION(diagonal, (int64_t offset, int64_t dim1, int64_t dim2),
                        (offset, dim1, dim2))
SPOOLGRAD_FREE_FUNCTION(as_strided,
                        (IntArrayRef size, IntArrayRef stride, optional<int64_t> storage_offset),
                        (size, stride, storage_offset))
SPOOLGRAD_FREE_FUNCTION(split, (int64_t split_size, int64_t dim), (split_size, dim))
SPOOLGRAD_FREE_FUNCTION(split, (IntArrayRef split_sizes, int64_t dim), (split_sizes, dim))
SPOOLGRAD_FREE_FUNCTION(split_with_sizes, (IntArrayRef split_sizes, int64_t dim),
                        (split_sizes, dim))
SPOOLGRAD_FREE_FUNCTION(chunk, (int64_t chunks, int64_t dim), (chunks, dim))
SPOOLGRAD_FREE_FUNCTION(unbind, (int64_t dim), (dim))

}  // namespace spoolgrad
