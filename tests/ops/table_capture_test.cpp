// Every operation gives the same bits under both forms of capture as in a plain call.
#include <cctype>

#include "tests/ops/table_fixture.h"

namespace table {
namespace {

bool is_typical(const Case& c) {
  if (c.variant != Variant::kPlain || c.into) return false;
  return c.dtype == (matches(c.row->dtypes, "f64") ? torch::kFloat64
                                                   : cases_of(*c.row, c.device).front().dtype);
}

// Other values of the same domains, so that a value kept from the trace would show.
Tensors reversed_inputs(const Sample& s) {
  Tensors inputs = copies_of(s.inputs);
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Domain domain = s.row->inputs[i].domain;
    if (domain == Domain::kListed) continue;
    inputs[i] = inputs[i].flatten().flip(0).view_as(inputs[i]).clone();
  }
  return inputs;
}

// A sample's results, and then its gradients.
auto step_of(const Sample& s) {
  const bool has_gradients = s.row->differentiable && !gradients_if_any(s).empty();
  return [&s, has_gradients](const Tensors& inputs) {
    const Tensors leaves = has_gradients ? tracked(s, inputs) : inputs;
    Arguments arguments = arguments_for(s, leaves);
    Tensors all = s.row->forms.function(arguments).tensors;
    if (!has_gradients) return all;
    const Tensors results = requiring_grad(all);
    Tensors upstream;
    for (const Tensor& result : results) upstream.push_back(result.detach() + 1);
    for (const Tensor& gradient : torch::autograd::grad(results, requiring_grad(leaves), upstream,
                                                        false, false, /*allow_unused=*/true)) {
      if (gradient.defined()) all.push_back(gradient);
    }
    return all;
  };
}

void expect_same(const auto& captured, const auto& step, const Tensors& inputs) {
  torch::manual_seed(1);
  const Tensors found = captured(inputs);
  torch::manual_seed(1);
  EXPECT_TRUE(none(compare_bits(found, step(inputs))));
}

TEST_P(Table, CapturedCallsEqualPlainOnes) {
  for_each_sample(is_typical, [](const Sample& s) {
    const auto step = step_of(s);
    const auto captured = spoolgrad::capture(step);
    for (const Tensors& inputs : {s.inputs, reversed_inputs(s)}) {
      expect_same(captured, step, inputs);
    }
  });
}

TEST_P(Table, ReplaysEqualPlainCalls) {
  for_each_sample(is_typical, [](const Sample& s) {
    const auto step = step_of(s);
    const auto captured = spoolgrad::capture_static(step, {.first_checks = 0});
    const auto refusal = error_from([&] {
      for (const Tensors& inputs : {s.inputs, s.inputs, s.inputs, reversed_inputs(s)}) {
        expect_same(captured, step, inputs);
      }
    });
    // A module's row seeds the generator and draws weights, which no step may do.
    const bool makes_module = std::isupper(s.row->name[0]) != 0;
    if (makes_module || !s.row->replays || (!s.row->stays_on_gpu && s.device.is_cuda())) return;
    EXPECT_EQ(refusal, std::nullopt);
    EXPECT_GT(captured.replays(), 0);
  });
}

}  // namespace
}  // namespace table
