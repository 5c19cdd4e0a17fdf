#include "ops/src/kernels/softmax.h"

#include <cmath>

#include "cuda/src/elements.cuh"
#include "cuda/src/lines.cuh"

// A softmax does little arithmetic, so its time is that of moving its elements. A team therefore
// loads its line into registers, sums it up there, and writes the result: one read and one write.
// A line too long for that is taken in rounds, and all rounds but the last are read twice.

namespace spoolgrad::cuda {
namespace {

constexpr int kLargestTeam = 512;

/// The elements that one thread holds in a round: the first `count`, and padding.
template <class T, int kSize>
struct Held {
  T values[kSize];
  T grads[kSize];
  int count;
};

// A formula gets each round through add(), reduces over its team in combine(), and then gives
// results.

// Subtracting the peak changes no probability, and keeps exp from overflowing. The peak is not
// known until the end, so when a higher one turns up, the total so far is scaled to match it.
template <class T, bool kLogarithm>
struct Forward {
  static constexpr bool kHasGrad = false;
  static constexpr T kPadding = -kernels::kInfinity<T>;

  template <int kSize>
  __device__ void add(const Held<T, kSize>& held) {
    T highest = peak;
#pragma unroll
    for (int i = 0; i < kSize; ++i) highest = held.values[i] > highest ? held.values[i] : highest;
    raise_peak(highest);
    T sum = 0;
#pragma unroll
    for (int i = 0; i < kSize; ++i) sum += std::exp(held.values[i] - peak);
    total += sum;
  }

  __device__ void combine(Team team) {
    raise_peak(team_reduce<kLargestTeam>(peak, Larger(), team));
    total = team_reduce<kLargestTeam>(total, Plus(), team);
    normaliser = kLogarithm ? std::log(total) : 1 / total;
  }

  // The peak and the logarithm are subtracted in turn: added first, a large peak would swallow it.
  __device__ T result(T x, T /*grad*/) const {
    return kLogarithm ? (x - peak) - normaliser : std::exp(x - peak) * normaliser;
  }

  __device__ void raise_peak(T higher) {
    total *= std::exp(peak - higher);
    peak = higher;
  }

  // Finite, or a thread whose elements are all masked would compute -inf - -inf. A NaN never
  // becomes the peak; it spreads through the total.
  T peak = -kernels::kLargest<T>;
  T total = 0;
  T normaliser = 0;
};

template <class T, bool kLogarithm>
struct Backward {
  static constexpr bool kHasGrad = true;
  static constexpr T kPadding = 0;

  template <int kSize>
  __device__ void add(const Held<T, kSize>& held) {
    T sum = 0;
#pragma unroll
    for (int i = 0; i < kSize; ++i)
      sum += kLogarithm ? held.grads[i] : held.grads[i] * held.values[i];
    total += sum;
  }

  __device__ void combine(Team team) { total = team_reduce<kLargestTeam>(total, Plus(), team); }

  __device__ T result(T y, T grad) const {
    return kLogarithm ? std::fma(std::exp(y), -total, grad) : y * (grad - total);
  }

  T total = 0;
};

template <class Formula, class T, int kSize>
__global__ void __launch_bounds__(kLargestTeam)
    apply_to_lines(Fault fault, Split split, kernels::Axis axis, int64_t last_round, T* result,
                   const T* input, const T* grad) {
  if (fault.is_raised()) return;
  const int members = split.team().size;
  const int64_t step = members * axis.inner;
  const auto rest = static_cast<int>(axis.length - last_round * kSize * members);
  for (const int64_t task : block_stride(split.tasks())) {
    const Share share = split.share(task);
    const int64_t start = axis.start_of(share.line) + share.member * axis.inner;
    const int own_in_last_round = share.is_idle ? 0 : (rest - share.member + members - 1) / members;

    const auto load = [&](int64_t round, int count) {
      Held<T, kSize> held;
      held.count = count;
      const int64_t first = start + round * kSize * step;
#pragma unroll
      for (int i = 0; i < kSize; ++i) {
        held.values[i] = i < count ? input[first + i * step] : Formula::kPadding;
        held.grads[i] = Formula::kHasGrad && i < count ? grad[first + i * step] : 0;
      }
      return held;
    };
    Formula formula;
    const auto store = [&](int64_t round, const Held<T, kSize>& held) {
      const int64_t first = start + round * kSize * step;
#pragma unroll
      for (int i = 0; i < kSize; ++i) {
        const T value = formula.result(held.values[i], held.grads[i]);
        if (i < held.count) result[first + i * step] = value;
      }
    };

    const int64_t whole_rounds = share.is_idle ? 0 : last_round;
    for (int64_t round = 0; round < whole_rounds; ++round) formula.add(load(round, kSize));
    const Held<T, kSize> last = load(last_round, own_in_last_round);
    formula.add(last);
    formula.combine(split.team());
    store(last_round, last);
    // Backwards, since what was read last is the likeliest to be in the cache still.
    for (int64_t round = whole_rounds - 1; round >= 0; --round) store(round, load(round, kSize));
  }
}

template <class Formula, int kSize, class T>
void enqueue_holding(const kernels::Axis& axis, T* result, const T* input, const T* grad) {
  const Split split(Lines::of(axis),
                    {.batch = kSize, .largest_block = kLargestTeam, .max_batches = 0});
  const int64_t last_round = (axis.length - 1) / (kSize * split.team().size);
  enqueue(apply_to_lines<Formula, T, kSize>, split.grid(), split, axis, last_round, result, input,
          grad);
}

// A short line is spread thinly, so that its team reads whole stretches of memory. Of a longer one
// each thread holds 64 bytes, so that a warp, which needs no barrier, covers 512 floats.
template <class Formula, class T>
void enqueue_formula(const kernels::Axis& axis, Pointers data) {
  constexpr int kFew = 4;
  constexpr int kMany = 64 / sizeof(T);
  const bool is_short = axis.length <= (axis.inner == 1 ? kFew * kWarpSize : kMany);
  const auto enqueue_lines =
      is_short ? enqueue_holding<Formula, kFew, T> : enqueue_holding<Formula, kMany, T>;
  enqueue_lines(axis, data.get<T>(0), data.get<T>(1), Formula::kHasGrad ? data.get<T>(2) : nullptr);
}

template <template <class, bool> class Formula>
void run_softmax(const kernels::Softmax& kernel, Pointers data) {
  cuda::dispatch<float, double>("softmax", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    if (kernel.logarithm) return enqueue_formula<Formula<T, true>, T>(kernel.axis, data);
    enqueue_formula<Formula<T, false>, T>(kernel.axis, data);
  });
}

}  // namespace

template <>
void run(const kernels::Softmax& kernel, Pointers data) {
  run_softmax<Forward>(kernel, data);
}

template <>
void run(const kernels::SoftmaxBackward& kernel, Pointers data) {
  run_softmax<Backward>(kernel.forward, data);
}

}  // namespace spoolgrad::cuda
