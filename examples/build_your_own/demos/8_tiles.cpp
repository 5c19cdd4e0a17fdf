// Times three matrix products, each on one thread.
#include "../engine/8_tiles.h"

#include <cstdio>

#include "../engine/7_modules.h"
#include "../given/timing.h"

#if defined(WITH_SPOOLGRAD)
#include <spoolgrad/spoolgrad.h>
#endif

int main() {
  constexpr int kSize = 600;
  const auto report = [](const char* name, const auto& work) {
    const double time = mini::milliseconds_of(work);
    std::printf("%-14s %6.2f ms %5.0f GFLOP/s\n", name, time, 2e-6 * kSize * kSize * kSize / time);
  };
  const mini::Array a = mini::uniform({kSize, kSize}, 1), b = mini::uniform({kSize, kSize}, 1);
  mini::Array result;
  report("product", [&] { result = product(a, b); });
  report("tiled_product", [&] { result = tiled_product(a, b); });

#if defined(WITH_SPOOLGRAD)
  spoolgrad::set_num_threads(1);
  const spoolgrad::Tensor c = spoolgrad::randn({kSize, kSize}),
                          d = spoolgrad::randn({kSize, kSize});
  report("spoolgrad", [&] { c.mm(d); });
#endif
}
