#include "tests/ops/naive_array.h"

#include <algorithm>
#include <numeric>
#include <sstream>

#include "tests/ops/table/inputs.h"

namespace naive {
namespace {

using table::Kind;
using table::kind_of;

Tensor to_tensor(const Array& array) {
  table::Numbers numbers;
  for (const Value& value : array.values) {
    numbers.push_back(value.real());
    if (kind_of(array.dtype) == Kind::kComplex) numbers.push_back(value.imag());
  }
  return table::from_numbers(numbers, array.shape, array.dtype);
}

}  // namespace

size_t Array::position(const Index& index) const {
  const size_t extra = index.size() - shape.size();
  size_t place = 0;
  for (size_t dim = 0; dim < shape.size(); ++dim) {
    place = place * shape[dim] + (shape[dim] == 1 ? 0 : index[extra + dim]);
  }
  return place;
}

void for_each_index(const Shape& shape, const std::function<void(const Index&)>& visit) {
  Index index(shape.size());
  for (int64_t left = table::count_of(shape); left > 0; --left) {
    visit(index);
    for (size_t dim = shape.size(); dim-- > 0 && ++index[dim] == shape[dim];) index[dim] = 0;
  }
}

Value cast(Value value, ScalarType dtype) {
  if (dtype == torch::kBool) return value != 0.0 ? 1 : 0;
  if (kind_of(dtype) == Kind::kComplex) return value;
  if (kind_of(dtype) == Kind::kFloating) return value.real();
  const auto whole = static_cast<int64_t>(value.real());
  return static_cast<double>(dtype == torch::kUInt8 ? static_cast<uint8_t>(whole) : whole);
}

Array tabulate(const Shape& shape, ScalarType dtype,
               const std::function<Value(const Index&)>& element) {
  Array array{shape, dtype, {}};
  for_each_index(shape,
                 [&](const Index& index) { array.values.push_back(cast(element(index), dtype)); });
  return array;
}

Shape broadcast(const Shape& a, const Shape& b) {
  if (a.size() < b.size()) return broadcast(b, a);
  Shape shape = a;
  for (size_t i = 1; i <= b.size(); ++i) {
    if (b[b.size() - i] != 1) shape[a.size() - i] = b[b.size() - i];
  }
  return shape;
}

table::Mismatch compare(const Tensor& actual, const Array& expected, bool exact) {
  const Tensor wanted = to_tensor(expected);
  if (!exact || table::type_of(actual) != table::type_of(wanted)) {
    return table::compare_values({actual}, {wanted}, false);
  }
  return table::compare(table::numbers_of(actual), table::numbers_of(wanted), expected.dtype, {});
}

int64_t Chooser::between(int64_t low, int64_t high) {
  return low + static_cast<int64_t>(table::scramble(seed_, drawn_++) % (high - low + 1));
}

std::vector<int64_t> Chooser::permutation(int64_t count) {
  std::vector<int64_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = 1; i < count; ++i) std::swap(order[i], order[between(0, i)]);
  return order;
}

ScalarType Chooser::dtype(Kind lowest, Kind highest) {
  const auto& all = table::all_dtypes();
  while (true) {
    const ScalarType chosen = all[between(0, std::ssize(all) - 1)];
    if (kind_of(chosen) >= lowest && kind_of(chosen) <= highest) return chosen;
  }
}

Shape Chooser::shape(int64_t lowest_rank, int64_t highest_rank) {
  Shape sizes(between(lowest_rank, highest_rank));
  if (sizes.empty()) return sizes;
  for (int64_t& size : sizes) size = between(1, 4);
  const int64_t dim = between(0, std::ssize(sizes) - 1);
  if (one_in(2)) sizes[dim] = one_in(8) ? 0 : between(5, 70);
  return sizes;
}

Shape Chooser::broadcastable_to(const Shape& shape) {
  const int64_t dropped = one_in(3) ? between(0, std::ssize(shape)) : 0;
  Shape sizes(shape.begin() + dropped, shape.end());
  for (int64_t& size : sizes) size = one_in(4) ? 1 : size;
  return sizes;
}

Operand Chooser::operand(const Shape& shape, ScalarType dtype, bool may_overlap) {
  // A 0-dim operand may be converted to uint8, which has no room for a sign.
  const bool is_signed = dtype != torch::kBool && dtype != torch::kUInt8 && !shape.empty();
  const int64_t highest = dtype == torch::kBool ? 1 : 9;
  const double step = table::is_inexact(dtype) ? 0.25 : 1;
  const auto part = [&] {
    return step * static_cast<double>(between(is_signed ? -9 : 0, highest));
  };
  return lay_out(shape, dtype, may_overlap, [&] {
    const double real = part();
    return Value(real, kind_of(dtype) == Kind::kComplex ? part() : 0);
  });
}

Operand Chooser::indices(const Shape& shape, int64_t low, int64_t high) {
  return lay_out(shape, torch::kInt64, true,
                 [&] { return static_cast<double>(between(low, high)); });
}

Operand Chooser::lay_out(const Shape& shape, ScalarType dtype, bool may_overlap,
                         const std::function<Value()>& draw) {
  const bool plain = one_in(3);
  std::vector<int64_t> order = permutation(std::ssize(shape));
  if (plain) std::sort(order.rbegin(), order.rend());
  Shape strides(shape.size());
  int64_t extent = 1;
  for (const int64_t dim : order) {
    if (!plain && may_overlap && one_in(8)) continue;
    strides[dim] = extent * (!plain && one_in(4) ? 2 : 1);
    extent = strides[dim] * std::max<int64_t>(shape[dim], 1);
  }
  const int64_t offset = between(0, 3);
  const Array memory = tabulate({offset + extent + 1}, dtype, [&](const Index&) { return draw(); });

  Operand operand;
  operand.storage = to_tensor(memory);
  operand.tensor = operand.storage.as_strided(shape, strides, offset);
  operand.places = tabulate(shape, torch::kInt64, [&](const Index& index) {
    return static_cast<double>(
        std::inner_product(index.begin(), index.end(), strides.begin(), offset));
  });
  operand.array = {shape, dtype, {}};
  for (const Value& place : operand.places.values) {
    operand.array.values.push_back(memory.values[static_cast<size_t>(place.real())]);
  }
  std::ostringstream text;
  text << table::type_of(operand.tensor) << " with strides " << operand.tensor.strides() << "\n";
  story_ += text.str();
  return operand;
}

}  // namespace naive
