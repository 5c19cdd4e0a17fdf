// No row of the operation table depends on how its inputs lie in memory or its work is split.
#include "tests/ops/table_fixture.h"
#include "tests/support/expect.h"

namespace table {
namespace {

// The results of a case followed by its gradients, for upstream gradients arranged by `arrange`.
Tensors results_and_gradients(
    const Case& c, const Tensors& inputs, bool with_gradients,
    const std::function<Tensors(const Tensors&)>& arrange = std::identity()) {
  if (!with_gradients) return run(c, inputs);
  const Tensors leaves = tracked(c, inputs);
  Tensors all = run(c, leaves);
  const Tensors found = gradients(all, leaves, arrange(upstream_for(all)));
  all.insert(all.end(), found.begin(), found.end());
  return all;
}

bool has_gradients(const Sample& s) {
  if (!s.row->differentiable || !is_inexact(s.dtype) || s.variant == Variant::kEdges) return false;
  // The reference says which gradients may be refused; none of a large case is.
  return s.variant == Variant::kLarge || !gradients_if_any(s).empty();
}

bool takes_any_layout(const Case& c) { return c.row->any_layout && !c.row->inputs.empty(); }

TEST_P(Table, StridedInputsAgreeWithContiguousOnes) {
  for_each_sample(takes_any_layout, [](const Sample& s) {
    const bool with_gradients = has_gradients(s);
    const Tensors expected = results_and_gradients(s, s.inputs, with_gradients);
    for (const Layout layout : {Layout::kTransposed, Layout::kStepped, Layout::kOffset}) {
      if (s.variant == Variant::kLarge && layout != Layout::kTransposed) continue;
      const auto arrange = [&](const Tensors& tensors) { return with_layout(tensors, layout); };
      const Tensors found = results_and_gradients(s, arrange(s.inputs), with_gradients, arrange);
      // Edge values belong to elementwise rows, where strided runs take the same formula.
      const bool exact = s.variant == Variant::kEdges;
      EXPECT_TRUE(
          none(exact ? compare_bits(found, expected) : compare_values(found, expected, s.single)))
          << name_of(layout);
    }
  });
}

// Each tensor's first slice, repeated with a stride of zero.
Tensors expanded(const Tensors& tensors) {
  Tensors views;
  for (const Tensor& tensor : tensors) {
    const bool has_slices = tensor.dim() > 0 && tensor.size(0) > 0;
    views.push_back(has_slices ? tensor.narrow(0, 0, 1).expand_as(tensor) : tensor);
  }
  return views;
}

TEST_P(Table, ExpandedInputsAgreeWithContiguousOnes) {
  const auto wanted = [](const Case& c) {
    return takes_any_layout(c) && c.variant == Variant::kPlain && c.dtype == torch::kFloat64;
  };
  for_each_sample(wanted, [](const Sample& s) {
    for (size_t i = 0; i < s.inputs.size(); ++i) {
      const Domain domain = s.row->inputs[i].domain;
      if (domain == Domain::kListed || domain == Domain::kInvertible) continue;
      Tensors inputs = s.inputs;
      inputs[i] = expanded({inputs[i]})[0];
      EXPECT_TRUE(none(compare_values(run(s, inputs), run(s, copies_of(inputs)), s.single)))
          << "input " << i;
    }
    if (!has_gradients(s)) return;
    const auto copied = [](const Tensors& upstream) { return copies_of(expanded(upstream)); };
    EXPECT_TRUE(none(compare_values(results_and_gradients(s, s.inputs, true, expanded),
                                    results_and_gradients(s, s.inputs, true, copied), s.single)))
        << "upstream";
  });
}

TEST_P(Table, SameBitsAtAnyThreadCount) {
  // Each row runs in float64, in its last dtype, and in its large case.
  const auto wanted = [](const Case& c) {
    if (c.variant != Variant::kPlain) return c.variant == Variant::kLarge;
    return c.dtype == torch::kFloat64 || c.row->dtypes.ends_with(short_name(c.dtype));
  };
  struct Run {
    Sample sample;
    bool with_gradients;
    Tensors expected;
  };
  std::vector<Run> runs;
  for_each_sample(wanted, [&](const Sample& s) {
    const bool with_gradients = has_gradients(s);
    runs.push_back({s, with_gradients, results_and_gradients(s, s.inputs, with_gradients)});
  });
  // The threads are the outer loop because resizing a pool is slow.
  for (const int threads : {1, 2, 3, 7}) {
    const spoolgrad::test::Threads splitting(threads);
    for (const Run& r : runs) {
      // A GPU does not use these threads, and has only to repeat itself.
      if (r.sample.device.is_cuda() && threads > 1) continue;
      check_case(r.sample, [&] {
        const Tensors found = results_and_gradients(r.sample, r.sample.inputs, r.with_gradients);
        EXPECT_TRUE(none(compare_bits(found, r.expected))) << threads << " threads";
      });
    }
  }
}

}  // namespace
}  // namespace table
