#include <algorithm>

#include "nn/src/extra/onnx/operation.h"

// Constants, copies, views and joins.

namespace spoolgrad::detail::onnx {
namespace {

Value lower_to(const Operation& op) { return op.x(); }

Value lower_expand(const Operation& op) {
  return same(op.shape_of(), op.shape) ? op.x() : op.expanded(op.x().to(op.call().dtype));
}

Value lower_fill(const Operation& op) {
  return op.has(0) ? lower_expand(op) : op.expanded(op.number("value", op.call().dtype));
}

Value lower_eye(const Operation& op) { return op.range(op.shape[0], 1) == op.range(op.shape[1]); }

Value lower_arange(const Operation& op) {
  const ScalarType dtype = isFloatingType(op.call().dtype) ? kFloat64 : kInt64;
  return op.range(op.shape[0]).to(dtype) * op.number("step", dtype) + op.number("start", dtype);
}

/// Each half counts from its own end, so that both ends are exact.
Value lower_linspace(const Operation& op) {
  const Value start = op.number("start", kFloat64), end = op.number("end", kFloat64);
  const Value last = (op.scalar(op.shape[0]) - 1).to(kFloat64),
              place = op.range(op.shape[0]).to(kFloat64);
  const Value step = (end - start) / maximum(last, 1);
  return where(place * 2 <= last, place * step + start, end - (last - place) * step);
}

Value lower_reshape(const Operation& op) { return op.reshaped(op.x(), op.shape_of()); }

Value lower_transpose(const Operation& op) {
  return transpose(op.x(), op.rank(), op.integer("dim0"), op.integer("dim1"));
}

Value lower_permute(const Operation& op) {
  return op.rank() < 2 ? op.x() : node("Transpose", {op.x()}, {{"perm", op.integers("dims")}});
}

Value lower_select(const Operation& op) {
  return gather(op.x(), op.integer("dim"), op.number("index", kInt64));
}

Value lower_slice(const Operation& op) {
  const auto bound = [&](const char* name) { return op.list(Values{op.number(name, kInt64)}); };
  return node("Slice",
              {op.x(), bound("start"), bound("end"), op.ints(op.integer("dim")), bound("stride")});
}

/// Every (columns + 1)th element of the flattened matrix.
Value lower_diagonal(const Operation& op) {
  const int64_t dim1 = op.integer("dim1"), dim2 = op.integer("dim2"), last = op.rank() - 1;
  std::vector<int64_t> order = axes_from(0, last + 2);
  std::erase_if(order, [&](int64_t dim) { return dim == dim1 || dim == dim2; });
  order.insert(order.end(), {dim1, dim2});
  Values sizes;
  for (int64_t d = 0; d < last; ++d) sizes.push_back(op.scalar(op.shape[d]));
  const Value columns = op.scalar(op.shape_of()[dim2]), offset = op.number("offset", kInt64);
  sizes.push_back(op.scalar(op.shape_of()[dim1]) * columns);
  const Value flat = reshape(node("Transpose", {op.x()}, {{"perm", order}}), op.list(sizes));
  const Value rows = op.scalar(op.shape_of()[dim1]);
  const Value row = maximum(-offset, 0), column = maximum(offset, 0);
  const Value count = maximum(minimum(rows - row, columns - column), 0);
  const Value steps = count_to(count);
  return gather(flat, last, steps * (columns + 1) + row * columns + column);
}

Value lower_unfold(const Operation& op) {
  if (op.shape_of().empty()) return op.expanded(op.x());
  const int64_t dim = op.integer("dim");
  const Value stride = op.number("stride", kInt64), zero = op.scalar(0);
  const Value end = op.scalar(op.shape_of()[dim]) - op.number("size", kInt64) + 1;
  const Value starts = unsqueeze(node("Range", {zero, end, stride}), 1);
  std::vector<int64_t> order = axes_from(0, op.rank());
  std::rotate(order.begin() + dim + 1, order.begin() + dim + 2, order.end());
  return node("Transpose", {gather(op.x(), dim, starts + op.range(op.shape.back()))},
              {{"perm", order}});
}

Value lower_flip(const Operation& op) {
  const std::vector<int64_t> dims = op.integers("dims");
  if (dims.empty() || op.rank() == 0) return op.x();
  const auto for_each_dim = [&](int64_t number) {
    return op.ints(std::vector(dims.size(), number));
  };
  return node("Slice",
              {op.x(), for_each_dim(-1), for_each_dim(INT64_MIN), op.ints(dims), for_each_dim(-1)});
}

Value lower_roll(const Operation& op) {
  const std::vector<int64_t> dims = op.integers("dims");
  const Shape shifts = op.sizes("shifts");
  const auto rolled = [&](const Value& x, int64_t dim, const Size& shift) {
    const Value length = gather(shape_of(x), 0, op.scalar(dim));
    const Value places = count_to(length);
    return gather(x, dim, (places - op.scalar(shift)) % maximum(length, 1));
  };
  if (dims.empty()) {
    return reshape(rolled(flattened(op.x()), 0, shifts[0]), op.list(op.shape));
  }
  Value x = op.x();
  for (size_t i = 0; i < dims.size(); ++i) x = rolled(x, dims[i], shifts[i]);
  return x;
}

template <int64_t kUpper>
Value lower_triangle(const Operation& op) {
  return node("Trilu", {op.wide(), op.number("diagonal", kInt64)}, {{"upper", kUpper}});
}

Value lower_cat(const Operation& op) {
  Values pieces;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    // A tensor of shape [0] may be joined to any.
    if (op.inputs[i]->rank() == op.rank()) pieces.push_back(op.input(i, op.call().dtype));
  }
  return node("Concat", pieces, {{"axis", op.integer("dim")}});
}

Value lower_stack(const Operation& op) {
  Values pieces;
  for (size_t i = 0; i < op.inputs.size(); ++i) {
    pieces.push_back(unsqueeze(op.input(i, op.call().dtype), op.integer("dim")));
  }
  return node("Concat", pieces, {{"axis", op.integer("dim")}});
}

Value lower_constant_pad(const Operation& op) {
  const Shape pad = op.sizes("pad");
  if (pad.empty()) return op.x();
  Shape widths(2 * op.rank(), op.constant(0));
  for (size_t i = 0; i < pad.size(); ++i) widths[(i % 2 + 1) * op.rank() - 1 - i / 2] = pad[i];
  const Value x = op.wide();
  return node("Pad", {x, op.list(widths), op.number("value", x.dtype)});
}

}  // namespace

Lowerings shape_lowerings() {
  return {{"to", lower_to},
          {"copy_", lower_expand},
          {"expand", lower_expand},
          {"fill_", lower_fill},
          {"full", lower_fill},
          {"eye", lower_eye},
          {"arange", lower_arange},
          {"linspace", lower_linspace},
          {"reshape", lower_reshape},
          {"repeat", lower_reshape},
          {"transpose", lower_transpose},
          {"permute", lower_permute},
          {"select", lower_select},
          {"slice", lower_slice},
          {"diagonal", lower_diagonal},
          {"unfold", lower_unfold},
          {"flip", lower_flip},
          {"roll_by", lower_roll},
          {"tril", lower_triangle<0>},
          {"triu", lower_triangle<1>},
          {"cat", lower_cat},
          {"stack", lower_stack},
          {"constant_pad_nd", lower_constant_pad}};
}

}  // namespace spoolgrad::detail::onnx
