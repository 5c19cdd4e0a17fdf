#include <cmath>

#include "ops/src/extra/linalg/matrices.h"

// Norms of vectors and matrices, and condition numbers.

namespace spoolgrad {
namespace detail::matrices {
namespace {

/// The dtype to measure in.
ScalarType measured_dtype(const char* name, const Tensor& x, std::optional<ScalarType> dtype) {
  const ScalarType own = x.impl(name).dtype;
  if (!isComplexType(own)) check_floating(name, own);
  SPOOLGRAD_REQUIRE(
      !dtype || (isComplexType(*dtype) == x.is_complex() && promoteTypes(own, *dtype) == *dtype),
      name, "an input of ", own, " cannot be measured in ", *dtype,
      "; choose a dtype of the same kind that is as wide");
  return dtype.value_or(own);
}

double real_order(const char* name, const Scalar& order) {
  SPOOLGRAD_REQUIRE(!order.isComplex(), name, "the order must be real, not ", order);
  return order.toDouble();
}

Tensor vector_norm_of(const char* name, const Tensor& x, double order, IntArrayRef dims,
                      bool keepdim, std::optional<ScalarType> dtype) {
  const ScalarType measured = measured_dtype(name, x, dtype);
  distinct_dims(name, x, dims);
  return dtype ? x.norm(order, dims, keepdim, measured) : x.norm(order, dims, keepdim);
}

/// Which matrix norm is meant.
struct MatrixNorm {
  enum Kind : uint8_t { kFrobenius, kNuclear, kSpectral, kColumnSums, kRowSums };

  MatrixNorm(const char* name, std::string_view order)
      : kind(order == "nuc" ? kNuclear : kFrobenius) {
    SPOOLGRAD_REQUIRE(order == "fro" || order == "nuc", name, "the order is \"", order,
                      R"(" but must be "fro", "nuc" or a number)");
  }
  MatrixNorm(const char* name, const Scalar& order) : is_smallest(real_order(name, order) < 0) {
    const double size = std::abs(order.toDouble());
    SPOOLGRAD_REQUIRE(size == 1 || size == 2 || size == kInfinity, name, "the order is ", order,
                      " but for a matrix it must be 1, 2 or infinity, or their negative");
    kind = size == 2 ? kSpectral : size == 1 ? kColumnSums : kRowSums;
  }

  /// Of the last two dimensions.
  Tensor of(const char* name, const Tensor& a) const {
    if (kind == kFrobenius) return a.norm(2, {-2, -1});
    const bool needs_svd = kind == kNuclear || kind == kSpectral;
    const Tensor sizes =
        needs_svd ? singular_values(name, a) : a.abs().sum(kind == kRowSums ? -1 : -2);
    SPOOLGRAD_REQUIRE(sizes.size(-1) > 0 || !is_smallest, name,
                      "a negative order needs an element, but the matrices are ", a.sizes());
    if (kind == kNuclear || sizes.size(-1) == 0) return sizes.sum(-1);
    return is_smallest ? sizes.amin(-1) : sizes.amax(-1);
  }

  Kind kind = kFrobenius;
  bool is_smallest = false;
};

Tensor matrix_norm_of(const char* name, const Tensor& x, const MatrixNorm& norm, IntArrayRef given,
                      bool keepdim, std::optional<ScalarType> dtype) {
  if (const Autocast cast{kWiden})
    return matrix_norm_of(name, cast(x), norm, given, keepdim, dtype);
  const ScalarType measured = measured_dtype(name, x, dtype);
  check_rank(name, x);
  SPOOLGRAD_REQUIRE(given.size() == 2, name, "a matrix norm needs 2 dimensions, not ", given);
  distinct_dims(name, x, given);
  const int64_t rows = wrap_dim(name, given[0], x), columns = wrap_dim(name, given[1], x);

  const Tensor a = x.movedim(rows, -1).movedim(columns > rows ? columns - 1 : columns, -1);
  Tensor result = norm.of(name, a.to(compute_dtype(measured))).to(toRealValueType(measured));
  if (!keepdim) return result;
  return result.unsqueeze(std::min(rows, columns)).unsqueeze(std::max(rows, columns));
}

Tensor condition_number(const Tensor& a, const MatrixNorm& norm) {
  const char* name = "linalg_cond";
  if (const Autocast cast{kWiden}) return condition_number(cast(a), norm);
  const bool is_spectral = norm.kind == MatrixNorm::kSpectral;
  is_spectral ? check_matrices(name, a) : check_square(name, a);
  if (a.numel() == 0) return real(a.sum({-2, -1}));
  if (is_spectral) {
    const Tensor s = singular_values(name, a), largest = s.select(-1, 0),
                 smallest = s.select(-1, -1);
    return norm.is_smallest ? smallest / largest : largest / smallest;
  }
  const auto [inverse, info] = invert(name, a, false);
  const Tensor is_singular = info > 0;
  const Tensor own = norm.of(name, a);
  return (own * norm.of(name, inverse.masked_fill(is_singular.unsqueeze(-1).unsqueeze(-1), 0)))
      .masked_fill(is_singular, kInfinity);
}

/// The dimensions that linalg_norm measures with an order.
Dims dims_with_order(const Tensor& x, IntArrayRef given) {
  if (!given.empty()) return given;
  const size_t rank = x.impl("linalg_norm").sizes.size();
  SPOOLGRAD_REQUIRE(rank == 1 || rank == 2, "linalg_norm", "with an order, the input ", x.sizes(),
                    " must be a vector or a matrix; give dim, or use linalg_vector_norm");
  return IntArrayRef({0, 1}).slice(0, rank);
}

}  // namespace
}  // namespace detail::matrices

using namespace detail::matrices;

Tensor linalg_vector_norm(const Tensor& self, const Scalar& ord, OptionalIntArrayRef dim,
                          bool keepdim, std::optional<ScalarType> dtype) {
  const char* name = "linalg_vector_norm";
  return vector_norm_of(name, self, real_order(name, ord), dim, keepdim, dtype);
}

Tensor linalg_matrix_norm(const Tensor& self, const Scalar& ord, IntArrayRef dim, bool keepdim,
                          std::optional<ScalarType> dtype) {
  const char* name = "linalg_matrix_norm";
  return matrix_norm_of(name, self, {name, ord}, dim, keepdim, dtype);
}

Tensor linalg_matrix_norm(const Tensor& self, std::string_view ord, IntArrayRef dim, bool keepdim,
                          std::optional<ScalarType> dtype) {
  const char* name = "linalg_matrix_norm";
  return matrix_norm_of(name, self, {name, ord}, dim, keepdim, dtype);
}

Tensor linalg_norm(const Tensor& self, const std::optional<Scalar>& ord, OptionalIntArrayRef dim,
                   bool keepdim, std::optional<ScalarType> dtype) {
  const char* name = "linalg_norm";
  SPOOLGRAD_REQUIRE(dim.size() <= 2, name, "dim is ", IntArrayRef(dim),
                    " but may name at most 2; use linalg_vector_norm");
  if (!ord) return vector_norm_of(name, self, 2, dim, keepdim, dtype);
  const Dims dims = dims_with_order(self, dim);
  if (dims.size() == 2) return matrix_norm_of(name, self, {name, *ord}, dims, keepdim, dtype);
  return vector_norm_of(name, self, real_order(name, *ord), dims, keepdim, dtype);
}

Tensor linalg_norm(const Tensor& self, std::string_view ord, OptionalIntArrayRef dim, bool keepdim,
                   std::optional<ScalarType> dtype) {
  const char* name = "linalg_norm";
  return matrix_norm_of(name, self, {name, ord}, dims_with_order(self, dim), keepdim, dtype);
}

Tensor frobenius_norm(const Tensor& self, IntArrayRef dim, bool keepdim) {
  SPOOLGRAD_REQUIRE(dim.size() <= 2, "frobenius_norm", "dim is ", dim,
                    " but may name at most 2; use linalg_vector_norm");
  return vector_norm_of("frobenius_norm", self, 2, dim, keepdim, std::nullopt);
}

Tensor nuclear_norm(const Tensor& self, IntArrayRef dim, bool keepdim) {
  const char* name = "nuclear_norm";
  return matrix_norm_of(name, self, {name, std::string_view("nuc")}, dim, keepdim, std::nullopt);
}
Tensor nuclear_norm(const Tensor& self, bool keepdim) {
  return nuclear_norm(self, {-2, -1}, keepdim);
}

Tensor linalg_cond(const Tensor& self, const std::optional<Scalar>& p) {
  return condition_number(self, {"linalg_cond", p.value_or(2)});
}
Tensor linalg_cond(const Tensor& self, std::string_view p) {
  return condition_number(self, {"linalg_cond", p});
}

}  // namespace spoolgrad
