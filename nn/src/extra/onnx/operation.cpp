#include "nn/src/extra/onnx/operation.h"

#include <algorithm>
#include <numeric>

#include "core/src/dtypes.h"

namespace spoolgrad::detail::onnx {
namespace {

std::vector<Scalar> scalars_of(const Operation& op, const char* attribute) {
  std::vector<Scalar> values;
  for (const Call* call : op.calls) values.push_back(call->attributes.number(attribute));
  return values;
}

/// "8 at batch = 2 and 12 at batch = 3"
std::string some_values(const Operation& op, const std::vector<Scalar>& values) {
  std::string text;
  // The last traces have the largest sizes.
  for (size_t i = 0; i < values.size(); ++i) {
    if (i >= 3 && i + 2 < values.size()) continue;
    text += str(i > 0 ? "; " : "", values[i], " at ", op.lowered->labels[i]);
  }
  return text;
}

Value formula_for(const Operation& op, const std::vector<Scalar>& values, ScalarType dtype) {
  if (values[0].isComplex()) op.refuse("has a complex number, and ONNX cannot compute with those");
  const std::optional<Value> found = op.lowered->formulas.find(values, dtype);
  if (found) return *found;
  op.refuse(str("has a number that follows no simple formula of the sizes (",
                some_values(op, values),
                "); compute it with tensors, or fix the dimension with dynamic_dims"));
}

}  // namespace

ScalarType wide_dtype(ScalarType dtype) {
  return isFloatingType(dtype) ? compute_dtype(dtype) : kInt64;
}

void Operation::refuse(const std::string& problem) const {
  throw Refusal(kExport, with_path(call().name, call().path) + " " + problem);
}

Value Operation::input(size_t position, ScalarType type) const {
  const Operation& given = *inputs[position];
  return given.call().kind == "number" ? given.number("value", type) : given.value.to(type);
}

Value Operation::wide(size_t position) const {
  return input(position, wide_dtype(inputs[position]->call().dtype));
}

Size Operation::size(const char* attribute) const {
  Size values(calls.size());
  std::ranges::transform(scalars_of(*this, attribute), std::begin(values), &Scalar::toLong);
  return values;
}

Shape Operation::sizes(const char* attribute) const {
  Shape all;
  for (size_t i = 0; i < calls.size(); ++i) {
    const auto& numbers = std::get<std::vector<int64_t>>(calls[i]->attributes.values.at(attribute));
    if (i == 0) all.assign(numbers.size(), constant(0));
    if (numbers.size() != all.size())
      refuse(str("has another number of ", attribute, " at ", lowered->labels[i]));
    for (size_t k = 0; k < numbers.size(); ++k) all[k][i] = numbers[k];
  }
  return all;
}

Value Operation::number(const char* attribute, ScalarType type) const {
  return formula_for(*this, scalars_of(*this, attribute), type);
}

std::vector<int64_t> Operation::integers(const char* attribute) const {
  std::vector<int64_t> numbers;
  for (const Size& each : sizes(attribute)) numbers.push_back(fixed(each, attribute));
  return numbers;
}

double Operation::real(const char* attribute) const {
  const Value found = number(attribute, kFloat64);
  if (!found.number)
    refuse(str("needs one ", attribute, " for all sizes; fix them with dynamic_dims"));
  return found.number->toDouble();
}

int64_t Operation::fixed(const Size& size, const char* what) const {
  if (is_fixed(size)) return size[0];
  refuse(str("needs one ", what, " for all sizes (it has ",
             some_values(*this, {std::begin(size), std::end(size)}),
             "); fix the dimension with dynamic_dims"));
}

Value Operation::scalar(const Size& size) const {
  return formula_for(*this, {std::begin(size), std::end(size)}, kInt64);
}

Value Operation::list(const Shape& sizes) const {
  Values scalars;
  for (const Size& each : sizes) scalars.push_back(scalar(each));
  return list(scalars);
}

Value Operation::list(const Values& scalars) const {
  Values pieces;
  std::vector<int64_t> constants;
  for (const Value& each : scalars) {
    if (each.number) constants.push_back(each.number->toLong());
    pieces.push_back(each.number ? ints(constants.back()) : unsqueeze(each, 0));
  }
  if (constants.size() == scalars.size()) return ints(constants);
  return pieces.size() == 1 ? pieces[0] : node("Concat", pieces, {{"axis", int64_t{0}}});
}

Value Operation::range(const Size& count, int64_t trailing) const {
  const Value line = count_to(scalar(count));
  return unsqueeze(line, axes_from(1, trailing + 1));
}

// In Reshape, 0 copies a size and -1 is what remains. Those hold at any size, so they come first.
Value Operation::reshaped(const Value& given, const Shape& from) const {
  if (same(from, shape)) return given;
  const bool has_zero =
      std::ranges::any_of(shape, [](const Size& size) { return size.min() == 0; });
  if (has_zero) return reshape(given, list(shape));

  Shape sizes = shape;
  Size* last_dynamic = nullptr;
  for (size_t dim = 0; dim < sizes.size(); ++dim) {
    if (is_fixed(sizes[dim])) continue;
    if (dim < from.size() && same(from[dim], sizes[dim])) {
      sizes[dim] = 0;
    } else {
      last_dynamic = &sizes[dim];
    }
  }
  if (last_dynamic != nullptr) *last_dynamic = -1;
  return node("Reshape", {given, list(sizes)});
}

Lowering find_lowering(std::string_view kind) {
  static const Lowerings all = [] {
    Lowerings joined{{"formula", lower_formula}};
    for (const auto family : {shape_lowerings, index_lowerings, reduction_lowerings,
                              layer_lowerings, spatial_lowerings}) {
      joined.merge(family());
    }
    return joined;
  }();
  const auto found = all.find(kind);
  return found == all.end() ? nullptr : found->second;
}

Value reduce(const char* type, const Value& x, IntArrayRef axes) {
  return axes.empty() ? x : node(type, {x, x.graph->list(axes)});
}

Value count_to(const Value& end) {
  return node("Range", {end.graph->scalar(0, kInt64), end, end.graph->scalar(1, kInt64)});
}

Value shape_of(const Value& x) { return node("Shape", {x}, {}, kInt64); }

Value reshape(const Value& x, const Value& sizes) {
  return node("Reshape", {x, sizes}, {{"allowzero", int64_t{1}}});
}

Value flattened(const Value& x) { return node("Reshape", {x, x.graph->list(-1)}); }

Value unsqueeze(const Value& x, IntArrayRef axes) { return reduce("Unsqueeze", x, axes); }

Value transpose(const Value& x, int64_t rank, int64_t dim0, int64_t dim1) {
  if (dim0 == dim1) return x;
  std::vector<int64_t> order = axes_from(0, rank);
  std::swap(order[dim0], order[dim1]);
  return node("Transpose", {x}, {{"perm", order}});
}

Value gather(const Value& x, int64_t axis, const Value& indices) {
  return node("Gather", {x, indices}, {{"axis", axis}});
}

std::vector<int64_t> axes_from(int64_t first, int64_t last) {
  std::vector<int64_t> axes(std::max<int64_t>(last - first, 0));
  std::iota(axes.begin(), axes.end(), first);
  return axes;
}

}  // namespace spoolgrad::detail::onnx
