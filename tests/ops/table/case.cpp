#include "tests/ops/table/case.h"

#include <algorithm>
#include <sstream>

#include "tests/ops/table/host.h"
#include "tests/ops/table/inputs.h"

namespace table {
namespace {

constexpr uint64_t kSeed = 2024;

std::string suffix_of(Variant variant) {
  switch (variant) {
    case Variant::kNoRows:
      return " n=0";
    case Variant::kNoColumns:
      return " m=0";
    case Variant::kZeroDim:
      return " 0-dim";
    case Variant::kLarge:
      return " large";
    case Variant::kEdges:
      return " edges";
    default:
      return "";
  }
}

bool has_all_words(const std::string& label, const std::string& words) {
  const std::string padded = " " + label + " ";
  std::istringstream stream(words);
  for (std::string word; stream >> word;) {
    if (padded.find(" " + word + " ") == std::string::npos) return false;
  }
  return true;
}

bool uses_size(const Row& row, int64_t size) {
  return std::ranges::any_of(
      row.inputs, [&](const Input& input) { return std::ranges::count(input.shape, size) > 0; });
}

std::vector<ScalarType> dtypes_among(const std::string& choices) {
  std::vector<ScalarType> dtypes;
  for (ScalarType dtype : all_dtypes()) {
    if (matches(choices, short_name(dtype))) dtypes.push_back(dtype);
  }
  return dtypes;
}

Tensor element_or_undefined(const Tensors& tensors, size_t index) {
  return index < tensors.size() ? tensors[index] : Tensor();
}

}  // namespace

std::string Case::label() const {
  return short_name(dtype) + suffix_of(variant) + (into ? " into-" + short_name(*into) : "");
}

bool matches(const std::string& choices, const std::string& label) {
  std::istringstream stream(choices);
  for (std::string choice; std::getline(stream, choice, ',');) {
    if (has_all_words(label, choice)) return true;
  }
  return false;
}

std::vector<Case> cases_of(const Row& row, torch::Device device) {
  std::vector<Case> cases;
  const auto add = [&](ScalarType dtype, Variant variant, std::optional<ScalarType> into = {}) {
    const Case c{&row, dtype, variant, device, into};
    if (!matches(row.skipped, c.label())) cases.push_back(c);
  };
  const std::vector<ScalarType> dtypes = dtypes_among(row.dtypes);
  const auto has = [&](ScalarType dtype) { return std::ranges::count(dtypes, dtype) > 0; };
  const auto prefer = [&](ScalarType dtype) { return has(dtype) ? dtype : dtypes.back(); };

  for (ScalarType dtype : dtypes) add(dtype, Variant::kPlain);
  for (ScalarType dtype : dtypes_among(row.edge_dtypes)) add(dtype, Variant::kEdges);
  if (uses_size(row, kN)) add(prefer(torch::kFloat64), Variant::kNoRows);
  if (uses_size(row, kM)) add(prefer(torch::kFloat64), Variant::kNoColumns);
  if (uses_size(row, kN) || uses_size(row, kM) || uses_size(row, kK) || uses_size(row, kL)) {
    add(prefer(torch::kFloat64), Variant::kZeroDim);
    add(prefer(torch::kFloat32), Variant::kLarge);
  }
  if (row.forms.out != nullptr && has(torch::kFloat32)) {
    add(torch::kFloat32, Variant::kPlain, torch::kFloat64);
    add(torch::kFloat32, Variant::kPlain, torch::kInt64);
  }
  return cases;
}

Arguments arguments_for(const Case& c, const Tensors& inputs, const Tensors& destinations) {
  return {element_or_undefined(inputs, 0),       element_or_undefined(inputs, 1),
          element_or_undefined(inputs, 2),       element_or_undefined(inputs, 3),
          element_or_undefined(destinations, 0), element_or_undefined(destinations, 1),
          torch::dtype(c.dtype).device(c.device)};
}

Tensors run(Call form, const Case& c, const Tensors& inputs, const Tensors& destinations) {
  Arguments arguments = arguments_for(c, inputs, destinations);
  torch::manual_seed(kSeed);
  Tensors results = form(arguments).tensors;
  // A check on values that fails on a GPU throws only here.
  if (c.device.is_cuda()) torch::cuda::synchronize(c.device.index());
  return results;
}

Tensors run(const Case& c, const Tensors& inputs) {
  if (!c.into) return run(c.row->forms.function, c, inputs);
  const Tensors destinations = {poison({0}, *c.into, c.device),
                                poison({0}, torch::kInt64, c.device)};
  return run(c.row->forms.out, c, inputs, destinations);
}

Tensors tracked(const Case& c, const Tensors& inputs) {
  Tensors leaves;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool tracks = is_inexact(inputs[i].scalar_type()) && !c.row->inputs[i].is_constant;
    leaves.push_back(inputs[i].detach().requires_grad_(tracks));
  }
  return leaves;
}

Tensors requiring_grad(const Tensors& tensors) {
  Tensors chosen;
  for (const Tensor& tensor : tensors) {
    if (tensor.requires_grad()) chosen.push_back(tensor);
  }
  return chosen;
}

Tensors upstream_for(const Tensors& results) {
  Tensors upstream;
  for (const Tensor& result : requiring_grad(results)) {
    upstream.push_back(uneven_like(result, upstream.size()));
  }
  return upstream;
}

Tensors gradients(const Tensors& results, const Tensors& inputs, const Tensors& upstream,
                  bool create_graph) {
  const Tensors leaves = requiring_grad(inputs);
  if (upstream.empty()) return {};
  Tensors found = torch::autograd::grad(requiring_grad(results), leaves, upstream,
                                        /*retain_graph=*/create_graph, create_graph,
                                        /*allow_unused=*/true);
  for (size_t i = 0; i < found.size(); ++i) {
    if (!found[i].defined()) found[i] = torch::zeros_like(leaves[i]);
  }
  return found;
}

Tensors gradients(const Case& c, const Tensors& inputs) {
  const Tensors leaves = tracked(c, inputs);
  const Tensors results = run(c, leaves);
  return gradients(results, leaves, upstream_for(results));
}

}  // namespace table
