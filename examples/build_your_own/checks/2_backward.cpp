#include "../engine/2_backward.h"

#include "../../grader/check.h"

namespace mini::checks {
namespace {

using namespace grader;

double gradient_at(const Var<double>& entry) {
  if (!entry->grad) throw std::runtime_error("An entry of the tape got no gradient.");
  return *entry->grad;
}

// The same random program for the same seed, on numbers or on entries.
template <class T>
T random_program(unsigned seed, const T& x, const T& y) {
  std::mt19937 choices(seed);
  std::vector<T> results{x, y, x * y};
  for (int i = 0; i < 8; ++i) {
    const T last = results.back(), other = results[choices() % results.size()];
    results.push_back(choices() % 2 == 0 ? last + other : last * other / (last + other));
  }
  return results.back();
}

void check_backward() {
  part("add_gradient");
  const Var<double> lone = leaf(1.0);
  const double first = real(1, 2), second = real(1, 2);
  add_gradient(lone, first);
  add_gradient(lone, second);
  require_near("The sum of two gradients", gradient_at(lone), first + second);

  part("x * x");
  const Var<double> x = leaf(real(2, 3)), square = x * x;
  try {
    backward(square, first);
  } catch (const std::bad_function_call&) {
    require(false, "A leaf has no derivative to call. Skip the leaves.");
  }
  require_near(text("With a gradient of ", first, " for the result, that of x = ", x->value),
               gradient_at(x), first * 2 * x->value,
               "x is both inputs, and gets the sum of two shares.");

  part("random programs");
  for (int round = 0; round < 30; ++round) {
    const auto seed = static_cast<unsigned>(generator());
    const double u = real(1, 2), v = real(1, 2), h = 1e-6;
    const Var<double> a = leaf(u), b = leaf(v), result = random_program(seed, a, b);
    backward(result);
    const char* hint =
        "An entry's gradient must be complete before it is passed on. Go from the newest to the "
        "oldest.";
    require_near("The gradient of a", gradient_at(a),
                 (random_program(seed, u + h, v) - result->value) / h, hint);
    require_near("The gradient of b", gradient_at(b),
                 (random_program(seed, u, v + h) - result->value) / h, hint);
  }

  part("each derivative runs once");
  int calls = 0;
  const Var<double> shared = record("counted", 1.0, {x}, [&](double grad) {
    ++calls;
    return std::vector{grad};
  });
  backward(shared * shared + shared);
  require(calls == 1, "The derivative of an entry with three uses ran ", calls,
          " times. Following each path takes exponential time: collect its whole gradient first.");

  part("a second call");
  const Var<double> w = leaf(real(2, 3)), middle = w * w, loss = middle + middle;
  backward(loss);
  backward(loss);
  require_near("After two calls, the gradient of an entry that is no leaf", gradient_at(middle), 2,
               "Empty those grads before you start.");
  require_near("After two calls, the gradient of a leaf", gradient_at(w), 8 * w->value,
               "A leaf keeps what it had, and adds to it.");
  backward(w);
  require_near("After backward from the leaf itself, its gradient", gradient_at(w),
               8 * w->value + 1, "The root, too, gets its gradient through add_gradient.");
}

const Check kBackward(2, check_backward);

}  // namespace
}  // namespace mini::checks
