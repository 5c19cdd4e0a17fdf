#pragma once

#include <spoolgrad/nn/optim/fused_optimizer.h>

#include <type_traits>

namespace spoolgrad::detail {

/// An Optimizer, const or not, as the kind that has a state_dict(). Throws if it is a user's own.
template <class Optimizer>
auto& as_built_in(const char* operation, Optimizer& optimizer) {
  using Fused = optim::FusedOptimizer;
  auto* fused =
      dynamic_cast<std::conditional_t<std::is_const_v<Optimizer>, const Fused, Fused>*>(&optimizer);
  SPOOLGRAD_CHECK(fused != nullptr, operation,
                  ": the state of an optimizer of your own is unknown; ",
                  "give it state_dict() and load_state_dict(), and add it to a Checkpoint");
  return *fused;
}

}  // namespace spoolgrad::detail
