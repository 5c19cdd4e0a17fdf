#include <algorithm>
#include <cmath>

#include "nn/src/extra/onnx/operation.h"

// Operations along dimensions.

namespace spoolgrad::detail::onnx {
namespace {

/// A dimension that is always 1 may or may not be among them, which changes nothing.
std::vector<int64_t> reduced_axes(const Operation& op) {
  const Shape kept = op.sizes("kept");
  std::vector<int64_t> axes = axes_from(0, std::ssize(kept));
  std::erase_if(axes, [&](int64_t axis) { return same(kept[axis], op.shape_of()[axis]); });
  return axes;
}

/// From a result that has kept the reduced dimensions.
Value as_result(const Operation& op, const Value& kept) {
  return op.reshaped(kept, op.sizes("kept"));
}

Value reduced(const Operation& op, const char* type, const Value& x) {
  return as_result(op, reduce(type, x, reduced_axes(op)));
}

/// Sums and products convert each element to the dtype of the result.
Value terms_of(const Operation& op) {
  return op.x().to(op.call().dtype).to(wide_dtype(op.call().dtype));
}

Value lower_sum(const Operation& op) {
  const Value x = terms_of(op);
  return reduced(op, "ReduceSum", x) / op.number("divisor", x.dtype);
}
Value lower_mean(const Operation& op) { return reduced(op, "ReduceMean", terms_of(op)); }
Value lower_mean_square(const Operation& op) {
  return node("ReduceMean", {op.wide() * op.wide()}, {{"keepdims", int64_t{0}}});
}
Value lower_prod(const Operation& op) { return reduced(op, "ReduceProd", terms_of(op)); }

/// NaN along `axes` where there is one, and else 0. ONNX's own extremes pass over NaN.
Value nan_along(const Value& x, IntArrayRef axes) {
  return isFloatingType(x.dtype) ? reduce("ReduceSum", where(isnan(x), x, 0), axes) : Value(0);
}

Value extreme(bool is_largest, const Value& x, IntArrayRef axes) {
  return reduce(is_largest ? "ReduceMax" : "ReduceMin", x, axes) - nan_along(x, axes);
}

template <bool kLargest>
Value lower_extreme(const Operation& op) {
  return as_result(op, extreme(kLargest, op.wide(), reduced_axes(op)));
}

Value count_true(const Operation& op, const Value& mask) {
  return reduced(op, "ReduceSum", mask.to(kInt64));
}
Value lower_count_nonzero(const Operation& op) { return count_true(op, op.x().to(kBool)); }
Value lower_any(const Operation& op) { return lower_count_nonzero(op) > 0; }
Value lower_all_true(const Operation& op) { return count_true(op, ~op.x().to(kBool)) == 0; }

template <bool kLargest>
Value lower_extreme_along(const Operation& op) {
  if (op.shape_of().empty()) return op.x();
  const int64_t dim = op.integer("dim");
  const Value kept = extreme(kLargest, op.wide(), dim);
  return op.rank() == std::ssize(op.shape_of()) ? kept : node("Squeeze", {kept, op.ints(dim)});
}

template <bool kLargest>
Value lower_arg_extreme(const Operation& op) {
  const std::vector<int64_t> axes = reduced_axes(op);
  if (axes.empty()) return op.expanded(op.scalar(0));
  const char* type = kLargest ? "ArgMax" : "ArgMin";
  Value x = op.wide();
  // The first NaN wins.
  if (isFloatingType(x.dtype)) {
    x = where(isnan(nan_along(x, axes)), isnan(x).to(x.dtype) * (kLargest ? 1 : -1), x);
  }
  if (axes.size() == 1) return as_result(op, node(type, {x}, {{"axis", axes[0]}}, kInt64));
  return op.reshaped(node(type, {flattened(x)}, {}, kInt64), {op.constant(1)});
}

Value lower_var(const Operation& op) {
  const Value x = op.wide();
  const std::vector<int64_t> axes = reduced_axes(op);
  const Value deviations = x - reduce("ReduceMean", x, axes);
  Value count = op.scalar(1);
  Size counts = op.constant(1);
  for (const int64_t axis : axes) {
    count = count * op.scalar(op.shape_of()[axis]);
    counts *= op.shape_of()[axis];
  }
  // The correction, from the trace in which it is least likely to have been clamped.
  const size_t largest =
      std::max_element(std::begin(counts), std::end(counts)) - std::begin(counts);
  const double freedom = op.calls[largest]->attributes.number("freedom").toDouble();
  const double correction = static_cast<double>(counts[largest]) - freedom;
  return reduced(op, "ReduceSum", deviations * deviations) /
         maximum(count.to(x.dtype) - correction, 0);
}
Value lower_std(const Operation& op) { return sqrt(lower_var(op)); }

Value lower_logsumexp(const Operation& op) {
  const Value x = op.input(0, wide_dtype(op.call().dtype));
  const std::vector<int64_t> axes = reduced_axes(op);
  const Value largest = reduce("ReduceMax", x, axes), shift = where(isinf(largest), 0, largest);
  return as_result(op, log(reduce("ReduceSum", exp(x - shift), axes)) + shift);
}

Value vector_norm(const Operation& op, const Value& x) {
  const std::vector<int64_t> axes = reduced_axes(op);
  const double p = op.real("p");
  if (std::isinf(p)) return extreme(p > 0, abs(x), axes);
  if (p == 0) return reduce("ReduceSum", (x != 0).to(x.dtype), axes);
  if (p == 2 && !axes.empty()) return reduce("ReduceL2", x, axes);
  return pow(reduce("ReduceSum", pow(abs(x), p), axes), 1 / p);
}
Value lower_norm(const Operation& op) { return as_result(op, vector_norm(op, terms_of(op))); }
Value lower_normalize(const Operation& op) {
  const Value x = op.wide();
  return x / maximum(vector_norm(op, x), op.number("eps", x.dtype));
}

Value lower_cumsum(const Operation& op) {
  return op.rank() == 0 ? op.x() : node("CumSum", {op.wide(), op.number("dim", kInt64)});
}

template <bool kLog>
Value lower_softmax(const Operation& op) {
  const Value x = op.rank() == 0 ? unsqueeze(op.x(), 0) : op.x();
  const Value y = node(kLog ? "LogSoftmax" : "Softmax", {x}, {{"axis", op.integer("dim")}});
  return op.rank() == 0 ? op.reshaped(y, {op.constant(1)}) : y;
}

/// The values are result 0, and the indices result 1.
template <int kResultOfTopK>
Value lower_sort(const Operation& op) {
  if (op.rank() == 0) return kResultOfTopK == 0 ? op.x() : op.scalar(0);
  const int64_t dim = op.integer("dim");
  if (op.shape[dim].max() == 0) return op.expanded(op.scalar(0));
  const Value x = op.wide();
  return op.graph().add("TopK", {x, op.list(Shape{op.shape[dim]})},
                        {{"axis", dim}, {"largest", op.integer("descending")}},
                        {x.dtype, kInt64})[kResultOfTopK];
}

}  // namespace

Lowerings reduction_lowerings() {
  return {{"sum", lower_sum},
          {"divided_sum", lower_sum},
          {"mean", lower_mean},
          {"sum_of_squares", lower_mean_square},
          {"prod", lower_prod},
          {"amax", lower_extreme<true>},
          {"amin", lower_extreme<false>},
          {"max", lower_extreme_along<true>},
          {"min", lower_extreme_along<false>},
          {"argmax", lower_arg_extreme<true>},
          {"argmin", lower_arg_extreme<false>},
          {"count_nonzero", lower_count_nonzero},
          {"any", lower_any},
          {"all", lower_all_true},
          {"var", lower_var},
          {"std", lower_std},
          {"logsumexp", lower_logsumexp},
          {"norm", lower_norm},
          {"normalize", lower_normalize},
          {"cumsum", lower_cumsum},
          {"softmax", lower_softmax<false>},
          {"log_softmax", lower_softmax<true>},
          {"sort", lower_sort<0>},
          {"argsort", lower_sort<1>}};
}

}  // namespace spoolgrad::detail::onnx
