#include <spoolgrad/ops/join.h>

#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

struct Flip {
  static constexpr Op op{"flip", "x", "y = x, reversed", "∇x = ∇y, reversed"};
  Dims dims;
  SPOOLGRAD_ATTRIBUTES(dims)

  Tensor forward(const Tensor& x, Write* write) const {
    const Tensor source = write->unaliased(x);
    // Start at the far end and step backward. No tensor that a user holds has such strides.
    Dims strides = source.strides();
    int64_t offset = source.storage_offset();
    if (source.numel() > 1) {
      for (const int64_t dim : dims) {
        offset += (source.size(dim) - 1) * strides[dim];
        strides[dim] = -strides[dim];
      }
    }
    copy_elements(write->target(), make_alias(source, source.sizes(), strides, offset));
    return write->finish();
  }
  Tensor backward(const Tensor& grad) const { return grad.flip(dims); }
};

Tensor flip_to(const char* name, Destination destination, const Tensor& self, IntArrayRef dims) {
  const Device device = common_device(name, {self});
  const Flip operation{distinct_dims(name, self, dims)};
  Write write(name, destination, {self}, self.sizes(), self.dtype(), device, Write::kAnyStrides);
  return run(operation, self, &write);
}

/// `length` positions of `dim` from `start`, with no history.
Tensor window(const Tensor& tensor, int64_t dim, int64_t start, int64_t length) {
  Dims sizes = tensor.sizes();
  sizes[dim] = length;
  return make_alias(tensor, sizes, tensor.strides(),
                    tensor.storage_offset() + start * tensor.stride(dim));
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

struct Roll {
  static constexpr Op op{"roll", "x", "y = x, rolled", "∇x = ∇y, rolled back"};
  Dims shifts;  // one for each dimension, from 0 to its size; or one for all if it is `flat`
  bool flat;
  SPOOLGRAD_ATTRIBUTES(shifts, flat)

  Tensor forward(const Tensor& x, Write* write) const {
    const Tensor source = write->unaliased(x);
    if (flat) {
      copy_rolled(as_vector(write->target()), as_vector(row_major(source)), shifts, 0);
    } else {
      copy_rolled(write->target(), source, shifts, 0);
    }
    return write->finish();
  }
  Tensor backward(const Tensor& grad) const {
    Dims opposite, dims;
    for (const int64_t shift : shifts) {
      if (!flat) dims.push_back(std::ssize(dims));
      opposite.push_back(-shift);
    }
    return grad.roll(opposite, dims);
  }
};

Tensor roll_to(const char* name, Destination destination, const Tensor& self, IntArrayRef shifts,
               IntArrayRef dims) {
  const Device device = common_device(name, {self});
  const bool flat = dims.empty();
  SPOOLGRAD_REQUIRE(shifts.size() == (flat ? 1 : dims.size()), "roll", "the shifts ", shifts,
                    " do not match the dimensions ", dims,
                    "; give one shift for each, or one shift and no dimensions");

  Roll operation{Dims(flat ? 1 : self.dim(), 0), flat};
  for (size_t i = 0; i < shifts.size(); ++i) {
    const int64_t dim = flat ? 0 : wrap_dim(name, dims[i], self.dim());
    const int64_t size = self.numel() == 0 ? 1 : flat ? self.numel() : self.size(dim);
    const int64_t shift = shifts[i] % size;
    int64_t& total = operation.shifts[dim];
    total += shift > 0 ? shift - size : shift;  // downwards, so that it cannot overflow
    if (total < 0) total += size;
  }
  Write write(name, destination, {self}, self.sizes(), self.dtype(), device);
  Tensor result = run(operation, self, &write);
  if (!write.overwrites(self))
    report_function("roll_by", {self}, result, "shifts, dims", shifts, dims);
  return result;
}

}  // namespace
}  // namespace detail

SPOOLGRAD_NO_IN_PLACE(flip, (IntArrayRef dims), detail::flip_to(called, to, self, dims))
SPOOLGRAD_NO_IN_PLACE(roll, (IntArrayRef shifts, IntArrayRef dims),
                      detail::roll_to(called, to, self, shifts, dims))

}  // namespace spoolgrad
