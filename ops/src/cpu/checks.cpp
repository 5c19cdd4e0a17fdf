#include <algorithm>
#include <cmath>
#include <cstring>

#include "core/src/dtypes.h"
#include "ops/src/kernels/probability_check.h"
#include "ops/src/kernels/random.h"
#include "ops/src/kernels/require.h"
#include "ops/src/kernels/run.h"

// The kernels that check values: conditions, probabilities, and the parameters of distributions.

namespace spoolgrad::cpu {

template <>
void run(const kernels::Require& kernel, Pointers data) {
  const auto* first = data.get<const char>(0);
  const void* found = kernel.count > 0 ? std::memchr(first, 0, kernel.count) : nullptr;
  if (found == nullptr) return;
  kernels::Require::Unmet unmet = kernel.unmet;
  unmet.position = static_cast<const char*>(found) - first;
  unmet.fail();
}

template <>
void run(const kernels::CheckProbabilities& kernel, Pointers data) {
  detail::dispatch<float, double>("check", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const auto is_bad = [](T value) { return !kernels::is_probability(value); };
    for (const int operand : {0, 1}) {
      const T* first = data.get<T>(operand);
      const T* last = first + kernel.count;
      // Counting is vectorised, as a search that may stop early is not.
      if (std::count_if(first, last, is_bad) == 0) continue;
      kernels::BadProbability{operand == 1, *std::find_if(first, last, is_bad)}.fail();
    }
  });
}

template <>
void run(const kernels::CheckParameters& kernel, Pointers data) {
  for (int64_t i = 0; i < kernel.count; ++i) {
    const double value = kernel.dtype == kFloat32 ? data.get<float>(0)[i] : data.get<double>(0)[i];
    if (!kernel.accepts(value)) kernels::BadParameter{kernel.kind, i, value}.fail();
  }
}

template <>
void run(const kernels::CheckWeights& kernel, Pointers data) {
  for (int64_t row = 0; row < kernel.rows; ++row) {
    const double* weights = data.get<double>(0) + row * kernel.categories;
    int64_t positive = 0;
    double total = 0;
    for (int64_t i = 0; i < kernel.categories; ++i) {
      total += weights[i];
      const bool is_valid = weights[i] >= 0 && std::isfinite(total);
      if (!is_valid) kernels::BadWeights::invalid(row, i, weights[i]).fail();
      positive += weights[i] > 0 ? 1 : 0;
    }
    if (positive < kernel.needed) kernels::BadWeights::too_few(row, positive, kernel.needed).fail();
  }
}

}  // namespace spoolgrad::cpu
