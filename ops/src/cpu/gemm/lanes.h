#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "ops/src/cpu/gemm/gemm.h"
#include "ops/src/cpu/half_arrays.h"
#include "ops/src/cpu/simd/vec.h"

// Loads and stores up to one vector. A 16-bit float is widened on its way into the register, and
// rounded on its way out.

namespace spoolgrad::cpu {

template <class T>
[[gnu::always_inline]] inline Vec<T> load_vector(const T* source) {
  return Vec<T>::load(source);
}

using HalfRegister [[gnu::vector_size(packet::kBytes / 2)]] = uint16_t;

/// The bits of 16-bit floats, each in the lower half of a lane.
template <SixteenBitFloat T>
[[gnu::always_inline]] inline Vec<int32_t> load_bits(const T* source) {
  HalfRegister bits;
  std::memcpy(&bits, source, sizeof(bits));
  // GCC 12 would convert the two halves of a long vector apart.
#if defined(EIGEN_VECTORIZE_AVX512)
  return std::bit_cast<Vec<int32_t>>(_mm512_cvtepu16_epi32(std::bit_cast<__m256i>(bits)));
#elif defined(__AVX2__)
  return std::bit_cast<Vec<int32_t>>(_mm256_cvtepu16_epi32(std::bit_cast<__m128i>(bits)));
#else
  return Vec<int32_t>(__builtin_convertvector(bits, packet::Register<int32_t>));
#endif
}

[[gnu::always_inline]] inline Vec<float> load_vector(const BFloat16* source) {
  return std::bit_cast<Vec<float>>(load_bits(source) << 16);
}

[[gnu::always_inline]] inline Vec<float> load_vector(const Half* source) {
#if defined(EIGEN_VECTORIZE_AVX512)
  return Vec<float>(_mm512_cvtph_ps(_mm256_loadu_si256(reinterpret_cast<const __m256i*>(source))));
#elif defined(__F16C__)
  return Vec<float>(_mm256_cvtph_ps(_mm_loadu_si128(reinterpret_cast<const __m128i*>(source))));
#elif defined(__aarch64__)
  return std::bit_cast<Vec<float>>(vcvt_f32_f16(vreinterpret_f16_u16(vld1_u16(&source->x))));
#else
  // Moves the exponent and the fraction into place. The exponent's bias grows by 112, and by as
  // much again for infinity and NaN. A denormal is given a leading 1, which is then subtracted.
  const auto as_float = [](Vec<int32_t> x) { return std::bit_cast<Vec<float>>(x); };
  const Vec<int32_t> bits = load_bits(source);
  const Vec<int32_t> magnitude = bits & 0x7FFF;
  const Vec<int32_t> moved = (magnitude << 13) + (112 << 23);
  const Vec<float> normal = as_float(where(magnitude >= 0x7C00, moved + (112 << 23), moved));
  const Vec<float> denormal = as_float(moved + (1 << 23)) - 0x1p-14F;
  return copysign(where(magnitude < 0x0400, denormal, normal), as_float(bits << 16));
#endif
}

template <SixteenBitFloat T>
[[gnu::noinline]] Vec<float> load_padded(const T* source, int64_t count) {
  T padded[Vec<float>::kLanes] = {};
  std::copy_n(source, count, padded);
  return load_vector(padded);
}

/// The first `count` lanes from contiguous memory, and zeros in any others.
template <class T>
[[gnu::always_inline]] inline Vec<Wide<T>> load_lanes(const T* source, int64_t count) {
  if constexpr (SixteenBitFloat<T>) {
    return count >= Vec<float>::kLanes ? load_vector(source) : load_padded(source, count);
  } else {
    return count >= Vec<T>::kLanes ? Vec<T>::load(source) : Vec<T>::load_partial(source, count);
  }
}

/// The same for a count up to the lanes, with no branch where the processor has masks.
template <class T>
[[gnu::always_inline]] inline Vec<Wide<T>> load_masked(const T* source, int count) {
  if constexpr (SixteenBitFloat<T>) {
    return load_lanes(source, count);
  } else {
    return Vec<T>(packet::load_first(source, count, Vec<T>(0).lanes()));
  }
}

template <class T>
[[gnu::always_inline]] inline void store_lanes(Vec<T> lanes, T* destination, int64_t count) {
  if (count >= Vec<T>::kLanes) {
    lanes.store(destination);
  } else {
    lanes.store_partial(destination, count);
  }
}

/// detail::to_bfloat16 of each lane.
inline void store_vector(Vec<float> lanes, BFloat16* destination) {
  const Vec<int32_t> bits = bits_of(lanes);
  const Vec<int32_t> rounded =
      where(isnan(lanes), 0x7FC0, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
  const auto narrow = __builtin_convertvector(rounded.lanes(), HalfRegister);
  std::memcpy(destination, &narrow, sizeof(narrow));
}

inline void store_vector(Vec<float> lanes, Half* destination) {
#if defined(__F16C__) && !defined(EIGEN_VECTORIZE_AVX512)
  const __m128i narrow = _mm256_cvtps_ph(lanes.lanes(), _MM_FROUND_TO_NEAREST_INT);
  std::memcpy(destination, &narrow, sizeof(narrow));
#else
  const auto wide = std::bit_cast<std::array<float, Vec<float>::kLanes>>(lanes);
  convert_halves(destination, 1, wide.data(), 1, wide.size());
#endif
}

template <SixteenBitFloat T>
[[gnu::noinline]] void store_first_lanes(Vec<float> lanes, T* destination, int64_t count) {
  T padded[Vec<float>::kLanes];
  store_vector(lanes, padded);
  std::copy_n(padded, count, destination);
}

template <SixteenBitFloat T>
inline void store_lanes(Vec<float> lanes, T* destination, int64_t count) {
  if (count >= Vec<float>::kLanes) return store_vector(lanes, destination);
  store_first_lanes(lanes, destination, count);
}

}  // namespace spoolgrad::cpu
