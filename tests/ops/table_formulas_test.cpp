// The formulas that the tape's page shows are true. Each entry that a row of the operation table
// records has its Op's text evaluated, and compared with its real result and gradients in float64.
#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <iterator>
#include <map>
#include <set>
#include <sstream>
#include <utility>

#include "autograd/src/inspect/tape_gradients.h"
#include "autograd/src/inspect/tape_reader.h"
#include "ops/src/formulas/list.h"
#include "tests/ops/notation.h"
#include "tests/ops/table_fixture.h"

namespace table {
namespace {

using notation::Scope;
using spoolgrad::autograd::Tape;
using spoolgrad::autograd::TapeEntry;
using spoolgrad::detail::Op;
using Texts = std::set<std::string>;

// The operations whose texts are words or indices, which cannot be evaluated: both texts, or one.
// clang-format off
const Texts kProse = {
    "as_strided", "write_through_view",
    "avg_pool", "avg_pool_backward", "cat", "cofactors", "constant_pad_nd", "conv",
    "conv_transpose", "conv_weight_gradient", "cross_entropy", "cumprod", "cumsum", "diagonal",
    "embedding", "fft", "flip", "gru", "linalg_cholesky", "linalg_det", "linalg_eigh",
    "linalg_lu_factor", "linalg_matrix_exp", "linalg_pinv", "linalg_qr", "linalg_slogdet",
    "linalg_solve_triangular", "linalg_svd", "lstm", "max_pool", "nll_loss", "nll_loss_backward",
    "permute", "put", "put_add", "random", "repeat", "resample", "resample_backward", "reshape",
    "reversed_cumsum", "rnn_relu", "rnn_tanh", "roll", "select", "slice", "sort", "split",
    "stack", "stacked_attention", "take", "transpose", "unfold"};
// clang-format on
const Texts kProseForward = {"clone", "fill_", "view_as_complex", "view_as_real"};
const Texts kProseBackward = {"amax", "amin", "max", "min", "prod"};

// One entry of a tape, with all that its formulas speak of.
struct RecordedCall {
  // An attribute that is a number, or `otherwise` if the operation has none of that name.
  double attribute(const std::string& name, double otherwise = 0) const {
    const auto found = attributes.values.find(name);
    return found == attributes.values.end() ? otherwise
                                            : std::get<torch::Scalar>(found->second).toDouble();
  }

  const TapeEntry& entry;
  spoolgrad::detail::Attributes attributes;
  Tensor result_grad;
  Tensors input_grads;
};

// What evaluating the texts has shown so far.
struct Verdicts {
  std::set<const Op*> seen;
  // For each equation, its Op's forward text and the name on its left.
  std::set<std::pair<std::string, std::string>> evaluated;
  std::map<std::string, std::string> prose_forward, prose_backward;  // names, and the reasons
  std::vector<std::string> mismatches;
};

std::vector<std::string> input_names(const Op& op) {
  std::istringstream words(op.inputs);
  return {std::istream_iterator<std::string>(words), {}};
}

Tensor in_double(const Tensor& x) {
  return x.to(x.is_complex() ? torch::kComplexDouble : torch::kFloat64);
}

bool is_one_of(const Op& op, const Texts& names) { return names.contains(op.name); }

// Whether the text claims to describe this call. Some show only the usual case.
bool is_described(const Op& op, const RecordedCall& call) {
  if (is_one_of(op, {"norm", "scaled_norm"})) {
    return std::isfinite(call.attribute("p")) && call.attribute("p") != 0;
  }
  if (is_one_of(op, {"attention"})) {
    const auto hides = [](const auto& input) {
      return input.value.dtype() == torch::kBool || input.position == 4;
    };
    return call.attribute("causal") == 0 && call.attribute("dropout") == 0 &&
           std::ranges::none_of(call.entry.inputs, hides);
  }
  return true;
}

// An input, the result ("y") or a gradient of one, in the shape in which the text thinks of it.
Tensor arranged(const Op& op, const RecordedCall& call, const std::string& name,
                const Tensor& value) {
  const Tensor x = in_double(value);
  const Tensor& first = call.entry.inputs.at(0).value;
  if (const auto kept = call.attributes.values.find("kept"); kept != call.attributes.values.end()) {
    return name == "y" ? x.reshape(std::get<std::vector<int64_t>>(kept->second)) : x;
  }
  if (is_one_of(op, {"max", "min"}) && name == "y" && x.dim() < first.dim()) {
    return x.unsqueeze(static_cast<int64_t>(call.attribute("dim")));
  }
  // A norm sees [samples, groups, channels, positions].
  if (call.attributes.values.contains("channels")) {
    const auto groups = static_cast<int64_t>(call.attribute("groups"));
    const auto channels = static_cast<int64_t>(call.attribute("channels"));
    if (name == "w" || name == "b") return x.reshape({groups, channels, 1});
    return is_one_of(op, {"layer_norm", "rms_norm"}) ? x.reshape({-1, 1, channels, 1})
                                                     : x.reshape({x.size(0), groups, channels, -1});
  }
  if (is_one_of(op, {"cdist"})) return x.unsqueeze(name == "a" ? -2 : name == "b" ? -3 : -1);
  // A vector is a column, except in linear.
  if (is_one_of(op, {"mv", "vm"}) && (name == "x" || name == "y")) return x.unsqueeze(-1);
  if (is_one_of(op, {"linalg_solve"}) && name != "A") {
    const torch::IntArrayRef sizes = call.entry.inputs[1].value.sizes();
    if (sizes.size() == 1 || sizes == first.sizes().slice(0, first.dim() - 1))
      return x.unsqueeze(-1);
  }
  if (is_one_of(op, {"linear"}) && name != "b" && x.dim() == 1) return x.unsqueeze(0);
  return x;
}

// The dimensions that the text's sums and means run along. By default, all of the first input's.
std::vector<int64_t> summed_dims(const Op& op, const RecordedCall& call) {
  if (call.attributes.values.contains("channels")) {
    return is_one_of(op, {"batch_norm"}) ? std::vector<int64_t>{0, 2, 3}
                                         : std::vector<int64_t>{2, 3};
  }
  if (is_one_of(op, {"attention", "cdist", "dot"})) return {-1};
  if (call.attributes.values.contains("dim")) return {static_cast<int64_t>(call.attribute("dim"))};
  const auto kept = call.attributes.values.find("kept");
  std::vector<int64_t> dims;
  for (int64_t d = 0; d < call.entry.inputs.at(0).value.dim(); ++d) {
    if (kept == call.attributes.values.end() ||
        std::get<std::vector<int64_t>>(kept->second)[d] == 1) {
      dims.push_back(d);
    }
  }
  return dims;
}

Scope scope_of(const Op& op, const RecordedCall& call) {
  Scope scope;
  scope.dims = summed_dims(op, call);
  if (op.kind != Op::kElementwise) {
    // The letters that the notes explain, and the optional inputs for when they are absent.
    const auto count = static_cast<double>(call.entry.inputs[0].value.numel());
    const std::map<std::string, double> numbers = {
        {"n", call.attribute("divisor", call.attribute("freedom", count))},
        {"s", call.attribute("scale", 1)},
        {"ε", call.attribute("eps")},
        {"w", 1},
        {"b", 0},
        {"C", 0},
        {"mask", 0}};
    for (const auto& [name, value] : numbers) scope.values[name] = notation::number(value);
  }
  for (const auto& [name, value] : call.attributes.values) {
    const auto* number = std::get_if<torch::Scalar>(&value);
    if (number && !number->isComplex()) scope.values[name] = notation::number(number->toDouble());
  }
  const std::vector<std::string> names = input_names(op);
  for (const auto& input : call.entry.inputs) {
    if (names.empty()) break;
    const std::string& name = names[input.position];
    scope.values[name] = arranged(op, call, name, input.value);
  }
  scope.values["y"] = arranged(op, call, "y", call.entry.outputs[0].value);
  if (call.result_grad.defined()) scope.values["∇y"] = arranged(op, call, "y", call.result_grad);
  return scope;
}

// Compares the elements for which the formula gives a finite number. At the others, such as 0 / 0,
// the library may do better than the formula. Returns whether there were any.
bool compare_finite(const std::string& what, const Tensor& formula, const Tensor& actual,
                    Verdicts& verdicts) {
  const Tensor finite = formula.isfinite();
  const Tensor close = ((formula - actual).abs() <= 1e-9 * (1 + formula.abs())) | ~finite;
  if (!close.all().item<bool>()) {
    std::ostringstream message;
    message << what << " gives\n" << formula << "\nbut the library\n" << actual;
    verdicts.mismatches.push_back(message.str());
  }
  return finite.any().item<bool>();
}

// Adds the equations of a text to the scope's definitions.
void define(std::string text, const TapeEntry& entry, Scope& scope) {
  const std::string called = entry.operation.substr(0, entry.operation.find_last_not_of('_') + 1);
  for (size_t at; (at = text.find("{}")) != text.npos;) text.replace(at, 2, called);
  for (const auto& [name, expression] : notation::equations_of(text)) {
    scope.definitions[name] = expression;
    if (name != "y") scope.values.erase(name);
  }
}

std::string_view equation_for(const std::string& name, const Scope& scope) {
  if (!scope.definitions.contains(name)) throw notation::Prose("no equation for " + name);
  std::string_view expression = scope.definitions.at(name);
  // These remarks describe broadcasting, which happens anyway.
  for (const std::string_view remark :
       {" everywhere", ", for every term", ", over the rows", ", over the repeats", ", repeated"}) {
    if (expression.ends_with(remark)) expression.remove_suffix(remark.size());
  }
  return expression;
}

void check_forward(const Op& op, const RecordedCall& call, Scope& scope, Verdicts& verdicts) {
  define(op.forward, call.entry, scope);
  const Tensor formula = notation::evaluate(equation_for("y", scope), scope);
  if (compare_finite(op.forward, formula, scope.values.at("y"), verdicts)) {
    verdicts.evaluated.emplace(op.forward, "y");
  }
}

void check_backward(const Op& op, const RecordedCall& call, Scope& scope, Verdicts& verdicts) {
  constexpr std::string_view kSum = "Σ ";
  define(op.backward, call.entry, scope);
  for (size_t i = 0; i < call.input_grads.size(); ++i) {
    if (!call.input_grads[i].defined()) continue;
    const std::string name = input_names(op).at(call.entry.inputs[i].position);
    const Tensor actual = arranged(op, call, name, call.input_grads[i]);
    // An input that was broadcast gets the sum over its copies, whether or not a Σ says so.
    std::string_view expression = equation_for("∇" + name, scope);
    if (expression.starts_with(kSum)) expression.remove_prefix(kSum.size());
    Tensor terms = notation::evaluate(expression, scope) + torch::zeros_like(actual);
    if (terms.is_complex() && !actual.is_complex()) terms = torch::real(terms);
    if (compare_finite("∇" + name + " in " + op.backward, terms.sum_to_size(actual.sizes()), actual,
                       verdicts)) {
      verdicts.evaluated.emplace(op.forward, "∇" + name);
    }
  }
}

void check_call(const Op& op, const RecordedCall& call, Verdicts& verdicts) {
  // For complex inputs, the texts leave out conjugates, unless they are about complex numbers.
  const auto is_complex = [](const auto& input) { return input.value.is_complex(); };
  const bool is_exact = std::ranges::none_of(call.entry.inputs, is_complex) ||
                        op.kind == Op::kView ||
                        std::string(op.backward).find("conj") != std::string::npos;
  if (!is_described(op, call) || !(is_exact || op.kind == Op::kElementwise)) return;

  Scope scope = scope_of(op, call);
  try {
    check_forward(op, call, scope, verdicts);
  } catch (const notation::Prose& prose) {
    verdicts.prose_forward.emplace(op.name, prose.what());
  }
  try {
    if (is_exact) check_backward(op, call, scope, verdicts);
  } catch (const notation::Prose& prose) {
    verdicts.prose_backward.emplace(op.name, prose.what());
  }
}

// Calls `visit(op, call)` for each operation behind the results. Their gradients are uneven.
template <class Visit>
void for_each_call(const Tensors& results, Visit visit) {
  const Tensors tracked_results = requiring_grad(results), upstream = upstream_for(results);
  Tensor loss = notation::number(0);
  for (size_t i = 0; i < upstream.size(); ++i)
    loss = loss + (tracked_results[i] * upstream[i]).sum();
  const Tape tape = spoolgrad::autograd::tape_of(loss);
  const auto played = spoolgrad::detail::gradients_of(tape);
  const torch::NoGradGuard no_grad;
  for (const TapeEntry& entry : tape) {
    if (entry.is_leaf || entry.is_custom) continue;
    const auto& recorded = spoolgrad::detail::TapeReader::entry_at(tape, entry.index);
    RecordedCall call{entry, {}, played.of_outputs[entry.index][0], played.to_inputs[entry.index]};
    recorded.list(call.attributes);
    visit(recorded.op, call);
  }
}

// Whether all its values are known, and none is rounded to less than float64. A constant that the
// operation overwrote is not known.
bool has_exact_values(const TapeEntry& entry) {
  const auto is_exact = [](const auto& operand) {
    const Tensor& x = operand.value;
    return x.defined() && x.numel() > 0 &&
           (isIntegralType(x.dtype(), true) || x.dtype() == in_double(x).dtype());
  };
  return std::ranges::all_of(entry.inputs, is_exact) &&
         std::ranges::all_of(entry.outputs, is_exact);
}

void check_tape(const Tensors& results, Verdicts& verdicts) {
  for_each_call(results, [&](const Op* op, const RecordedCall& call) {
    const TapeEntry& entry = call.entry;
    SCOPED_TRACE(entry.operation);
    const bool has_text = *op->forward != '\0' && *op->backward != '\0';
    ASSERT_TRUE(has_text) << "has no text";
    verdicts.seen.insert(op);
    const size_t named = input_names(*op).size();
    if (named > 0 && !entry.inputs.empty()) {
      ASSERT_LT(entry.inputs.back().position, named) << "has more inputs than its Op names";
    }
    if (has_exact_values(entry)) check_call(*op, call, verdicts);
    for (const std::string& mismatch : std::exchange(verdicts.mismatches, {})) {
      ADD_FAILURE() << mismatch;
    }
  });
}

void check_formulas(const Case& c, Verdicts& verdicts) {
  const spoolgrad::autograd::KeepValuesGuard keep_values;
  const Tensors inputs = inputs_of(c), leaves = tracked(c, inputs);
  succeeds(*c.row, c.label(), [&] {
    const Tensors results = run(c, leaves);
    check_tape(results, verdicts);
    if (requiring_grad(results).empty()) return;
    // A backward pass that is recorded can use operations that no forward pass does.
    succeeds(*c.row, c.label() + " grad", [&] {
      Tensors upstream = upstream_for(results);
      for (Tensor& gradient : upstream) gradient = gradient.detach().requires_grad_();
      check_tape(gradients(results, leaves, upstream, true), verdicts);
    });
  });
  // So can a write, even by an operation that has no derivative. Another test judges refusals.
  const Call in_place = c.row->forms.in_place;
  if (in_place == nullptr || !is_inexact(leaves[0].scalar_type())) return;
  if (error_from([&] { run(in_place, c, copies_of(inputs)); })) return;
  Tensors written = leaves;
  const Tensor base = written[0].detach().requires_grad_().clone();
  written[0] = base.view_as(base);
  check_tape({run(in_place, c, written)[0], base}, verdicts);
}

// libtorch has no gradient for pos_weight, so no row asks for it.
void check_pos_weight(Verdicts& verdicts) {
  const spoolgrad::autograd::KeepValuesGuard keep_values;
  const Tensor x = torch::linspace(0.1, 0.9, 5, torch::kFloat64);
  check_tape({binary_cross_entropy_with_logits(x, 1 - x, {}, (2 * x).requires_grad_())}, verdicts);
}

// Exactly the pinned operations have proved to be prose.
void expect_pinned(const std::map<std::string, std::string>& prose, Texts pinned,
                   const char* pass) {
  pinned.insert(kProse.begin(), kProse.end());
  for (const auto& [name, reason] : prose) {
    EXPECT_TRUE(pinned.contains(name))
        << "the " << pass << " text of " << name << " cannot be evaluated: " << reason;
  }
  for (const std::string& name : pinned) {
    EXPECT_TRUE(prose.contains(name))
        << "the " << pass << " text of " << name << " is no longer prose";
  }
}

// Each equation for the result or for an input's gradient has been compared, unless it is prose.
void expect_evaluated(const Op& op, const Verdicts& verdicts) {
  const auto expect = [&](const char* text, const std::string& name) {
    EXPECT_TRUE(verdicts.evaluated.contains({op.forward, name}))
        << "no row evaluates " << name << " of " << op.name << " in " << text;
  };
  const bool may_be_prose = op.kind != Op::kElementwise;
  if (may_be_prose && is_one_of(op, kProse)) return;
  if (!may_be_prose || !is_one_of(op, kProseForward)) expect(op.forward, "y");
  if (may_be_prose && is_one_of(op, kProseBackward)) return;
  for (const std::string& name : input_names(op)) {
    if (std::string(op.backward).find("∇" + name + " = ") != std::string::npos) {
      expect(op.backward, "∇" + name);
    }
  }
}

template <class... Formulas>
std::vector<Op> ops_of(const std::tuple<Formulas...>* /*list*/) {
  return {Formulas::op...};
}

TEST(TableFormulas, AreThoseThatTheLibraryComputes) {
  if (std::getenv("SPOOLGRAD_ROWS") || std::getenv("SPOOLGRAD_DEVICES")) {
    GTEST_SKIP() << "this test needs the whole table, on the CPU";
  }
  const spoolgrad::test::Warnings warnings;
  Verdicts verdicts;
  for (const Family& family : families()) {
    for (const Row& row : family.rows) {
      for (const Case& c : cases_of(row, torch::kCPU)) {
        if (c.into || c.variant != Variant::kPlain || !is_inexact(c.dtype)) continue;
        check_case(c, [&] { check_formulas(c, verdicts); });
      }
    }
  }
  check_pos_weight(verdicts);
  expect_pinned(verdicts.prose_forward, kProseForward, "forward");
  expect_pinned(verdicts.prose_backward, kProseBackward, "backward");
  for (const Op* op : verdicts.seen) expect_evaluated(*op, verdicts);
  for (const Op& op : ops_of(static_cast<spoolgrad::formulas::All*>(nullptr))) {
    if (*op.forward != '\0') expect_evaluated(op, verdicts);
  }
  RecordProperty("equations_evaluated", static_cast<int>(verdicts.evaluated.size()));
}

// What the check makes of these texts for tanh.
Verdicts verdicts_on_tanh(const char* forward, const char* backward) {
  const spoolgrad::autograd::KeepValuesGuard keep_values;
  const Tensor x = torch::linspace(-2, 2, 6, torch::kFloat64).requires_grad_();
  Verdicts verdicts;
  for_each_call({x.tanh()}, [&](const Op* /*op*/, const RecordedCall& call) {
    if (call.entry.operation == "tanh")
      check_call({"tanh", "x", forward, backward}, call, verdicts);
  });
  return verdicts;
}

TEST(TableFormulas, AWrongOneIsFound) {
  EXPECT_EQ(verdicts_on_tanh("y = tanh x", "∇x = ∇y · (1 − y²)").evaluated.size(), 2);
  EXPECT_EQ(verdicts_on_tanh("y = tanh x", "∇x = ∇y · (1 − y²)").mismatches.size(), 0);
  EXPECT_EQ(verdicts_on_tanh("y = tan x", "∇x = ∇y · (1 − y²)").mismatches.size(), 1);
  EXPECT_EQ(verdicts_on_tanh("y = tanh x", "∇x = ∇y · (1 + y²)").mismatches.size(), 1);
  EXPECT_EQ(verdicts_on_tanh("y = tanh x", "∇x = 1 − y²").mismatches.size(), 1);
}

TEST(TableFormulas, OneThatCannotBeReadIsNotPassedOver) {
  EXPECT_EQ(verdicts_on_tanh("y = tanh z", "∇x = ∇y · (1 − y²)").prose_forward.size(), 1);
  EXPECT_EQ(verdicts_on_tanh("y = tanh x", "∇x = ∇y · (1 − y²").prose_backward.size(), 1);
  EXPECT_EQ(verdicts_on_tanh("y = tanh x", "∇z = ∇y · (1 − y²)").prose_backward.size(), 1);
}

}  // namespace
}  // namespace table
