// A case is one run of a row: in one dtype, on one variant of its inputs, on one device.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tests/ops/table/row.h"

namespace table {

// What is done to a row's inputs.
enum class Variant { kPlain, kNoRows, kNoColumns, kZeroDim, kLarge, kEdges };

struct Case {
  const Row* row;
  ScalarType dtype;
  Variant variant;
  torch::Device device;
  std::optional<ScalarType> into;  // if set, the case calls the out= form with this dtype

  // Such as "f32", "f64 n=0" or "f32 into-i64".
  std::string label() const;
};

// Whether `label` has all the words of one of the comma-separated `choices`.
bool matches(const std::string& choices, const std::string& label);

// Every case of a row.
std::vector<Case> cases_of(const Row& row, torch::Device device);

// What a call of the case can name.
Arguments arguments_for(const Case& c, const Tensors& inputs, const Tensors& destinations = {});
// Calls one form of the case's row. Each call starts from the same random seed.
Tensors run(Call form, const Case& c, const Tensors& inputs, const Tensors& destinations = {});
// Calls the function, or the out= form in a case that has `into`.
Tensors run(const Case& c, const Tensors& inputs);

// The inputs as new leaves, which require grad where the row and their dtype allow.
Tensors tracked(const Case& c, const Tensors& inputs);
// Those of the tensors that require grad.
Tensors requiring_grad(const Tensors& tensors);
// Uneven gradients, one for each result that requires grad: ones would hide errors.
Tensors upstream_for(const Tensors& results);
// The gradient of each input that requires grad; zeros for one that the results do not depend on.
Tensors gradients(const Tensors& results, const Tensors& inputs, const Tensors& upstream,
                  bool create_graph = false);
// Runs the case forward and backward. Empty if no result requires grad.
Tensors gradients(const Case& c, const Tensors& inputs);

}  // namespace table
