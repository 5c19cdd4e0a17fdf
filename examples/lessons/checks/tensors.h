#pragma once

#include "../../grader/check.h"
#include "../exercises.h"

namespace course {

using namespace grader;

inline void seed_tensors() { manual_seed(generator()); }

inline void expect(const std::string& what, const Tensor& actual, const Tensor& wanted,
                   const char* hint = "") {
  require(actual.defined(), what, " is an undefined tensor.");
  require(actual.is_same_size(wanted), what, " should have the shape ", wanted.sizes(), ", not ",
          actual.sizes(), ".\n", hint);
  require(allclose(actual.to(wanted.dtype()), wanted, 1e-4, 1e-4), what, " should be\n",
          wanted.detach(), "\nbut is\n", actual.detach(), '\n', hint);
}

/// The gradient that arrives is random, since ones would hide a missing chain rule.
inline void expect_gradients(const Tensor& actual, const Tensor& wanted,
                             const std::vector<Tensor>& inputs, const char* hint = "") {
  require(actual.requires_grad(), "The result has no gradient.\n", hint);
  const Tensor arriving = rand_like(wanted) + 1;
  const auto found = autograd::grad({actual}, inputs, {arriving});
  const auto right = autograd::grad({wanted}, inputs, {arriving});
  for (size_t i = 0; i < inputs.size(); ++i) {
    expect(text("The gradient of input ", i), found[i], right[i], hint);
  }
}

}  // namespace course
