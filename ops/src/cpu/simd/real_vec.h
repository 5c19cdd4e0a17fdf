#pragma once

#include <bit>
#include <concepts>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <utility>

#include "ops/src/cpu/simd/packet.h"
#include "ops/src/lane/lane.h"

namespace spoolgrad::cpu {

// The signed integer that is as wide as T.
template <class T>
using BitsOf = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;

// One truth value per lane, held as all ones or all zeros. Types of equal width share their masks.
template <class Bits>
class VecMask {
 public:
  using Register = packet::Register<Bits>;

  explicit VecMask(Register lanes) : lanes_(lanes) {}

  Register lanes() const { return lanes_; }
  bool operator[](int lane) const { return lanes_[lane] != 0; }

  friend VecMask operator~(VecMask a) { return VecMask(~a.lanes_); }
  friend VecMask operator&(VecMask a, VecMask b) { return VecMask(a.lanes_ & b.lanes_); }
  friend VecMask operator|(VecMask a, VecMask b) { return VecMask(a.lanes_ | b.lanes_); }
  friend VecMask operator^(VecMask a, VecMask b) { return VecMask(a.lanes_ ^ b.lanes_); }
  friend bool any(VecMask a) { return packet::any(a.lanes_); }
  friend bool all(VecMask a) { return !any(~a); }

 private:
  Register lanes_;
};

// One SIMD register of int32_t, int64_t, float or double. Each lane behaves as a kernels::Lane,
// where the vocabulary is documented, and no lane's result depends on another's.
template <class T>
class Vec {
 public:
  using Element = T;
  using Mask = VecMask<BitsOf<T>>;
  using Register = packet::Register<T>;
  static constexpr int kLanes = packet::kBytes / sizeof(T);

  Vec() = default;
  explicit Vec(Register lanes) : lanes_(lanes) {}
  // Puts `value` in every lane. Subtracting zeros keeps a -0, which adding them would not.
  template <kernels::Literal S>
  Vec(S value) : lanes_(static_cast<T>(value) - Register{}) {}

  Register lanes() const { return lanes_; }
  T operator[](int lane) const { return lanes_[lane]; }

  // Reads or writes kLanes elements, at any alignment.
  static Vec load(const T* source) { return Vec(*reinterpret_cast<const Unaligned*>(source)); }
  void store(T* destination) const { *reinterpret_cast<Unaligned*>(destination) = lanes_; }

  // Reads or writes the first n elements only, 0 < n <= kLanes. A single element takes a plain
  // move, because a masked store must reach the cache before the next operation can read it.
  static Vec load_partial(const T* source, int64_t n, T fill = 0) {
    const Register rest = Vec(fill).lanes_;
    if (n == 1) return Vec(with_first(*source, rest, std::make_index_sequence<kLanes>()));
    return Vec(packet::load_first(source, static_cast<int>(n), rest));
  }
  void store_partial(T* destination, int64_t n) const {
    if (n == 1) {
      *destination = lanes_[0];
    } else {
      packet::store_first(destination, static_cast<int>(n), lanes_);
    }
  }

  friend Vec operator-(Vec a) { return std::bit_cast<Vec>(-a.wrapping()); }
  friend Vec operator+(Vec a, Vec b) { return std::bit_cast<Vec>(a.wrapping() + b.wrapping()); }
  friend Vec operator-(Vec a, Vec b) { return std::bit_cast<Vec>(a.wrapping() - b.wrapping()); }
  friend Vec operator*(Vec a, Vec b) { return std::bit_cast<Vec>(a.wrapping() * b.wrapping()); }
  friend Vec operator/(Vec a, Vec b) {
    if constexpr (std::integral<T>) {
      return per_lane([](auto x, auto y) { return x / y; }, a, b);
    } else {
      return Vec(a.lanes_ / b.lanes_);
    }
  }
  friend Vec& operator+=(Vec& a, Vec b) { return a = a + b; }
  friend Vec& operator-=(Vec& a, Vec b) { return a = a - b; }
  friend Vec& operator*=(Vec& a, Vec b) { return a = a * b; }
  friend Vec& operator/=(Vec& a, Vec b) { return a = a / b; }

  friend Vec operator~(Vec a) { return Vec(~a.lanes_); }
  friend Vec operator&(Vec a, Vec b) { return Vec(a.lanes_ & b.lanes_); }
  friend Vec operator|(Vec a, Vec b) { return Vec(a.lanes_ | b.lanes_); }
  friend Vec operator^(Vec a, Vec b) { return Vec(a.lanes_ ^ b.lanes_); }
  // Both shifts bring in zeros.
  friend Vec operator<<(Vec a, int count) { return std::bit_cast<Vec>(a.wrapping() << count); }
  friend Vec operator>>(Vec a, int count) { return std::bit_cast<Vec>(a.wrapping() >> count); }

  friend Mask operator==(Vec a, Vec b) { return Mask(a.lanes_ == b.lanes_); }
  friend Mask operator!=(Vec a, Vec b) { return Mask(a.lanes_ != b.lanes_); }
  friend Mask operator<(Vec a, Vec b) { return Mask(a.lanes_ < b.lanes_); }
  friend Mask operator<=(Vec a, Vec b) { return Mask(a.lanes_ <= b.lanes_); }
  friend Mask operator>(Vec a, Vec b) { return b < a; }
  friend Mask operator>=(Vec a, Vec b) { return b <= a; }

  friend Vec where(Mask mask, Vec a, Vec b) { return Vec(mask.lanes() ? a.lanes_ : b.lanes_); }

  // With a literal as b, these two are one instruction.
  friend Vec maximum(Vec a, Vec b) {
    if constexpr (std::integral<T>) {
      return where(a < b, b, a);
    } else {
      return where(isnan(b), b, Vec(packet::max<T>(a.lanes_, b.lanes_)));
    }
  }
  friend Vec minimum(Vec a, Vec b) {
    if constexpr (std::integral<T>) {
      return where(b < a, b, a);
    } else {
      return where(isnan(b), b, Vec(packet::min<T>(a.lanes_, b.lanes_)));
    }
  }

  friend Vec fma(Vec a, Vec b, Vec c) {
    if constexpr (std::integral<T>) {
      return a * b + c;
    } else {
      return Vec(packet::fma<T>(a.lanes_, b.lanes_, c.lanes_));
    }
  }

  friend Vec fmod(Vec a, Vec b) {
    const auto of_lanes = [](auto x, auto y) { return fmod(x, y); };
    if constexpr (std::floating_point<T> && packet::kHasFma) {
      // While the count is a small whole number, it is at most 1 too high and `rest` is exact.
      const Vec count = floor(abs(a / b));
      const Vec rest = fma(-count, abs(b), abs(a));
      const Mask is_exact = (count < 1 / std::numeric_limits<T>::epsilon()) & isfinite(b);
      return redo_lanes(~is_exact, copysign(where(rest < 0, rest + abs(b), rest), a), of_lanes, a,
                        b);
    } else {
      return per_lane(of_lanes, a, b);
    }
  }

  friend Vec copysign(Vec magnitude, Vec sign) {
    constexpr BitsOf<T> kSignBit = std::numeric_limits<BitsOf<T>>::min();
    return std::bit_cast<Vec>((bits_of(magnitude) & ~kSignBit) | (bits_of(sign) & kSignBit));
  }

 private:
  using Unaligned [[gnu::vector_size(packet::kBytes), gnu::aligned(alignof(T))]] = T;

  // Signed overflow is undefined, so integers do their arithmetic unsigned.
  auto wrapping() const {
    if constexpr (std::integral<T>) {
      return std::bit_cast<packet::Register<std::make_unsigned_t<T>>>(lanes_);
    } else {
      return lanes_;
    }
  }

  // Assigning to lane 0 would say the same, but compilers do that through memory.
  template <size_t... kLane>
  static Register with_first(T first, Register rest, std::index_sequence<kLane...> /*lanes*/) {
    return __builtin_shufflevector(Vec(first).lanes_, rest, (kLane == 0 ? 0 : kLanes + kLane)...);
  }

  Register lanes_;
};

// Applies a function of kernels::Lane to each lane in turn, for what has no vector form.
template <class Function, class T, class... Rest>
[[gnu::noinline]] Vec<T> per_lane(Function function, Vec<T> first, Rest... rest) {
  using Lane = kernels::Lane<T>;
  T results[Vec<T>::kLanes];
  for (int i = 0; i < Vec<T>::kLanes; ++i) {
    results[i] = function(Lane(first[i]), Lane(rest[i])...).value();
  }
  return Vec<T>::load(results);
}

// Returns `quick`, except that the lanes marked `hard` get function(arguments...). The other lanes
// keep their quick result, so that it never depends on their neighbours.
template <class V, class Function, class... Arguments>
inline V redo_lanes(typename V::Mask hard, V quick, Function function, Arguments... arguments) {
  if (any(hard)) [[unlikely]] {
    return where(hard, per_lane(function, arguments...), quick);
  }
  return quick;
}

// The bit patterns of the lanes, as integers.
template <std::floating_point T>
Vec<BitsOf<T>> bits_of(Vec<T> x) {
  return std::bit_cast<Vec<BitsOf<T>>>(x);
}

template <kernels::Literal T>
typename Vec<T>::Mask isnan(Vec<T> x) {
  return x != x;  // NOLINT(misc-redundant-expression): only NaN differs from itself.
}

template <kernels::Literal T>
typename Vec<T>::Mask isinf(Vec<T> x) {
  if constexpr (std::integral<T>) {
    return isnan(x);
  } else {
    return abs(x) == kernels::kInfinity<T>;
  }
}

template <kernels::Literal T>
typename Vec<T>::Mask isfinite(Vec<T> x) {
  if constexpr (std::integral<T>) {
    return ~isnan(x);
  } else {
    return abs(x) < kernels::kInfinity<T>;
  }
}

template <kernels::Literal T>
Vec<T> conj(Vec<T> x) {
  return x;
}

template <kernels::Literal T>
Vec<T> real(Vec<T> x) {
  return x;
}

template <kernels::Literal T>
Vec<T> imag(Vec<T> /*x*/) {
  return 0;
}

template <kernels::Literal T>
Vec<T> abs(Vec<T> x) {
  if constexpr (std::integral<T>) {
    return where(x < 0, -x, x);
  } else {
    return copysign(x, 1);
  }
}

template <std::floating_point T>
Vec<T> angle(Vec<T> x) {
  return where(x < 0, kernels::kPi<T>, where(isnan(x), x, 0));
}

template <kernels::Literal T>
Vec<T> sgn(Vec<T> x) {
  return where(x > 0, 1, where(x < 0, Vec<T>(-1), 0));
}

template <std::floating_point T>
Vec<T> sqrt(Vec<T> x) {
  return Vec<T>(packet::sqrt<T>(x.lanes()));
}

template <kernels::Literal T>
Vec<T> floor(Vec<T> x) {
  if constexpr (std::floating_point<T>) x = copysign(Vec<T>(packet::floor<T>(x.lanes())), x);
  return x;
}

template <kernels::Literal T>
Vec<T> ceil(Vec<T> x) {
  return -floor(-x);
}

template <kernels::Literal T>
Vec<T> round(Vec<T> x) {
  if constexpr (std::floating_point<T>) x = copysign(Vec<T>(packet::round<T>(x.lanes())), x);
  return x;
}

template <kernels::Literal T>
Vec<T> trunc(Vec<T> x) {
  if constexpr (std::floating_point<T>) x = copysign(floor(abs(x)), x);
  return x;
}

namespace simd_detail {

// Exchanges each lane with the one kDistance away.
template <int kDistance, class T, size_t... kLane>
Vec<T> swap_lanes(Vec<T> x, std::index_sequence<kLane...> /*lanes*/) {
  return Vec<T>(__builtin_shufflevector(x.lanes(), x.lanes(), (kLane ^ kDistance)...));
}

// Combines all the lanes pairwise: the halves, then the quarters, and so on.
template <class T, int kDistance = Vec<T>::kLanes / 2, class Combine>
inline T fold_lanes(Vec<T> x, Combine combine) {
  if constexpr (kDistance == 0) {
    return x[0];
  } else {
    const Vec<T> partner = swap_lanes<kDistance>(x, std::make_index_sequence<Vec<T>::kLanes>());
    return fold_lanes<T, kDistance / 2>(combine(x, partner), combine);
  }
}

// A register consists of 16-byte groups, and these two shuffles are one quick instruction on any
// processor. The first takes half kHalf of each group of a and b, lane by lane in turn.
template <int kHalf, class T, size_t... kLane>
Vec<T> zip_lanes(Vec<T> a, Vec<T> b, std::index_sequence<kLane...> /*lanes*/) {
  constexpr size_t kGroup = 16 / sizeof(T);
  return Vec<T>(__builtin_shufflevector(a.lanes(), b.lanes(),
                                        (kLane % 2 * Vec<T>::kLanes + kLane / kGroup * kGroup +
                                         (kHalf * kGroup + kLane % kGroup) / 2)...));
}

// Every other group of a followed by b, from group kFirst on.
template <int kFirst, class T, size_t... kLane>
Vec<T> unzip_groups(Vec<T> a, Vec<T> b, std::index_sequence<kLane...> /*lanes*/) {
  constexpr size_t kGroup = 16 / sizeof(T);
  return Vec<T>(__builtin_shufflevector(a.lanes(), b.lanes(),
                                        (kLane + (kLane / kGroup + kFirst) * kGroup)...));
}

}  // namespace simd_detail

template <kernels::Literal T>
inline T horizontal_sum(Vec<T> x) {
  return simd_detail::fold_lanes(x, [](Vec<T> a, Vec<T> b) { return a + b; });
}

// The largest lane; NaN wins.
template <kernels::Literal T>
inline T horizontal_max(Vec<T> x) {
  return simd_detail::fold_lanes(x, [](Vec<T> a, Vec<T> b) { return maximum(a, b); });
}

// The smallest lane; NaN wins.
template <kernels::Literal T>
inline T horizontal_min(Vec<T> x) {
  return simd_detail::fold_lanes(x, [](Vec<T> a, Vec<T> b) { return minimum(a, b); });
}

// Transposes a square block without leaving the registers: first as a square of groups, then
// within each group. Eigen's takes more shuffles on AVX-512, and passes through memory.
template <std::floating_point T>
[[gnu::always_inline]] inline void transpose(Vec<T> (&rows)[Vec<T>::kLanes]) {
  using simd_detail::unzip_groups, simd_detail::zip_lanes;
  constexpr int kLanes = Vec<T>::kLanes, kGroup = 16 / sizeof(T);
  constexpr std::make_index_sequence<kLanes> kAll;
#pragma GCC unroll 4
  for (int distance = kLanes / 2; distance > 0; distance /= 2) {
    // Groups are exchanged between near rows first, and lanes between far ones first.
    const int step = distance >= kGroup ? kLanes * kGroup / (2 * distance) : distance;
#pragma GCC unroll 16
    for (int pair = 0; pair < kLanes / 2; ++pair) {
      const int i = pair + (pair & -step);
      const Vec<T> a = rows[i], b = rows[i + step];
      rows[i] = step >= kGroup ? unzip_groups<0>(a, b, kAll) : zip_lanes<0>(a, b, kAll);
      rows[i + step] = step >= kGroup ? unzip_groups<1>(a, b, kAll) : zip_lanes<1>(a, b, kAll);
    }
  }
}

}  // namespace spoolgrad::cpu
