// The derivatives of every row of the operation table.
#include <spoolgrad/spoolgrad.h>

#include "tests/ops/table_fixture.h"

namespace table {
namespace {

bool is_small(const Case& c) {
  return c.variant != Variant::kLarge && c.variant != Variant::kEdges;
}
bool is_small_inexact(const Case& c) { return is_small(c) && is_inexact(c.dtype); }
bool is_differentiable(const Case& c) { return is_small_inexact(c) && c.row->differentiable; }
bool is_smooth_double(const Case& c) {
  return is_differentiable(c) && c.row->smooth && c.variant == Variant::kPlain &&
         !is_single(c.dtype);
}

using Function = std::function<Tensors(const Tensors&)>;

// The sample as a function of its differentiable inputs. Uneven factors on the results make the
// gradient that reaches the operation uneven, and complex where the result is.
Function weighted_function(const Sample& s, const Tensors& leaves) {
  const Tensors factors = upstream_for(run(s, leaves));
  return [&s, leaves, factors](const Tensors& variables) {
    Tensors inputs = leaves;
    auto variable = variables.begin();
    for (Tensor& input : inputs) {
      if (input.requires_grad()) input = *variable++;
    }
    Tensors weighted;
    for (const Tensor& result : run(s, inputs)) {
      if (is_inexact(result.scalar_type()))
        weighted.push_back(result * factors.at(weighted.size()));
    }
    return weighted;
  };
}

// A GPU's are compared with the CPU's instead, which takes far fewer launches.
TEST_P(Table, FirstAndSecondDerivativesMatchFiniteDifferences) {
  for_each_cpu_sample(is_smooth_double, [](const Sample& s) {
    if (s.single || gradients_if_any(s).empty()) return;
    const Tensors leaves = tracked(s, s.inputs);
    const Function function = weighted_function(s, leaves);
    spoolgrad::autograd::gradcheck(function, requiring_grad(leaves));
    spoolgrad::autograd::gradgradcheck(function, requiring_grad(leaves));
  });
}

TEST_P(Table, ResultsRequireGradExactlyWhenDifferentiable) {
  for_each_cpu_sample(is_small_inexact, [](const Sample& s) {
    for (const Tensor& result : s.results) EXPECT_FALSE(result.requires_grad());
    const Tensors leaves = tracked(s, s.inputs);
    Tensors results;
    if (!succeeds(*s.row, s.label() + " grad", [&] { results = run(s, leaves); })) return;
    EXPECT_TRUE(none(compare_values(results, s.results, s.single)))
        << "recording changed the values";
    const bool recorded = s.row->differentiable && !requiring_grad(leaves).empty();
    for (const Tensor& result : results) {
      EXPECT_EQ(result.requires_grad(), recorded && is_inexact(result.scalar_type()));
    }
  });
}

TEST_P(Table, RecordedGradientsEqualPlainOnes) {
  for_each_sample(is_differentiable, [](const Sample& s) {
    const Tensors expected = gradients_if_any(s);
    if (expected.empty()) return;
    const Tensors leaves = tracked(s, s.inputs);
    const Tensors results = run(s, leaves);
    const Tensors upstream = upstream_for(results);
    const Tensors recorded = gradients(results, leaves, upstream, /*create_graph=*/true);
    EXPECT_TRUE(none(compare_values(recorded, expected, s.single))) << "with create_graph";
    // The graph was retained, so that pass must have left everything that it read as it was.
    EXPECT_TRUE(none(compare_values(gradients(results, leaves, upstream), expected, s.single)))
        << "in a second pass";
    EXPECT_TRUE(none(compare_bits(upstream, upstream_for(results)))) << "upstream was changed";
    EXPECT_TRUE(none(compare_bits(results, run(s, tracked(s, s.inputs)))))
        << "a result was changed";
  });
}

// An entry saves only what the wanted gradients need, which depends on which inputs are tracked.
TEST_P(Table, EachInputGetsItsGradientAlone) {
  for_each_sample(is_differentiable, [](const Sample& s) {
    const Tensors expected = gradients_if_any(s);
    for (size_t i = 0; expected.size() > 1 && i < expected.size(); ++i) {
      const Tensors leaves = tracked(s, s.inputs);
      const Tensors variables = requiring_grad(leaves);
      for (size_t other = 0; other < variables.size(); ++other) {
        variables[other].requires_grad_(other == i);
      }
      const Tensors results = run(s, leaves);
      // A result that is still tracked gets the upstream gradient that it had with all of them.
      const Tensors all_results = run(s, tracked(s, s.inputs));
      const Tensors all_upstream = upstream_for(all_results);
      Tensors upstream;
      for (size_t r = 0, next = 0; r < results.size(); ++r) {
        if (results[r].requires_grad()) upstream.push_back(all_upstream.at(next));
        if (all_results[r].requires_grad()) ++next;
      }
      const Tensors alone = gradients(results, leaves, upstream);
      EXPECT_TRUE(none(compare_values(alone, {expected[i]}, s.single))) << "gradient " << i;
    }
  });
}

TEST_P(Table, OverwritingAnOperandNeverGivesAWrongGradient) {
  for_each_cpu_sample(is_smooth_double, [](const Sample& s) {
    const Tensors expected = gradients_if_any(s);
    if (expected.empty()) return;
    for (size_t victim = 0; victim < s.inputs.size() + s.results.size(); ++victim) {
      const Tensors leaves = tracked(s, copies_of(s.inputs));
      const Tensors results = run(s, leaves);
      const Tensors upstream = upstream_for(results);
      Tensors found;
      const auto refused = error_from([&] {
        (victim < leaves.size() ? leaves[victim] : results[victim - leaves.size()])
            .detach()
            .zero_();
        found = gradients(results, leaves, upstream);
      });
      if (refused) {
        EXPECT_NE(refused->find("zero_"), std::string::npos) << "not about the write: " << *refused;
        continue;
      }
      EXPECT_TRUE(none(compare_values(found, expected, s.single)))
          << "overwrote operand " << victim;
    }
  });
}

}  // namespace
}  // namespace table
