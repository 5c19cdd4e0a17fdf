#pragma once

#include <cstdint>
#include <numeric>
#include <random>

#include "tests/cuda/emulator/src/runtime.h"

namespace cuda_emulator::detail {

struct Chance {
  std::mt19937_64 next{static_cast<uint64_t>(setting("CUDA_EMULATOR_SEED", 0))};
};

/// Calls `body` with each number below `count`, in an order that differs from call to call.
template <class Body>
void in_any_order(uint64_t count, const Body& body) {
  if (count == 1) return body(0);
  // Any step that shares no factor with the count reaches every number once.
  uint64_t index = the<Chance>().next() % count;
  uint64_t step = the<Chance>().next() % count;
  while (std::gcd(step, count) != 1) ++step;
  for (uint64_t done = 0; done < count; ++done) {
    body(index);
    index += step;
    if (index >= count) index -= count;
  }
}

}  // namespace cuda_emulator::detail
