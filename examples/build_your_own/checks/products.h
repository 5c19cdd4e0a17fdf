#pragma once

#include "arrays.h"

namespace mini::checks {

/// Tries one size, on row-major matrices and on strided ones.
inline void require_product(Array (*multiply)(const Array&, const Array&), int rows, int depth,
                            int columns, const std::string& hint) {
  for (const bool has_gaps : {false, true}) {
    Array a = strided({rows, depth}), b = strided({depth, columns});
    if (!has_gaps) a = contiguous(a), b = contiguous(b);
    const auto wanted = [&](const Shape& at) {
      double total = 0;
      for (int k = 0; k < depth; ++k) total += element(a, {at[0], k}) * element(b, {k, at[1]});
      return total;
    };
    require_array(
        text(show(a.shape), " times ", show(b.shape)), multiply(a, b), {rows, columns}, wanted,
        has_gaps
            ? "These matrices are not row-major. Make them contiguous first, or use their strides."
            : hint);
  }
}

}  // namespace mini::checks
