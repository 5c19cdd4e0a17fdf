#pragma once

#include <string_view>
#include <vector>

#include "playground/src/functions.h"

namespace playground {

struct Outcome {
  /// What backward() was called on, or else the value of the last line.
  Tensor root;
  /// The tensors that require grad and were not computed from others.
  std::vector<Tensor> leaves;
};

/// Runs a few lines of tensor code, in Python's spelling or in C++'s. Throws a CodeError.
Outcome run_code(std::string_view code);

}  // namespace playground
