#include <spoolgrad/ops/extra/special.h>

// The names in `special` for functions that are also outside it.

namespace spoolgrad::special {

Tensor expit(const Tensor& self) { return self.sigmoid(); }
Tensor gammaln(const Tensor& self) { return self.lgamma(); }
Tensor psi(const Tensor& self) { return self.digamma(); }
Tensor digamma(const Tensor& self) { return self.digamma(); }
Tensor erf(const Tensor& self) { return self.erf(); }
Tensor erfc(const Tensor& self) { return self.erfc(); }
Tensor erfinv(const Tensor& self) { return self.erfinv(); }
Tensor exp2(const Tensor& self) { return self.exp2(); }
Tensor expm1(const Tensor& self) { return self.expm1(); }
Tensor i0(const Tensor& self) { return self.i0(); }
Tensor log1p(const Tensor& self) { return self.log1p(); }
Tensor logit(const Tensor& self) { return self.logit(); }
Tensor round(const Tensor& self) { return self.round(); }
Tensor sinc(const Tensor& self) { return self.sinc(); }

Tensor xlogy(const Tensor& self, const Tensor& other) { return self.xlogy(other); }
Tensor xlogy(const Tensor& self, const Scalar& other) { return self.xlogy(other); }
Tensor xlogy(const Scalar& self, const Tensor& other) { return spoolgrad::xlogy(self, other); }
Tensor polygamma(int64_t n, const Tensor& self) { return self.polygamma(n); }

Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return self.softmax(dim, dtype);
}
Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype) {
  return self.log_softmax(dim, dtype);
}
Tensor logsumexp(const Tensor& self, IntArrayRef dims, bool keepdim) {
  return self.logsumexp(dims, keepdim);
}

}  // namespace spoolgrad::special
