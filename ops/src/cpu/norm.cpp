#include "ops/src/cpu/norm.h"

#include <algorithm>
#include <cstdint>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/kernels/fused_run.h"

// The norm kernels, for sets that are made of runs of adjacent elements. A set is read up to three
// times, but one after the other, so that only the first time goes beyond the cache.

namespace spoolgrad::cpu {
namespace {

using kernels::Moments;
using kernels::NormShape;
using kernels::TwoSums;

/// `count` runs of `length` elements, which start `stride` apart.
struct Runs {
  /// The whole of a set.
  static Runs of_set(const NormShape& shape) {
    return {shape.across_samples ? shape.samples : 1, shape.groups * shape.group_size(),
            shape.group_size()};
  }
  /// The part of a set that has one channel.
  static Runs of_channel(const NormShape& shape) {
    const Runs set = of_set(shape);
    return {set.count, set.stride, shape.positions};
  }

  int64_t count;
  int64_t stride;
  int64_t length;
};

template <class T, class Body>
[[gnu::always_inline]] inline void for_each_chunk(Runs runs, const Body& body) {
  for (int64_t run = 0; run < runs.count; ++run) {
    for_chunks<T>(run * runs.stride, runs.length, body);
  }
}

template <class Leaf>
[[gnu::noinline, gnu::flatten]] auto sum_of_halves(int64_t begin, int64_t end, int64_t leaf_size,
                                                   Leaf leaf) -> decltype(leaf(begin, end)) {
  if (end - begin <= leaf_size) return leaf(begin, end);
  const int64_t middle = begin + ((end - begin) / leaf_size + 1) / 2 * leaf_size;
  return sum_of_halves(begin, middle, leaf_size, leaf) +
         sum_of_halves(middle, end, leaf_size, leaf);
}

/// Adds `leaf(begin, end)` over [0, count) in pieces of `leaf_size`, pairwise: so that a very long
/// sum does not outgrow its terms.
template <class Leaf>
[[gnu::always_inline]] inline auto pairwise_sum(int64_t count, int64_t leaf_size,
                                                const Leaf& leaf) {
  return count <= leaf_size ? leaf(0, count) : sum_of_halves(0, count, leaf_size, leaf);
}

/// Sums `term(chunk)` over the runs, lane by lane.
template <class T, class Term>
[[gnu::always_inline]] inline auto sum_of(Runs runs, const Term& term) {
  using Sum = decltype(term(Chunk<T>{}));
  constexpr int64_t kLanes = Vec<T>::kLanes;
  const auto of_elements = [term](int64_t start, int64_t length) {
    Sum sum{};
    // Four terms are added to each other first, so that few additions wait for the one before.
    for (; length >= 4 * kLanes; start += 4 * kLanes, length -= 4 * kLanes) {
      const auto nth = [&](int64_t n) { return term(Chunk<T>{start + n * kLanes, kLanes}); };
      sum = sum + ((nth(0) + nth(1)) + (nth(2) + nth(3)));
    }
    for_chunks<T>(start, length, [&](Chunk<T> at) { sum = sum + term(at); });
    return sum;
  };
  const auto of_run = [of_elements, length = runs.length](int64_t start) {
    return pairwise_sum(length, 128 * kLanes, [of_elements, start](int64_t begin, int64_t end) {
      return of_elements(start + begin, end - begin);
    });
  };
  if (runs.count == 1) return of_run(0);
  return sum_of_halves(0, runs.count, 32, [of_run, runs](int64_t begin, int64_t end) {
    Sum sum{};
    for (int64_t run = begin; run < end; ++run) sum = sum + of_run(run * runs.stride);
    return sum;
  });
}

template <class T>
[[gnu::always_inline]] inline Moments<Vec<T>> moments_of(const T* statistics, int64_t sets,
                                                         int64_t set) {
  return Moments<Vec<T>>::read([=](int64_t row) { return Vec<T>(statistics[row * sets + set]); });
}

/// Finds the statistics of up to a register's worth of sets. Each step is taken for all of them
/// before the next, since within one short set every step would wait for the last.
template <class T>
[[gnu::flatten]] void measure(const kernels::Norm& kernel, NormOperands<T> operands,
                              Chunk<T> sets) {
  using V = Vec<T>;
  const NormShape& shape = kernel.shape;
  const Runs runs = Runs::of_set(shape);
  const auto count = static_cast<T>(shape.set_size());
  const T* first = operands.x + sets.offset * runs.length;

  T centers[V::kLanes] = {};
  T distances[V::kLanes] = {};
  T squares[V::kLanes] = {};
  for (int64_t i = 0; kernel.centered && i < sets.count; ++i) {
    const auto element = [x = first + i * runs.length](Chunk<T> at) { return at.load(x); };
    centers[i] = horizontal_sum(sum_of<T>(runs, element)) / count;
  }
  for (int64_t i = 0; i < sets.count; ++i) {
    const auto sums = sum_of<T>(runs, [x = first + i * runs.length, c = centers[i]](Chunk<T> at) {
      const V distance = at.load(x, c) - c;
      return TwoSums<V>{distance, distance * distance};
    });
    if (kernel.centered) distances[i] = horizontal_sum(sums.first);
    squares[i] = horizontal_sum(sums.second);
  }
  const auto moments =
      Moments<V>::of(V::load(centers), V::load(distances), V::load(squares), count, kernel.eps);
  moments.write(
      [&](int64_t row, V value) { sets.store(operands.statistics + row * shape.sets(), value); });
  if (any(moments.is_out_of_range())) remeasure(kernel, operands, sets);
}

template <class T>
[[gnu::always_inline]] inline void normalise_set(const NormShape& shape, NormOperands<T> operands,
                                                 int64_t set, int64_t group) {
  using V = Vec<T>;
  const Moments<V> moments = moments_of<T>(operands.statistics, shape.sets(), set);
  const T* x = operands.x + set * shape.group_size();
  T* y = operands.y + set * shape.group_size();
  const int64_t first = group * shape.channels;

  if (shape.positions == 1) {
    return for_chunks<T>(0, shape.channels, [&](Chunk<T> at) {
      at.store(y, fma(moments.standardised(at.load(x)), load_or(at, operands.weight, first, 1),
                      load_or(at, operands.bias, first, 0)));
    });
  }
  for (int64_t channel = first; channel < first + shape.channels; ++channel) {
    const V weight = operands.weight ? operands.weight[channel] : 1;
    const V bias = operands.bias ? operands.bias[channel] : 0;
    for_each_chunk<T>(Runs::of_channel(shape), [&](Chunk<T> at) {
      at.store(y, fma(moments.standardised(at.load(x)), weight, bias));
    });
    x += shape.positions;
    y += shape.positions;
  }
}

template <class T>
[[gnu::flatten]] void normalise_sets(const kernels::Norm& kernel, NormOperands<T> operands,
                                     int64_t begin, int64_t end) {
  const NormShape shape = kernel.shape;
  constexpr int64_t kCached = 16384 / sizeof(T);
  const int64_t at_once = std::clamp<int64_t>(kCached / shape.set_size(), 1, Vec<T>::kLanes);
  int64_t group = begin % shape.groups;
  for (int64_t first = begin; first < end; first += at_once) {
    const int64_t count = std::min(at_once, end - first);
    measure(kernel, operands, Chunk<T>{first, count});
    for (int64_t set = first; set < first + count; ++set) {
      normalise_set(shape, operands, set, group);
      if (++group == shape.groups) group = 0;
    }
  }
}

/// One set during backward, with every pointer at the set's first element or first channel.
template <class T>
struct SetGradient {
  using V = Vec<T>;

  /// For a set with a weight for each element. It adds to the sums of its block.
  void with_element_weights(const NormShape& shape) const {
    const auto sums = sum_of<T>(Runs{1, 0, shape.channels}, [*this](Chunk<T> at) {
      const auto [g, gz] = terms(at, 0);
      if (weight_sums != nullptr) {
        at.store(weight_sums, at.load(weight_sums) + gz);
        at.store(bias_sums, at.load(bias_sums) + g);
      }
      const V weights = load_or(at, weight, 0, 1);
      return TwoSums<V>{g * weights, gz * weights};
    });
    if (x_grad == nullptr) return;
    const V mean_g = horizontal_sum(sums.first) * centering_share;
    const V mean_gz = horizontal_sum(sums.second) * share;
    for_chunks<T>(0, shape.channels, [&](Chunk<T> at) {
      const V g = at.load(grad) * load_or(at, weight, 0, 1);
      at.store(x_grad, moments.gradient(at.load(x), g, mean_g, mean_gz));
    });
  }

  /// For a set with a weight for each run. It has a block to itself.
  void with_channel_weights(const NormShape& shape) const {
    const Runs runs = Runs::of_channel(shape);
    TwoSums<double> total{};
    for (int64_t channel = 0; channel < shape.channels; ++channel) {
      const auto sums = sum_of<T>(
          runs, [*this, start = channel * runs.length](Chunk<T> at) { return terms(at, start); });
      const T g = horizontal_sum(sums.first);
      const T gz = horizontal_sum(sums.second);
      if (weight_sums != nullptr) {
        weight_sums[channel] = gz;
        bias_sums[channel] = g;
      }
      const T factor = weight ? weight[channel] : 1;
      total = total + TwoSums<double>{g * factor, gz * factor};
    }
    if (x_grad == nullptr) return;
    const V mean_g = total.first * centering_share;
    const V mean_gz = total.second * share;
    for (int64_t channel = 0; channel < shape.channels; ++channel) {
      const V factor = weight ? weight[channel] : 1;
      const int64_t start = channel * runs.length;
      for_each_chunk<T>(runs, [&](Chunk<T> at) {
        const V g = at.load(grad + start) * factor;
        at.store(x_grad + start, moments.gradient(at.load(x + start), g, mean_g, mean_gz));
      });
    }
  }

  /// What a chunk adds to the gradients of the bias and of the weight.
  TwoSums<V> terms(Chunk<T> at, int64_t start) const {
    const V g = at.load(grad + start);
    return {g, g * moments.standardised(at.load(x + start, moments.center[0]))};
  }

  Moments<V> moments;
  T *x_grad, *weight_sums, *bias_sums;
  const T *x, *grad, *weight;
  /// 1 / the size of the set; and the same, or 0 if no mean was subtracted.
  T share, centering_share;
};

template <class T>
T* advanced(T* optional, int64_t count) {
  return optional != nullptr ? optional + count : nullptr;
}

/// An item is one group of one block of samples.
template <class T>
[[gnu::flatten]] void differentiate_items(const kernels::NormBackward& kernel,
                                          NormBackwardOperands<T> operands, int64_t begin,
                                          int64_t end) {
  const NormShape shape = kernel.forward.shape;
  const int64_t block_size = kernel.samples_per_block();
  const T share = 1 / static_cast<T>(shape.set_size());
  const T centering_share = kernel.forward.centered ? share : 0;
  int64_t sample = begin / shape.groups * block_size;
  int64_t group = begin % shape.groups;

  for (int64_t item = begin; item < end; ++item) {
    T* weight_sums = advanced(operands.weight_sums, item * shape.channels);
    T* bias_sums = advanced(operands.bias_sums, item * shape.channels);
    const auto set_of = [&](int64_t chosen) {
      const int64_t set = chosen * shape.groups + group;
      const int64_t start = set * shape.group_size();
      return SetGradient<T>{moments_of(operands.statistics, shape.sets(), set),
                            advanced(operands.x_grad, start),
                            weight_sums,
                            bias_sums,
                            operands.x + start,
                            operands.grad + start,
                            advanced(operands.weight, group * shape.channels),
                            share,
                            centering_share};
    };
    if (shape.positions > 1) {
      set_of(sample).with_channel_weights(shape);
    } else {
      if (weight_sums != nullptr) {
        std::fill_n(weight_sums, shape.channels, T{0});
        std::fill_n(bias_sums, shape.channels, T{0});
      }
      const int64_t last = std::min(sample + block_size, shape.samples);
      for (int64_t row = sample; row < last; ++row) set_of(row).with_element_weights(shape);
    }
    if (++group == shape.groups) {
      group = 0;
      sample += block_size;
    }
  }
}

}  // namespace

template <>
void run(const kernels::Norm& kernel, Pointers data) {
  detail::dispatch<float, double>("norm", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const NormOperands<T> operands(data);
    if (goes_by_columns(kernel.shape)) return normalise_columns(kernel, operands);
    detail::parallel_for(
        kernel.shape.sets(), kNormCost * kernel.shape.set_size(),
        [&](int64_t begin, int64_t end) { normalise_sets(kernel, operands, begin, end); });
  });
}

template <>
void run_with_epilogue(const kernels::Norm& kernel, Pointers data, const FusedRun& epilogue) {
  const NormShape& shape = kernel.shape;
  const Runs runs = Runs::of_set(shape);
  // A batch norm's runs lie far apart. Other memory is slow to fetch in such short pieces.
  if (shape.across_samples && runs.length < (epilogue.stays_within(data.get(0)) ? 256 : 4096)) {
    run(kernel, data);
    return epilogue.run();
  }
  detail::dispatch<float, double>("norm", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const int64_t at_once = std::max<int64_t>(1, 16384 / sizeof(T) / shape.set_size());
    const int64_t cost = (kNormCost + epilogue.cost) * shape.set_size();
    detail::parallel_for(shape.sets(), cost, [&](int64_t begin, int64_t end) {
      for (int64_t first = begin; first < end; first += at_once) {
        const int64_t last = std::min(first + at_once, end);
        normalise_sets(kernel, NormOperands<T>(data), first, last);
        for (int64_t start = 0; start < runs.count * runs.stride; start += runs.stride) {
          epilogue.run_rows(start + first * runs.length, start + last * runs.length);
        }
      }
    });
  });
}

template <>
void run(const kernels::NormBackward& kernel, Pointers data) {
  const kernels::Norm& norm = kernel.forward;
  detail::dispatch<float, double>("norm", norm.dtype, [&]<class T>(std::type_identity<T>) {
    const NormBackwardOperands<T> operands(data);
    if (goes_by_columns(norm.shape)) return differentiate_columns(norm, operands);
    detail::parallel_for(
        kernel.blocks() * norm.shape.groups,
        kNormCost * kernel.samples_per_block() * norm.shape.group_size(),
        [&](int64_t begin, int64_t end) { differentiate_items(kernel, operands, begin, end); });
  });
}

}  // namespace spoolgrad::cpu
