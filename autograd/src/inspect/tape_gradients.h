#pragma once

#include <spoolgrad/autograd/tape.h>

#include <string>
#include <vector>

namespace spoolgrad::detail {

/// What backward would compute at each entry of a tape. A gradient that never arrives is undefined.
struct TapeGradients {
  /// `of_outputs[entry][output]` is the whole gradient of that result.
  std::vector<std::vector<Tensor>> of_outputs;
  /// `to_inputs[entry][input]` is what the entry adds to the gradient of that TapeInput.
  std::vector<std::vector<Tensor>> to_inputs;
  /// Why the pass stopped early, as when the tape has been freed; empty if it reached the end.
  std::string problem;
};

/// Plays the tape backward from a gradient of ones. It fills no .grad(), frees nothing and calls
/// no hook.
TapeGradients gradients_of(const autograd::Tape& tape);

}  // namespace spoolgrad::detail
