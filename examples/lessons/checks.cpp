// The checks of the exercises: `exercise 3` runs one, and `exercise` all of them.
#include <iostream>
#include <string>
#include <vector>

#include "exercises.h"

namespace course {
namespace {

void expect(const std::string& what, const Tensor& actual, const Tensor& wanted,
            const char* hint = "") {
  SPOOLGRAD_CHECK(actual.defined(), what, " is an undefined tensor.");
  SPOOLGRAD_CHECK(actual.is_same_size(wanted), what, " should have the shape ", wanted.sizes(),
                  ", not ", actual.sizes(), ".\n", hint);
  SPOOLGRAD_CHECK(allclose(actual.to(wanted.dtype()), wanted, 1e-4, 1e-5), what, " should be\n",
                  wanted.detach(), "\nbut is\n", actual.detach(), '\n', hint);
}

Tensor gradient_of(const Tensor& y, const Tensor& x) { return autograd::grad({y.sum()}, {x})[0]; }

void check_windows() {
  const Tensor signal = arange(5);
  expect("The windows of 3 over 0, 1, 2, 3, 4", windows(signal, 3), signal.unfold(0, 3, 1),
         "How far apart in memory are two neighbours in a row? And the starts of two rows?");
  SPOOLGRAD_CHECK(windows(signal, 3).data_ptr() == signal.data_ptr(),
                  "The numbers are right, but they are a copy. Return a view of the signal.");
  const Tensor column = arange(12).view({4, 3}).select(1, 1);
  expect("The windows of 2 over 1, 4, 7, 10", windows(column, 2), column.unfold(0, 2, 1),
         "This signal is a column of a matrix: its own stride is not 1.");
}

void check_descend() {
  Tensor weight = tensor(8.0, requires_grad());
  const auto square = [](const Tensor& w) { return w * w; };
  descend(weight, square, 0.25);
  expect("After one step on w * w from 8 at a rate of 0.25, the weight", weight, tensor(4.0));
  SPOOLGRAD_CHECK(weight.is_leaf() && weight.requires_grad(),
                  "The weight should still be a leaf that requires grad. Update it in place.");
  for (const double wanted : {2.0, 1.0}) {
    descend(weight, square, 0.25);
    expect("The first step was right. After another, the weight", weight, tensor(wanted),
           "Think of what .grad() still holds when backward starts.");
  }
}

void check_unbroadcast() {
  const Tensor gradient = arange(6.0).view({2, 3});
  const std::vector<std::vector<int64_t>> inputs = {{2, 3}, {3}, {2, 1}, {1, 3}, {1}, {}};
  for (const IntArrayRef sizes : inputs) {
    expect(str("From a result [2, 3], the gradient for an input ", sizes),
           unbroadcast(gradient, sizes), gradient.sum_to_size(sizes),
           "Sum over each dimension that the input lacked, and each where its size was 1.");
  }
}

void check_soft_switch() {
  const Tensor x = tensor({-0.5, 0.0, 0.25}, requires_grad());
  const Tensor y = soft_switch(x);
  expect("The result", y, sigmoid(6 * x));
  expect("The gradient", gradient_of(y, x), gradient_of(sigmoid(6 * x), x));
  SPOOLGRAD_CHECK(y._version() > 0, "The gradient is right, but the last step makes a new tensor. ",
                  "Only one of the three needs to.");
}

void check_hypotenuse() {
  const auto tracked = dtype(kFloat64).requires_grad(true);
  const Tensor a = tensor({3.0, -5.0}, tracked);
  const Tensor b = tensor({4.0, 12.0}, tracked);
  expect("The result", hypotenuse(a, b), tensor({5.0, 13.0}));
  const auto function = [](const autograd::tensor_list& in) { return hypotenuse(in[0], in[1]); };
  autograd::gradcheck(function, {a, b});
  autograd::gradgradcheck(function, {a, b});
}

void check_softplus() {
  for (const double number : {1.0, -3.0, 1000.0, -1000.0, 0.0}) {
    const Tensor x = tensor(number, requires_grad());
    expect(str("safe_softplus of ", number), safe_softplus(x), softplus(x),
           "This is log(exp(0) + exp(x)). Shift both exponents by the larger, and shift back.");
    expect(str("The gradient at ", number), gradient_of(safe_softplus(x), x), sigmoid(x),
           "abs and relu have corners that softplus lacks, and where() differentiates both sides.");
  }
}

void check_attention() {
  manual_seed(0);
  const Tensor query = randn({2, 3, 4}, requires_grad());
  const Tensor key = randn({2, 3, 4});
  const Tensor value = randn({2, 3, 4});
  const Tensor ours = attend_causally(query, key, value);
  const Tensor other_ending = value.clone();
  other_ending.select(1, -1).add_(100);
  SPOOLGRAD_CHECK(!ours.isnan().any().item<bool>(),
                  "The result has a NaN. Does every position see at least itself?");
  SPOOLGRAD_CHECK(
      allclose(ours.select(1, 0), attend_causally(query, key, other_ending).select(1, 0)),
      "The result at position 0 changed when only the last token did, so it sees the future.\n",
      "Which score does softmax turn into a weight of exactly 0?");
  const Tensor theirs = scaled_dot_product_attention(query, key, value, {}, 0, /*is_causal=*/true);
  expect("The result", ours, theirs, "The weights of each row must still add up to 1.");
  expect("The gradient of the query", gradient_of(ours, query), gradient_of(theirs, query));
}

void check_running_mean() {
  auto step = capture_static(running_mean());
  for (int call = 1; call <= 8; ++call) {
    const Tensor mean = step(tensor(2.0 * call));
    expect(str("Given 2, 4, 6 and so on, the mean at call ", call), mean, tensor(call + 1.0),
           "A replay runs no C++. Is every number that changes kept in a tensor?");
    SPOOLGRAD_CHECK(call < 6 || step.replays() > 0,
                    "The means are right, but capture_static could not replay the step:\n", step);
  }
}

constexpr void (*kChecks[])() = {check_windows,     check_descend,     check_unbroadcast,
                                 check_soft_switch, check_hypotenuse,  check_softplus,
                                 check_attention,   check_running_mean};

bool is_solved(size_t number) {
  try {
    kChecks[number - 1]();
    std::cout << "Exercise " << number << " is solved.\n";
    return true;
  } catch (const std::exception& error) {
    const std::string complaint = error.what();
    std::cout << "Exercise " << number << " is not solved yet.\n"
              << complaint << (complaint.ends_with('\n') ? "\n" : "\n\n");
    return false;
  }
}

}  // namespace
}  // namespace course

int main(int argc, char** argv) {
  int tried = 0;
  int solved = 0;
  for (size_t number = 1; number <= std::size(course::kChecks); ++number) {
    if (argc > 2 || (argc == 2 && argv[1] != std::to_string(number))) continue;
    ++tried;
    if (course::is_solved(number)) ++solved;
  }
  if (tried == 0) {
    std::cerr << "usage: " << argv[0] << " [a number from 1 to " << std::size(course::kChecks)
              << "]\n";
    return 2;
  }
  return solved == tried ? 0 : 1;
}
