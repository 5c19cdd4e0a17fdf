#include "ops/src/kernels/probability_check.h"

#include <algorithm>

#include "core/src/dtypes.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {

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

}  // namespace spoolgrad::cpu
