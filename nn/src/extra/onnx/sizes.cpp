#include "nn/src/extra/onnx/sizes.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "nn/src/extra/onnx/arithmetic.h"

namespace spoolgrad::detail::onnx {
namespace {

using Numbers = std::valarray<double>;

constexpr int64_t kLargestDivisor = 64;
constexpr size_t kMostFactors = 16;

bool all_equal(const Numbers& a, const Numbers& b) {
  return std::equal(std::begin(a), std::end(a), std::begin(b));
}

bool are_whole(const Numbers& numbers) {
  return std::all_of(std::begin(numbers), std::end(numbers),
                     [](double x) { return x == std::floor(x) && std::abs(x) < 0x1p53; });
}

size_t count_distinct(const Numbers& numbers) {
  return std::set(std::begin(numbers), std::end(numbers)).size();
}

size_t place_of_largest(const Numbers& numbers) {
  return std::max_element(std::begin(numbers), std::end(numbers)) - std::begin(numbers);
}

Value whole(double number) { return static_cast<int64_t>(number); }

}  // namespace

bool same(const Shape& a, const Shape& b) {
  return std::ranges::equal(a, b, [](const Size& x, const Size& y) { return same(x, y); });
}

void SizeFormulas::offer(const Value& tensor, const Shape& shape) {
  for (int64_t dim = 0; dim < std::ssize(shape); ++dim) {
    Numbers values(shape[dim].size());
    std::copy(std::begin(shape[dim]), std::end(shape[dim]), std::begin(values));
    const auto is_same = [&](const Term& known) { return all_equal(known.values, values); };
    if (is_fixed(shape[dim]) || std::ranges::any_of(dims_, is_same)) continue;
    dims_.push_back({values, [=] {
                       return node("Gather", {node("Shape", {tensor}, {}, kInt64),
                                              tensor.graph->scalar(dim, kInt64)});
                     }});
  }
}

/// The dimensions; their products, sums and differences; and products of three. Simple ones first.
std::vector<SizeFormulas::Term> SizeFormulas::terms() const {
  std::vector<Term> all = dims_, triples;
  const auto product = [](const Term& a, const Term& b) {
    return Term{a.values * b.values, [x = a.make, y = b.make] { return x() * y(); }};
  };
  const size_t count = std::min(dims_.size(), kMostFactors);
  for (size_t i = 0; i < count; ++i) {
    for (size_t j = 0; j <= i; ++j) {
      const Term &a = dims_[j], &b = dims_[i];
      all.push_back(product(a, b));
      for (size_t k = 0; k <= j; ++k) triples.push_back(product(all.back(), dims_[k]));
      if (i == j) continue;
      all.push_back({a.values + b.values, [&] { return a.make() + b.make(); }});
      all.push_back({a.values - b.values, [&] { return a.make() - b.make(); }});
    }
  }
  all.insert(all.end(), triples.begin(), triples.end());
  // Two points would fit any line.
  std::erase_if(all, [](const Term& term) { return count_distinct(term.values) < 3; });
  return all;
}

/// a * term + b
std::optional<Value> SizeFormulas::as_line(const Numbers& wanted, const Term& term) {
  const Numbers& x = term.values;
  const size_t high = place_of_largest(x), low = place_of_largest(-x);
  const double slope = std::round((wanted[high] - wanted[low]) / (x[high] - x[low]));
  const double offset = wanted[low] - slope * x[low];
  if (!are_whole(wanted) || !all_equal(slope * x + offset, wanted)) return {};
  return term.make() * whole(slope) + whole(offset);
}

/// min(term, c), or max(term - c, 0). Two traces must lie beyond c.
std::optional<Value> SizeFormulas::as_limited(const Numbers& wanted, const Term& term) {
  const Numbers& x = term.values;
  for (const bool is_rest : {false, true}) {
    const Numbers part = is_rest ? Numbers(x - wanted) : wanted;
    const double limit = part.max();
    Numbers limited = x;
    limited[x > limit] = limit;
    if (are_whole(part) && all_equal(limited, part) && count_distinct(x[x > limit]) >= 2) {
      const Value least = minimum(term.make(), whole(limit));
      return is_rest ? term.make() - least : least;
    }
  }
  return {};
}

/// (term + b) / k + c, rounded down. The traces must leave no doubt about b and k.
std::optional<Value> SizeFormulas::as_quotient(const Numbers& wanted, const Term& term) {
  if (!are_whole(wanted) || count_distinct(wanted) < 3 || term.values.min() < 0) return {};
  Values fits;
  for (int64_t divisor = 2; divisor <= kLargestDivisor; ++divisor) {
    const auto k = static_cast<double>(divisor);
    // A model that takes only multiples of k cannot show b, and does not depend on it.
    const int64_t shifts = are_whole(term.values / k) ? 1 : divisor;
    for (int64_t shift = 0; shift < shifts; ++shift) {
      Numbers rest = (term.values + static_cast<double>(shift)) / k;
      for (size_t i = 0; i < rest.size(); ++i) rest[i] = wanted[i] - std::floor(rest[i]);
      if (rest.min() == rest.max())
        fits.push_back((term.make() + shift) / divisor + whole(rest[0]));
    }
  }
  return fits.size() == 1 ? std::optional(fits[0]) : std::nullopt;
}

/// c * term ^ p, as in 1 / sqrt(n); or the same of term - 1 or term + 1.
std::optional<Value> SizeFormulas::as_power(const Numbers& wanted, const Term& term) {
  for (const double shift : {0, 1, -1}) {
    for (const double power : {1.0, -1.0, 0.5, -0.5}) {
      const Numbers powers = std::pow(term.values - shift, power);
      const size_t high = place_of_largest(term.values);
      const double factor = wanted[high] / powers[high];
      // The program may have computed it in float32.
      const auto is_near = [&](double x, double y) {
        return factor * x == y ||
               (std::isfinite(y) && std::abs(factor * x - y) <= 3e-7 * std::abs(y));
      };
      if (std::equal(std::begin(powers), std::end(powers), std::begin(wanted), is_near)) {
        return pow(term.make().to(kFloat64) - shift, power) * factor;
      }
    }
  }
  return {};
}

/// What a dimension has beyond a multiple of k, or lacks to the next; or that multiple. There are
/// few such values, so only one dimension may fit, apart from those that differ by a constant.
std::optional<Value> SizeFormulas::as_remainder(const Numbers& wanted) const {
  std::optional<Value> found;
  const Term* found_in = nullptr;
  int64_t found_divisor = 0;
  for (const Term& dim : dims_) {
    for (int64_t divisor = 2; divisor <= kLargestDivisor; ++divisor) {
      for (const int64_t sign : {1, -1}) {
        const auto k = static_cast<double>(divisor), s = static_cast<double>(sign);
        Numbers rest = dim.values * s;
        for (double& each : rest) each -= k * std::floor(each / k);
        const bool is_multiple = all_equal(dim.values - rest * s, wanted);
        if (!is_multiple && !all_equal(rest, wanted)) continue;
        if (found) {
          if (divisor != found_divisor || count_distinct(dim.values - found_in->values) > 1)
            return {};
          continue;
        }
        const Value remainder = dim.make() * sign % divisor;
        found = is_multiple ? dim.make() - remainder * sign : remainder;
        found_in = &dim;
        found_divisor = divisor;
      }
    }
  }
  return found;
}

std::optional<Value> SizeFormulas::find(const std::vector<Scalar>& values, ScalarType dtype) {
  std::vector<double> key;
  bool is_constant = true, has_nan = false;
  for (const Scalar& value : values) {
    key.push_back(value.toDouble());
    has_nan = has_nan || std::isnan(key.back());
    is_constant =
        is_constant && (std::isnan(key[0]) ? std::isnan(key.back()) : key[0] == key.back());
  }
  if (is_constant) return graph_.scalar(values[0], dtype);
  if (has_nan) return {};
  if (const auto known = found_.find(key); known != found_.end()) return known->second.to(dtype);

  const Numbers wanted(key.data(), key.size());
  for (const Term& dim : dims_) {
    if (all_equal(dim.values, wanted)) return dim.make().to(dtype);
  }
  const std::vector<Term> all = terms();
  for (const auto form : {as_line, as_limited, as_quotient, as_power}) {
    // A rounded power is no integer to rely on.
    if (form == as_power && !isFloatingType(dtype)) break;
    for (const Term& term : all) {
      if (const std::optional<Value> formula = form(wanted, term)) {
        return found_.emplace(key, *formula).first->second.to(dtype);
      }
    }
  }
  const std::optional<Value> remainder = as_remainder(wanted);
  return remainder ? std::optional(remainder->to(dtype)) : std::nullopt;
}

}  // namespace spoolgrad::detail::onnx
