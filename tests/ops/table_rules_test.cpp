// The tape's page explains every entry that a row of the operation table can record.
#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "autograd/src/inspect/page/rules.h"
#include "tests/ops/table_fixture.h"

namespace table {
namespace {

// The name of an entry, and how many inputs it has.
using RecordedKinds = std::set<std::pair<std::string, size_t>>;

void add_recorded_names(const Tensors& tensors, RecordedKinds& names) {
  for (const Tensor& tensor : requiring_grad(tensors)) {
    for (const auto& entry : spoolgrad::autograd::tape_of(tensor)) {
      if (!entry.is_leaf && !entry.is_custom) names.emplace(entry.operation, entry.inputs.size());
    }
  }
}

TEST_P(Table, EveryEntryHasARuleOnThePage) {
  RecordedKinds names;
  const auto is_plain = [](const Case& c) {
    return c.variant == Variant::kPlain && is_inexact(c.dtype);
  };
  for_each_cpu_sample(is_plain, [&](const Sample& s) {
    const Tensors leaves = tracked(s, s.inputs);
    succeeds(*s.row, s.label() + " grad", [&] {
      const Tensors results = run(s, leaves);
      add_recorded_names(results, names);
      if (requiring_grad(results).empty()) return;
      // A backward pass that is recorded can use names that no forward pass does.
      Tensors upstream = upstream_for(results);
      for (Tensor& gradient : upstream) gradient = gradient.detach().requires_grad_();
      add_recorded_names(gradients(results, leaves, upstream, true), names);
    });
    if (s.row->forms.in_place == nullptr || !is_inexact(leaves[0].scalar_type())) return;
    // So can a write, even by an operation that has no derivative. Another test judges refusals.
    if (error_from([&] { run(s.row->forms.in_place, s, copies_of(s.inputs)); })) return;
    Tensors inputs = leaves;
    const Tensor base = inputs[0].detach().requires_grad_().clone();
    inputs[0] = base.view_as(base);
    add_recorded_names({run(s.row->forms.in_place, s, inputs)[0], base}, names);
  });
  const bool runs_a_part = std::getenv("SPOOLGRAD_ROWS") || std::getenv("SPOOLGRAD_DEVICES");
  EXPECT_TRUE(!names.empty() || runs_a_part);
  for (const auto& [name, inputs] : names) {
    const auto* rule = spoolgrad::detail::find_derivative_rule(name, inputs);
    EXPECT_NE(rule, nullptr) << name << " needs a line in autograd/src/inspect/page/rules.cpp";
    if (rule == nullptr || *rule->inputs == '\0') continue;
    const auto spaces =
        static_cast<size_t>(std::ranges::count(std::string_view(rule->inputs), ' '));
    EXPECT_LE(inputs, spaces + 1) << name << " has more inputs than its rule names";
  }
}

}  // namespace
}  // namespace table
