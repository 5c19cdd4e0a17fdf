#include "playground/src/functions.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace playground {
namespace {

using namespace spoolgrad;

void check_count(double elements) {
  SPOOLGRAD_CHECK(elements <= kMaxElements, "this tensor would have ", elements,
                  " elements, and the playground allows ", kMaxElements);
}

// Sizes that do not broadcast are left for the operation to report.
void check_broadcast(const Tensor& a, const Tensor& b) {
  double elements = 1;
  for (int64_t dim = 1; dim <= std::max(a.dim(), b.dim()); ++dim) {
    const int64_t first = dim <= a.dim() ? a.size(-dim) : 1,
                  second = dim <= b.dim() ? b.size(-dim) : 1;
    if (first != second && first != 1 && second != 1) return;
    elements *= static_cast<double>(std::max(first, second));
  }
  check_count(elements);
}

Tensor checked_matmul(const Tensor& a, const Tensor& b) {
  if (a.dim() >= 2 && b.dim() >= 2)
    check_broadcast(a.detach().slice(-1, 0, 1), b.detach().slice(-2, 0, 1));
  return a.matmul(b);
}

// The arguments of a call, in the order of its parameters.
struct Given {
  bool has(size_t i) const { return slots[i].has_value(); }
  const Value& operator[](size_t i) const { return slots[i].value(); }
  Tensor tensor(size_t i = 0) const { return (*this)[i].as_tensor(); }
  int64_t whole(size_t i, int64_t otherwise = 0) const {
    return has(i) ? (*this)[i].as_whole() : otherwise;
  }
  std::vector<int64_t> wholes(size_t i) const {
    return has(i) ? (*this)[i].as_wholes() : std::vector<int64_t>();
  }
  std::optional<Tensor> optional_tensor(size_t i) const {
    return has(i) ? std::optional(tensor(i)) : std::nullopt;
  }

  std::vector<int64_t> sizes(size_t i) const {
    double elements = 1;
    // An empty tensor's other sizes could still be summed into a huge one.
    for (const int64_t size : wholes(i))
      elements *= static_cast<double>(std::max<int64_t>(size, 1));
    check_count(elements);
    return wholes(i);
  }

  std::vector<Tensor> tensors(size_t i) const {
    SPOOLGRAD_CHECK((*this)[i].is_list(), "this needs a list of tensors, such as [a, b]");
    std::vector<Tensor> all;
    double elements = 0;
    for (const Value& item : (*this)[i].items) {
      elements += static_cast<double>(all.emplace_back(item.as_tensor()).numel());
      check_count(elements);
    }
    return all;
  }

  std::vector<std::optional<Value>> slots;
};

struct Function {
  /// "dim?" may be left out, and "sizes..." takes all the further arguments.
  std::vector<std::string_view> parameters;
  std::function<Tensor(const Given&)> run;
};

Function unary(Tensor (*function)(const Tensor&)) {
  return {{"x"}, [=](const Given& in) { return function(in.tensor()); }};
}

Function binary(Tensor (*function)(const Tensor&, const Tensor&)) {
  return {{"a", "b"}, [=](const Given& in) {
            check_broadcast(in.tensor(0), in.tensor(1));
            return function(in.tensor(0), in.tensor(1));
          }};
}

Function operator_named(const char* symbol) {
  return {{"a", "b"},
          [=](const Given& in) { return apply_operator(symbol, in[0], in[1]).as_tensor(); }};
}

template <class Make>
Function creator(Make make) {
  return {{"sizes..."}, [=](const Given& in) { return make(in.sizes(0)); }};
}

template <class Reduce>
Function reduction(Reduce reduce) {
  return {{"x", "dim?", "keepdim?"},
          [=](const Given& in) { return reduce(in.tensor(), in.wholes(1), in.whole(2) != 0); }};
}

// Every number here is a float, but labels must be integers.
Tensor classify(const Given& in) {
  const Tensor scores = in.tensor(0), target = in.tensor(1);
  if (target.is_same_size(scores)) return nn::functional::cross_entropy(scores, target);
  SPOOLGRAD_CHECK(equal(target, target.round()), "labels must be whole numbers");
  return nn::functional::cross_entropy(scores, target.to(kInt64));
}

Tensor convolve(const Given& in) {
  const Tensor x = in.tensor(0), weight = in.tensor(1);
  const int64_t padding = in.whole(4);
  if (x.dim() >= 3 && weight.dim() == 4) {
    const double margin = 2.0 * static_cast<double>(padding);
    check_count((x.dim() == 4 ? x.size(0) : 1) * (x.size(-2) + margin) * (x.size(-1) + margin) *
                weight.size(0));
  }
  return conv2d(x, weight, in.optional_tensor(2), in.whole(3, 1), padding);
}

Tensor count_up(const Given& in) {
  const double start = in.has(1) ? in[0].as_number() : 0, end = in[in.has(1) ? 1 : 0].as_number();
  check_count(end - start);
  return arange(start, end, kFloat32);
}

const std::map<std::string_view, Function>& functions() {
  using In = const Given&;
  using Dims = IntArrayRef;
  static const std::map<std::string_view, Function> all = {
      {"tensor", {{"numbers"}, [](In in) { return in.tensor().detach().clone(); }}},
      {"zeros", creator([](Dims sizes) { return zeros(sizes); })},
      {"ones", creator([](Dims sizes) { return ones(sizes); })},
      {"rand", creator([](Dims sizes) { return spoolgrad::rand(sizes); })},
      {"randn", creator([](Dims sizes) { return randn(sizes); })},
      {"arange", {{"start", "end?"}, count_up}},

      {"abs", unary(spoolgrad::abs)},
      {"cos", unary(spoolgrad::cos)},
      {"exp", unary(spoolgrad::exp)},
      {"log", unary(spoolgrad::log)},
      {"relu", unary(spoolgrad::relu)},
      {"rsqrt", unary(spoolgrad::rsqrt)},
      {"sigmoid", unary(spoolgrad::sigmoid)},
      {"sin", unary(spoolgrad::sin)},
      {"sqrt", unary(spoolgrad::sqrt)},
      {"square", unary(spoolgrad::square)},
      {"tan", unary(spoolgrad::tan)},
      {"tanh", unary(spoolgrad::tanh)},
      {"neg", unary(spoolgrad::neg)},
      {"gelu", unary([](const Tensor& x) { return gelu(x); })},
      {"softplus", unary([](const Tensor& x) { return softplus(x); })},
      {"clone", unary([](const Tensor& x) { return x.clone(); })},
      {"detach", unary([](const Tensor& x) { return x.detach(); })},
      {"maximum", binary(spoolgrad::maximum)},
      {"minimum", binary(spoolgrad::minimum)},
      {"pow", operator_named("**")},
      {"matmul", operator_named("@")},
      {"add_", operator_named("+=")},
      {"sub_", operator_named("-=")},
      {"mul_", operator_named("*=")},
      {"div_", operator_named("/=")},
      {"where",
       {{"condition", "a", "b"},
        [](In in) {
          for (size_t i = 0; i < 3; ++i) check_broadcast(in.tensor(i), in.tensor((i + 1) % 3));
          return where(in.tensor(0), in.tensor(1), in.tensor(2));
        }}},

      {"sum", reduction([](const Tensor& x, Dims dims, bool keeps) { return x.sum(dims, keeps); })},
      {"mean",
       reduction([](const Tensor& x, Dims dims, bool keeps) { return x.mean(dims, keeps); })},
      {"amax",
       reduction([](const Tensor& x, Dims dims, bool keeps) { return x.amax(dims, keeps); })},
      {"max", unary([](const Tensor& x) { return x.max(); })},
      {"min", unary([](const Tensor& x) { return x.min(); })},
      {"softmax", {{"x", "dim"}, [](In in) { return in.tensor().softmax(in.whole(1)); }}},
      {"log_softmax", {{"x", "dim"}, [](In in) { return in.tensor().log_softmax(in.whole(1)); }}},

      {"t", unary([](const Tensor& x) { return x.t(); })},
      {"transpose",
       {{"x", "dim0", "dim1"},
        [](In in) { return in.tensor().transpose(in.whole(1), in.whole(2)); }}},
      {"view", {{"x", "sizes..."}, [](In in) { return in.tensor().view(in.sizes(1)); }}},
      {"reshape", {{"x", "sizes..."}, [](In in) { return in.tensor().reshape(in.sizes(1)); }}},
      {"expand", {{"x", "sizes..."}, [](In in) { return in.tensor().expand(in.sizes(1)); }}},
      {"squeeze", {{"x", "dim"}, [](In in) { return in.tensor().squeeze(in.whole(1)); }}},
      {"unsqueeze", {{"x", "dim"}, [](In in) { return in.tensor().unsqueeze(in.whole(1)); }}},
      {"cat", {{"tensors", "dim?"}, [](In in) { return cat(in.tensors(0), in.whole(1)); }}},
      {"stack", {{"tensors", "dim?"}, [](In in) { return stack(in.tensors(0), in.whole(1)); }}},

      {"conv2d", {{"x", "weight", "bias?", "stride?", "padding?"}, convolve}},
      {"max_pool2d",
       {{"x", "kernel_size"}, [](In in) { return max_pool2d(in.tensor(), in.whole(1)); }}},
      {"mse_loss",
       binary([](const Tensor& a, const Tensor& b) { return nn::functional::mse_loss(a, b); })},
      {"cross_entropy", {{"scores", "labels"}, classify}},
  };
  return all;
}

std::string signature_of(std::string_view name, const Function& function) {
  std::string text;
  for (const std::string_view parameter : function.parameters)
    text += str(text.empty() ? "" : ", ", parameter);
  return str(name, '(', text, ')');
}

Given bind_arguments(std::string_view name, const Function& function,
                     const std::vector<Argument>& arguments) {
  const auto& parameters = function.parameters;
  const std::string usage = "; it is " + signature_of(name, function);
  Given given{std::vector<std::optional<Value>>(parameters.size())};
  Value further;
  size_t next = 0;
  for (const auto& [keyword, value] : arguments) {
    if (keyword.empty() && next < parameters.size() && parameters[next].ends_with("...")) {
      further.items.push_back(value);
      continue;
    }
    const auto is_named = [wanted = keyword](std::string_view each) {
      return each.substr(0, each.find('?')) == wanted;
    };
    const size_t place =
        keyword.empty() ? next++ : std::ranges::find_if(parameters, is_named) - parameters.begin();
    SPOOLGRAD_CHECK(keyword.empty() || place < parameters.size(), name, " has no argument ",
                    keyword, usage);
    SPOOLGRAD_CHECK(place < parameters.size() && !given.has(place), name, " has too many arguments",
                    usage);
    given.slots[place] = value;
  }
  if (!further.items.empty())
    given.slots.back() = further.items.size() == 1 ? further.items[0] : further;
  for (size_t i = 0; i < parameters.size(); ++i) {
    SPOOLGRAD_CHECK(given.has(i) || parameters[i].ends_with('?'), name, " needs more arguments",
                    usage);
  }
  return given;
}

// `Operand` is a Tensor or a number, so that a number stays one on the tape.
template <class Operand>
Tensor apply_to_tensor(std::string_view symbol, Tensor a, const Operand& b) {
  if (symbol == "+") return a + b;
  if (symbol == "-") return a - b;
  if (symbol == "*") return a * b;
  if (symbol == "/") return a / b;
  if (symbol == "<") return a < b;
  if (symbol == ">") return a > b;
  if (symbol == "<=") return a <= b;
  if (symbol == ">=") return a >= b;
  if (symbol == "==") return a == b;
  if (symbol == "+=") return a += b;
  if (symbol == "-=") return a -= b;
  if (symbol == "*=") return a *= b;
  if (symbol == "/=") return a /= b;
  return a.pow(b);
}

Tensor apply_to_number(std::string_view symbol, double a, const Tensor& b) {
  if (symbol == "+") return a + b;
  if (symbol == "*") return a * b;
  return apply_to_tensor(symbol, tensor(a, kFloat32), b);
}

}  // namespace

Tensor Value::as_tensor() const {
  if (tensor.defined()) return tensor;
  if (number) return spoolgrad::tensor(*number, kFloat32);
  if (items.empty()) return zeros({0});
  const std::vector<Tensor> rows = Given{{*this}}.tensors(0);
  for (const Tensor& row : rows) {
    SPOOLGRAD_CHECK(row.is_same_size(rows[0]),
                    "the items of a list must have one shape, but here are ", rows[0].sizes(),
                    " and ", row.sizes());
  }
  return stack(rows);
}

double Value::as_number() const {
  SPOOLGRAD_CHECK(number || (tensor.defined() && tensor.dim() == 0), "this needs a single number");
  return number ? *number : tensor.item<double>();
}

int64_t Value::as_whole() const {
  const double x = as_number();
  SPOOLGRAD_CHECK(x == std::round(x), "this needs a whole number, not ", x);
  SPOOLGRAD_CHECK(std::abs(x) < 1e15, x, " is too large");
  return static_cast<int64_t>(x);
}

std::vector<int64_t> Value::as_wholes() const {
  if (!is_list()) return {as_whole()};
  std::vector<int64_t> all(items.size());
  std::ranges::transform(items, all.begin(), &Value::as_whole);
  return all;
}

Value call(std::string_view name, const std::vector<Argument>& arguments) {
  const auto found = functions().find(name);
  SPOOLGRAD_CHECK(found != functions().end(), "the playground has no function ", name,
                  "; see its list under Help");
  const Tensor result = found->second.run(bind_arguments(name, found->second, arguments));
  check_count(static_cast<double>(result.numel()));
  return result;
}

Value apply_operator(std::string_view symbol, const Value& a, const Value& b) {
  if (symbol == "@") return checked_matmul(a.as_tensor(), b.as_tensor());
  SPOOLGRAD_CHECK(a.tensor.defined() || b.tensor.defined() || !(a.is_list() || b.is_list()),
                  "Python would repeat or join these lists; for arithmetic, write tensor([...])");
  if (a.number && b.number) {
    const Tensor result = apply_to_tensor(symbol, tensor(*a.number, kFloat64), *b.number);
    return result.item<double>();
  }
  if (b.number) return apply_to_tensor(symbol, a.as_tensor(), *b.number);
  if (a.number) return apply_to_number(symbol, *a.number, b.as_tensor());
  const Tensor first = a.as_tensor(), second = b.as_tensor();
  check_broadcast(first, second);
  return apply_to_tensor(symbol, first, second);
}

std::vector<std::string> signatures() {
  std::vector<std::string> all;
  for (const auto& [name, function] : functions()) all.push_back(signature_of(name, function));
  return all;
}

}  // namespace playground
