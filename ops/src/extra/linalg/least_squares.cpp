#include "ops/src/extra/linalg/matrices.h"

// What rests on telling small singular values from zero: the rank, the pseudoinverse and lstsq.

namespace spoolgrad {
namespace detail::matrices {
namespace {

/// The singular values that rounding alone can explain, as a share of the largest.
double rounding_share(const Tensor& a) {
  return epsilon_of(a.dtype()) * static_cast<double>(std::max(a.size(-2), a.size(-1)));
}

/// One bound, or one for each matrix. An undefined one was not given.
struct Tolerances {
  Tensor absolute, relative;
};

Tensor given_tolerance(const char* name, const Tensor& a, std::optional<double> number) {
  return number ? full({}, *number, TensorOptions(kFloat64).device(a.impl(name).device)) : Tensor();
}

/// Which of the singular values `s` of `a` count.
Tensor significant(const char* name, const Tensor& a, const Tensor& s, const Tolerances& given) {
  const auto read = [&](const Tensor& bound) {
    SPOOLGRAD_REQUIRE(!bound.is_complex(), name, "a tolerance must be real, not ", bound.dtype());
    if (bound.dim() > 0) common_device(name, {a, bound});
    broadcast_sizes(name, batch_layout(a).sizes, bound.sizes());
    return bound.detach().to(s.device(), s.dtype()).unsqueeze(-1);
  };
  const Tensor absolute = given.absolute.defined() ? read(given.absolute) : s.new_zeros({});
  const Tensor relative = given.relative.defined()
                              ? read(given.relative)
                              : (absolute <= 0).to(s.dtype()) * rounding_share(a);
  return (s > absolute.maximum(relative * s.slice(-1, 0, 1))) & (s > 0);
}

/// 1 / s where it is `kept`, and else 0.
Tensor kept_reciprocals(const Tensor& s, const Tensor& kept) {
  return s.where(kept, 1).reciprocal() * kept;
}

struct PseudoInverse {
  static constexpr Op op{
      "linalg_pinv", "A U s V kept", "y = V diag(1 / s where kept, else 0) Uᵀ",
      "∇A = (I − A y) ∇yᵀ y yᵀ + yᵀ y ∇yᵀ (I − y A) − yᵀ ∇y yᵀ",
      "That holds while the rank stays. Values that are dropped but are not 0 add a term."};
  enum Saved : uint8_t { kA, kU, kS, kV, kKept, kY };
  static constexpr Saves saves = ((1U << kY) - 1) | kResult;
  static constexpr size_t tape_inputs = 1;
  const char* name;
  double rounding;

  Tensor forward(const Tensor& /*a*/, const Tensor& u, const Tensor& s, const Tensor& v,
                 const Tensor& kept) const {
    return (v * kept_reciprocals(s, kept).unsqueeze(-2)).matmul(u.mH());
  }

  Tensor backward(Step& step) const {
    const Tensor s = step.saved(kS), kept = step.saved(kKept);
    const Tensor is_truncated = (~kept & (s > rounding * s.slice(-1, 0, 1))).any(-1, true);
    const Tensor a = with_unknown_derivative(step.saved(kA), is_truncated.unsqueeze(-1));
    const Tensor y = step.saved(kY), &grad = step.grad();
    const bool is_wide = a.size(-2) < a.size(-1);
    const Tensor fixed_rank =
        is_wide ? at_fixed_rank(a.mH(), y.mH(), grad.mH()).mH() : at_fixed_rank(a, y, grad);
    return fixed_rank + of_truncation(step.saved(kU), s, step.saved(kV), kept, grad);
  }

  /// For a tall matrix, in an order that makes nothing larger than it.
  static Tensor at_fixed_rank(const Tensor& a, const Tensor& y, const Tensor& grad) {
    const Tensor left = grad.mH().matmul(y.matmul(y.mH()));
    const Tensor right = y.matmul(grad.mH());
    return left - a.matmul(y.matmul(left)) +
           y.mH().matmul(right - right.matmul(y.matmul(a)) - right.mH());
  }

  /// A kept vector i turns towards a dropped one j by 1 / (s[i] ∓ s[j]), not by 1 / s[i].
  static Tensor of_truncation(const Tensor& u, const Tensor& s, const Tensor& v, const Tensor& kept,
                              const Tensor& grad) {
    const Tensor pairs = kept.unsqueeze(-1) & ~kept.unsqueeze(-2);
    const Tensor inverse = kept_reciprocals(s, kept).unsqueeze(-1);
    const Tensor ratio = (s.unsqueeze(-2) * inverse).where(pairs, 0);
    const Tensor even = ratio / (1 - ratio) * inverse * inverse;
    const Tensor odd = ratio / (1 + ratio) * inverse * inverse;
    const Tensor m = u.mH().matmul(grad.mH()).matmul(v);
    const Tensor inner = hermitian_part(m) * (even + even.mT()) - skew_part(m) * (odd + odd.mT());
    return u.matmul(inner).matmul(v.mH());
  }
};

Tensor checked_pinv(const char* name, const Tensor& self, const Tolerances& given, bool hermitian) {
  if (const Autocast cast{kWiden}) return checked_pinv(name, cast(self), given, hermitian);
  hermitian ? check_square(name, self) : check_matrices(name, self);
  // As in eigh, one triangle is read, and the gradient is that of the whole matrix.
  const Tensor constant = hermitian ? mirrored_lower(self.detach()) : self.detach();
  const Tensor a = hermitian && is_recorded({self}) ? constant + (self - self.detach()) : self;
  const auto [u, s, v] = svd_factors(name, constant);
  const Tensor kept = significant(name, a, s, given);
  const Dims sizes = batch_and(kept.unsqueeze(-1), {a.size(-2), a.size(-1)});
  return run(PseudoInverse{name, rounding_share(a)}, a.expand(sizes), u, s, v, kept);
}

Tensor checked_rank(const Tensor& self, const Tolerances& given, bool hermitian) {
  const char* name = "linalg_matrix_rank";
  if (const Autocast cast{kWiden}) return checked_rank(cast(self), given, hermitian);
  hermitian ? check_square(name, self) : check_matrices(name, self);
  const Tensor a = hermitian ? mirrored_lower(self.detach()) : self.detach();
  return significant(name, a, singular_values(name, a), given).sum(-1);
}

}  // namespace
}  // namespace detail::matrices

using namespace detail::matrices;

Tensor linalg_pinv(const Tensor& self, const std::optional<Tensor>& atol,
                   const std::optional<Tensor>& rtol, bool hermitian) {
  return checked_pinv("linalg_pinv", self, {atol.value_or(Tensor()), rtol.value_or(Tensor())},
                      hermitian);
}
Tensor linalg_pinv(const Tensor& self, std::optional<double> atol, std::optional<double> rtol,
                   bool hermitian) {
  return linalg_pinv(self, given_tolerance("linalg_pinv", self, atol),
                     given_tolerance("linalg_pinv", self, rtol), hermitian);
}
Tensor linalg_pinv(const Tensor& self, double rcond, bool hermitian) {
  return linalg_pinv(self, std::optional(0.0), std::optional(rcond), hermitian);
}
Tensor linalg_pinv(const Tensor& self, const Tensor& rcond, bool hermitian) {
  detail::common_device("linalg_pinv", {rcond});
  return checked_pinv("linalg_pinv", self, {{}, rcond}, hermitian);
}
Tensor pinverse(const Tensor& self, double rcond) {
  return checked_pinv("pinverse", self, {{}, given_tolerance("pinverse", self, rcond)}, false);
}
SPOOLGRAD_METHOD(pinverse, (double rcond), (rcond))

Tensor linalg_matrix_rank(const Tensor& input, const std::optional<Tensor>& atol,
                          const std::optional<Tensor>& rtol, bool hermitian) {
  return checked_rank(input, {atol.value_or(Tensor()), rtol.value_or(Tensor())}, hermitian);
}
Tensor linalg_matrix_rank(const Tensor& self, std::optional<double> atol,
                          std::optional<double> rtol, bool hermitian) {
  return linalg_matrix_rank(self, given_tolerance("linalg_matrix_rank", self, atol),
                            given_tolerance("linalg_matrix_rank", self, rtol), hermitian);
}
Tensor linalg_matrix_rank(const Tensor& self, double tol, bool hermitian) {
  return linalg_matrix_rank(self, std::optional(tol), std::optional(0.0), hermitian);
}
Tensor linalg_matrix_rank(const Tensor& input, const Tensor& tol, bool hermitian) {
  detail::common_device("linalg_matrix_rank", {tol});
  return checked_rank(input, {tol, given_tolerance("linalg_matrix_rank", input, 0)}, hermitian);
}

std::tuple<Tensor, Tensor, Tensor, Tensor> linalg_lstsq(const Tensor& self, const Tensor& b,
                                                        std::optional<double> rcond,
                                                        std::optional<std::string_view> driver) {
  if (const Autocast cast{kWiden}) return linalg_lstsq(cast(self), cast(b), rcond, driver);
  const char* name = "linalg_lstsq";
  const std::string_view method = driver.value_or("gelsy");
  const bool reports_all = method == "gelsd" || method == "gelss", is_gels = method == "gels";
  SPOOLGRAD_REQUIRE(reports_all || is_gels || method == "gelsy", name, "the driver is \"", method,
                    R"(" but must be "gels", "gelsy", "gelsd" or "gelss")");
  check_matrices(name, self);
  const int64_t missing = self.dim() - static_cast<int64_t>(b.impl(name).sizes.size());
  SPOOLGRAD_REQUIRE(missing == 0 || missing == 1, name, "A is ", self.sizes(), ", so b ", b.sizes(),
                    " needs as many dimensions, or one fewer; unsqueeze the shorter");
  const bool is_vector = b.dim() == 1 || b.sizes() == self.sizes().slice(0, self.dim() - 1);
  const Tensor columns = is_vector ? b.unsqueeze(-1) : b;
  check_right_side(name, self, columns, true);

  const ScalarType dtype = self.dtype(), wide = self.is_complex() ? kComplexDouble : kFloat64;
  const Tensor a = self.to(wide), target = columns.to(wide);
  // "gels" expects full rank, so it keeps all that it can. A negative rcond stands for epsilon.
  double share = rcond.value_or(rounding_share(is_gels ? a : self));
  if (share < 0) share = epsilon_of(dtype);
  const auto [u, s, v] = svd_factors(name, a.detach());
  const Tensor kept = significant(name, a, s, {{}, given_tolerance(name, a, share)});

  // One factor at a time leaves a far smaller residual than the pseudoinverse would. That serves
  // for the derivative alone.
  Tensor x = v.matmul(kept_reciprocals(s, kept).unsqueeze(-1) * u.mH().matmul(target.detach()));
  if (detail::is_recorded({a, target})) {
    const Tensor same =
        run(PseudoInverse{name, rounding_share(self)}, a, u, s, v, kept).matmul(target);
    x = x + (same - same.detach());
  }

  const ScalarType reals = toRealValueType(dtype);
  const Tensor rank = kept.sum(-1);
  Tensor residuals = self.new_empty({0}, reals);
  if (a.size(-2) > a.size(-1) && (is_gels || (reports_all && kept.all().item<bool>()))) {
    const Tensor error = a.matmul(x) - target;
    residuals = real(error * error.conj()).sum(-2).to(reals);
  }
  return {(is_vector ? x.squeeze(-1) : x).to(dtype), residuals, is_gels ? not_computed(rank) : rank,
          reports_all ? s.to(reals) : self.new_empty({0}, reals)};
}

}  // namespace spoolgrad
