#include "tests/ops/notation.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>
#include <numbers>
#include <set>

#include "ops/src/extra/special/rare_function.h"

namespace notation {
namespace {

constexpr std::string_view kSymbols[] = {"+", "−", "·", "/", "^", "×", "√", "Σ",  "Π", "(",
                                         ")", "|", ",", "²", "³", "ᵀ", "=", "≠",  "<", "≤",
                                         ">", "≥", "[", "]", "…", "∞", "π", "⁻¹", "⁻ᵀ"};

std::string_view symbol_at(std::string_view text) {
  for (const std::string_view symbol : kSymbols) {
    if (text.starts_with(symbol)) return symbol;
  }
  return {};
}

bool is_number(std::string_view token) {
  return !token.empty() && std::isdigit(static_cast<unsigned char>(token[0])) != 0;
}

// Symbols, numbers and names. The last token is empty.
std::vector<std::string> tokens_of(std::string_view text) {
  std::vector<std::string> tokens;
  while (!text.empty()) {
    size_t length = symbol_at(text).size();
    if (text[0] == ' ') {
      text.remove_prefix(1);
      continue;
    }
    if (is_number(text)) {
      length = std::min(text.find_first_not_of("0123456789."), text.size());
    } else if (length == 0) {
      while (length < text.size() && text[length] != ' ' && symbol_at(text.substr(length)).empty())
        ++length;
    }
    tokens.emplace_back(text.substr(0, length));
    text.remove_prefix(length);
  }
  tokens.emplace_back();
  return tokens;
}

using Arguments = std::vector<Tensor>;
using Function = Tensor (*)(const Arguments& x, const Scope& scope);

Tensor sum_of(const Tensor& x, const Scope& scope) {
  return scope.dims.empty() ? x : x.sum(scope.dims, /*keepdim=*/true);
}
Tensor mean_of(const Tensor& x, const Scope& scope) {
  return sum_of(x, scope) / sum_of(ones_like(x), scope);
}

#define FUNCTION(name, ...)                                                                   \
  {                                                                                           \
    name, [](const Arguments& x, [[maybe_unused]] const Scope& scope) { return __VA_ARGS__; } \
  }
#define METHOD(name) FUNCTION(#name, x[0].name())
#define FAMILY(name, home) FUNCTION(#name, home::name(x[0].item<int64_t>(), x.at(1)))

// clang-format off
const std::map<std::string, Function> kFunctions = {
#define SPOOLGRAD_UNARY(name, Formula) METHOD(name),
#include <spoolgrad/core/elementwise_list.inc>
    METHOD(conj), METHOD(isnan), METHOD(asinh), METHOD(acosh), METHOD(erfc), METHOD(erfinv),
    METHOD(lgamma), METHOD(digamma),
    FAMILY(polygamma, spoolgrad), FAMILY(bessel_i, spoolgrad::detail),
    FAMILY(sinc_derivative, spoolgrad::detail), FAMILY(erfcx_derivative, spoolgrad::detail),
    FUNCTION("copysign", copysign(x[0], x.at(1))),
    FUNCTION("log₂", x[0].log() / std::numbers::ln2),
    FUNCTION("log₁₀", x[0].log() / std::numbers::ln10),
    FUNCTION("Φ", (1 + erf(x[0] / std::numbers::sqrt2)) / 2),
    FUNCTION("Φ′", exp(-x[0].square() / 2) / std::sqrt(2 * std::numbers::pi)),
    FUNCTION("real", x[0].is_complex() ? real(x[0]) : x[0]),
    FUNCTION("imag", imag(x[0])),
    FUNCTION("atan2", atan2(x[0], x.at(1))),
    FUNCTION("max", x.size() == 1 ? x[0].amax(scope.dims, true) : maximum(x[0], x[1])),
    FUNCTION("min", x.size() == 1 ? x[0].amin(scope.dims, true) : minimum(x[0], x[1])),
    FUNCTION("amax", x[0].amax(scope.dims, true)),
    FUNCTION("amin", x[0].amin(scope.dims, true)),
    FUNCTION("tril", x[0].tril(scope.values.at("diagonal").item<int64_t>())),
    FUNCTION("triu", x[0].triu(scope.values.at("diagonal").item<int64_t>())),
    FUNCTION("view_as_real", view_as_real(x[0])),
    FUNCTION("view_as_complex", view_as_complex(x[0].contiguous())),
    FUNCTION("clamp", minimum(maximum(x[0], x.at(1)), x.at(2))),
    FUNCTION("mean", mean_of(x[0], scope)),
    FUNCTION("var", mean_of((x[0] - mean_of(x[0], scope)).square(), scope)),
    FUNCTION("softmax", x[0].exp() / sum_of(x[0].exp(), scope))};
// clang-format on

#undef FAMILY
#undef METHOD
#undef FUNCTION

// Recursive descent, with a function for each level of precedence, from the loosest.
class Evaluator {
 public:
  Evaluator(std::string_view text, const Scope& scope) : tokens_(tokens_of(text)), scope_(scope) {}

  Tensor whole() {
    Tensor value = cases();
    expect("");
    return value;
  }

 private:
  const std::string& next() const { return tokens_[std::min(position_, tokens_.size() - 1)]; }
  bool accept(std::string_view token) {
    if (next() != token) return false;
    ++position_;
    return true;
  }
  void expect(std::string_view token) {
    if (!accept(token)) throw Prose("unexpected '" + next() + "'");
  }

  Tensor cases() {
    Tensor value = sum();
    if (!accept("where")) return value;
    const Tensor holds = condition();
    expect(",");
    return where(holds, value, accept("else") ? sum() : cases());
  }

  Tensor condition() {
    Tensor holds = comparisons();
    if (accept("and")) return holds & condition();
    if (accept("or")) return holds | condition();
    return accept("xor") ? holds ^ condition() : holds;
  }

  // A chain such as a < b ≤ c, or a mask alone.
  Tensor comparisons() {
    using Compare = Tensor (Tensor::*)(const Tensor&) const;
    static const std::map<std::string, Compare> kComparisons = {
        {"=", &Tensor::eq}, {"≠", &Tensor::ne}, {"<", &Tensor::lt},
        {"≤", &Tensor::le}, {">", &Tensor::gt}, {"≥", &Tensor::ge}};
    Tensor left = sum(), holds;
    while (kComparisons.contains(next())) {
      const Compare compare = kComparisons.at(tokens_[position_++]);
      const Tensor right = sum();
      holds = holds.defined() ? holds & (left.*compare)(right) : (left.*compare)(right);
      left = right;
    }
    return holds.defined() ? holds : left.ne(0);
  }

  Tensor sum() {
    Tensor value = product();
    while (next() == "+" || next() == "−") {
      const bool adds = tokens_[position_++] == "+";
      value = adds ? value + product() : value - product();
    }
    return value;
  }

  Tensor product() {
    Tensor value = juxtaposition();
    while (true) {
      if (accept("·")) {
        value = value * juxtaposition();
      } else if (accept("/")) {
        value = value / juxtaposition();
      } else if (accept("×")) {
        value = cross(value, juxtaposition(), scope_.dims.at(0));
      } else {
        return value;
      }
    }
  }

  // Factors side by side: a number scales what follows it, and anything else is a matrix.
  Tensor juxtaposition() {
    if (accept("−")) return -juxtaposition();
    const bool scales = is_number(next());
    Tensor value = power();
    while (is_name(next()) || next() == "(" || (scales && next() == "|" && !in_bars_)) {
      value = scales ? value * power() : matmul(value, power());
    }
    return value;
  }

  Tensor power() {
    Tensor value = primary();
    if (accept("²")) return value * value;
    if (accept("³")) return value * value * value;
    if (accept("ᵀ")) return value.mT();
    if (accept("⁻¹")) return inverse(value);
    if (accept("⁻ᵀ")) return inverse(value).mT();
    return accept("^") ? pow(value, power()) : value;
  }

  Tensor primary() {
    if (accept("(")) return closed_by(")");
    if (accept("|")) {
      in_bars_ = true;
      const Tensor value = closed_by("|");
      in_bars_ = false;
      return value.abs();
    }
    if (accept("√")) return primary().sqrt();
    if (accept("Σ")) return sum_of(product(), scope_);
    if (accept("Π")) {
      Tensor value = product();
      for (const int64_t dim : scope_.dims) value = value.prod(dim, /*keepdim=*/true);
      return value;
    }
    if (accept("π")) return number(std::numbers::pi);
    if (accept("i")) return complex(number(0), number(1));
    if (accept("∞")) return number(std::numeric_limits<double>::infinity());

    const std::string token = next();
    ++position_;
    if (is_number(token)) return number(std::stod(token));
    if (scope_.values.contains(token)) return scope_.values.at(token);
    if (scope_.definitions.contains(token)) {
      Scope inner = scope_;  // without the name, so that a circle of definitions ends
      return evaluate(inner.definitions.extract(token).mapped(), inner);
    }
    if (!kFunctions.contains(token)) throw Prose("'" + token + "' has no value");
    try {
      return kFunctions.at(token)(arguments(), scope_);
    } catch (const std::out_of_range&) {
      throw Prose(token + " has too few arguments");
    }
  }

  Tensor closed_by(std::string_view token) {
    Tensor value = sum();
    expect(token);
    return value;
  }

  Arguments arguments() {
    if (!accept("(")) return {power()};
    Arguments values = {sum()};
    while (accept(",")) values.push_back(sum());
    expect(")");
    return values;
  }

  static bool is_name(const std::string& token) {
    static const std::set<std::string> kKeywords = {"", "where", "else", "and", "or", "xor"};
    return !kKeywords.contains(token) && symbol_at(token).empty() && !is_number(token);
  }

  std::vector<std::string> tokens_;
  const Scope& scope_;
  size_t position_ = 0;
  bool in_bars_ = false;
};

}  // namespace

std::vector<Equation> equations_of(std::string_view text) {
  std::vector<Equation> equations;
  while (!text.empty()) {
    std::string_view line = text.substr(0, std::min(text.find('\n'), text.find(",  ")));
    text.remove_prefix(line.size());
    text.remove_prefix(std::min(text.find_first_not_of("\n, "), text.size()));
    for (const std::string_view word : {"so ", "and "}) {
      if (line.starts_with(word)) line.remove_prefix(word.size());
    }
    const size_t equals = line.find(" = ");
    if (equals == line.npos || line.find_first_of(" [") != equals) throw Prose("not an equation");
    equations.push_back(
        {std::string(line.substr(0, equals)), std::string(line.substr(equals + 3))});
  }
  return equations;
}

Tensor evaluate(std::string_view expression, const Scope& scope) {
  return Evaluator(expression, scope).whole();
}

Tensor number(double value) { return spoolgrad::scalar_tensor(value, spoolgrad::kFloat64); }

}  // namespace notation
