// Rows for modules:
//
//   rows.add("Linear", {sample({kN, 4}), nudges()}, CALL(MODULE(nn::Linear(4, 3))(x)));
//
// The module is made after a fixed seed, so its initialisation is checked too.
#pragma once

#include "tests/ops/table/row.h"

namespace table {

namespace nn = torch::nn;
namespace F = torch::nn::functional;

// The input y of a module's row.
inline Input nudges() { return sample({11}); }

// Moves the module to the device and dtype of `y`, and adds a little of `y` to every parameter. The
// gradient of `y` then checks those of all the parameters.
template <class Holder>
Holder nudged_by(const Tensor& y, Holder module) {
  module->to(y.device(), y.scalar_type());
  int64_t shift = 0;
  for (const Tensor& parameter : module->parameters()) {
    const Tensor run = y.roll(++shift, 0).repeat({parameter.numel() / y.numel() + 1});
    parameter.requires_grad_(false).add_(run.narrow(0, 0, parameter.numel()).view_as(parameter) /
                                         8);
  }
  return module;
}

}  // namespace table

#define MODULE(...) (torch::manual_seed(1), ::table::nudged_by(y, __VA_ARGS__))
