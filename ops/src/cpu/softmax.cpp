#include "ops/src/kernels/softmax.h"

#include <algorithm>
#include <cstdint>

#include "core/src/dtypes.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/lines.h"
#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/kernels/run.h"

// Each formula is written once, over a "walk" that hands it a line register by register. The lanes
// either run along one line, or hold the same position of several lines.

namespace spoolgrad::cpu {
namespace {

// A line of adjacent elements.
template <class T>
struct Along {
  using V = Vec<T>;

  int64_t steps() const { return (length + V::kLanes - 1) / V::kLanes; }
  template <class Body>
  [[gnu::always_inline]] void visit(int64_t begin, int64_t end, const Body& body) const {
    const int64_t whole = std::min(end, length / V::kLanes);
    for (int64_t i = begin; i < whole; ++i) body(Chunk<T>{i * V::kLanes, V::kLanes});
    if (whole < end) body(Chunk<T>{whole * V::kLanes, length % V::kLanes});
  }
  static V line_sum(V lanes) { return horizontal_sum(lanes); }
  static V line_max(V lanes) { return horizontal_max(lanes); }

  int64_t length;
};

// `count` lines side by side, one in each lane.
template <class T>
struct Across {
  using V = Vec<T>;

  int64_t steps() const { return length; }
  template <class Body>
  [[gnu::always_inline]] void visit(int64_t begin, int64_t end, const Body& body) const {
    for (int64_t i = begin; i < end; ++i) body(Chunk<T>{i * stride, count});
  }
  static V line_sum(V lanes) { return lanes; }
  static V line_max(V lanes) { return lanes; }

  int64_t length;
  int64_t stride;
  int64_t count;
};

template <class Walk, class Body>
[[gnu::always_inline]] inline void for_each_chunk(const Walk& walk, const Body& body) {
  walk.visit(0, walk.steps(), body);
}

// Sums in blocks, so that a very long line does not outgrow its terms.
template <class Walk, class Term>
[[gnu::always_inline]] inline auto sum_of(const Walk& walk, const Term& term) {
  constexpr int64_t kBlock = 256;
  typename Walk::V total = 0;
  for (int64_t begin = 0; begin < walk.steps(); begin += kBlock) {
    typename Walk::V block = 0;
    walk.visit(begin, std::min(begin + kBlock, walk.steps()), [&](auto at) { block += term(at); });
    total += block;
  }
  return Walk::line_sum(total);
}

// A NaN is passed over here; it spreads through the sum of the powers.
template <class Walk, class T>
[[gnu::always_inline]] inline Vec<T> peak_of(const Walk& walk, const T* x) {
  Vec<T> peak = -kernels::kInfinity<T>;
  for_each_chunk(walk, [&](Chunk<T> at) {
    const Vec<T> value = at.load(x, -kernels::kInfinity<T>);
    peak = where(value > peak, value, peak);
  });
  return Walk::line_max(peak);
}

// Subtracting the peak changes no probability, and keeps exp from overflowing.
struct Softmax {
  template <class Walk, class T>
  [[gnu::flatten]] static void apply(Walk walk, T* y, const T* x, const T* /*grad*/) {
    const Vec<T> peak = peak_of(walk, x);
    const Vec<T> scale = 1 / sum_of(walk, [&](Chunk<T> at) {
                           const Vec<T> power =
                               exp_of_negative(at.load(x, -kernels::kInfinity<T>) - peak);
                           at.store(y, power);
                           return power;
                         });
    for_each_chunk(walk, [&](Chunk<T> at) { at.store(y, at.load(y) * scale); });
  }
};

// The peak and the logarithm are subtracted in turn: added first, a large peak would swallow it.
struct LogSoftmax {
  template <class Walk, class T>
  [[gnu::flatten]] static void apply(Walk walk, T* y, const T* x, const T* /*grad*/) {
    const Vec<T> peak = peak_of(walk, x);
    const Vec<T> log_total = log(sum_of(walk, [&](Chunk<T> at) {
      return exp_of_negative(at.load(x, -kernels::kInfinity<T>) - peak);
    }));
    for_each_chunk(walk, [&](Chunk<T> at) { at.store(y, (at.load(x) - peak) - log_total); });
  }
};

struct SoftmaxBackward {
  template <class Walk, class T>
  [[gnu::flatten]] static void apply(Walk walk, T* result, const T* y, const T* grad) {
    const Vec<T> total = sum_of(walk, [&](Chunk<T> at) { return at.load(grad) * at.load(y); });
    for_each_chunk(walk,
                   [&](Chunk<T> at) { at.store(result, at.load(y) * (at.load(grad) - total)); });
  }
};

struct LogSoftmaxBackward {
  template <class Walk, class T>
  [[gnu::flatten]] static void apply(Walk walk, T* result, const T* y, const T* grad) {
    const Vec<T> total = sum_of(walk, [&](Chunk<T> at) { return at.load(grad); });
    for_each_chunk(walk, [&](Chunk<T> at) {
      at.store(result, fma(exp_of_negative(at.load(y)), -total, at.load(grad)));
    });
  }
};

// Rows this short would leave most lanes idle, and spend their time combining the lanes.
constexpr int64_t kShortRow = 32;

// A register's worth of short rows, transposed so that each row gets a lane.
template <class T>
class Tile {
 public:
  T* data() { return elements_; }

  [[gnu::noinline]] void read(const T* rows, int64_t count, int64_t length) {
    if (length <= kNarrow) return read_columns<kNarrow>(rows, count, length, 0);
    for (int64_t at = 0; at < length; at += kLanes) read_columns<kLanes>(rows, count, length, at);
  }

  [[gnu::noinline]] void write(T* rows, int64_t count, int64_t length) const {
    if (length <= kNarrow) return write_columns<kNarrow>(rows, count, length, 0);
    for (int64_t at = 0; at < length; at += kLanes) write_columns<kLanes>(rows, count, length, at);
  }

 private:
  using V = Vec<T>;
  static constexpr int kLanes = V::kLanes;
  // When told that only a few columns matter, the compiler drops most of the shuffles.
  static constexpr int kNarrow = std::min(4, kLanes);

  template <int kColumns>
  void read_columns(const T* rows, int64_t count, int64_t length, int64_t first) {
    const int64_t width = std::min<int64_t>(kColumns, length - first);
    V block[kLanes];
#pragma GCC unroll 16
    for (int64_t i = 0; i < kLanes; ++i) {
      block[i] = Chunk<T>{first, width}.load(rows + std::min(i, count - 1) * length);
    }
    transpose(block);
#pragma GCC unroll 16
    for (int i = 0; i < kColumns; ++i) block[i].store(elements_ + (first + i) * kLanes);
  }

  template <int kColumns>
  void write_columns(T* rows, int64_t count, int64_t length, int64_t first) const {
    const int64_t width = std::min<int64_t>(kColumns, length - first);
    V block[kLanes];
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i)
      block[i] = V::load(elements_ + (first + i % kColumns) * kLanes);
    transpose(block);
#pragma GCC unroll 16
    for (int i = 0; i < kLanes; ++i) {
      if (i < count) Chunk<T>{first, width}.store(rows + i * length, block[i]);
    }
  }

  alignas(V) T elements_[kShortRow * kLanes];
};

// Applies a formula to every line. `grad` is null in the forward pass.
template <class Formula, class T>
void apply_to_lines(const Axis& axis, T* result, const T* input, const T* grad) {
  constexpr int64_t kLanes = Vec<T>::kLanes;
  constexpr int64_t kCost = 8;
  const auto grad_at = [grad](int64_t start) { return grad ? grad + start : nullptr; };
  const int64_t length = axis.length;

  if (axis.inner > 1 || length > kShortRow) {
    for_each_line_group(axis, kLanes, kCost, [&](int64_t /*line*/, int64_t start, int64_t count) {
      if (axis.inner == 1) {
        Formula::apply(Along<T>{length}, result + start, input + start, grad_at(start));
      } else {
        Formula::apply(Across<T>{length, axis.inner, count}, result + start, input + start,
                       grad_at(start));
      }
    });
    return;
  }

  const int64_t tiles = (axis.outer + kLanes - 1) / kLanes;
  detail::parallel_for(tiles, kCost * kLanes * length, [&](int64_t begin, int64_t end) {
    Tile<T> values;
    Tile<T> grads;
    for (int64_t row = begin * kLanes; row < end * kLanes; row += kLanes) {
      const int64_t count = std::min(kLanes, axis.outer - row);
      values.read(input + row * length, count, length);
      if (grad) grads.read(grad + row * length, count, length);
      Formula::apply(Across<T>{length, kLanes, kLanes}, values.data(), values.data(), grads.data());
      values.write(result + row * length, count, length);
    }
  });
}

template <class Plain, class Logarithmic>
void run_formula(const kernels::Softmax& kernel, Pointers data, bool has_grad) {
  detail::dispatch<float, double>("softmax", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const auto apply = kernel.logarithm ? apply_to_lines<Logarithmic, T> : apply_to_lines<Plain, T>;
    apply(kernel.axis, data.get<T>(0), data.get<T>(1), has_grad ? data.get<T>(2) : nullptr);
  });
}

}  // namespace

template <>
void run(const kernels::Softmax& kernel, Pointers data) {
  run_formula<Softmax, LogSoftmax>(kernel, data, false);
}

template <>
void run(const kernels::SoftmaxBackward& kernel, Pointers data) {
  run_formula<SoftmaxBackward, LogSoftmaxBackward>(kernel.forward, data, true);
}

}  // namespace spoolgrad::cpu
