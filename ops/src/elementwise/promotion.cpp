#include "ops/src/elementwise/promotion.h"

namespace spoolgrad::detail {
namespace {

void promote(std::optional<ScalarType>& so_far, ScalarType dtype) {
  so_far = so_far ? promoteTypes(*so_far, dtype) : dtype;
}

int promotion_rank(ScalarType dtype) {
  return isComplexType(dtype) ? 3 : isFloatingType(dtype) ? 2 : dtype != kBool ? 1 : 0;
}

// `weak` has the lower priority, so it counts only if it is of a higher kind. Even then, a floating
// `strong` keeps its precision when it is promoted to complex.
std::optional<ScalarType> combine(std::optional<ScalarType> strong,
                                  std::optional<ScalarType> weak) {
  if (!strong || !weak) return strong ? strong : weak;
  if (promotion_rank(*weak) <= promotion_rank(*strong)) return strong;
  return isFloatingType(*strong) ? promoteTypes(*strong, kComplexFloat) : *weak;
}

}  // namespace

void Promotion::add(const TensorImpl& tensor) {
  promote(tensor.sizes.empty() ? zero_dim_ : tensors_, tensor.dtype);
}

void Promotion::add(const Scalar& scalar) { promote(scalars_, default_dtype_of(scalar)); }

ScalarType Promotion::result() const {
  return combine(tensors_, combine(zero_dim_, scalars_)).value_or(kFloat32);
}

ScalarType default_dtype_of(const Scalar& scalar) {
  if (scalar.isComplex()) return get_default_complex_dtype();
  return scalar.isFloatingPoint() ? get_default_dtype() : scalar.type();
}

}  // namespace spoolgrad::detail
