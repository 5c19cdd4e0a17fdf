#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "cuda/src/elements.cuh"
#include "ops/src/kernels/indexing.h"
#include "ops/src/kernels/run.h"

// What the kernels Take and Put share.

namespace spoolgrad::cuda {

/// Their operands.
enum : uint8_t { kTensor, kIndices, kValues };

/// Calls `body` with a type of `bytes` bytes, for elements that are only moved.
template <class Body>
void dispatch_size(size_t bytes, Pointers data, const Body& body) {
  const auto starts = reinterpret_cast<uintptr_t>(data.get(kTensor)) |
                      reinterpret_cast<uintptr_t>(data.get(kValues));
  if (starts % bytes != 0) {  // borrowed complex numbers may be aligned to half their size only
    if (bytes == 8) return body(std::type_identity<Complex<float>>());
    return body(std::type_identity<Complex<double>>());
  }
  if (bytes == 1) return body(std::type_identity<uint8_t>());
  if (bytes == 2) return body(std::type_identity<uint16_t>());
  if (bytes == 4) return body(std::type_identity<uint32_t>());
  if (bytes == 8) return body(std::type_identity<uint64_t>());
  body(std::type_identity<Pack<uint64_t>>());
}

}  // namespace spoolgrad::cuda
