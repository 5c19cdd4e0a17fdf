// Solution 11. exp(-inf) is 0. Masking before the softmax leaves weights that still add up to 1.
#include <cmath>

#include "exercises.h"

namespace course {

Tensor attend_causally(const Tensor& query, const Tensor& key, const Tensor& value) {
  Tensor scores = query.matmul(key.mT()) / std::sqrt(query.size(-1));
  const Tensor future = ones({query.size(-2), key.size(-2)}, kBool).triu(1);
  return scores.masked_fill(future, -INFINITY).softmax(-1).matmul(value);
}

}  // namespace course
