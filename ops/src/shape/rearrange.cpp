#include <spoolgrad/ops/join.h>

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "autograd/src/engine/write.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/index/take_put.h"
#include "ops/src/kernels/backends.h"
#include "ops/src/kernels/join.h"

// Copies of one tensor with its elements moved, cleared or framed. The derivative of each is the
// opposite movement of the gradient.

namespace spoolgrad {
namespace detail {
namespace {

/// No tensor is near this long, and a few such numbers add up without overflow.
constexpr int64_t kLongest = std::numeric_limits<int64_t>::max() / 4;

/// `length` positions of `dim` from `start`, with no history.
Tensor window(const Tensor& tensor, int64_t dim, int64_t start, int64_t length) {
  Dims sizes = tensor.sizes();
  sizes[dim] = length;
  return make_alias(tensor, sizes, tensor.strides(),
                    tensor.storage_offset() + start * tensor.stride(dim));
}

Tensor reverse(Destination destination, const Tensor& self, IntArrayRef dims) {
  const char* operation = "flip";
  const Device device = common_device(operation, {self});
  Dims flipped;
  for (const int64_t given : dims) {
    const int64_t dim = wrap_dim(operation, given, self);
    SPOOLGRAD_REQUIRE(std::count(flipped.begin(), flipped.end(), dim) == 0, "flip", "dimension ",
                      dim, " appears twice in ", dims);
    flipped.push_back(dim);
  }

  Write write(operation, destination, {self}, self.sizes(), self.dtype(), device,
              Write::kAnyStrides);
  const Tensor source = write.unaliased(self);
  // Start at the far end and step backward. No tensor that a user holds has such strides.
  Dims strides = source.strides();
  int64_t offset = source.storage_offset();
  if (source.numel() > 1) {
    for (const int64_t dim : flipped) {
      offset += (source.size(dim) - 1) * strides[dim];
      strides[dim] = -strides[dim];
    }
  }
  copy_elements(write.target(), make_alias(source, source.sizes(), strides, offset));
  Tensor result = write.finish();

  record(operation, {self}, result, [flipped](Step& step) { return step.grad().flip(flipped); });
  return result;
}

/// Copies `from` to `to`, shifted along `dim` and each later dimension. 0 <= shift < size.
void copy_rolled(const Tensor& to, const Tensor& from, IntArrayRef shifts, int64_t dim) {
  while (dim < from.dim() && shifts[dim] == 0) ++dim;
  if (dim == from.dim()) return copy_elements(to, from);
  const int64_t shift = shifts[dim];
  const int64_t rest = from.size(dim) - shift;
  copy_rolled(window(to, dim, shift, rest), window(from, dim, 0, rest), shifts, dim + 1);
  copy_rolled(window(to, dim, 0, shift), window(from, dim, rest, shift), shifts, dim + 1);
}

/// A contiguous tensor as a vector with no history.
Tensor as_vector(const Tensor& tensor) {
  return make_alias(tensor, {tensor.numel()}, {1}, tensor.storage_offset());
}

Tensor rotate(Destination destination, const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  const char* operation = "roll";
  const Device device = common_device(operation, {self});
  const bool flat = dims.empty();
  SPOOLGRAD_REQUIRE(shifts.size() == (flat ? 1 : dims.size()), "roll", "the shifts ", shifts,
                    " do not match the dimensions ", dims,
                    "; give one shift for each, or one shift and no dimensions");

  // One shift for each dimension, between 0 and its size; and the shifts that undo those given.
  Dims net(flat ? 1 : self.dim(), 0);
  Dims opposite;
  for (size_t i = 0; i < shifts.size(); ++i) {
    const int64_t dim = flat ? 0 : wrap_dim(operation, dims[i], self.dim());
    const int64_t size = self.numel() == 0 ? 1 : flat ? self.numel() : self.size(dim);
    const int64_t shift = shifts[i] % size;
    const int64_t sum = shift > 0 ? net[dim] - (size - shift) : net[dim] + shift;
    net[dim] = sum < 0 ? sum + size : sum;
    opposite.push_back(-shift);
  }

  Write write(operation, destination, {self}, self.sizes(), self.dtype(), device);
  const Tensor source = write.unaliased(self);
  if (flat) {
    copy_rolled(as_vector(write.target()), as_vector(make_alias(source).contiguous()), net, 0);
  } else {
    copy_rolled(write.target(), source, net, 0);
  }
  Tensor result = write.finish();

  record(operation, {self}, result,
         [opposite, along = Dims(dims)](Step& step) { return step.grad().roll(opposite, along); });
  return result;
}

enum class Triangle : uint8_t { kLower, kUpper };

Tensor keep_triangle(const char* operation, Destination destination, const Tensor& self,
                     int64_t diagonal, Triangle kept) {
  const Device device = common_device(operation, {self});
  SPOOLGRAD_REQUIRE(self.dim() >= 2, operation, "the tensor ", self.sizes(),
                    " must have at least 2 dimensions");
  const int64_t rows = self.size(-2);
  const int64_t columns = self.size(-1);

  Write write(operation, destination, {self}, self.sizes(), self.dtype(), device);
  const Tensor& target = write.target();
  if (!same_elements(target, self)) copy_elements(target, write.unaliased(self));
  if (self.numel() > 0) {
    const kernels::ClearTriangle kernel{.matrices = self.numel() / (rows * columns),
                                        .rows = rows,
                                        .columns = columns,
                                        .element_size = self.element_size(),
                                        .diagonal = std::clamp(diagonal, -rows, columns),
                                        .above = kept == Triangle::kLower};
    launch(operation, device, kernel, {updates(target)});
  }
  Tensor result = write.finish();

  record(operation, {self}, result, [operation, diagonal, kept](Step& step) {
    return keep_triangle(operation, {}, step.grad(), diagonal, kept);
  });
  return result;
}

Tensor frame(Destination destination, const Tensor& self, IntArrayRef pad, const Scalar& value) {
  const char* operation = "constant_pad_nd";
  const Device device = common_device(operation, {self});
  SPOOLGRAD_REQUIRE(pad.size() % 2 == 0 && pad.size() / 2 <= self.sizes().size(), operation,
                    "the widths ", pad, " must be pairs, at most one for each dimension of ",
                    self.sizes());
  const Tensor border = as_values(operation, value, self);

  // The part of `self` that is not cut off, and where it starts in `self` and in the result.
  Dims sizes = self.sizes();
  Dims kept = sizes;
  Dims from(sizes.size(), 0);
  Dims to(sizes.size(), 0);
  Dims opposite;
  for (size_t i = 0; i < pad.size(); i += 2) {
    const size_t dim = sizes.size() - 1 - i / 2;
    const int64_t before = pad[i];
    const int64_t after = pad[i + 1];
    SPOOLGRAD_REQUIRE(std::max({sizes[dim], before, after}) <= kLongest, operation, "the widths ",
                      pad, " make ", self.sizes(), " too large");
    const int64_t cut_before = -std::clamp<int64_t>(before, -kLongest - 1, 0);
    const int64_t cut_after = -std::clamp<int64_t>(after, -kLongest - 1, 0);
    kept[dim] -= cut_before + cut_after;
    SPOOLGRAD_REQUIRE(kept[dim] >= 0, operation, "the widths ", pad,
                      " cut off more than there is in dimension ", dim, " of ", self.sizes());
    sizes[dim] += before + after;
    from[dim] = cut_before;
    to[dim] = std::max<int64_t>(before, 0);
    opposite.append(Dims{-before, -after});
  }

  Write write(operation, destination, {self}, sizes, self.dtype(), device, Write::kAnyStrides);
  const Tensor source = write.unaliased(self);
  copy_elements(write.target(), border);
  if (checked_numel(operation, kept) > 0) {
    const auto block = [&](const Tensor& tensor, IntArrayRef start) {
      int64_t offset = tensor.storage_offset();
      for (size_t d = 0; d < start.size(); ++d) offset += start[d] * tensor.strides()[d];
      return make_alias(tensor, kept, tensor.strides(), offset);
    };
    copy_elements(block(write.target(), to), block(source, from));
  }
  Tensor result = write.finish();

  record(operation, {self}, result,
         [opposite](Step& step) { return constant_pad_nd(step.grad(), opposite); });
  return result;
}

}  // namespace
}  // namespace detail

using detail::Destination;
using detail::Triangle;

Tensor flip(const Tensor& self, IntArrayRef dims) { return detail::reverse({}, self, dims); }
Tensor& flip_out(Tensor& out, const Tensor& self, IntArrayRef dims) {
  detail::reverse(Destination::out(out), self, dims);
  return out;
}
Tensor Tensor::flip(IntArrayRef dims) const { return spoolgrad::flip(*this, dims); }

Tensor roll(const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  return detail::rotate({}, self, shifts, dims);
}
Tensor& roll_out(Tensor& out, const Tensor& self, IntArrayRef shifts, IntArrayRef dims) {
  detail::rotate(Destination::out(out), self, shifts, dims);
  return out;
}
Tensor Tensor::roll(IntArrayRef shifts, IntArrayRef dims) const {
  return spoolgrad::roll(*this, shifts, dims);
}

Tensor tril(const Tensor& self, int64_t diagonal) {
  return detail::keep_triangle("tril", {}, self, diagonal, Triangle::kLower);
}
Tensor& tril_out(Tensor& out, const Tensor& self, int64_t diagonal) {
  detail::keep_triangle("tril", Destination::out(out), self, diagonal, Triangle::kLower);
  return out;
}
Tensor Tensor::tril(int64_t diagonal) const { return spoolgrad::tril(*this, diagonal); }
Tensor& Tensor::tril_(int64_t diagonal) const {
  detail::keep_triangle("tril_", Destination::in_place(*this), *this, diagonal, Triangle::kLower);
  return self();
}

Tensor triu(const Tensor& self, int64_t diagonal) {
  return detail::keep_triangle("triu", {}, self, diagonal, Triangle::kUpper);
}
Tensor& triu_out(Tensor& out, const Tensor& self, int64_t diagonal) {
  detail::keep_triangle("triu", Destination::out(out), self, diagonal, Triangle::kUpper);
  return out;
}
Tensor Tensor::triu(int64_t diagonal) const { return spoolgrad::triu(*this, diagonal); }
Tensor& Tensor::triu_(int64_t diagonal) const {
  detail::keep_triangle("triu_", Destination::in_place(*this), *this, diagonal, Triangle::kUpper);
  return self();
}

Tensor diag(const Tensor& self, int64_t diagonal) {
  const size_t rank = self.impl("diag").sizes.size();
  SPOOLGRAD_REQUIRE(rank == 1 || rank == 2, "diag", "the tensor must be a vector or a matrix, not ",
                    self.sizes());
  if (rank == 2) return self.diagonal(diagonal).clone();

  SPOOLGRAD_REQUIRE(
      diagonal >= -detail::kLongest && std::max(diagonal, self.numel()) <= detail::kLongest, "diag",
      "a matrix with ", self.numel(), " elements on diagonal ", diagonal, " is too large");
  const int64_t side = self.numel() + std::abs(diagonal);
  Tensor matrix = detail::make_tensor("diag", {side, side}, self.dtype(), self.device()).zero_();
  matrix.diagonal(diagonal).copy_(self);
  return matrix;
}
Tensor& diag_out(Tensor& out, const Tensor& self, int64_t diagonal) {
  return detail::deliver("diag", out, diag(self, diagonal));
}
Tensor Tensor::diag(int64_t diagonal) const { return spoolgrad::diag(*this, diagonal); }

Tensor constant_pad_nd(const Tensor& self, IntArrayRef pad, const Scalar& value) {
  return detail::frame({}, self, pad, value);
}
Tensor& constant_pad_nd_out(Tensor& out, const Tensor& self, IntArrayRef pad, const Scalar& value) {
  detail::frame(Destination::out(out), self, pad, value);
  return out;
}

}  // namespace spoolgrad
