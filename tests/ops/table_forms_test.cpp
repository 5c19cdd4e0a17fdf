// The method, in-place and out= forms of every row of the operation table against its function.
#include "tests/ops/table_fixture.h"

namespace table {
namespace {

bool has_method(const Case& c) {
  return c.row->forms.method != nullptr && c.variant == Variant::kPlain;
}
bool has_in_place(const Case& c) { return c.row->forms.in_place != nullptr; }
bool has_out(const Case& c) { return c.row->forms.out != nullptr; }
bool is_plain_double(const Case& c) {
  return c.variant == Variant::kPlain && is_inexact(c.dtype) && !is_single(c.dtype);
}

// Whether x has room for the result.
bool fits_in_place(const Sample& s) {
  const Tensor& x = s.inputs[0];
  const Tensor& result = s.results[0];
  return x.sizes() == result.sizes() && kind_of(x.scalar_type()) >= kind_of(result.scalar_type());
}

// libtorch refuses to put the real result of, say, abs into its complex argument.
bool may_refuse_in_place(const Sample& s) {
  return s.inputs[0].is_complex() && !s.results[0].is_complex();
}

Tensors poison_like(const Tensors& models) {
  Tensors tensors;
  for (const Tensor& model : models) {
    tensors.push_back(poison(model.sizes().vec(), model.scalar_type(), model.device()));
  }
  return tensors;
}

TEST_P(Table, MethodEqualsFunction) {
  for_each_cpu_sample(has_method, [](const Sample& s) {
    EXPECT_TRUE(none(compare_bits(run(s.row->forms.method, s, s.inputs), s.results)));
  });
}

// Checks the in-place form with `x` in the place of the first input.
void check_in_place(const Sample& s, const Tensor& x) {
  Tensors inputs = s.inputs;
  inputs[0] = x;
  const auto version = x._version();
  Tensors returned;
  if (const auto error = error_from([&] { returned = run(s.row->forms.in_place, s, inputs); })) {
    EXPECT_TRUE(!fits_in_place(s) || may_refuse_in_place(s)) << *error;
    EXPECT_TRUE(none(compare_bits({x}, {s.inputs[0]}))) << "a refused write changed x";
    return;
  }
  ASSERT_TRUE(fits_in_place(s)) << type_of(s.results[0]) << " was written into " << type_of(x);
  EXPECT_TRUE(returned[0].is_same(x));
  EXPECT_TRUE(x.numel() == 0 || x._version() > version) << "the version was not raised";
  EXPECT_TRUE(none(compare_values({x}, {s.results[0].to(x.scalar_type())}, s.single)));
}

// Checks that nothing was written beside a view.
void expect_untouched_around(const Embedded& embedded) {
  embedded.view.copy_(poison_like({embedded.view})[0]);
  EXPECT_TRUE(none(compare_bits({embedded.buffer}, poison_like({embedded.buffer}))))
      << "memory outside the destination was written";
}

TEST_P(Table, InPlaceEqualsFunction) {
  for_each_sample(has_in_place, [](const Sample& s) {
    check_in_place(s, copy_of(s.inputs[0]));
    if (s.row->any_layout && s.variant != Variant::kLarge) {
      SCOPED_TRACE("in a stepped view");
      const Embedded stepped = embed(s.inputs[0], Layout::kStepped);
      check_in_place(s, stepped.view);
      expect_untouched_around(stepped);
    }
    EXPECT_TRUE(none(compare_bits(s.inputs, inputs_of(s)))) << "another input was changed";
  });
}

TEST_P(Table, InPlaceHasTheGradientsOfTheFunction) {
  const auto wanted = [](const Case& c) { return has_in_place(c) && is_plain_double(c); };
  for_each_sample(wanted, [](const Sample& s) {
    const Tensors expected = gradients_if_any(s);
    if (expected.empty() || type_of(s.inputs[0]) != type_of(s.results[0])) return;
    for (const bool create_graph : {false, true}) {
      const Tensors leaves = tracked(s, s.inputs);
      Tensors inputs = leaves;
      inputs[0] = leaves[0].clone();
      run(s.row->forms.in_place, s, inputs);
      const Tensors found = gradients({inputs[0]}, leaves, upstream_for({inputs[0]}), create_graph);
      EXPECT_TRUE(none(compare_values(found, expected, s.single)))
          << "create_graph: " << create_graph;
    }
  });
}

TEST_P(Table, WritesThatCannotBeRecordedAreRefused) {
  for_each_cpu_sample(is_plain_double, [](const Sample& s) {
    const Tensors leaves = tracked(s, copies_of(s.inputs));
    if (!s.row->differentiable || requiring_grad(leaves).empty()) return;
    if (!is_inexact(s.results.at(0).scalar_type())) return;
    if (has_in_place(s) && leaves[0].requires_grad()) {
      EXPECT_TRUE(error_from([&] { run(s.row->forms.in_place, s, leaves); })) << "wrote to a leaf";
      EXPECT_TRUE(none(compare_bits(leaves, s.inputs)));
    }
    if (has_out(s)) {
      const Tensors destinations = poison_like(s.results);
      EXPECT_TRUE(error_from([&] { run(s.row->forms.out, s, leaves, destinations); }))
          << "out= took an argument that requires grad";
      EXPECT_TRUE(none(compare_bits(destinations, poison_like(s.results))));
    }
  });
}

void check_out(const Sample& s, const Tensors& inputs, const Tensors& destinations,
               const char* kind) {
  SCOPED_TRACE(std::string("into ") + kind);
  const auto version = destinations[0]._version();
  const Tensors returned = run(s.row->forms.out, s, inputs, destinations);
  EXPECT_TRUE(returned[0].is_same(destinations[0]));
  EXPECT_TRUE(destinations[0].numel() == 0 || destinations[0]._version() > version)
      << "the version was not raised";
  EXPECT_TRUE(none(compare_values(destinations, s.results, s.single)));
}

// Destinations of another dtype are cases of their own, such as "f32 into-i64", in the reference.
TEST_P(Table, OutEqualsFunction) {
  for_each_sample(has_out, [](const Sample& s) {
    Tensors empties;
    for (const Tensor& result : s.results) empties.push_back(torch::empty({0}, result.options()));
    check_out(s, s.inputs, empties, "an empty tensor");
    if (s.variant == Variant::kLarge) return;
    check_out(s, s.inputs, poison_like(s.results), "a fitting tensor");
    EXPECT_TRUE(none(compare_bits(s.inputs, inputs_of(s)))) << "an input was changed";
    if (!s.row->any_layout) return;

    check_out(s, s.inputs, with_layout(poison_like(s.results), Layout::kTransposed),
              "a transposed view");
    Tensors destinations = poison_like(s.results);
    const Embedded stepped = embed(destinations[0], Layout::kStepped);
    destinations[0] = stepped.view;
    check_out(s, s.inputs, destinations, "a stepped view");
    expect_untouched_around(stepped);
  });
}

TEST_P(Table, OutMayBeAnInput) {
  const auto wanted = [](const Case& c) { return has_out(c) && c.dtype == torch::kFloat64; };
  for_each_sample(wanted, [](const Sample& s) {
    for (size_t i = 0; i < s.inputs.size(); ++i) {
      if (type_of(s.inputs[i]) != type_of(s.results[0])) continue;
      const Tensors inputs = copies_of(s.inputs);
      Tensors destinations = poison_like(s.results);
      destinations[0] = inputs[i];
      check_out(s, inputs, destinations, "an input");
    }
  });
}

// Where the function throws, so do the forms that write, and before they have written anything.
TEST_P(Table, RefusedCallsWriteNothing) {
  for_each_row([](const Row& row, torch::Device device) {
    for (const Case& c : cases_of(row, device)) {
      if (c.into || c.variant != Variant::kPlain || !(has_in_place(c) || has_out(c))) continue;
      check_case(c, [&] {
        const Tensors inputs = inputs_of(c);
        if (!error_from([&] { run(c, inputs); })) return;
        if (has_in_place(c)) {
          EXPECT_TRUE(error_from([&] { run(row.forms.in_place, c, inputs); }));
          EXPECT_TRUE(none(compare_bits(inputs, inputs_of(c))));
        }
        if (has_out(c)) {
          const Tensors destinations = {poison({2}, c.dtype, device),
                                        poison({2}, torch::kInt64, device)};
          EXPECT_TRUE(error_from([&] { run(row.forms.out, c, inputs, destinations); }));
          EXPECT_TRUE(none(compare_bits(
              destinations, {poison({2}, c.dtype, device), poison({2}, torch::kInt64, device)})));
        }
      });
    }
  });
}

TEST_P(Table, UndefinedTensorsAreRefused) {
  const auto wanted = [](const Case& c) { return c.variant == Variant::kPlain; };
  for_each_cpu_sample(wanted, [](const Sample& s) {
    if (s.dtype != cases_of(*s.row, s.device).front().dtype && s.dtype != torch::kFloat64) return;
    const Forms& forms = s.row->forms;
    for (size_t i = 0; i < s.inputs.size(); ++i) {
      if (s.row->inputs[i].is_optional) continue;
      for (const Call form : {forms.function, forms.method, forms.in_place, forms.out}) {
        Tensors inputs = copies_of(s.inputs);
        inputs[i] = Tensor();
        EXPECT_TRUE(form == nullptr ||
                    error_from([&] { run(form, s, inputs, poison_like(s.results)); }))
            << "input " << i << " was undefined";
      }
    }
    EXPECT_TRUE(!has_out(s) || error_from([&] { run(forms.out, s, s.inputs); }))
        << "out was undefined";
  });
}

}  // namespace
}  // namespace table
