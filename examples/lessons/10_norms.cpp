// Lesson 10: normalisation from primitives. Read docs/course/10_norms.md beside it.
#include "lesson.h"

using namespace spoolgrad;
using lesson::agree;

// x is [samples, channels, height, width].
Tensor normalise(const Tensor& x, bool unbiased) {
  Tensor mean = x.mean({2, 3}, /*keepdim=*/true);
  Tensor variance = x.var({2, 3}, unbiased, /*keepdim=*/true);
  return (x - mean) * rsqrt(variance + 1e-5);
}

int main() {
  manual_seed(0);

  lesson::heading("Instance norm");
  Tensor images = randn({2, 3, 4, 4}, dtype(kFloat64).requires_grad(true));
  SHOW(allclose(normalise(10 * images + 5, false), normalise(images, false), 1e-3));

  lesson::heading("Compare it with the library's");
  nn::InstanceNorm2d norm(3);
  SHOW(agree(normalise(images, /*unbiased=*/true), norm(images), images));
  SHOW(agree(normalise(images, /*unbiased=*/false), norm(images), images));
}
