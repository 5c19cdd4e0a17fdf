#include "cuda/src/check.cuh"
#include "cuda/src/elements.cuh"
#include "cuda/src/fold.cuh"
#include "cuda/src/scan.h"
#include "ops/src/kernels/probability_check.h"
#include "ops/src/kernels/random.h"
#include "ops/src/kernels/require.h"

// The kernels that check values: conditions, probabilities, and the parameters of distributions.

namespace spoolgrad::cuda {
namespace {

struct IsTrue {
  using Finding = kernels::Require::Unmet;

  __device__ bool fails(int64_t position) const { return condition[position] == 0; }
  __device__ Finding finding(int64_t position) const {
    Finding found = unmet;
    found.position = position;
    return found;
  }

  const uint8_t* condition;
  Finding unmet;
};

/// The positions run through the input, and then through the target.
template <class T>
struct ProbabilityCheck {
  using Finding = kernels::BadProbability;

  __device__ T at(int64_t i) const { return i < count ? input[i] : target[i - count]; }
  __device__ bool fails(int64_t i) const { return !kernels::is_probability(at(i)); }
  __device__ Finding finding(int64_t i) const { return {i >= count, at(i)}; }

  const T* input;
  const T* target;
  int64_t count;
};

template <class T>
struct ParameterIsValid {
  using Finding = kernels::BadParameter;

  __device__ bool fails(int64_t position) const { return !kernel.accepts(values[position]); }
  __device__ Finding finding(int64_t position) const {
    return {kernel.kind, position, values[position]};
  }

  kernels::CheckParameters kernel;
  const T* values;
};

struct OnesWherePositive {
  __device__ auto operator()(int64_t row) const {
    return [first = weights + row * categories](int64_t i) { return int64_t{first[i] > 0}; };
  }

  const double* weights;
  int64_t categories;
};

/// A row has a position for each weight, and then one for its count of positive weights. So the
/// first failure is the one that the CPU finds.
struct WeightsAreValid {
  using Finding = kernels::BadWeights;

  __device__ bool fails(int64_t position) const {
    const auto [row, i] = positions.divide(position);
    if (i == kernel.categories) return positives[row] < kernel.needed;
    const int64_t at = row * kernel.categories + i;
    return !(weights[at] >= 0 && sums[at] < kernels::kInfinity<double>);
  }
  __device__ Finding finding(int64_t position) const {
    const auto [row, i] = positions.divide(position);
    if (i == kernel.categories) return Finding::too_few(row, positives[row], kernel.needed);
    return Finding::invalid(row, i, weights[row * kernel.categories + i]);
  }

  kernels::CheckWeights kernel;
  Divider positions;
  const double* weights;
  const double* sums;
  const int64_t* positives;
};

}  // namespace

template <>
void run(const kernels::Require& kernel, Pointers data) {
  enqueue_check(kernel.count, IsTrue{data.get<const uint8_t>(0), kernel.unmet});
}

template <>
void run(const kernels::CheckProbabilities& kernel, Pointers data) {
  cuda::dispatch<float, double>("check", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    enqueue_check(2 * kernel.count,
                  ProbabilityCheck<T>{data.get<T>(0), data.get<T>(1), kernel.count});
  });
}

template <>
void run(const kernels::CheckParameters& kernel, Pointers data) {
  cuda::dispatch<float, double>("check", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    enqueue_check(kernel.count, ParameterIsValid<T>{kernel, data.get<T>(0)});
  });
}

template <>
void run(const kernels::CheckWeights& kernel, Pointers data) {
  const auto [rows, categories, needed] = kernel;
  const double* weights = data.get<double>(0);
  const Scratch sums(rows * categories * sizeof(double));
  const Scratch positives(rows * sizeof(int64_t));
  enqueue_cumsum({{{rows, categories}, 1}, false, kFloat64}, sums.get(), weights);
  fold_lines({rows, categories}, int64_t{0}, Plus(), OnesWherePositive{weights, categories},
             StoreTotals<int64_t>{positives.get<int64_t>()});
  enqueue_check(rows * (categories + 1),
                WeightsAreValid{kernel, Divider(categories + 1), weights, sums.get<double>(),
                                positives.get<int64_t>()});
}

}  // namespace spoolgrad::cuda
