#include "ops/src/extra/special/rare_function.h"

// Two families of functions. In each, a derivative is made of other members.

namespace spoolgrad {
namespace {

using kernels::Special;

struct LogGamma {
  static constexpr Op op = elementwise_op("lgamma", "x", "y = lgamma x", "∇x = ∇y · digamma x",
                                          "lgamma x is log |Γ(x)|.");
  static constexpr auto saves = detail::kInput;

  Tensor forward(const Tensor& x) const { return compute_special(op.name, Special::kLgamma, 0, x); }
  Tensor backward(const Tensor& grad, const Tensor& x) const { return grad * digamma(x); }
};

struct Polygamma {
  static constexpr Op op =
      elementwise_op("polygamma", "x", "y = polygamma(n, x)", "∇x = ∇y · polygamma(n + 1, x)",
                     "The n-th derivative of digamma, which is the derivative of lgamma.");
  static constexpr auto saves = detail::kInput;
  const char* name;
  int64_t n;
  SPOOLGRAD_ATTRIBUTES(n)

  Tensor forward(const Tensor& x) const { return compute_special(name, Special::kPolygamma, n, x); }
  Tensor backward(const Tensor& grad, const Tensor& x) const { return grad * polygamma(n + 1, x); }
};

struct BesselI {
  static constexpr Op op =
      elementwise_op("bessel_i", "x", "y = bessel_i(n, x)",
                     "∇x = ∇y · (bessel_i(|n − 1|, x) + bessel_i(n + 1, x)) / 2",
                     "The modified Bessel function of the first kind, of order n.");
  static constexpr auto saves = detail::kInput;
  const char* name;
  int64_t n;
  SPOOLGRAD_ATTRIBUTES(n)

  Tensor forward(const Tensor& x) const { return compute_special(name, Special::kBesselI, n, x); }
  Tensor backward(const Tensor& grad, const Tensor& x) const {
    const Tensor next = detail::bessel_i(n + 1, x);
    return grad * (n == 0 ? next : detail::bessel_i(n - 1, x) / 2 + next / 2);
  }
};

}  // namespace

Tensor lgamma(const Tensor& self) { return run_floating(LogGamma(), self); }
Tensor digamma(const Tensor& self) { return run_floating(Polygamma{"digamma", 0}, self); }
SPOOLGRAD_METHOD_AND_IN_PLACE(lgamma, (), ())
SPOOLGRAD_METHOD_AND_IN_PLACE(digamma, (), ())

Tensor polygamma(int64_t n, const Tensor& self) {
  constexpr int64_t kMaxOrder = 1'000'000;
  SPOOLGRAD_REQUIRE(n >= 0 && n <= kMaxOrder, "polygamma", "n is ", n, " but must lie in [0, ",
                    kMaxOrder, "]");
  return run_floating(Polygamma{"polygamma", n}, self);
}
Tensor Tensor::polygamma(int64_t n) const { return spoolgrad::polygamma(n, *this); }
Tensor& Tensor::polygamma_(int64_t n) const {
  return detail::overwrite("polygamma_", self(), [n](const Tensor& x) { return x.polygamma(n); });
}

Tensor detail::bessel_i(int64_t n, const Tensor& x) {
  return run_floating(BesselI{n == 0 ? "i0" : n == 1 ? "i1" : "bessel_i", n}, x);
}
Tensor i0(const Tensor& self) { return detail::bessel_i(0, self); }
Tensor special::i1(const Tensor& self) { return detail::bessel_i(1, self); }
SPOOLGRAD_UNARY_FORMS(i0)

}  // namespace spoolgrad
