// Exercise 11. A model that learns to predict the next token must not be shown that token.
#include <cmath>

#include "exercises.h"

namespace course {

Tensor attend_causally(const Tensor& query, const Tensor& key, const Tensor& value) {
  Tensor scores = query.matmul(key.mT()) / std::sqrt(query.size(-1));
  // TODO: hide key j from query i wherever j > i. triu and masked_fill will help.
  return scores.softmax(-1).matmul(value);
}

}  // namespace course
