#pragma once

#include <functional>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad::test {

using Function = std::function<Tensor(const Tensor&)>;

/// Whether `f` gives the CPU's bits on the GPU.
inline ::testing::AssertionResult gives_same_bits(const Tensor& x, const Function& f) {
  return has_same_bits(f(x.cuda()).cpu(), f(x)) << " for " << str(x.dtype(), x.sizes());
}

/// Whether `f` gives the CPU's values on the GPU, and the same bits when it runs again.
inline ::testing::AssertionResult gives_close_values(const Tensor& x, const Function& f) {
  const Tensor found = f(x.cuda()).cpu();
  if (!has_same_bits(f(x.cuda()).cpu(), found)) return ::testing::AssertionFailure() << "it varies";
  return is_close(found, f(x)) << " for " << str(x.dtype(), x.sizes());
}

/// Whether `f`, which throws on the CPU, throws the same message by the next synchronisation.
inline ::testing::AssertionResult gives_same_error(const Tensor& x, const Function& f) {
  try {
    f(x);
  } catch (const Error& error) {
    return throws_error([&] { f(x.cuda()), cuda::synchronize(); }, {error.msg()});
  }
  return ::testing::AssertionFailure() << "the CPU threw nothing";
}

}  // namespace spoolgrad::test

/// An expression in `x`, as a Function.
#define OF_X(...) [&](const ::spoolgrad::Tensor& x) -> ::spoolgrad::Tensor { return __VA_ARGS__; }
