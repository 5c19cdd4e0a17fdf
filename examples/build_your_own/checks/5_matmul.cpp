#include "../engine/5_matmul.h"

#include "gradients.h"
#include "products.h"

namespace mini::checks {
namespace {

void check_matmul() {
  part("product");
  for (int round = 0; round < 10; ++round) {
    require_product(product, whole(1, 6), whole(1, 6), whole(1, 6),
                    "Element [i, j] is the sum over k of a[i, k] * b[k, j].");
  }

  part("matmul");
  const int n = whole(2, 3);
  for (const Shape& sizes : {Shape{n, n, n}, Shape{n, n + 1, n + 2}}) {
    Tensor a = leaf(strided({sizes[0], sizes[1]})), b = leaf(strided({sizes[1], sizes[2]}));
    require_one_entry(matmul(a, b), "matmul", {a, b});
    require_same("The result", matmul(a, b)->value, product(a->value, b->value));
    require_gradients(
        "matmul", [&] { return matmul(a, b); }, {a, b},
        "Each gradient is a product of grad and the other matrix, transposed. Only one order gives "
        "the right shape.");
    require_own_copies(matmul(a, b), [&] { a = leaf(-a->value), b = leaf(-b->value); });
  }
}

const Check kMatmul(5, check_matmul);

}  // namespace
}  // namespace mini::checks
