// A recursive descent parser that computes as it reads: each rule of the grammar is a function.

#include "playground/src/interpreter.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <numbers>

#include "playground/src/tokens.h"

namespace playground {
namespace {

using spoolgrad::str;
using Words = std::initializer_list<std::string_view>;

constexpr size_t kMaxBytes = 10'000;
constexpr int kMaxDepth = 50;

bool is_among(std::string_view word, Words words) {
  return std::ranges::find(words, word) != words.end();
}

bool is_end(const Token& token) {
  return token.kind == Token::kEndOfLine || token.kind == Token::kEnd;
}

// The library's errors get a place in the code.
template <class Work>
auto blaming(std::string_view place, const Work& work) try {
  return work();
} catch (const spoolgrad::Error& error) {
  std::string message = error.msg();
  // The playground has no such guard.
  if (const size_t advice = message.find("update it under NoGradGuard");
      advice != std::string::npos) {
    message.replace(advice, std::string::npos, "make it a constant, with requires_grad=False");
  }
  throw CodeError(message, place);
}

std::string subscript(int number) {
  std::string text;
  for (const char digit : std::to_string(number))
    text += {'\xE2', '\x82', static_cast<char>(0x80 + digit - '0')};
  return text;
}

class Interpreter {
 public:
  explicit Interpreter(std::string_view code) : tokens_(tokens_of(code)) {}

  Outcome run() {
    while (peek().kind != Token::kEnd) {
      if (peek().kind != Token::kEndOfLine) blaming(peek().text, [&] { statement(); });
      if (peek().kind != Token::kEnd) expect_end_of_line();
    }
    if (!last_.defined())
      throw CodeError("write a line or two, such as x = 3 and then x * x", peek().text);
    return {chosen_root_.defined() ? chosen_root_ : last_, leaves_};
  }

 private:
  const Token& peek(size_t ahead = 0) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
  }
  std::string_view take() { return tokens_[next_++].text; }
  bool accept(std::string_view text) { return peek().text == text && !take().empty(); }

  [[noreturn]] void fail_expecting(const std::string& wanted) const {
    if (is_end(peek()))
      throw CodeError(str("expected ", wanted, ", but the line ends"), peek().text.substr(0, 0));
    throw CodeError(str("expected ", wanted, " here"), peek().text);
  }
  void expect(std::string_view text) {
    if (!accept(text)) fail_expecting(std::string(text));
  }
  void expect_end_of_line() {
    if (peek().kind != Token::kEndOfLine)
      fail_expecting("an operator, such as *, or the end of the line");
    take();
  }

  // Every gradient is shown anyway, and every value is on the tape.
  bool is_idle_line() const {
    const bool reads_grad = peek(1).text == "." && peek(2).text == "grad" &&
                            (is_end(peek(3)) || (peek(3).text == "(" && is_end(peek(5))));
    return reads_grad ||
           is_among(peek().text, {"import", "from", "using", "print", "SHOW", "cout"});
  }

  void statement() {
    skip_namespaces();
    if (is_idle_line()) {
      while (!is_end(peek())) take();
      return;
    }
    if (chosen_root_.defined()) {
      throw CodeError("the playground shows one backward pass, so backward() must come last",
                      peek().text);
    }
    if (is_among(peek().text, {"for", "while", "if", "def", "class", "struct", "void", "with",
                               "try", "return"})) {
      throw CodeError("the playground has no loops, branches or definitions; write the lines out",
                      peek().text);
    }
    while (is_among(peek().text, {"const", "auto", "Tensor", "float", "double", "int"}) &&
           peek(1).kind == Token::kName) {
      take();
      skip_namespaces();
    }
    if (accept("manual_seed")) return spoolgrad::manual_seed(atom().as_whole());
    is_constant_ = false;
    if (peek().kind == Token::kName && peek(1).text == "=") {
      const std::string_view name = take();
      take();
      return assign(name, expression().as_tensor());
    }
    const auto first_name = variables_.find(peek().text);
    last_ = expression().as_tensor();
    if (!is_among(peek().text, {"=", "+=", "-=", "*=", "/="})) return;
    if (first_name == variables_.end() || !last_.is_alias_of(first_name->second)) {
      throw CodeError("only a variable, or a part of one, can be assigned", peek().text);
    }
    write_to(last_);
    last_ = first_name->second;  // after y[0] = 0, the line's value is y
  }

  Tensor make_leaf(const Tensor& x) {
    if (!x.requires_grad()) leaves_.push_back(x.requires_grad_());
    return x;
  }

  // Numbers that are given a name become a leaf, so that a beginner need not ask for gradients.
  void assign(std::string_view name, Tensor value) {
    if (!value.requires_grad() && !is_constant_ && value.is_floating_point()) {
      value = make_leaf(value.clone());
    }
    const int count = ++assignments_[name];
    if (value.name().empty()) value.set_name(str(name, count > 1 ? subscript(count) : ""));
    last_ = variables_[name] = value;
  }

  void write_to(const Tensor& target) {
    const std::string_view symbol = take();
    const Value value = expression();
    blaming(symbol, [&] {
      if (symbol == "=") {
        target.copy_(value.as_tensor());
      } else {
        apply_operator(symbol, target, value);
      }
    });
  }

  Value chain(Words symbols, Value (Interpreter::*operand)()) {
    Value value = (this->*operand)();
    while (is_among(peek().text, symbols)) {
      const std::string_view symbol = take();
      const Value other = (this->*operand)();
      value = blaming(symbol, [&] { return apply_operator(symbol, value, other); });
    }
    return value;
  }

  Value expression() {
    Value value = sum();
    if (!is_among(peek().text, {"<", ">", "<=", ">=", "=="})) return value;
    const std::string_view symbol = take();
    const Value other = sum();
    return blaming(symbol, [&] { return apply_operator(symbol, value, other); });
  }
  Value sum() { return chain({"+", "-"}, &Interpreter::product); }
  Value product() { return chain({"*", "/", "@"}, &Interpreter::signed_power); }

  // -x ** 2 is -(x ** 2), and a ** b ** c is a ** (b ** c). All nesting passes through here.
  Value signed_power() {
    if (++depth_ > kMaxDepth) throw CodeError("this is nested too deeply", peek().text);
    Value value;
    if (accept("+")) {
      value = signed_power();
    } else if (peek().text == "-") {
      const std::string_view symbol = take();
      const Value other = signed_power();
      value = other.number ? Value(-*other.number) : blaming(symbol, [&] {
        return call("neg", {{"", other}});
      });
    } else {
      value = postfix();
      if (is_among(peek().text, {"**", "^"})) {
        const std::string_view symbol = take();
        const Value exponent = signed_power();
        value = blaming(symbol, [&] { return apply_operator("**", value, exponent); });
      }
    }
    --depth_;
    return value;
  }

  Value postfix() {
    Value value = atom();
    for (;;) {
      if (peek().text == "[") {
        value = blaming(take(), [&] { return indexed(value.as_tensor()); });
      } else if (accept(".")) {
        if (peek().kind != Token::kName) fail_expecting("a function's name");
        value = member(take(), value);
      } else {
        return value;
      }
    }
  }

  Tensor indexed(Tensor x) {
    int64_t dim = 0;
    do {
      std::optional<int64_t> start, end;
      if (peek().text != ":") start = expression().as_whole();
      if (start && peek().text != ":") {
        x = x.select(dim, *start);
        continue;
      }
      expect(":");
      if (!is_among(peek().text, {",", "]"})) end = expression().as_whole();
      if (start || end) x = x.slice(dim, start, end);
      ++dim;
    } while (accept(","));
    expect("]");
    return x;
  }

  Value member(std::string_view name, const Value& self) {
    if (name == "T") return blaming(name, [&] { return call("t", {{"", self}}); });
    if (name == "grad")
      throw CodeError("the gradients are shown below the code, so no line needs to ask for them",
                      name);
    if (!is_among(name, {"backward", "requires_grad_", "set_name"}))
      return finish_call(name, {{"", self}});
    expect("(");
    if (name == "set_name") {
      // A variable has its own name here.
      while (peek().text != ")" && peek().kind != Token::kEnd) take();
    }
    if (name == "requires_grad_" && is_among(peek().text, {"True", "true"})) take();
    if (!accept(")"))
      throw CodeError(str("in the playground, ", name, " takes no argument"), peek().text);
    if (name == "backward") chosen_root_ = self.as_tensor();
    return name == "requires_grad_" ? blaming(name, [&] { return make_leaf(self.as_tensor()); })
                                    : self;
  }

  Value finish_call(std::string_view name, std::vector<Argument> arguments) {
    expect("(");
    std::optional<bool> requires_grad;
    while (!accept(")")) {
      skip_namespaces();
      if (accept("requires_grad")) {
        requires_grad = take_requires_grad(name);
      } else if (peek().kind == Token::kName && peek(1).text == "=") {
        const std::string_view keyword = take();
        take();
        arguments.push_back({keyword, expression()});
      } else {
        arguments.push_back({"", expression()});
      }
      if (peek().text != ")" && !accept(",")) fail_expecting(", or )");
    }
    is_constant_ |= name == "detach" || requires_grad == false;
    const Value result = blaming(name, [&] { return call(name, arguments); });
    return requires_grad == true ? make_leaf(result.tensor) : result;
  }

  // requires_grad=False in Python, and requires_grad() or requires_grad(false) in C++.
  bool take_requires_grad(std::string_view function) {
    if (!is_among(function, {"tensor", "zeros", "ones", "rand", "randn", "arange"})) {
      throw CodeError("only a function that makes a tensor takes requires_grad", function);
    }
    const bool is_call = accept("(");
    if (!is_call) expect("=");
    const bool is_wanted = (is_call && peek().text == ")") || expression().as_number() != 0;
    if (is_call) expect(")");
    return is_wanted;
  }

  void skip_namespaces() {
    while (is_among(peek().text, {"torch", "spoolgrad", "nn", "functional", "F", "std"}) &&
           is_among(peek(1).text, {".", "::"}) && !variables_.contains(peek().text)) {
      next_ += 2;
    }
  }

  Value atom() {
    skip_namespaces();
    if (peek().kind == Token::kNumber) return number(take());
    if (peek().kind == Token::kName) {
      const std::string_view name = take();
      return peek().text == "(" ? finish_call(name, {}) : variable(name);
    }
    if (accept("[")) return rest_of_list({}, "]");
    if (accept("{")) return rest_of_list({}, "}");
    if (!accept("(")) fail_expecting("a number, a name or a bracket");
    Value inside = expression();
    if (accept(",")) return rest_of_list({inside}, ")");
    expect(")");
    return inside;
  }

  Value rest_of_list(std::vector<Value> first, std::string_view closing) {
    Value list;
    list.items = std::move(first);
    while (!accept(closing)) {
      list.items.push_back(expression());
      if (peek().text != closing && !accept(",")) fail_expecting(str(", or ", closing));
    }
    return list;
  }

  static double number(std::string_view text) {
    const std::string digits(text);
    char* end = nullptr;
    const double value = std::strtod(digits.c_str(), &end);
    if (!is_among(end, {"", "f", "F"}))
      throw CodeError("this is not a number; a product needs a *, as in 2 * x", text);
    return value;
  }

  Value variable(std::string_view name) {
    if (const auto found = variables_.find(name); found != variables_.end()) {
      // What is computed from constants alone stays one.
      is_constant_ |= !found->second.requires_grad();
      return found->second;
    }
    if (is_among(name, {"True", "true", "False", "false"}))
      return is_among(name, {"True", "true"}) ? 1.0 : 0.0;
    if (name == "pi") return std::numbers::pi;
    if (name == "inf") return HUGE_VAL;
    for (const char* sign : {"−", "×", "·", "÷", "²", "³"}) {
      if (name.find(sign) == std::string_view::npos) continue;
      throw CodeError(str("write -, *, / or ** in place of ", sign), name);
    }
    throw CodeError(
        str(name, " has no value; give it one on an earlier line, as in ", name, " = 2"), name);
  }

  std::vector<Token> tokens_;
  size_t next_ = 0;
  int depth_ = 0;
  bool is_constant_ = false;  // whether the line has asked for no gradient
  std::map<std::string_view, Tensor> variables_;
  std::map<std::string_view, int> assignments_;
  std::vector<Tensor> leaves_;
  Tensor last_, chosen_root_;
};

}  // namespace

Outcome run_code(std::string_view code) {
  if (code.size() > kMaxBytes) {
    throw CodeError(str("the playground takes at most ", kMaxBytes, " bytes of code"),
                    code.substr(0, 0));
  }
  return Interpreter(code).run();
}

}  // namespace playground
