#include "gradients.h"

namespace mini::checks {
namespace {

// The index in `shape` that a broadcast index reads.
Shape source_of(const Shape& index, const Shape& shape) {
  Shape source(index.end() - std::ssize(shape), index.end());
  for (size_t dim = 0; dim < shape.size(); ++dim) source[dim] %= shape[dim];
  return source;
}

struct Pair {
  Shape a, b, both;
};

void check_broadcast() {
  const int n = whole(2, 3), m = whole(4, 5), k = 6;
  const Pair pairs[] = {{{n, m}, {n, m}, {n, m}},
                        {{n, m}, {m}, {n, m}},
                        {{m}, {n, 1}, {n, m}},
                        {{}, {n}, {n}},
                        {{1, m, 1}, {k, 1, n}, {k, m, n}},
                        {{n, n}, {n, 1}, {n, n}},
                        {{}, {}, {}}};

  part("broadcast_shape");
  for (const auto& [a, b, both] : pairs) {
    require(broadcast_shape(a, b) == both && broadcast_shape(b, a) == both, show(a), " and ",
            show(b), ", in either order, should give ", show(both),
            ".\nLine them up on the right.");
  }
  require(refuses([&] {
            broadcast_shape({n, m}, {n});
          }),
          show({n, m}), " and ", show({n}),
          " do not fit, so it should throw std::invalid_argument.");

  require(broadcast_shape({0}, {1}) == Shape{0},
          "[0] and [1] should give [0]: it is the size 1 that changes.");

  part("expand");
  for (const Pair& pair : pairs) {
    const Array a = strided(pair.a), view = expand(a, pair.both);
    require(view.storage == a.storage,
            "expand should share the storage. Which stride reads the same number again and again?");
    require_array(text(show(pair.a), " expanded to ", show(pair.both)), view, pair.both,
                  [&](const Shape& at) { return element(a, source_of(at, pair.a)); });
  }

  part("zip");
  for (const Pair& pair : pairs) {
    const Array a = strided(pair.a), b = strided(pair.b);
    require_array(
        text(show(pair.a), " - ", show(pair.b)), a - b, pair.both,
        [&](const Shape& at) {
          return element(a, source_of(at, pair.a)) - element(b, source_of(at, pair.b));
        },
        "Expand both, and remember that either may have any strides.");
  }

  part("sum_to");
  for (const Pair& pair : pairs) {
    const Array all = strided(pair.both);
    const auto wanted = [&](const Shape& target) {
      double total = 0;
      for (const Shape& at : indices_of(pair.both))
        total += source_of(at, pair.b) == target ? element(all, at) : 0;
      return total;
    };
    require_array(text(show(pair.both), " summed to ", show(pair.b)), sum_to(all, pair.b), pair.b,
                  wanted, "Sum along each dimension that is missing or has the size 1.");
  }

  part("gradients");
  for (const Pair& pair : pairs) {
    const Tensor a = leaf(strided(pair.a, 1, 2)), b = leaf(strided(pair.b, 1, 2));
    require_gradients(
        text("a * b + a / b, for ", show(pair.a), " and ", show(pair.b), ','),
        [&] { return a * b + a / b; }, {a, b}, "Does your add_gradient call fitted?");
  }
  const Tensor x = leaf(strided({n, m}, 1, 2));
  require_gradients(
      "exp(x) - relu(log(x + x))", [&] { return exp(x) - relu(log(x + x)); }, {x}, "");

  part("sum");
  require_one_entry(sum(x), "sum", {x});
  require_same("The sum", sum(x)->value, sum_to(x->value, {}));
  require_gradients(
      "sum", [&] { return sum(x); }, {x}, "Every element gets the gradient of the sum.");
  Tensor argument = x;
  require_own_copies(sum(argument), [&] { argument = leaf(strided({n})); });
}

const Check kBroadcast(4, check_broadcast);

}  // namespace
}  // namespace mini::checks
