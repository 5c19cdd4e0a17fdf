#include "tests/ops/table/inputs.h"

#include <algorithm>
#include <cmath>

#include "tests/ops/table/host.h"

namespace table {
namespace {

constexpr uint64_t kFirstUpstreamStream = 100;

int64_t resolve(int64_t size, Variant variant) {
  const bool large = variant == Variant::kLarge;
  switch (size) {
    case kN:
      return variant == Variant::kNoRows ? 0 : (large ? 13 : 3);
    case kM:
      return variant == Variant::kNoColumns ? 0 : (large ? 37 : 4);
    case kK:
      return large ? 35 : 5;
    case kL:
      return large ? 40009 : 6;
    default:
      return size;
  }
}

// Floats keep their distance from zero and from the ends of their domain, where the kinks are.
double draw_float(Domain domain, uint64_t bits) {
  const double sign = (bits & 1U) != 0 ? -1 : 1;
  const double fraction = static_cast<double>(bits >> 11U) * 0x1p-53;
  // An explicit fma rounds once whether or not the compiler would have fused the expression.
  const auto between = [&](double low, double high) { return std::fma(fraction, high - low, low); };
  switch (domain) {
    case Domain::kPositive:
      return between(0.3, 3);
    case Domain::kProbability:
      return between(0.1, 0.9);
    case Domain::kUnit:
    case Domain::kInvertible:
      return sign * between(0.1, 0.9);
    default:
      return sign * between(0.2, 2.6);
  }
}

double draw_integer(Domain domain, ScalarType dtype, uint64_t bits) {
  const bool is_signed = dtype == torch::kInt32 || dtype == torch::kInt64;
  const double sign = is_signed && (bits & 1U) != 0 ? -1 : 1;
  const auto below = [&](uint64_t bound) { return static_cast<double>((bits >> 11U) % bound); };
  switch (domain) {
    case Domain::kPositive:
      return 1 + below(4);
    case Domain::kNonzero:
      return sign * (1 + below(4));
    case Domain::kProbability:
      return below(2);
    case Domain::kUnit:
      return sign * below(2);
    default:
      return sign * below(dtype == torch::kBool ? 2 : 7);
  }
}

Numbers draw(Domain domain, const Shape& shape, ScalarType dtype, uint64_t stream) {
  Numbers numbers(count_of(shape) * parts_of(dtype));
  const bool inexact = is_inexact(dtype);
  for (size_t i = 0; i < numbers.size(); ++i) {
    const uint64_t bits = scramble(stream, i);
    numbers[i] = inexact ? draw_float(domain, bits) : draw_integer(domain, dtype, bits);
  }
  return numbers;
}

// Real values as elements of `dtype`.
Numbers as_elements(const Numbers& reals, ScalarType dtype) {
  Numbers numbers(reals.size() * parts_of(dtype));
  for (size_t i = 0; i < reals.size(); ++i) numbers[i * parts_of(dtype)] = reals[i];
  return numbers;
}

Numbers draw_indices(const Shape& shape, int64_t bound, uint64_t stream) {
  Numbers numbers(count_of(shape));
  for (size_t i = 0; i < numbers.size(); ++i) {
    numbers[i] = static_cast<double>(scramble(stream, i) % std::max<int64_t>(bound, 1));
  }
  return numbers;
}

// Multiples modulo a prime do not repeat within that many places.
Numbers draw_distinct(const Shape& shape) {
  Numbers numbers(count_of(shape));
  for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>((i + 1) * 97 % 251);
  return numbers;
}

// A matrix whose diagonal outweighs the rest of each row is well conditioned. Putting the heavy
// elements beside the diagonal keeps that, and makes a solver pivot.
void make_invertible(Numbers& numbers, const Shape& shape, ScalarType dtype) {
  const int64_t order = shape.empty() ? 1 : shape.back();
  for (int64_t row = 0; row * order < count_of(shape); ++row) {
    numbers[(row * order + (row + 1) % order) * parts_of(dtype)] += static_cast<double>(order + 1);
  }
}

Tensor make_input(const Input& input, const Case& c, uint64_t stream) {
  const ScalarType dtype = input.dtype.value_or(c.dtype);
  const bool zero_dim = c.variant == Variant::kZeroDim && input.domain != Domain::kListed;
  Shape shape = zero_dim ? Shape{} : input.shape;
  for (int64_t& size : shape) size = resolve(size, c.variant);

  Numbers numbers;
  if (input.domain == Domain::kListed) {
    numbers = as_elements(input.listed, dtype);
  } else if (input.domain == Domain::kDistinct) {
    numbers = as_elements(draw_distinct(shape), dtype);
  } else if (input.domain == Domain::kIndex) {
    numbers = draw_indices(shape, zero_dim ? 1 : resolve(input.bound, c.variant), stream);
  } else {
    numbers = draw(input.domain, shape, dtype, stream);
    if (input.domain == Domain::kInvertible) make_invertible(numbers, shape, dtype);
  }
  return from_numbers(numbers, shape, dtype, c.device);
}

// The hard values of a dtype. A row with two inputs gets fewer, because it sees every pair.
Numbers edge_values(ScalarType dtype, bool few) {
  const bool single = is_single(dtype);
  if (kind_of(dtype) == Kind::kComplex) {
    // The squares of these leave the dtype's range.
    const double huge = single ? 1e30 : 1e200;
    const double tiny = 1 / huge;
    Numbers parts = {0, 0, -4, 0.0, -4, -0.0, 0.5, -1.5, huge, huge / 2, tiny, -tiny / 2};
    if (!few) parts.insert(parts.end(), {2, 0.0, 2, -0.0, 0.0, 2, -0.0, 2, -0.0, -2, kNan, 1});
    return parts;
  }
  const double huge = single ? 3e38 : 1e308;
  const double denormal = single ? 1e-40 : 1e-310;
  const double exp_is_just_finite = single ? 88.5 : 709.5;
  Numbers numbers = {0.0, -0.0, 1, -1, 2.5, -3, kInf, -kInf, kNan, denormal, huge};
  if (!few) {
    numbers.insert(numbers.end(), {0.5, -0.5, 1.5, 1e-10, 20, -20, exp_is_just_finite, -800,
                                   100000.5, -denormal, -huge});
  }
  return numbers;
}

Tensors edge_inputs(const Case& c) {
  const bool binary = c.row->inputs.size() == 2;
  const Numbers edges = edge_values(c.dtype, binary);
  const int64_t parts = parts_of(c.dtype);
  const int64_t count = std::ssize(edges) / parts;
  if (!binary) return {from_numbers(edges, {count}, c.dtype, c.device)};

  Numbers left;
  Numbers right;
  for (int64_t i = 0; i < count; ++i) {
    right.insert(right.end(), edges.begin(), edges.end());
    for (int64_t place = 0; place < count * parts; ++place) {
      left.push_back(edges[i * parts + place % parts]);
    }
  }
  return {from_numbers(left, {count, count}, c.dtype, c.device),
          from_numbers(right, {count, count}, c.dtype, c.device)};
}

}  // namespace

// The constants are SplitMix64's.
uint64_t scramble(uint64_t stream, uint64_t position) {
  uint64_t bits = ((stream << 32U) + position + 1) * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

Tensors inputs_of(const Case& c) {
  if (c.variant == Variant::kEdges) return edge_inputs(c);
  Tensors inputs;
  for (const Input& input : c.row->inputs) inputs.push_back(make_input(input, c, inputs.size()));
  return inputs;
}

Tensor uneven_like(const Tensor& model, uint64_t stream) {
  const Shape shape = model.sizes().vec();
  const ScalarType dtype = model.scalar_type();
  const Numbers numbers = draw(Domain::kAny, shape, dtype, kFirstUpstreamStream + stream);
  return from_numbers(numbers, shape, dtype, model.device());
}

}  // namespace table
