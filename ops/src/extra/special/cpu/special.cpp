#include "ops/src/kernels/special.h"
#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/draws.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

struct SerialSource {
  double uniform() const {
    double fraction = 0;
    draw_fractions(stream, &fraction, 1);
    return fraction;
  }
  double normal() const { return next_normal(stream); }

  RandomStream& stream;
};

}  // namespace

template <>
void run(const kernels::Special& kernel, Pointers data) {
  constexpr int64_t kCost = 100;
  detail::dispatch<float, double>("special", kernel.dtype, [&](auto type) {
    using T = typename decltype(type)::type;
    detail::parallel_for(kernel.count, kCost, [&](int64_t begin, int64_t end) {
      for (int64_t i = begin; i < end; ++i) {
        kernel.compute(i, data.get<T>(0), data.get<const T>(1), data.get<const T>(2));
      }
    });
  });
}

template <>
void run(const kernels::DrawByRejection& kernel, Pointers data) {
  SerialSource source{*data.get<RandomStream>(1)};
  for (int64_t i = 0; i < kernel.count; ++i) {
    data.get<double>(0)[i] = kernel.draw(data.get<const double>(2)[i], source);
  }
}

}  // namespace spoolgrad::cpu
