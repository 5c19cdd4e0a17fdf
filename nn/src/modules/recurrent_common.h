#pragma once

#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "ops/src/autocast.h"
#include "ops/src/layers/recurrent.h"

// What the recurrent layers share with their cells.

namespace spoolgrad::detail {

/// Checks the sizes, and returns how many rows a weight has.
template <class Options>
int64_t weight_rows(const Recurrence& kind, const Options& options) {
  const int gates = kernels::gates_of(kind.cell);
  SPOOLGRAD_REQUIRE(options.input_size() >= 0, kind.name,
                    "input_size cannot be negative, but it is ", options.input_size());
  SPOOLGRAD_REQUIRE(options.hidden_size() > 0, kind.name,
                    "hidden_size must be positive, but it is ", options.hidden_size());
  SPOOLGRAD_REQUIRE(options.hidden_size() <= std::numeric_limits<int32_t>::max(), kind.name,
                    "hidden_size ", options.hidden_size(), " is too large");
  return gates * options.hidden_size();
}

inline void check_features(const char* name, const Tensor& input, int64_t expected) {
  SPOOLGRAD_REQUIRE(input.size(-1) == expected, name, "input ", input.sizes(), " has ",
                    input.size(-1), " features but input_size is ", expected);
}

/// Checks an initial state, if there is one.
inline void check_state(const char* name, const char* role, const Tensor& state,
                        IntArrayRef expected, const Tensor& input) {
  SPOOLGRAD_REQUIRE(!state.defined() || state.sizes() == expected, name, "for the input ",
                    input.sizes(), " the ", role, " state must be ", expected, ", not ",
                    state.sizes());
}

/// Runs one layer in one direction. Its kernels compute in float32, so autocast rounds only the
/// results. On the CPU, PyTorch composes some layers of products and sums, and a state that is
/// `carried` through those sums keeps its dtype.
template <class Pass>
Recurrence::Results run_pass(const Pass& pass, Recurrence::Arguments arguments,
                             std::optional<Recurrence::Argument> carried) {
  const Autocast cast{kWiden};
  if (!cast) return pass.run(arguments);
  const Tensor& input = arguments[Recurrence::kSequence];
  ScalarType dtype = cast.dtype_for(input, kLower);
  if (carried && input.is_cpu()) {
    dtype =
        promoteTypes(dtype, (arguments[*carried].defined() ? arguments[*carried] : input).dtype());
  }
  for (Tensor& argument : arguments) argument = cast(argument);
  Recurrence::Results results = pass.run(arguments);
  for (Tensor& result : results) result = result.to(dtype);
  return results;
}

/// The same for one step of a cell. `arguments` has a sequence of length 1.
inline Recurrence::Results run_cell(const Recurrence& kind, Recurrence::Arguments arguments) {
  std::optional<Recurrence::Argument> carried;
  if (kind.cell == kernels::Cell::kGru) carried = Recurrence::kHidden;
  if (kind.cell == kernels::Cell::kLstm) carried = Recurrence::kCell;
  return run_pass(kind, std::move(arguments), carried);
}

}  // namespace spoolgrad::detail
