// One operation from every side: rsqrt(x), which is 1 / sqrt(x).

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <chrono>
#include <complex>
#include <iostream>
#include <limits>

namespace sg = spoolgrad;
using sg::Tensor;

namespace {

/// Prints a result, and throws unless it is what was expected.
void show(const char* title, const Tensor& result, const Tensor& expected) {
  std::cout << title << result << '\n';
  sg::assert_close(result, expected);
}

void each_kind_of_number() {
  show("real:      ", sg::rsqrt(sg::tensor({4.0, 9.0, 16.0})), sg::tensor({0.5, 1.0 / 3, 0.25}));

  // The results are fractions, so integers are promoted to float32.
  show("integer:   ", sg::rsqrt(sg::tensor({1, 4, 100})), sg::tensor({1.0, 0.5, 0.1}));

  // Zero gives infinity, as 1 / 0 does. That is why norms add an epsilon: rsqrt(variance + 1e-5).
  const float infinity = std::numeric_limits<float>::infinity();
  show("zero:      ", sg::rsqrt(sg::tensor(0.0)), sg::tensor(infinity));

  // A negative number has no real root, and gives NaN. A complex one has: 1 / sqrt(-4) = 1 / 2i.
  std::cout << "negative:  " << sg::rsqrt(sg::tensor(-4.0)) << '\n';
  using Complex = std::complex<float>;
  show("complex:   ", sg::rsqrt(sg::tensor({Complex(-4, 0), Complex(3, 4)})),
       sg::tensor({Complex(0, -0.5F), Complex(0.4F, -0.2F)}));
}

void each_destination() {
  // A name that ends in _ overwrites its tensor.
  const Tensor x = sg::tensor({4.0, 16.0});
  x.rsqrt_();
  show("in place:  ", x, sg::tensor({0.5, 0.25}));

  // The _out form writes to a tensor of your own, and allocates nothing if that has the right
  // shape.
  Tensor out = sg::empty({2});
  sg::rsqrt_out(out, sg::tensor({1, 25}));
  show("out:       ", out, sg::tensor({1.0, 0.2}));

  // Neither form may lose the fractions, so an integer destination is refused.
  Tensor integers = sg::tensor({4, 16});
  try {
    sg::rsqrt_out(integers, x);
  } catch (const sg::Error& error) {
    std::cout << "refused:   " << error.what() << '\n';
  }
  sg::assert_close(integers, sg::tensor({4, 16}));
}

void gradients() {
  // The derivative of x^(-1/2) is -x^(-3/2) / 2, which at 4 is -1/16.
  const Tensor x = sg::tensor(4.0, sg::requires_grad());
  sg::rsqrt(x).backward();
  show("gradient:  ", x.grad(), sg::tensor(-0.0625));

  // (rsqrt(x) - 0.5)^2 has its minimum at 4, so its gradient there is 0. Gradients add up from one
  // backward() to the next; clear the old one first.
  x.grad().zero_();
  (sg::rsqrt(x) - 0.5).pow(2).backward();
  show("minimum:   ", x.grad(), sg::tensor(0.0));
}

/// The best of several runs, which is the one that was disturbed least.
template <class Work>
double microseconds(const Work& work) {
  using Clock = std::chrono::steady_clock;
  auto best = Clock::duration::max();
  for (int run = 0; run < 20; ++run) {
    const auto start = Clock::now();
    work();
    best = std::min(best, Clock::now() - start);
  }
  return std::chrono::duration<double, std::micro>(best).count();
}

void timing() {
  // 1 / sqrt(x) is two operations: it goes through memory twice, with a tensor in between.
  const Tensor x = sg::rand({1'000'000}) + 1;
  sg::assert_close(sg::rsqrt(x), 1 / sg::sqrt(x));
  std::cout << "\nOn a million numbers:\n"
            << "rsqrt(x)     " << microseconds([&] { return sg::rsqrt(x); }) << " us\n"
            << "1 / sqrt(x)  " << microseconds([&] { return 1 / sg::sqrt(x); }) << " us\n";
}

}  // namespace

int main() try {
  each_kind_of_number();
  each_destination();
  gradients();
  timing();
} catch (const sg::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
