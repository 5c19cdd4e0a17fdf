#include <spoolgrad/ops/views.h>

#include <algorithm>

#include "autograd/src/engine/write.h"
#include "ops/src/checks.h"
#include "ops/src/kernels/divide_up.h"
#include "ops/src/shape/view.h"

// Views that show some of the elements.

namespace spoolgrad {
namespace {

using detail::Step;
using detail::ViewLayout;
using detail::wrap_dim;

// The gradient of a part is zero but for that same part, which `take` picks out.
template <class Take>
Tensor part_of(const char* operation, const Tensor& source, const ViewLayout& layout, Take take) {
  return detail::finish_view(operation, source, layout.over(source), [take](Step& step) {
    Tensor whole = step.input().zeros();
    Tensor part = take(whole);
    // Windows that overlap are added up, in float32 at least.
    if (detail::is_16_bit_float(whole.dtype()) && detail::overlaps_itself(part)) {
      whole = whole.to(kFloat32);
      part = take(whole);
    }
    detail::add_through_view(part, step.grad().to(whole.dtype()));
    return whole;
  });
}

// Consecutive pieces along `dim`, as one entry: backward then joins their gradients in one pass.
std::vector<Tensor> pieces_of(const char* operation, const Tensor& source, int64_t dim,
                              IntArrayRef lengths, bool keep_dim) {
  std::vector<Tensor> pieces;
  pieces.reserve(lengths.size());
  int64_t start = 0;
  for (const int64_t length : lengths) {
    ViewLayout layout(operation, source);
    layout.offset += start * layout.strides[dim];
    layout.sizes[dim] = length;
    if (!keep_dim) layout.erase(dim);
    pieces.push_back(layout.over(source));
    start += length;
  }
  detail::record_all(operation, {source}, pieces, [dim, keep_dim](Step& step) {
    Tensor whole = step.input().zeros();
    for (int64_t piece = 0, first = 0; first < whole.size(dim); ++piece) {
      const int64_t length = keep_dim ? step.output(piece).sizes[dim] : 1;
      if (const Tensor& grad = step.grad(piece); grad.defined()) {
        (keep_dim ? whole.narrow(dim, first, length) : whole.select(dim, first)).copy_(grad);
      }
      first += length;
    }
    return whole;
  });
  for (const Tensor& piece : pieces) detail::mark_as_view(piece, source);
  return pieces;
}

int64_t existing_dim(const char* operation, int64_t dim, const Tensor& tensor) {
  return wrap_dim(operation, dim, static_cast<int64_t>(tensor.impl(operation).sizes.size()));
}

// A list of views takes memory in proportion to its length, even if the tensor takes none.
std::vector<int64_t> equal_lengths(const char* operation, int64_t count, int64_t length) {
  SPOOLGRAD_REQUIRE(count <= INT32_MAX, operation, count, " pieces are too many");
  return std::vector<int64_t>(count, length);
}

}  // namespace

Tensor Tensor::select(int64_t dim, int64_t index) const {
  dim = existing_dim("select", dim, *this);
  SPOOLGRAD_REQUIRE(index >= -size(dim) && index < size(dim), "select", "index ", index,
                    " is out of range for dimension ", dim, " of size ", size(dim));
  ViewLayout layout("select", *this);
  layout.offset += (index < 0 ? index + size(dim) : index) * stride(dim);
  layout.erase(dim);
  return part_of("select", *this, layout, [=](const Tensor& x) { return x.select(dim, index); });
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
  ViewLayout layout("slice", *this);
  layout.offset += first * stride(dim);
  layout.sizes[dim] = divide_up(last - first, step);
  layout.strides[dim] *= std::min(step, std::max<int64_t>(size(dim), 1));
  return part_of("slice", *this, layout,
                 [=](const Tensor& x) { return x.slice(dim, first, last, step); });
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
  const int64_t shift = std::clamp(offset, -size(dim1), size(dim2));
  const int64_t row = std::max<int64_t>(-shift, 0);
  const int64_t column = std::max<int64_t>(shift, 0);
  ViewLayout layout("diagonal", *this);
  layout.offset += row * stride(dim1) + column * stride(dim2);
  layout.erase(std::max(dim1, dim2));
  layout.erase(std::min(dim1, dim2));
  layout.insert(layout.rank(), std::min(size(dim1) - row, size(dim2) - column),
                stride(dim1) + stride(dim2));
  return part_of("diagonal", *this, layout,
                 [=](const Tensor& x) { return x.diagonal(offset, dim1, dim2); });
}

Tensor Tensor::unfold(int64_t dim, int64_t size, int64_t step) const {
  dim = wrap_dim("unfold", dim, *this);
  ViewLayout layout("unfold", *this);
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
  return part_of("unfold", *this, layout,
                 [=](const Tensor& x) { return x.unfold(dim, size, step); });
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
  Tensor view = detail::make_alias(*this, size, stride, offset);
  detail::record_strided_view("as_strided", view, *this);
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
  return pieces_of("split", *this, dim, split_sizes, true);
}

std::vector<Tensor> Tensor::split(IntArrayRef split_sizes, int64_t dim) const {
  return split_with_sizes(split_sizes, dim);
}

std::vector<Tensor> Tensor::split(int64_t split_size, int64_t dim) const {
  const int64_t whole = size(existing_dim("split", dim, *this));
  SPOOLGRAD_REQUIRE(split_size > 0 || (split_size == 0 && whole == 0), "split", "the length is ",
                    split_size, " but must be positive");
  const int64_t count = whole == 0 ? 1 : divide_up(whole, split_size);
  std::vector<int64_t> lengths = equal_lengths("split", count, split_size);
  lengths.back() = whole - (count - 1) * split_size;
  return split_with_sizes(lengths, dim);
}

std::vector<Tensor> Tensor::chunk(int64_t chunks, int64_t dim) const {
  const int64_t whole = size(existing_dim("chunk", dim, *this));
  SPOOLGRAD_REQUIRE(chunks > 0, "chunk", "the number of chunks is ", chunks,
                    " but must be positive");
  if (whole == 0) return split_with_sizes(equal_lengths("chunk", chunks, 0), dim);
  return split(divide_up(whole, chunks), dim);
}

std::vector<Tensor> Tensor::unbind(int64_t dim) const {
  dim = existing_dim("unbind", dim, *this);
  return pieces_of("unbind", *this, dim, equal_lengths("unbind", size(dim), 1), false);
}

Tensor select(const Tensor& self, int64_t dim, int64_t index) { return self.select(dim, index); }
Tensor slice(const Tensor& self, int64_t dim, std::optional<int64_t> start,
             std::optional<int64_t> end, int64_t step) {
  return self.slice(dim, start, end, step);
}
Tensor narrow(const Tensor& self, int64_t dim, int64_t start, int64_t length) {
  return self.narrow(dim, start, length);
}
Tensor narrow(const Tensor& self, int64_t dim, const Tensor& start, int64_t length) {
  return self.narrow(dim, start, length);
}
Tensor diagonal(const Tensor& self, int64_t offset, int64_t dim1, int64_t dim2) {
  return self.diagonal(offset, dim1, dim2);
}
Tensor as_strided(const Tensor& self, IntArrayRef size, IntArrayRef stride,
                  std::optional<int64_t> storage_offset) {
  return self.as_strided(size, stride, storage_offset);
}
std::vector<Tensor> split(const Tensor& self, int64_t split_size, int64_t dim) {
  return self.split(split_size, dim);
}
std::vector<Tensor> split(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  return self.split(split_sizes, dim);
}
std::vector<Tensor> split_with_sizes(const Tensor& self, IntArrayRef split_sizes, int64_t dim) {
  return self.split_with_sizes(split_sizes, dim);
}
std::vector<Tensor> chunk(const Tensor& self, int64_t chunks, int64_t dim) {
  return self.chunk(chunks, dim);
}
std::vector<Tensor> unbind(const Tensor& self, int64_t dim) { return self.unbind(dim); }

}  // namespace spoolgrad
