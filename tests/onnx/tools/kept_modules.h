// Included ahead of the table's rows. There MODULE draws new weights at each call, which no file
// can repeat; here it makes the module once for each dtype, and returns it in evaluation mode.
#pragma once

#include <optional>

#include "tests/ops/table/modules.h"

namespace onnx_cases {

// Each use of MODULE has its own type `Make`, and so its own modules.
template <class Make>
auto kept_module(const torch::Tensor& nudges, Make make) {
  static std::optional<decltype(make())> kept[2];
  auto& module = kept[nudges.scalar_type() == torch::kFloat64 ? 1 : 0];
  if (!module) module = table::nudged_by(nudges, make());
  (*module)->eval();
  return *module;
}

}  // namespace onnx_cases

#undef MODULE
#define MODULE(...) ::onnx_cases::kept_module(y, [&] { return __VA_ARGS__; })
