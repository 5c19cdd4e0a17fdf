#pragma once

// Everything that depends on the instruction set.
//
// An Eigen packet is one SIMD register of floats or doubles. GCC and Clang can also view the same
// register as a vector of any element type, on which + * < ?: and [] work lane by lane. Vec takes
// those operators from the compiler, and the rest from here.

// GCC 12 reports the deliberately undefined registers inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <Eigen/Core>
#pragma GCC diagnostic pop

#include <bit>
#include <cstdint>
#include <cstring>

// Eigen's templates take packets as arguments, and GCC warns that this drops their attributes.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wignored-attributes"

namespace spoolgrad::cpu::packet {

template <class T>
using Packet = typename Eigen::internal::packet_traits<T>::type;

inline constexpr int kBytes = sizeof(Packet<float>);
static_assert(kBytes >= 16 && sizeof(Packet<double>) == kBytes,
              "spoolgrad needs SIMD registers for float and double: SSE2, NEON or better");

template <class T>
struct RegisterOf {
  using Type [[gnu::vector_size(kBytes)]] = T;
};

// One register, seen as a vector of T.
template <class T>
using Register = typename RegisterOf<T>::Type;

template <class T>
Packet<T> to_eigen(Register<T> x) {
  return std::bit_cast<Packet<T>>(x);
}

template <class T>
Register<T> from_eigen(Packet<T> x) {
  return std::bit_cast<Register<T>>(x);
}

#if defined(__FMA__) || defined(__ARM_FEATURE_FMA)
inline constexpr bool kHasFma = true;
#else
inline constexpr bool kHasFma = false;
#endif

// Rounds once where the processor has the instruction, and twice on baseline x86-64.
template <class T>
Register<T> fma(Register<T> a, Register<T> b, Register<T> c) {
  return from_eigen<T>(Eigen::internal::pmadd(to_eigen<T>(a), to_eigen<T>(b), to_eigen<T>(c)));
}

// max and min return NaN if a is NaN. If only b is, the result depends on the processor.
template <class T>
Register<T> max(Register<T> a, Register<T> b) {
  return from_eigen<T>(Eigen::internal::pmax(to_eigen<T>(a), to_eigen<T>(b)));
}

template <class T>
Register<T> min(Register<T> a, Register<T> b) {
  return from_eigen<T>(Eigen::internal::pmin(to_eigen<T>(a), to_eigen<T>(b)));
}

template <class T>
Register<T> sqrt(Register<T> x) {
  static_assert(EIGEN_FAST_MATH == 0, "Eigen's fast sqrt is wrong at infinity and on denormals");
  return from_eigen<T>(Eigen::internal::psqrt(to_eigen<T>(x)));
}

// floor and round may lose the sign of a zero.
template <class T>
Register<T> floor(Register<T> x) {
  return from_eigen<T>(Eigen::internal::pfloor(to_eigen<T>(x)));
}

template <class T>
Register<T> round(Register<T> x) {
  return from_eigen<T>(Eigen::internal::print(to_eigen<T>(x)));
}

// x * 2^n for whole numbers n. It is defined only where one instruction does it.
template <class T>
Register<T> ldexp(Register<T> x, Register<T> n);

#if defined(EIGEN_VECTORIZE_AVX512)

inline constexpr bool kHasLdexp = true;

template <>
inline Register<float> ldexp<float>(Register<float> x, Register<float> n) {
  return _mm512_scalef_ps(x, n);
}

template <>
inline Register<double> ldexp<double>(Register<double> x, Register<double> n) {
  return _mm512_scalef_pd(x, n);
}

#else

inline constexpr bool kHasLdexp = false;

#endif

// True if a comparison held in some lane.
template <class Comparison>
bool any(Comparison lanes) {
  return Eigen::internal::predux_any(std::bit_cast<Packet<float>>(lanes));
}

// load_first replaces the first n lanes of `rest` from memory, and store_first writes the first n
// lanes. Neither touches the memory beyond. The masks count 32-bit words, to serve any T.
#if defined(EIGEN_VECTORIZE_AVX512)

template <class T>
__mmask16 first_lanes(int n) {
  return static_cast<__mmask16>((1U << (n * sizeof(T) / 4)) - 1);
}

template <class T>
Register<T> load_first(const T* source, int n, Register<T> rest) {
  return std::bit_cast<Register<T>>(
      _mm512_mask_loadu_ps(std::bit_cast<__m512>(rest), first_lanes<T>(n), source));
}

template <class T>
void store_first(T* destination, int n, Register<T> x) {
  _mm512_mask_storeu_ps(destination, first_lanes<T>(n), std::bit_cast<__m512>(x));
}

#elif defined(EIGEN_VECTORIZE_AVX)

template <class T>
__m256i first_lanes(int n) {
  const Register<int32_t> word = {0, 1, 2, 3, 4, 5, 6, 7};
  return std::bit_cast<__m256i>(word < static_cast<int32_t>(n * sizeof(T) / 4));
}

template <class T>
Register<T> load_first(const T* source, int n, Register<T> rest) {
  const __m256i mask = first_lanes<T>(n);
  const __m256 loaded = _mm256_maskload_ps(reinterpret_cast<const float*>(source), mask);
  return std::bit_cast<Register<T>>(
      _mm256_blendv_ps(std::bit_cast<__m256>(rest), loaded, _mm256_castsi256_ps(mask)));
}

template <class T>
void store_first(T* destination, int n, Register<T> x) {
  _mm256_maskstore_ps(reinterpret_cast<float*>(destination), first_lanes<T>(n),
                      std::bit_cast<__m256>(x));
}

#else

template <class T>
Register<T> load_first(const T* source, int n, Register<T> rest) {
  if (n * sizeof(T) == kBytes) {
    std::memcpy(&rest, source, kBytes);
    return rest;
  }
  for (int i = 0; i < static_cast<int>(kBytes / sizeof(T)); ++i) {
    if (i < n) rest[i] = source[i];
  }
  return rest;
}

template <class T>
void store_first(T* destination, int n, Register<T> x) {
  for (int i = 0; i < static_cast<int>(kBytes / sizeof(T)); ++i) {
    if (i < n) destination[i] = x[i];
  }
}

#endif

}  // namespace spoolgrad::cpu::packet

#pragma GCC diagnostic pop
