#include "ops/src/cpu/unrolled_loops.h"

#include <array>
#include <utility>

#include "ops/src/cpu/map.h"

// On data in the first-level cache, as in a fused run, an instruction or two of arithmetic would
// spend half its time on the loop around it. So these know which arguments are repeated, keep those
// in registers, and take four steps at once. That is too much code to give every formula.

namespace spoolgrad::cpu {
namespace {

template <class Part, unsigned kRepeated, size_t... K>
void run_unrolled(void* result, const void* const* arguments, unsigned /*repeated*/,
                  int64_t count) {
  using V = Vec<float>;
  constexpr int64_t kAtOnce = 4 * V::kLanes;
  constexpr bool kIsRepeated[] = {(kRepeated >> K & 1U) != 0 ...};
  auto* out = static_cast<float*>(result);
  const float* in[] = {static_cast<const float*>(arguments[K])...};
  const V firsts[] = {V(*in[K])...};
  const int64_t whole = count & -kAtOnce;
  for (int64_t i = 0; i < whole; i += kAtOnce) {
#pragma GCC unroll 4
    for (int64_t j = 0; j < kAtOnce; j += V::kLanes) {
      Part::template apply<V>((kIsRepeated[K] ? firsts[K] : V::load(in[K] + i + j))...)
          .store(out + i + j);
    }
  }
  if (whole == count) return;
  const void* rest[] = {in[K] + (kIsRepeated[K] ? 0 : whole)...};
  map_loop<Part, float, K...>(out + whole, rest, kRepeated, count - whole);
}

template <class Formula>
MapLoop unrolled_loop_of(unsigned repeated) {
  using Part = formulas::Part<Formula, kernels::Map::kForward>;
  static constexpr auto kLoops = []<unsigned... kMask, size_t... K>(
      std::integer_sequence<unsigned, kMask...>, std::index_sequence<K...>) {
    return std::array<MapLoop, sizeof...(kMask)>{run_unrolled<Part, kMask, K...>...};
  }
  (std::make_integer_sequence<unsigned, 1U << Part::kArguments>(),
   std::make_index_sequence<Part::kArguments>());
  return kLoops[repeated];
}

}  // namespace

MapLoop unrolled_loop(const kernels::Map& map, unsigned repeated) {
  using formulas::kNumberOf;
  if (map.compute != kFloat32) return nullptr;
  // The derivatives of a real product are products too.
  if (map.formula == kNumberOf<formulas::Mul>) return unrolled_loop_of<formulas::Mul>(repeated);
  if (map.part != kernels::Map::kForward) return nullptr;
  switch (map.formula) {
    case kNumberOf<formulas::Add>:
      return unrolled_loop_of<formulas::Add>(repeated);
    case kNumberOf<formulas::Sub>:
      return unrolled_loop_of<formulas::Sub>(repeated);
    case kNumberOf<formulas::Neg>:
      return unrolled_loop_of<formulas::Neg>(repeated);
    case kNumberOf<formulas::Addcmul>:
      return unrolled_loop_of<formulas::Addcmul>(repeated);
    default:
      return nullptr;
  }
}

}  // namespace spoolgrad::cpu
