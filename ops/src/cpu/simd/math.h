#pragma once

#include <concepts>
#include <type_traits>

#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/cpu/simd/pow.h"
#include "ops/src/cpu/simd/trigonometry.h"
#include "ops/src/cpu/simd/vec.h"
#include "ops/src/lane/math.h"

// The elementary functions of a Vec. exp_log.h, pow.h and trigonometry.h vectorise the real ones;
// complex ones are computed lane by lane, in lane/math.h. Real results are within 4 ULP and follow
// IEEE at zeros, infinities, NaN and denormals.
namespace spoolgrad::cpu {

template <class T>
[[gnu::always_inline]] inline Vec<T> pow(Vec<T> base, std::type_identity_t<Vec<T>> exponent) {
  // Pairs of doubles need a multiply-add that rounds once.
  if constexpr (std::same_as<T, float> || (std::same_as<T, double> && packet::kHasFma)) {
    return simd_detail::real_pow(base, exponent);
  } else {
    return per_lane([](auto a, auto b) { return pow(a, b); }, base, exponent);
  }
}

template <kernels::Literal S, class T>
[[gnu::always_inline]] inline Vec<T> pow(S base, Vec<T> exponent) {
  return pow(Vec<T>(base), exponent);
}

}  // namespace spoolgrad::cpu
