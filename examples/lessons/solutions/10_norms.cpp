// Solution 10. The mean and the variance depend on x, so they stay on the tape.
#include "exercises.h"

namespace course {

Tensor normalise_features(const Tensor& x, const Tensor& scale, const Tensor& shift) {
  const Tensor centred = x - x.mean(-1, /*keepdim=*/true);
  const Tensor variance = centred.square().mean(-1, /*keepdim=*/true);
  return centred * rsqrt(variance + 1e-5) * scale + shift;
}

}  // namespace course
