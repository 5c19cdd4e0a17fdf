#include "ops/src/kernels/random.h"

#include <cmath>

#include "core/src/generator_impl.h"
#include "cuda/src/draw.cuh"
#include "cuda/src/elements.cuh"
#include "cuda/src/merge_sort.cuh"
#include "cuda/src/scan.h"
#include "ops/src/formulas/activation.h"

namespace spoolgrad::cuda {
namespace {

// A new state takes effect even after a failed check, or a generator could be left with none.
__global__ void store_state(Fault /*fault*/, PhiloxStream* stream, PhiloxStream state) {
  if (threadIdx.x == 0) *stream = state;
}

__global__ void copy_state(Fault /*fault*/, PhiloxStream* to, const PhiloxStream* from) {
  if (threadIdx.x == 0) *to = *from;
}

PhiloxStream* stream_of(Pointers data) { return data.get<PhiloxStream>(1); }

/// Writes what a distribution makes of each position's words.
template <class Distribution>
struct Fill {
  static constexpr int kWords = Distribution::kWords;

  __device__ void operator()(int64_t position, const uint32_t* words) const {
    store_as(out, walk(position)[0], dtype, distribution(words));
  }

  void* out;
  ScalarType dtype;
  Walk<1> walk;
  Distribution distribution;
};

template <class Kernel, class Distribution>
void fill(const Kernel& kernel, Pointers data, const Distribution& distribution) {
  draw_each(stream_of(data), kernel.plan.numel,
            Fill<Distribution>{data.get(0), kernel.dtype, Walk<1>(kernel.plan), distribution});
}

/// For elements of type T, computed as a float or a double.
template <class T>
struct Uniform {
  using Real = std::conditional_t<std::is_same_v<T, double>, double, float>;
  static constexpr int kWords = kWordsOf<Real>;

  __device__ static Real rounded(Real x) { return cuda::convert<Real>(cuda::convert<T>(x)); }
  __device__ Real operator()(const uint32_t* words) const {
    const Real value = std::fma(fraction<Real>(words), to - from, from);
    return rounded(value) == rounded(to) ? from : value;  // rounding must not reach the open end
  }

  Real from;
  Real to;
};

// With the angle in turns, no long division by pi is needed to reduce it.
__device__ float cosine_of_turns(float turns) { return cospif(2 * turns); }
__device__ double cosine_of_turns(double turns) { return cospi(2 * turns); }

/// The Box-Muller transform: one coordinate of a point with a random angle and a fitting radius.
template <class T>
struct Normal {
  static constexpr int kWords = 2 * kWordsOf<T>;

  __device__ T operator()(const uint32_t* words) const {
    // In (0, 1]. Near 0 a float holds all 32 bits of the word, which lengthens the tails.
    const T tail =
        kWordsOf<T> == 1 ? (static_cast<T>(words[0]) + 1) * T{0x1p-32} : 1 - fraction<T>(words);
    const T cosine = cosine_of_turns(fraction<T>(words + kWordsOf<T>));
    return std::fma(std::sqrt(-2 * std::log(tail)) * cosine, deviation, mean);
  }

  T mean;
  T deviation;
};

template <class Bits>
struct Integers {
  static constexpr int kWords = kWordsOf<Bits>;

  __device__ int64_t operator()(const uint32_t* words) const {
    const auto bits = static_cast<Bits>(kWords == 1 ? words[0] : long_word(words));
    return static_cast<int64_t>(low + (range == 0 ? bits : bits % range));
  }

  uint64_t low;
  Bits range;
};

/// Dropout tosses one for each element, so it takes a single word: 1 if that is below `limit`.
struct Coin {
  static constexpr int kWords = 1;

  explicit Coin(double p) : limit(std::llround(p * 0x1p32)) {}

  __device__ int32_t operator()(const uint32_t* words) const { return words[0] < limit ? 1 : 0; }

  int64_t limit;
};

template <class T>
struct TossAndDrop {
  static constexpr int kWords = Coin::kWords;

  __device__ void operator()(int64_t position, const uint32_t* words) const {
    using V = kernels::Lane<T>;
    const int32_t keeps = coin(words);
    const V dropped = formulas::Dropout::forward(V(load_as<T>(x, position, dtype)),
                                                 V(static_cast<T>(keeps)), V(scale));
    kept[position] = keeps != 0;
    store_as(y, position, dtype, dropped.value());
  }

  void* y;
  bool* kept;
  const void* x;
  ScalarType dtype;
  Coin coin;
  T scale;
};

template <class T>
struct CoinEach {
  static constexpr int kWords = kWordsOf<T>;

  __device__ void operator()(int64_t position, const uint32_t* words) const {
    const Offsets<2> at = walk(position);
    store_as(out, at[0], dtype, fraction<T>(words) < p[at[1]] ? 1.0F : 0.0F);
  }

  void* out;
  ScalarType dtype;
  Walk<2> walk;
  const T* p;
};

// Swapping is serial, so a shuffle here is a sort by random keys, too long for ties to matter.
struct RandomKeys {
  __device__ uint64_t operator()(int64_t /*line*/, int64_t position) const {
    return long_word(stream->block(position).words);
  }

  const PhiloxStream* stream;
};

__global__ void write_positions(Fault fault, int64_t count, const SortItem* sorted, int64_t* out,
                                PhiloxStream* stream) {
  if (fault.is_raised()) return;
  if (blockIdx.x == 0 && threadIdx.x == 0) ++stream->offset;
  for (const int64_t i : grid_stride(count)) out[i] = sorted[i].position;
}

/// Finds the first running sum of the row that exceeds a random fraction of its total.
struct Choose {
  static constexpr int kWords = kWordsOf<double>;

  __device__ void operator()(int64_t position, const uint32_t* words) const {
    const int64_t first = samples.divide(position).quotient * categories;
    const int64_t last = first + categories - 1;
    const double target = fraction<double>(words) * sums[last];
    int64_t chosen = first_index_where(first, last, [&](int64_t i) { return sums[i] > target; });
    // Sums that were added in parallel may step by a rounding error where the weight is 0.
    while (chosen < last && weights[chosen] == 0) ++chosen;
    while (chosen > first && weights[chosen] == 0) --chosen;
    out[position] = chosen - first;
  }

  int64_t* out;
  const double* weights;
  const double* sums;
  int64_t categories;
  Divider samples;
};

}  // namespace

void set_stream(const PhiloxStream& state, Pointers data) {
  enqueue(store_state, grid_for(1), data.get<PhiloxStream>(0), state);
}

void copy_stream(const int64_t& /*bytes*/, Pointers data) {
  enqueue(copy_state, grid_for(1), data.get<PhiloxStream>(0), data.get<const PhiloxStream>(1));
}

template <>
void run(const kernels::Uniform& kernel, Pointers data) {
  cuda::dispatch<float, double, Half,
                 BFloat16>("uniform_", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    using Real = typename Uniform<T>::Real;
    fill(kernel, data, Uniform<T>{static_cast<Real>(kernel.from), static_cast<Real>(kernel.to)});
  });
}

template <>
void run(const kernels::Normal& kernel, Pointers data) {
  if (kernel.dtype == kFloat64)
    return fill(kernel, data, Normal<double>{kernel.mean, kernel.deviation});
  fill(kernel, data,
       Normal<float>{static_cast<float>(kernel.mean), static_cast<float>(kernel.deviation)});
}

template <>
void run(const kernels::RandomIntegers& kernel, Pointers data) {
  const auto low = static_cast<uint64_t>(kernel.low);
  if (kernel.long_draws) return fill(kernel, data, Integers<uint64_t>{low, kernel.range});
  fill(kernel, data, Integers<uint32_t>{low, static_cast<uint32_t>(kernel.range)});
}

template <>
void run(const kernels::Permutation& kernel, Pointers data) {
  if (kernel.count == 0) return;
  const MergeSort sort(1, kernel.count, kernel.count);
  const Scratch buffer(sort.buffer_bytes());
  const SortItem* sorted = sort.enqueue_sort(RandomKeys{stream_of(data)}, buffer.get<SortItem>());
  enqueue(write_positions, grid_for(kernel.count), kernel.count, sorted, data.get<int64_t>(0),
          stream_of(data));
}

template <>
void run(const kernels::Bernoulli& kernel, Pointers data) {
  fill(kernel, data, Coin(kernel.p));
}

template <>
void run(const kernels::DrawDropout& kernel, Pointers data) {
  const ScalarType wide = detail::compute_dtype(kernel.dtype);
  cuda::dispatch<float, double>("dropout", wide, [&]<class T>(std::type_identity<T>) {
    draw_each(stream_of(data), kernel.count,
              TossAndDrop<T>{data.get(0), data.get<bool>(2), data.get(3), kernel.dtype,
                             Coin(kernel.p_kept), static_cast<T>(kernel.scale)});
  });
}

template <>
void run(const kernels::BernoulliEach& kernel, Pointers data) {
  cuda::dispatch<float, double>("bernoulli", kernel.p_dtype, [&]<class T>(std::type_identity<T>) {
    draw_each(stream_of(data), kernel.plan.numel,
              CoinEach<T>{data.get(0), kernel.dtype, Walk<2>(kernel.plan), data.get<T>(2)});
  });
}

template <>
void run(const kernels::WeightedChoices& kernel, Pointers data) {
  const double* weights = data.get<double>(2);
  const Scratch sums(kernel.rows * kernel.categories * sizeof(double));
  enqueue_cumsum({{{kernel.rows, kernel.categories}, 1}, false, kFloat64}, sums.get(), weights);
  draw_each(stream_of(data), kernel.rows * kernel.samples,
            Choose{data.get<int64_t>(0), weights, sums.get<double>(), kernel.categories,
                   Divider(kernel.samples)});
}

}  // namespace spoolgrad::cuda
