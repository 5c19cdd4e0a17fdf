#include "ops/src/kernels/random.h"

#include <algorithm>
#include <cmath>
#include <concepts>
#include <limits>
#include <numbers>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/src/dtypes.h"
#include "core/src/random_stream.h"
#include "ops/src/cpu/convert.h"
#include "ops/src/cpu/draws.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/cpu/simd/trigonometry.h"
#include "ops/src/kernels/run.h"
#include "ops/src/lane/libm.h"

// These kernels spend the stream's words exactly as PyTorch does, so a seed gives the same numbers.
// A stream is serial by nature. The speed comes from working a chunk at a time, in plain loops that
// the compiler vectorises.

namespace spoolgrad::cpu {
namespace {

RandomStream& stream_of(Pointers data) { return *data.get<RandomStream>(1); }

/// Up to kDrawsAtOnce draws of 32 bits, or of 64 with the first word as the high half.
void draw_bits(RandomStream& stream, uint32_t* out, int64_t count) {
  draw_words(stream, out, count);
}

void draw_bits(RandomStream& stream, uint64_t* out, int64_t count) {
  uint32_t words[2 * kDrawsAtOnce];
  draw_words(stream, words, 2 * count);
  for (int64_t i = 0; i < count; ++i) out[i] = uint64_t{words[2 * i]} << 32 | words[2 * i + 1];
}

/// Fills the first operand of `plan` in order. `make(values, count, offset)` supplies the next
/// chunk as Ts; `offset` is where the chunk starts in the plan's last operand.
template <class T, class Make>
void fill(const LoopPlan& plan, ScalarType dtype, std::byte* out, Make make) {
  const ConvertRun convert = converter(dtype, detail::dtype_of<T>());
  const int64_t* strides = plan.strides[0];
  const int last = plan.operand_count - 1;
  for_each_run(plan, 0, plan.numel, [&](const int64_t* offsets, int64_t length) {
    T values[kDrawsAtOnce];
    for (int64_t done = 0; done < length; done += kDrawsAtOnce) {
      const int64_t count = std::min<int64_t>(kDrawsAtOnce, length - done);
      make(values, count, offsets[last] + done * strides[last]);
      std::byte* first = out + (offsets[0] + done * strides[0]) * elementSize(dtype);
      convert(first, strides[0], values, 1, count);
    }
  });
}

template <class T>
void fill_uniform(const kernels::Uniform& uniform, Pointers data) {
  using Real = std::conditional_t<std::same_as<T, double>, double, float>;
  const auto from = static_cast<Real>(uniform.from);
  const auto to = static_cast<Real>(uniform.to);
  fill<T>(uniform.plan, uniform.dtype, data.get(0), [=](T* values, int64_t count, int64_t) {
    Real fractions[kDrawsAtOnce];
    draw_fractions(stream_of(data), fractions, count);
    for (int64_t i = 0; i < count; ++i) {
      // This fma rounds once even on a processor without the instruction; Vec's fma does not.
      const T value = kernels::libm::fma(fractions[i], to - from, from);
      values[i] = value == T{to} ? T{from} : value;  // rounding must not reach the open end
    }
  });
}

/// Long tensors are transformed in blocks of 16, in which place j pairs with place j + 8.
constexpr int kPairs = 8;
constexpr int kNormalsAtOnce = 2 * kPairs;

/// Up to kDrawsAtOnce normal numbers, in whole blocks.
template <class T>
void draw_normal_blocks(RandomStream& stream, const kernels::Normal& normal, T* values,
                        int64_t count) {
  draw_fractions(stream, values, count);

  // With the two members of each pair in separate arrays, any SIMD width will do.
  T firsts[kDrawsAtOnce / 2] = {};
  T seconds[kDrawsAtOnce / 2] = {};
  for (int64_t pair = 0; pair < count / 2; pair += kPairs) {
    std::copy_n(values + 2 * pair, kPairs, firsts + pair);
    std::copy_n(values + 2 * pair + kPairs, kPairs, seconds + pair);
  }
  const Vec<T> mean = detail::convert<T>(normal.mean);
  const Vec<T> deviation = detail::convert<T>(normal.deviation);
  for (int64_t pair = 0; pair < count / 2; pair += Vec<T>::kLanes) {
    const Vec<T> radius = sqrt(-2 * log(1 - Vec<T>::load(firsts + pair)));
    const Vec<T> angle = 2 * std::numbers::pi * Vec<T>::load(seconds + pair);
    const auto [sine, cosine] = simd_detail::sine_and_cosine(angle);
    fma(radius * cosine, deviation, mean).store(firsts + pair);
    fma(radius * sine, deviation, mean).store(seconds + pair);
  }
  for (int64_t pair = 0; pair < count / 2; pair += kPairs) {
    std::copy_n(firsts + pair, kPairs, values + 2 * pair);
    std::copy_n(seconds + pair, kPairs, values + 2 * pair + kPairs);
  }
}

template <class T>
void fill_normal_in_blocks(const kernels::Normal& normal, Pointers data) {
  const auto fill_blocks = [&](int64_t first, int64_t length) {
    std::byte* out = data.get(0) + first * elementSize(normal.dtype);
    fill<T>(LoopPlan(length, 1), normal.dtype, out, [&](T* values, int64_t count, int64_t) {
      draw_normal_blocks(stream_of(data), normal, values, count);
    });
  };
  const int64_t total = normal.plan.numel;
  const int64_t rest = total % kNormalsAtOnce;
  fill_blocks(0, total - rest);
  if (rest == 0) return;

  // PyTorch draws for the places that are left, then redoes the last 16 as a block of their own.
  T discarded[kNormalsAtOnce];
  draw_fractions(stream_of(data), discarded, rest);
  fill_blocks(total - kNormalsAtOnce, kNormalsAtOnce);
}

template <class Bits>
void fill_integers(const kernels::RandomIntegers& integers, Pointers data) {
  const auto range = static_cast<Bits>(integers.range);
  const auto low = static_cast<uint64_t>(integers.low);
  const auto make = [=](int64_t* values, int64_t count, int64_t) {
    Bits draws[kDrawsAtOnce];
    draw_bits(stream_of(data), draws, count);
    for (int64_t i = 0; i < count; ++i) {
      values[i] = static_cast<int64_t>(low + (range == 0 ? draws[i] : draws[i] % range));
    }
  };
  fill<int64_t>(integers.plan, integers.dtype, data.get(0), make);
}

/// The Fisher-Yates shuffle: each place swaps with itself or a later one.
template <class Bits>
void shuffle(RandomStream& stream, int64_t* values, int64_t total) {
  Bits draws[kDrawsAtOnce];
  for (int64_t place = 0; place < total - 1; ++place) {
    if (place % kDrawsAtOnce == 0)
      draw_bits(stream, draws, std::min<int64_t>(kDrawsAtOnce, total - 1 - place));
    const Bits distance = draws[place % kDrawsAtOnce] % static_cast<Bits>(total - place);
    std::swap(values[place], values[place + distance]);
  }
}

/// Ones where a fraction of type T falls below that element's probability.
template <class T>
void fill_bernoulli(const kernels::BernoulliEach& kernel, Pointers data) {
  const T* p = data.get<T>(2);
  const int64_t stride = kernel.plan.strides[0][1];
  fill<float>(kernel.plan, kernel.dtype, data.get(0),
              [=](float* values, int64_t count, int64_t offset) {
                T fractions[kDrawsAtOnce];
                draw_fractions(stream_of(data), fractions, count);
                for (int64_t i = 0; i < count; ++i)
                  values[i] = fractions[i] < p[offset + i * stride] ? 1 : 0;
              });
}

}  // namespace

template <>
void run(const kernels::Uniform& kernel, Pointers data) {
  detail::dispatch<float, double, Half, BFloat16>("uniform_", kernel.dtype, [&](auto type) {
    fill_uniform<typename decltype(type)::type>(kernel, data);
  });
}

template <>
void run(const kernels::Normal& kernel, Pointers data) {
  if (kernel.contiguous && kernel.plan.numel >= kNormalsAtOnce) {
    return kernel.dtype == kFloat64 ? fill_normal_in_blocks<double>(kernel, data)
                                    : fill_normal_in_blocks<float>(kernel, data);
  }
  fill<double>(kernel.plan, kernel.dtype, data.get(0), [&](double* values, int64_t count, int64_t) {
    for (int64_t i = 0; i < count; ++i) {
      values[i] = kernels::libm::fma(next_normal(stream_of(data)), kernel.deviation, kernel.mean);
    }
  });
}

template <>
void run(const kernels::RandomIntegers& kernel, Pointers data) {
  return kernel.long_draws ? fill_integers<uint64_t>(kernel, data)
                           : fill_integers<uint32_t>(kernel, data);
}

template <>
void run(const kernels::Permutation& kernel, Pointers data) {
  auto* values = data.get<int64_t>(0);
  std::iota(values, values + kernel.count, int64_t{0});
  // Past this length, the remainders of 32 bits would favour the near places by over 5%.
  const bool long_draws = kernel.count >= std::numeric_limits<uint32_t>::max() / 20;
  return long_draws ? shuffle<uint64_t>(stream_of(data), values, kernel.count)
                    : shuffle<uint32_t>(stream_of(data), values, kernel.count);
}

template <>
void run(const kernels::Bernoulli& kernel, Pointers data) {
  // Dropout spends its time here. So the 53 bits of a fraction are compared as they come, in two
  // words, with those of p.
  const auto limit = static_cast<uint64_t>(std::ceil(kernel.p * 0x1p53));
  const auto high = static_cast<int32_t>(limit >> 32);
  const auto low = static_cast<uint32_t>(limit);
  fill<bool>(kernel.plan, kernel.dtype, data.get(0), [=](bool* values, int64_t count, int64_t) {
    uint32_t words[2 * kDrawsAtOnce];
    draw_words(stream_of(data), words, 2 * count);
    for (int64_t i = 0; i < count; ++i) {
      const int32_t borrow = words[2 * i + 1] < low ? 1 : 0;
      values[i] = static_cast<int32_t>(words[2 * i] & 0x1fffffU) - borrow < high;
    }
  });
}

template <>
void run(const kernels::BernoulliEach& kernel, Pointers data) {
  detail::dispatch<float, double>("bernoulli", kernel.p_dtype, [&](auto type) {
    fill_bernoulli<typename decltype(type)::type>(kernel, data);
  });
}

template <>
void run(const kernels::WeightedChoices& kernel, Pointers data) {
  auto* out = data.get<int64_t>(0);
  for (int64_t row = 0; row < kernel.rows; ++row) {
    double* sums = data.get<double>(2) + row * kernel.categories;
    double* end = std::partial_sum(sums, sums + kernel.categories, sums);
    const double total = end[-1];
    double* last_positive = std::lower_bound(sums, end, total);
    for (int64_t sample = 0; sample < kernel.samples; ++sample) {
      double fraction = 0;
      draw_fractions(stream_of(data), &fraction, 1);
      *out++ = std::upper_bound(sums, last_positive, fraction * total) - sums;
    }
  }
}

}  // namespace spoolgrad::cpu
