#pragma once

// Assignment 6: a loss that does not overflow.

#include "5_matmul.h"

namespace mini {

/// For each row of a matrix of scores, the logarithms of its softmax.
inline Array log_softmax(const Array& scores) {
  // BEGIN SOLUTION
  const int rows = scores.shape[0];
  Array largest = zeros({rows, 1});
  for (int i = 0; i < rows; ++i) {
    const std::vector<float> row = values(slice(scores, 0, i, i + 1));
    largest.data()[i] = *std::max_element(row.begin(), row.end());
  }
  const Array shifted = scores - largest;
  return shifted - log(sum_to(exp(shifted), {rows, 1}));
  // END SOLUTION
}

/// The mean over the rows of -log_softmax(scores)[row][label of the row]. It has the shape {}, and
/// is one entry "cross_entropy".
inline Tensor cross_entropy(const Tensor& scores, const std::vector<int>& labels) {
  // BEGIN SOLUTION
  const int rows = scores->value.shape[0];
  const Array log_p = log_softmax(scores->value), slopes = exp(log_p);
  float total = 0;
  for (int i = 0; i < rows; ++i) {
    total -= log_p.at({i, labels[i]});
    slopes.at({i, labels[i]}) -= 1;
  }
  return record("cross_entropy", scalar(total / rows), {scores}, [slopes, rows](const Array& grad) {
    return std::vector{grad / scalar(rows) * slopes};
  });
  // END SOLUTION
}

}  // namespace mini
