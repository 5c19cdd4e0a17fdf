// Times forward and backward through five operations on a million numbers, on one thread.
#include "../engine/9_fusion.h"

#include <cstdio>

#include "../engine/7_modules.h"
#include "../given/timing.h"

#if defined(WITH_SPOOLGRAD)
#include <spoolgrad/spoolgrad.h>
#endif

int main() {
  constexpr int kSize = 1'000'000;
  // It serves floats, Duals, your tensors and spoolgrad's.
  const auto formula = [](const auto& v) { return ((v * v + v) * v - v) * v; };
  const auto report = [](const char* name, const auto& work) {
    std::printf("%-20s %6.2f ms\n", name, mini::milliseconds_of(work));
  };
  const mini::Array input = mini::uniform({kSize}, 1), grad = mini::uniform({kSize}, 1);
  report("five entries", [&] { backward(formula(leaf(input)), grad); });
  report("fuse", [&] { backward(fuse(leaf(input), formula), grad); });

#if defined(WITH_SPOOLGRAD)
  spoolgrad::set_num_threads(1);
  const spoolgrad::Tensor x = spoolgrad::rand({kSize}, spoolgrad::requires_grad());
  const spoolgrad::Tensor arriving = spoolgrad::rand({kSize});
  const auto step = [&] { return spoolgrad::autograd::grad({formula(x)}, {x}, {arriving})[0]; };
  auto captured = spoolgrad::capture_static(step);
  report("spoolgrad", step);
  report("spoolgrad, captured", [&] { captured(); });
#endif
}
