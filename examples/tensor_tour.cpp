// A first look at tensors: making, viewing, indexing, computing and differentiating.
// Each assert_close states what the step before it should give, and throws if it does not.

#include <spoolgrad/spoolgrad.h>

#include <iostream>
#include <vector>

namespace sg = spoolgrad;
using sg::Tensor;
using sg::indexing::None;
using sg::indexing::Slice;

namespace {

void show(const char* title, const Tensor& tensor) {
  std::cout << title << '\n' << tensor << "\n\n";
}

void making() {
  // Braces play the part of Python's lists. Integers give int64, and decimals float32.
  show("From braces:", sg::tensor({{1, 2, 3}, {4, 5, 6}}));
  show("With options:", sg::linspace(0, 1, 5, sg::kFloat64));

  // After the same seed, the random numbers are those of PyTorch.
  sg::manual_seed(0);
  const Tensor noise = sg::rand({3});
  show("Random:", noise);
  sg::assert_close(noise, sg::tensor({0.4962566, 0.7682218, 0.0884774}));

  // from_blob borrows memory instead of copying it, so the vector sees the write.
  std::vector<float> samples{1, 2, 3};
  sg::from_blob(samples.data(), {3}).mul_(10);
  sg::assert_close(sg::tensor(samples), sg::tensor({10.0, 20.0, 30.0}));
}

void viewing() {
  // A tensor is a window on a run of memory: its strides say how far one step along each
  // dimension goes. A transpose only swaps the strides, and moves no element.
  const Tensor x = sg::arange(6).view({2, 3});
  const Tensor turned = x.t();
  std::cout << "Strides " << x.strides() << " become " << turned.strides() << ".\n";

  // So a write through a view shows in the original. clone() gives a separate copy.
  turned[0].fill_(-1);
  show("After a write to the first row of the transpose:", x);
  sg::assert_close(x, sg::tensor({{-1, 1, 2}, {-1, 4, 5}}));
}

void indexing() {
  const Tensor x = sg::arange(12).view({3, 4});
  const Tensor corner = x.index({Slice(1, None), Slice(None, None, 2)});
  show("Python's x[1:, ::2]:", corner);
  sg::assert_close(corner, sg::tensor({{4, 6}, {8, 10}}));

  x.index_put_({x % 2 == 1}, 0);
  show("After Python's x[x % 2 == 1] = 0:", x);
  sg::assert_close(x[2], sg::tensor({8, 0, 10, 0}));
}

void computing() {
  // Broadcasting lines shapes up from the right, and stretches sizes of 1: [3, 1] * [3] is [3, 3].
  const Tensor factors = sg::arange(1.0, 4.0);
  const Tensor table = factors.unsqueeze(1) * factors;
  show("A multiplication table:", table);

  // Three ways to sum its rows.
  const Tensor sums = sg::tensor({6.0, 12.0, 18.0});
  sg::assert_close(table.sum(1), sums);
  sg::assert_close(table.matmul(sg::ones({3})), sums);
  sg::assert_close(sg::einsum("ij->i", {table}), sums);
}

void differentiating() {
  // Operations on a tensor that requires grad are recorded on a tape. backward() plays the tape in
  // reverse, and leaves the derivative of the result in each such tensor's grad().
  const Tensor x = sg::tensor({1.0, 2.0, 3.0}, sg::requires_grad());
  const Tensor y = (x * x).sum();
  y.backward();
  show("The sum of squares:", y);
  show("Its gradient, 2x:", x.grad());
  sg::assert_close(x.grad(), sg::tensor({2.0, 4.0, 6.0}));
}

}  // namespace

int main() try {
  making();
  viewing();
  indexing();
  computing();
  differentiating();
} catch (const sg::Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
