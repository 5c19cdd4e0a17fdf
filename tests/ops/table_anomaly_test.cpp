// Every row of the operation table under a DetectAnomalyGuard.
#include <algorithm>

#include "tests/ops/table_fixture.h"

namespace table {
namespace {

bool is_found_anomalous(const std::function<void()>& work) {
  try {
    const torch::autograd::DetectAnomalyGuard guard;
    work();
    return false;
  } catch (const torch::autograd::AnomalyError&) {
    return true;
  }
}

bool holds_only_finite(const Tensors& tensors) {
  return std::ranges::all_of(tensors, [](const Tensor& each) {
    return !each.defined() || each.isfinite().all().item<bool>();
  });
}

bool is_mask(const Row& row) {
  return row.name == "masked_fill/infinity" || row.operation() == "causal_mask";
}

// No step inside a composed operation may trip the guard, and no operation may escape it.
TEST_P(Table, AnomaliesAreExactlyTheResultsThatAreNotFinite) {
  const auto wanted = [](const Case& c) {
    return c.dtype == torch::kFloat32 && c.variant == Variant::kPlain && !c.into;
  };
  for_each_cpu_sample(wanted, [](const Sample& s) {
    if (holds_only_finite(s.results)) {
      EXPECT_FALSE(is_found_anomalous([&] { run(s, s.inputs); }));
      if (!s.row->differentiable) return;
      EXPECT_EQ(is_found_anomalous([&] { gradients(s, s.inputs); }),
                !holds_only_finite(gradients(s, s.inputs)));
    } else if (holds_only_finite(s.inputs) && !is_mask(*s.row)) {
      EXPECT_TRUE(is_found_anomalous([&] { run(s, s.inputs); }));
    }
  });
}

}  // namespace
}  // namespace table
