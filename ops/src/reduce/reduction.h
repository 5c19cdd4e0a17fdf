#pragma once

#include "ops/src/kernels/reduce.h"
#include "ops/src/operation.h"

// What the operations that work along dimensions share.

namespace spoolgrad::detail {

using kernels::Fold;
using kernels::Term;

/// What a reduction does to the shape of its input.
struct ReducedShape {
  /// Checks `dims`. If it is empty, all dimensions are reduced.
  ReducedShape(const char* operation, const Tensor& input, IntArrayRef dims, bool keepdim);
  /// For the dimensions along which `sizes` is broadcast to the input.
  ReducedShape(const Tensor& input, IntArrayRef sizes);

  /// The loops over the results, and over the elements of one. The input must have elements.
  kernels::LoopPlan kept_loops(const Tensor& input) const;
  kernels::LoopPlan reduced_loops(const Tensor& input, kernels::LoopPlan::Order order) const;

  /// The input's sizes, with 1 for each reduced dimension.
  Dims kept;
  /// The sizes that the caller gets.
  Dims result;
  /// How many elements go into each element of the result.
  int64_t count = 1;
};

/// The optional operands of the kernel Reduce: row-major, with an element for each result.
struct PerResult {
  Tensor a{}, b{}, scales{};
};

/// Reduces a tensor of any dtype and strides, without copying it. Records nothing. kMax and kMin
/// need at least one element per result.
Tensor reduce(const char* operation, const Tensor& input, const ReducedShape& shape,
              const kernels::Folding& folding, const PerResult& numbers = {});

/// sum / divisor in `dtype`, recorded on the tape. It is right even if the sum alone would
/// overflow.
Tensor divided_sum(const char* operation, const Tensor& self, const ReducedShape& shape,
                   ScalarType dtype, int64_t divisor);

/// Throws unless `dtype` is floating or complex.
void check_fractional(const char* operation, ScalarType dtype);

/// A result, or its gradient, in a shape that broadcasts against the input.
inline Tensor with_kept_dims(const Tensor& reduced, IntArrayRef kept) {
  return reduced.dim() == 0 || reduced.sizes() == kept ? reduced : reduced.reshape(kept);
}

/// Throws for complex numbers, which have no order.
void check_ordered(const char* operation, const Tensor& input);

/// Values, and the indices that an operation found them at.
using Selected = WithSaved<1>;
inline std::tuple<Tensor, Tensor> as_tuple(Selected selected) {
  return {std::move(selected.result), std::move(selected.saved[0])};
}

/// x.name(...) and name_out(values, indices, x, ...), from a name(x, ...) that returns both.
#define SPOOLGRAD_METHOD_AND_OUT_WITH_INDICES(name, parameters, arguments)                      \
  SPOOLGRAD_METHOD(name, parameters, arguments)                                                 \
  std::tuple<Tensor&, Tensor&> name##_out(Tensor& values, Tensor& indices,                      \
                                          const Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    return detail::deliver(#name, values, indices, name(self SPOOLGRAD_AFTER_SELF arguments));  \
  }

/// The derivative of values that were selected along `dim`, each at most once.
Tensor gradient_of_selected(const Step& step, int64_t dim);

}  // namespace spoolgrad::detail
