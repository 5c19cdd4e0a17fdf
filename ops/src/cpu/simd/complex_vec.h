#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "ops/src/cpu/simd/real_vec.h"
#include "ops/src/lane/lane.h"

namespace spoolgrad::cpu {

// Complex lanes: one register of real parts and one of imaginary parts. Ordinary magnitudes take
// the textbook formulas, and lanes where those would overflow are redone by kernels::Complex.
template <class T>
class Vec<kernels::Complex<T>> {
 public:
  using Element = kernels::Complex<T>;
  using Part = Vec<T>;
  using Mask = typename Part::Mask;
  static constexpr int kLanes = Part::kLanes;

  Vec() = default;
  Vec(Part re, Part im) : re_(re), im_(im) {}
  Vec(Element value) : re_(value.re), im_(value.im) {}
  template <kernels::Literal S>
  Vec(S value) : re_(value), im_(0) {}

  Part re() const { return re_; }
  Part im() const { return im_; }
  Element operator[](int lane) const { return {re_[lane], im_[lane]}; }

  static Vec load(const Element* source) {
    const T* parts = reinterpret_cast<const T*>(source);
    return separate<kLanes>(Part::load(parts), Part::load(parts + kLanes), Indices());
  }
  void store(Element* destination) const {
    T* parts = reinterpret_cast<T*>(destination);
    interleave<0>(Indices()).store(parts);
    interleave<1>(Indices()).store(parts + kLanes);
  }

  // The same with the lanes in another order, which is quicker: no part leaves its 16 bytes of the
  // register. For work that treats all lanes alike.
  static Vec load_shuffled(const Element* source) {
    const T* parts = reinterpret_cast<const T*>(source);
    return separate<kBlock>(Part::load(parts), Part::load(parts + kLanes), Indices());
  }
  void store_shuffled(Element* destination) const {
    T* parts = reinterpret_cast<T*>(destination);
    interleave<0, kBlock>(Indices()).store(parts);
    interleave<1, kBlock>(Indices()).store(parts + kLanes);
  }

  static Vec load_partial(const Element* source, int64_t n, Element fill = 0) {
    if (n == 1)
      return {Part::load_partial(&source->re, 1, fill.re),
              Part::load_partial(&source->im, 1, fill.im)};
    Element elements[kLanes];
    for (int i = 0; i < kLanes; ++i) elements[i] = i < n ? source[i] : fill;
    return load(elements);
  }
  void store_partial(Element* destination, int64_t n) const {
    if (n == 1) {
      *destination = (*this)[0];
      return;
    }
    T* parts = reinterpret_cast<T*>(destination);
    interleave<0>(Indices()).store_partial(parts, std::min<int64_t>(2 * n, kLanes));
    if (2 * n > kLanes) {
      interleave<1>(Indices()).store_partial(parts + kLanes, 2 * n - kLanes);
    }
  }

  friend Vec operator-(Vec a) { return {-a.re_, -a.im_}; }
  friend Vec operator+(Vec a, Vec b) { return {a.re_ + b.re_, a.im_ + b.im_}; }
  friend Vec operator-(Vec a, Vec b) { return {a.re_ - b.re_, a.im_ - b.im_}; }
  friend Vec operator*(Vec a, Vec b) {
    const Vec product(a.re_ * b.re_ - a.im_ * b.im_, a.re_ * b.im_ + a.im_ * b.re_);
    // One test serves both parts. A lane whose sum alone overflows is redone to the same bits.
    return redo_lanes(
        ~isfinite(product.re_ + product.im_), product, [](auto x, auto y) { return x * y; }, a, b);
  }
  // Smith's method. Multiplying both sides by -i first makes b's real part the larger one.
  friend Vec operator/(Vec a, Vec b) {
    const Mask keep = abs(b.re_) >= abs(b.im_);
    const Vec top = where(keep, a, Vec(a.im_, -a.re_));
    const Vec bottom = where(keep, b, Vec(b.im_, -b.re_));
    const Part ratio = bottom.im_ / bottom.re_;
    const Part divisor = bottom.re_ + bottom.im_ * ratio;
    const Vec quotient((top.re_ + top.im_ * ratio) / divisor,
                       (top.im_ - top.re_ * ratio) / divisor);
    const Mask easy = (a.is_moderate() | (a == 0)) & b.is_moderate();
    return redo_lanes(
        ~easy, quotient, [](auto x, auto y) { return x / y; }, a, b);
  }
  friend Vec& operator+=(Vec& a, Vec b) { return a = a + b; }
  friend Vec& operator-=(Vec& a, Vec b) { return a = a - b; }
  friend Vec& operator*=(Vec& a, Vec b) { return a = a * b; }
  friend Vec& operator/=(Vec& a, Vec b) { return a = a / b; }

  friend Mask operator==(Vec a, Vec b) { return (a.re_ == b.re_) & (a.im_ == b.im_); }
  friend Mask operator!=(Vec a, Vec b) { return ~(a == b); }
  friend Mask isnan(Vec z) { return isnan(z.re_) | isnan(z.im_); }
  friend Mask isinf(Vec z) { return isinf(z.re_) | isinf(z.im_); }
  friend Mask isfinite(Vec z) { return isfinite(z.re_) & isfinite(z.im_); }

  friend Vec where(Mask mask, Vec a, Vec b) {
    return {where(mask, a.re_, b.re_), where(mask, a.im_, b.im_)};
  }
  friend Vec fma(Vec a, Vec b, Vec c) { return a * b + c; }

  friend Vec make_complex(Vec re, Vec im) { return {re.re_, im.re_}; }
  friend Vec conj(Vec z) { return {z.re_, -z.im_}; }
  friend Vec real(Vec z) { return {z.re_, 0}; }
  friend Vec imag(Vec z) { return {z.im_, 0}; }
  friend Vec abs(Vec z) {
    const Vec length(sqrt(z.squared_length()), 0);
    return redo_lanes(
        ~(z.is_moderate() | (z == 0)), length, [](auto x) { return abs(x); }, z);
  }
  friend Vec angle(Vec z) {
    return per_lane([](auto x) { return angle(x); }, z);
  }
  friend Vec sgn(Vec z) {
    return per_lane([](auto x) { return sgn(x); }, z);
  }
  friend Vec sqrt(Vec z) {
    return per_lane([](auto x) { return sqrt(x); }, z);
  }

  friend Element horizontal_sum(Vec z) { return {horizontal_sum(z.re_), horizontal_sum(z.im_)}; }

 private:
  using Indices = std::make_index_sequence<kLanes>;

  static constexpr int kBlock = 16 / sizeof(T);

  // Memory alternates real and imaginary parts: these two convert from and to that order, for each
  // kGroup lanes by themselves. The first half of a group belongs to `low`, the second to `high`.
  template <int kGroup, size_t... kLane>
  static Vec separate(Part low, Part high, std::index_sequence<kLane...> /*lanes*/) {
    constexpr auto kPlace = [](size_t lane) {
      return lane / kGroup * kGroup + 2 * lane % kGroup + lane % kGroup / (kGroup / 2) * kLanes;
    };
    return {Part(__builtin_shufflevector(low.lanes(), high.lanes(), kPlace(kLane)...)),
            Part(__builtin_shufflevector(low.lanes(), high.lanes(), (kPlace(kLane) + 1)...))};
  }
  template <int kHalf, int kGroup = kLanes, size_t... kLane>
  Part interleave(std::index_sequence<kLane...> /*lanes*/) const {
    constexpr auto kPlace = [](size_t lane) {
      return lane / kGroup * kGroup + (kHalf * kGroup + lane % kGroup) / 2 + lane % 2 * kLanes;
    };
    return Part(__builtin_shufflevector(re_.lanes(), im_.lanes(), kPlace(kLane)...));
  }

  Part squared_length() const { return fma(re_, re_, im_ * im_); }

  // True where squaring neither overflows nor loses precision to denormals.
  Mask is_moderate() const {
    const Part square = squared_length();
    return (square > kernels::kSmallestNormal<T> / kernels::kEpsilon<T>)&isfinite(square);
  }

  Part re_;
  Part im_;
};

}  // namespace spoolgrad::cpu
