#include "nn/src/extra/onnx/graph.h"

#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <set>

#include "core/src/dtypes.h"
#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::detail::onnx {

Value Value::to(ScalarType other) const { return graph->cast(*this, other); }

Values Graph::add(const std::string& type, const Values& given,
                  const std::vector<NodeAttribute>& attributes,
                  const std::vector<ScalarType>& dtypes) {
  Node added{type, {}, {}, encode(attributes), dtypes[0]};
  std::string key = str(type, ' ', dtypes.size());
  for (const Value& input : given) {
    added.inputs.push_back(input.name);
    key += str(' ', input.name.size(), ':', input.name);
  }
  Values& results = known_[key + added.attributes];
  if (!results.empty()) return results;

  // Viewers group nodes by the slashes.
  std::string name = "/" + scope + (scope.empty() ? "" : "/") + type;
  std::ranges::replace(name, '.', '/');
  for (const ScalarType dtype : dtypes) {
    added.outputs.push_back(unique(name));
    results.emplace_back(this, added.outputs.back(), dtype);
  }
  nodes.push_back(std::move(added));
  return results;
}

Value node(const std::string& type, const Values& inputs,
           const std::vector<NodeAttribute>& attributes, std::optional<ScalarType> dtype) {
  return inputs[0].graph->add(type, inputs, attributes, {dtype.value_or(inputs[0].dtype)})[0];
}

Value Graph::weight(const std::string& name, const Tensor& values) {
  weights.emplace_back(unique(name), values);
  return {this, weights.back().first, values.dtype()};
}

Value Graph::scalar(const Scalar& number, ScalarType dtype) {
  // By a conversion, since a number may overflow to infinity or wrap around, as it does in kernels.
  const Tensor values = scalar_tensor(number, number.type()).to(dtype);
  Values& known = known_[str(dtype, ' ') + std::string(HostBytes("export_onnx", values).view())];
  if (known.empty()) {
    known = {weight("/number", values)};
    known[0].number = values.item();
  }
  return known[0];
}

Value Graph::list(IntArrayRef numbers) {
  Values& known = known_[str(numbers)];
  if (known.empty()) known = {weight("/list", tensor(numbers, kInt64))};
  return known[0];
}

Value Graph::cast(const Value& value, ScalarType dtype) {
  if (value.graph != nullptr && value.dtype == dtype) return value;
  if (value.number) return scalar(*value.number, dtype);
  Value source = uncast(value);
  if (source.dtype == dtype) return source;
  Value result = node("Cast", {source}, {{"to", dtype_number(dtype)}}, dtype);
  const bool same_kind = isFloatingType(source.dtype) == isFloatingType(dtype);
  if (source.dtype == kBool || (same_kind && promoteTypes(source.dtype, dtype) == dtype)) {
    cast_from_.emplace(result.name, source);
  }
  return result;
}

Value Graph::uncast(const Value& value) const {
  const auto found = cast_from_.find(value.name);
  return found == cast_from_.end() ? value : found->second;
}

std::string Graph::unique(const std::string& name) {
  for (std::string free = name;; free = str(name, '_', uses_of_name_[name]++)) {
    if (uses_of_name_.emplace(free, 1).second) return free;
  }
}

void Graph::prune() {
  std::set<std::string> needed;
  for (const Port& output : outputs) needed.insert(output.value.name);
  const auto is_needed = [&](const std::string& name) { return needed.contains(name); };
  for (size_t i = nodes.size(); i-- > 0;) {
    if (std::ranges::any_of(nodes[i].outputs, is_needed)) {
      needed.insert(nodes[i].inputs.begin(), nodes[i].inputs.end());
    }
  }
  std::erase_if(nodes,
                [&](const Node& each) { return std::ranges::none_of(each.outputs, is_needed); });
  std::erase_if(weights, [&](const auto& each) { return !is_needed(each.first); });
}

}  // namespace spoolgrad::detail::onnx
