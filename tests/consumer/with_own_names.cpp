// Uses what most easily breaks at a library's boundary: per-thread state, threads and exceptions.
#include <spoolgrad/spoolgrad.h>

#include <iostream>

#if defined(EXPECT_NO_TORCH_HEADERS) && __has_include(<torch/torch.h>)
#error "<torch/torch.h> must come with the target spoolgrad::torch alone"
#endif
#if defined(Eigen) || defined(EIGEN_FAST_MATH) || defined(SPDLOG_COMPILED_LIB) || defined(_OPENMP)
#error "one of spoolgrad's private settings has reached its user"
#endif

namespace {

using spoolgrad::Tensor;

bool gradient_is_right() {
  spoolgrad::set_num_threads(2);
  Tensor x = spoolgrad::full({1 << 20}, 4.0, spoolgrad::requires_grad());
  spoolgrad::rsqrt(x).sum().backward();
  return spoolgrad::allclose(x.grad(), spoolgrad::full({1 << 20}, -0.0625));
}

bool guard_stops_recording() {
  Tensor x = spoolgrad::ones({2}, spoolgrad::requires_grad());
  spoolgrad::NoGradGuard no_grad;
  return !(x * x).requires_grad();
}

bool error_can_be_caught() {
  try {
    spoolgrad::matmul(spoolgrad::ones({2, 3}), spoolgrad::ones({2, 3}));
  } catch (const spoolgrad::Error&) {
    return true;
  }
  return false;
}

bool report(const char* what, bool passed) {
  std::cout << what << (passed ? ": ok\n" : ": FAILED\n");
  return passed;
}

}  // namespace

int main() {
  bool passed = report("gradient", gradient_is_right()) &&
                report("NoGradGuard", guard_stops_recording()) &&
                report("Error", error_can_be_caught());
  return passed ? 0 : 1;
}
