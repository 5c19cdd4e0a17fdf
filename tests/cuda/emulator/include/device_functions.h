#pragma once

#include <math.h>
#include <vector_types.h>

#include <bit>
#include <cstdint>
#include <cstring>
#include <type_traits>

// What a kernel sees. One thread runs at a time, until it ends or has to wait for others.

#define __global__
#define __device__
#define __host__
#define __constant__
#define __grid_constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time, so one copy will do. The tag is how the emulator finds it to poison it.
#define __shared__ static __attribute__((abi_tag("cuda_shared")))

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
inline constexpr int warpSize = 32;

namespace cuda_emulator::detail {

/// A place in the source.
struct Site {
  const char* file;
  int line;

  static Site here(const char* file = __builtin_FILE(), int line = __builtin_LINE()) {
    return {file, line};
  }
};

/// Waits for the whole block, and returns how many of its threads voted.
int meet_block(bool vote, Site site);

enum class WarpCall { kSync, kBallot, kShuffle, kShuffleUp, kShuffleDown, kShuffleXor };

/// Waits for the lanes of `mask`, and returns their ballot or another lane's value.
uint64_t meet_warp(WarpCall call, unsigned mask, uint64_t value, int lane_argument, int width,
                   Site site);

template <class T>
auto shuffle(WarpCall call, unsigned mask, T value, int lane_argument, int width, Site site) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8, "CUDA shuffles only plain numbers");
  auto promoted = +value;
  uint64_t bits = 0;
  std::memcpy(&bits, &promoted, sizeof promoted);
  bits = meet_warp(call, mask, bits, lane_argument, width, site);
  std::memcpy(&promoted, &bits, sizeof promoted);
  return promoted;
}

}  // namespace cuda_emulator::detail

#define CUDA_EMULATOR_SITE cuda_emulator::detail::Site site = cuda_emulator::detail::Site::here()

inline void __syncthreads(CUDA_EMULATOR_SITE) { cuda_emulator::detail::meet_block(false, site); }
inline int __syncthreads_count(int vote, CUDA_EMULATOR_SITE) {
  return cuda_emulator::detail::meet_block(vote != 0, site);
}
inline int __syncthreads_or(int vote, CUDA_EMULATOR_SITE) {
  return __syncthreads_count(vote, site) != 0;
}
inline int __syncthreads_and(int vote, CUDA_EMULATOR_SITE) {
  return __syncthreads_count(vote == 0, site) == 0;
}

inline void __syncwarp(unsigned mask = ~0U, CUDA_EMULATOR_SITE) {
  meet_warp(cuda_emulator::detail::WarpCall::kSync, mask, 0, 0, warpSize, site);
}
inline unsigned __ballot_sync(unsigned mask, int vote, CUDA_EMULATOR_SITE) {
  return meet_warp(cuda_emulator::detail::WarpCall::kBallot, mask, vote != 0, 0, warpSize, site);
}
inline int __any_sync(unsigned mask, int vote, CUDA_EMULATOR_SITE) {
  return __ballot_sync(mask, vote, site) != 0;
}
inline int __all_sync(unsigned mask, int vote, CUDA_EMULATOR_SITE) {
  return __ballot_sync(mask, vote == 0, site) == 0;
}

#define CUDA_EMULATOR_SHUFFLE(name, call)                                                  \
  template <class T>                                                                       \
  auto name(unsigned mask, T value, int lane, int width = warpSize, CUDA_EMULATOR_SITE) {  \
    using cuda_emulator::detail::WarpCall;                                                 \
    return cuda_emulator::detail::shuffle(WarpCall::call, mask, value, lane, width, site); \
  }
CUDA_EMULATOR_SHUFFLE(__shfl_sync, kShuffle)
CUDA_EMULATOR_SHUFFLE(__shfl_up_sync, kShuffleUp)
CUDA_EMULATOR_SHUFFLE(__shfl_down_sync, kShuffleDown)
CUDA_EMULATOR_SHUFFLE(__shfl_xor_sync, kShuffleXor)
#undef CUDA_EMULATOR_SHUFFLE
#undef CUDA_EMULATOR_SITE

inline void __threadfence() {}
inline void __threadfence_block() {}

// Atomics, for the integer types that CUDA has them for. Those on floats are left out on purpose:
// their results depend on the order of threads.
#define CUDA_EMULATOR_ATOMIC(name, T, update) \
  inline T name(T* address, T value) {        \
    const T old = *address;                   \
    *address = static_cast<T>(update);        \
    return old;                               \
  }
#define CUDA_EMULATOR_ORDERED_ATOMICS(T)                        \
  CUDA_EMULATOR_ATOMIC(atomicMin, T, value < old ? value : old) \
  CUDA_EMULATOR_ATOMIC(atomicMax, T, value > old ? value : old) \
  CUDA_EMULATOR_ATOMIC(atomicAnd, T, (old & value))             \
  CUDA_EMULATOR_ATOMIC(atomicOr, T, old | value)                \
  CUDA_EMULATOR_ATOMIC(atomicXor, T, old ^ value)
#define CUDA_EMULATOR_ATOMICS(T)                                         \
  CUDA_EMULATOR_ORDERED_ATOMICS(T)                                       \
  CUDA_EMULATOR_ATOMIC(atomicAdd, T, static_cast<uint64_t>(old) + value) \
  CUDA_EMULATOR_ATOMIC(atomicExch, T, value)                             \
  inline T atomicCAS(T* address, T expected, T value) {                  \
    return *address == expected ? atomicExch(address, value) : *address; \
  }
CUDA_EMULATOR_ATOMICS(int)
CUDA_EMULATOR_ATOMICS(unsigned)
CUDA_EMULATOR_ATOMICS(unsigned long long)
CUDA_EMULATOR_ORDERED_ATOMICS(long long)
CUDA_EMULATOR_ATOMIC(atomicInc, unsigned, old >= value ? 0 : old + 1)
#undef CUDA_EMULATOR_ATOMICS
#undef CUDA_EMULATOR_ORDERED_ATOMICS
#undef CUDA_EMULATOR_ATOMIC

template <class T>
T __ldg(const T* address) {
  return *address;
}

template <class A, class B>
requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B> std::common_type_t<A, B> min(A a, B b) {
  const std::common_type_t<A, B> x = a, y = b;
  return y < x || x != x ? y : x;
}
template <class A, class B>
requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B> std::common_type_t<A, B> max(A a, B b) {
  const std::common_type_t<A, B> x = a, y = b;
  return y > x || x != x ? y : x;
}

inline int __popc(unsigned x) { return std::popcount(x); }
inline int __popcll(unsigned long long x) { return std::popcount(x); }
inline int __clz(int x) { return std::countl_zero(static_cast<unsigned>(x)); }
inline int __clzll(long long x) { return std::countl_zero(static_cast<uint64_t>(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return static_cast<__uint128_t>(a) * b >> 64;
}

inline int __float_as_int(float x) { return std::bit_cast<int>(x); }
inline unsigned __float_as_uint(float x) { return std::bit_cast<unsigned>(x); }
inline float __int_as_float(int x) { return std::bit_cast<float>(x); }
inline float __uint_as_float(unsigned x) { return std::bit_cast<float>(x); }
inline long long __double_as_longlong(double x) { return std::bit_cast<long long>(x); }
inline double __longlong_as_double(long long x) { return std::bit_cast<double>(x); }

// The rest of CUDA's mathematics is the C library's.
inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrt(float x) { return rsqrtf(x); }
#if !__GLIBC_PREREQ(2, 41)
inline double cospi(double x) { return cos(M_PI * x); }
inline float cospif(float x) { return static_cast<float>(cospi(x)); }
#endif
inline void sincospi(double x, double* sine, double* cosine) { sincos(M_PI * x, sine, cosine); }
inline void sincospif(float x, float* sine, float* cosine) {
  *sine = static_cast<float>(sin(M_PI * x));
  *cosine = static_cast<float>(cos(M_PI * x));
}
