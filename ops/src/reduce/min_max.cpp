#include <spoolgrad/ops/reduce.h>

#include "ops/src/reduce/reduction.h"

// The largest and the smallest elements, their positions, and all and any.

namespace spoolgrad {
namespace detail {
namespace {

ReducedShape checked_shape(const char* operation, const Tensor& self, IntArrayRef dims,
                           bool keepdim) {
  check_ordered(operation, self);
  ReducedShape shape(operation, self, dims, keepdim);
  SPOOLGRAD_REQUIRE(shape.count > 0, operation,
                    "there is no element to choose, because a reduced dimension of ", self.sizes(),
                    " is empty");
  return shape;
}

kernels::Folding comparing(Fold fold, ScalarType dtype, ScalarType result) {
  return {.fold = fold, .read_as = dtype, .dtype = compute_dtype(dtype), .result = result};
}

constexpr Op extreme_op(const char* name, const char* note) {
  return {name, "x", "y = {}(x)", "∇x = ∇y for the element that was chosen, else 0", note};
}

/// amax and amin; and max and min of a whole tensor.
template <Fold kFold>
struct Extreme {
  static constexpr Op op =
      extreme_op(kFold == Fold::kMax ? "amax" : "amin", "Tied elements get equal shares.");
  static constexpr Saves saves = kInput | kResult;
  const char* name;
  Dims kept;
  SPOOLGRAD_ATTRIBUTES(kept)

  Tensor forward(const Tensor& x, const ReducedShape& shape) const {
    return reduce(name, x, shape, comparing(kFold, x.dtype(), x.dtype()));
  }
  Tensor backward(const Tensor& grad, const Tensor& x, const Tensor& y) const {
    const Tensor winners = x.eq(with_kept_dims(y, kept)).logical_or(x.isnan());
    return with_kept_dims(grad, kept).div(winners.sum_to_size(kept)).where(winners, 0);
  }
};

template <Fold kFold>
Tensor extreme(const char* name, const Tensor& self, IntArrayRef dims, bool keepdim) {
  const ReducedShape shape = checked_shape(name, self, dims, keepdim);
  return run(Extreme<kFold>{name, shape.kept}, self, shape);
}

/// The extremes, in the compute dtype and with no history, and their positions.
Selected locate_extremes(const char* name, Fold fold, const Tensor& x, const ReducedShape& shape) {
  Tensor values = reduce(name, x, shape, comparing(fold, x.dtype(), compute_dtype(x.dtype())));
  Tensor indices = make_tensor(name, shape.result, kInt64, x.device());
  if (x.numel() > 0) {
    const kernels::FindFirst kernel{
        shape.kept_loops(x), shape.reduced_loops(x, kernels::LoopPlan::kRowMajor), x.dtype()};
    launch(name, x.device(), kernel, {reads(x), writes(indices), reads(values)});
  }
  return {std::move(values), {std::move(indices)}};
}

/// max and min along one dimension, which also give indices.
template <Fold kFold>
struct ExtremeAlong {
  static constexpr Op op =
      extreme_op(kFold == Fold::kMax ? "max" : "min", "In a tie, the first is chosen.");
  int64_t dim;
  SPOOLGRAD_ATTRIBUTES(dim)

  Selected forward(const Tensor& x, const ReducedShape& shape) const {
    Selected found = locate_extremes(op.name, kFold, x, shape);
    found.result = found.result.to(x.dtype());
    return found;
  }
  Tensor backward(Step& step) const { return gradient_of_selected(step, dim); }
};

/// argmax and argmin.
template <Fold kFold>
struct ArgExtreme {
  static constexpr Op op{kFold == Fold::kMax ? "argmax" : "argmin", "x", "y = {}(x)"};
  ReducedShape shape;
  SPOOLGRAD_ATTRIBUTES(shape.kept)

  /// With no `dim`, the tensor counts as flattened.
  ArgExtreme(const Tensor& x, std::optional<int64_t> dim, bool keepdim)
      : shape(checked_shape(op.name, x, dim ? IntArrayRef(*dim) : IntArrayRef(), keepdim)) {}
  Tensor forward(const Tensor& x) const {
    return locate_extremes(op.name, kFold, x, shape).saved[0];
  }
};

template <Fold kFold>
std::tuple<Tensor, Tensor> extreme_along(const Tensor& self, int64_t dim, bool keepdim) {
  const char* name = ExtremeAlong<kFold>::op.name;
  const ReducedShape shape = checked_shape(name, self, dim, keepdim);
  Selected found = run(ExtremeAlong<kFold>{wrap_dim(name, dim, self)}, self, shape);
  report_function(ArgExtreme<kFold>::op.name, {self}, found.saved[0], "kept", shape.kept);
  return as_tuple(std::move(found));
}

/// On bools, any is max and all is min.
template <Fold kFold>
struct AnyOrAll {
  static constexpr Op op{kFold == Fold::kMax ? "any" : "all", "x", "y = {}(x)"};
  ReducedShape shape;
  SPOOLGRAD_ATTRIBUTES(shape.kept)

  Tensor forward(const Tensor& x) const {
    const ScalarType dtype = x.dtype() == kUInt8 ? kUInt8 : kBool;
    if (shape.count == 0) return x.new_full(shape.result, kFold == Fold::kMin, dtype);
    return reduce(op.name, x, shape, comparing(kFold, kBool, dtype));
  }
};

}  // namespace
}  // namespace detail

/// All forms of max, amax and argmax; or of min, amin and argmin.
#define SPOOLGRAD_EXTREME_FORMS(name, fold)                                                 \
  Tensor name(const Tensor& self) { return detail::extreme<fold>(#name, self, {}, false); } \
  std::tuple<Tensor, Tensor> name(const Tensor& self, int64_t dim, bool keepdim) {          \
    return detail::extreme_along<fold>(self, dim, keepdim);                                 \
  }                                                                                         \
  Tensor a##name(const Tensor& self, IntArrayRef dim, bool keepdim) {                       \
    return detail::extreme<fold>("a" #name, self, dim, keepdim);                            \
  }                                                                                         \
  Tensor arg##name(const Tensor& self, std::optional<int64_t> dim, bool keepdim) {          \
    return run(detail::ArgExtreme<fold>(self, dim, keepdim), self);                         \
  }                                                                                         \
  SPOOLGRAD_METHOD_AND_OUT(name, (), ())                                                    \
  SPOOLGRAD_METHOD_AND_OUT_WITH_INDICES(name, (int64_t dim, bool keepdim), (dim, keepdim))  \
  SPOOLGRAD_METHOD_AND_OUT(a##name, (IntArrayRef dim, bool keepdim), (dim, keepdim))        \
  SPOOLGRAD_METHOD_AND_OUT(arg##name, (std::optional<int64_t> dim, bool keepdim), (dim, keepdim))

SPOOLGRAD_EXTREME_FORMS(max, detail::Fold::kMax)
SPOOLGRAD_EXTREME_FORMS(min, detail::Fold::kMin)

#define SPOOLGRAD_ANY_OR_ALL_FORMS(name, fold)                                            \
  Tensor name(const Tensor& self, OptionalIntArrayRef dim, bool keepdim) {                \
    return run(detail::AnyOrAll<fold>{{#name, self, dim, keepdim}}, self);                \
  }                                                                                       \
  Tensor name(const Tensor& self, int64_t dim, bool keepdim) {                            \
    return name(self, IntArrayRef(dim), keepdim);                                         \
  }                                                                                       \
  Tensor name(const Tensor& self) { return name(self, nullopt); }                         \
  SPOOLGRAD_METHOD_AND_OUT(name, (OptionalIntArrayRef dim, bool keepdim), (dim, keepdim)) \
  SPOOLGRAD_METHOD_AND_OUT(name, (int64_t dim, bool keepdim), (dim, keepdim))             \
  SPOOLGRAD_METHOD_AND_OUT(name, (), ())

SPOOLGRAD_ANY_OR_ALL_FORMS(any, detail::Fold::kMax)
SPOOLGRAD_ANY_OR_ALL_FORMS(all, detail::Fold::kMin)

}  // namespace spoolgrad
