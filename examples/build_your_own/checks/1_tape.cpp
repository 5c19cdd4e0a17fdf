#include "../engine/1_tape.h"

#include "hints.h"

namespace mini::checks {
namespace {

using namespace grader;
using Number = Var<double>;

// `function` takes two numbers or two entries, and uses the first `arity` of them.
template <class Function>
void check_operation(const std::string& name, size_t arity, double lowest,
                     const Function& function) {
  part(name);
  for (int round = 0; round < 20; ++round) {
    const double x = real(lowest, 3), z = real(0.5, 3), grad = real(2, 3), h = 1e-7;
    Number a = leaf(x), b = leaf(z), y = function(a, b);
    std::vector<Number> inputs{a, b};
    inputs.resize(arity);
    const std::string call = arity == 1 ? text(name, " of ", x) : text(name, " of ", x, " and ", z);
    require_near(call, y->value, function(x, z));
    require(y->operation == name && y->inputs == inputs && y->derivative,
            "The result should be one entry \"", name,
            "\", with the arguments as its inputs, in order, and a derivative.");

    const std::vector<double> shares = y->derivative(grad);
    a = leaf(-x), b = leaf(z + 1);
    require(y->derivative(grad) == shares, kCaptureHint);
    const double changes[] = {function(x + h, z) - y->value, function(x, z + h) - y->value};
    require(shares.size() == arity, "The derivative should give one gradient for each input.");
    for (size_t i = 0; i < arity; ++i) {
      require_near(text("For ", call, " and a grad of ", grad, ", the gradient of input ", i),
                   shares[i], grad * changes[i] / h,
                   "It is grad times the slope in the page's table. If you have that, does the "
                   "lambda capture by value?");
    }
    const std::weak_ptr<Entry<double>> watcher = y;
    y.reset();
    require(
        watcher.expired(),
        "The entry is never freed. Does its derivative hold the entry itself? Capture its value.");
  }
}

void check_tape() {
  part("record");
  const Number a = leaf(real(1, 2)), b = leaf(real(1, 2));
  const Number sum = a + b;
  require(a->number < b->number && b->number < sum->number,
          "Each entry should have a higher number than the one before. Use entries_made.");
  require(!sum->grad, "A new entry should have no grad.");
  check_operation("add", 2, -3, [](const auto& x, const auto& y) { return x + y; });
  check_operation("sub", 2, -3, [](const auto& x, const auto& y) { return x - y; });
  check_operation("mul", 2, -3, [](const auto& x, const auto& y) { return x * y; });
  check_operation("div", 2, -3, [](const auto& x, const auto& y) { return x / y; });
  check_operation("exp", 1, -3, [](const auto& x, const auto&) { return exp(x); });
  check_operation("log", 1, 0.5, [](const auto& x, const auto&) { return log(x); });
  check_operation("relu", 1, -3, [](const auto& x, const auto&) {
    if constexpr (std::is_same_v<decltype(x), const double&>) {
      return std::max(x, 0.0);
    } else {
      return relu(x);
    }
  });

  part("tape_of");
  for (const int length : {0, 3, 8, 200}) {
    if (length == 200) part("tape_of, where there are far more paths than entries");
    std::vector<Number> wanted{leaf(1.0)}, unused;
    for (int i = 0; i < length; ++i) {
      wanted.push_back(wanted[whole(std::max(i - 2, 0), i)] + wanted.back());
      unused.push_back(wanted.back() + a);
    }
    const std::vector<Number> tape = tape_of(wanted.back());
    require(tape.size() == wanted.size(), "The tape should have ", wanted.size(), " entries, not ",
            tape.size(),
            ".\nAn entry that is used twice is listed once, and one that does not lead to the root "
            "is not listed.");
    require(tape == wanted, "The entries are in the wrong order. Sort them by their numbers.");
  }
  require(tape_of(b + a)[0] == a,
          "The entries are in the wrong order. Sort them by their numbers.");
}

const Check kTape(1, check_tape);

}  // namespace
}  // namespace mini::checks
