#include "ops/src/kernels/loss.h"

#include <cmath>
#include <optional>

#include "cuda/src/check.cuh"
#include "cuda/src/elements.cuh"
#include "cuda/src/fold.cuh"

// One pass over the labels checks them and adds up the losses and the weights, in double precision
// as on the CPU. For a sum or a mean, that is the whole forward pass.

namespace spoolgrad::cuda {
namespace {

using kernels::NllLoss;

constexpr int64_t kNoSample = INT64_MAX;

struct Tally {
  kernels::LossSum loss;
  double weight;
  int64_t first_bad_sample;
};

struct AddTallies {
  __device__ Tally operator()(Tally a, Tally b) const {
    return {a.loss + b.loss, a.weight + b.weight,
            Smaller()(a.first_bad_sample, b.first_bad_sample)};
  }
};

/// The class weights may be absent, and so may the log-probabilities, if no loss is wanted.
template <class T>
struct Samples {
  __device__ Tally tally(int64_t sample) const {
    const int64_t label = labels[sample];
    if (label == kernel.ignore_index) return {{0, 0}, 0, kNoSample};
    if (label < 0 || label >= kernel.axis.length) return {{0, 0}, 0, sample};
    const double weight = weights != nullptr ? weights[label] : 1;
    if (log_probs == nullptr) return {{0, 0}, weight, kNoSample};
    const int64_t position = kernel.axis.start_of(sample) + label * kernel.axis.inner;
    return {kernels::LossSum::of(kernels::label_loss(log_probs[position], weight)), weight,
            kNoSample};
  }
  __device__ auto operator()(int64_t /*line*/) const {
    return [this](int64_t sample) { return tally(sample); };
  }

  NllLoss kernel;
  const T* log_probs;
  const int64_t* labels;
  const T* weights;
};

/// Reports a bad label, or else writes those of the loss and its divisor that are wanted.
template <class T>
struct Conclude {
  __device__ void operator()(int64_t /*line*/, Tally tally) const {
    const int64_t bad = tally.first_bad_sample;
    if (bad != kNoSample) return alarm.raise(fault, {samples.kernel, samples.labels[bad], bad});
    const double by = samples.kernel.reduction == Reduction::Mean ? tally.weight : 1;
    if (loss != nullptr) *loss = static_cast<T>(tally.loss.divided_by(by));
    if (divisor != nullptr) *divisor = by;
  }

  Samples<T> samples;
  T* loss;
  double* divisor;
  Fault fault;
  Alarm<kernels::BadLabel> alarm;
};

template <class T>
void tally_samples(const Samples<T>& samples, T* loss, double* divisor) {
  fold_lines({1, samples.kernel.axis.lines()}, Tally{{0, 0}, 0, kNoSample}, AddTallies(), samples,
             Conclude<T>{samples, loss, divisor, Fault{fault_record()}, {}});
}

template <class T>
__global__ void pick_each(Fault fault, Samples<T> samples, T* losses) {
  if (fault.is_raised()) return;
  for (const int64_t sample : grid_stride(samples.kernel.axis.lines())) {
    losses[sample] = static_cast<T>(samples.tally(sample).loss.plain);
  }
}

/// For so few samples, each block tallies them all sooner than another launch would.
constexpr int64_t kFewSamples = 1024;

template <class T>
__device__ Tally tally_in_block(const Samples<T>& samples) {
  Tally own{{0, 0}, 0, kNoSample};
  for (const int64_t sample : thread_stride(samples.kernel.axis.lines())) {
    own = AddTallies()(own, samples.tally(sample));
  }
  return team_reduce<kBlockSize>(own, AddTallies(), Team{static_cast<int>(blockDim.x)});
}

// Each sample's gradient is its share of the loss's, times minus its one-hot label; or, through a
// log-softmax, times (probabilities - one-hot label). Every element is written, so nothing needs
// zeroing first.
template <class T>
__global__ void spread(Fault fault, Split split, Samples<T> samples, const double* tallied,
                       Alarm<kernels::BadLabel> alarm, const T* grad, const T* log_probs,
                       T* result) {
  if (fault.is_raised()) return;
  constexpr int kBatch = Split::Limits().batch;
  const NllLoss& kernel = samples.kernel;
  double divisor = tallied != nullptr ? *tallied : 1;
  if (tallied == nullptr) {
    const Tally tally = tally_in_block(samples);
    if (const int64_t bad = tally.first_bad_sample; bad != kNoSample) {
      if (is_last_at_work(fault)) alarm.raise(fault, {kernel, samples.labels[bad], bad});
      return;
    }
    if (kernel.reduction == Reduction::Mean) divisor = tally.weight;
  }

  const int members = split.team().size;
  for (const int64_t task : block_stride(split.tasks())) {
    const Share share = split.share(task);
    if (share.is_idle) continue;
    const int64_t sample = share.line;
    const int64_t label = samples.labels[sample];
    const bool counts = label != kernel.ignore_index;
    const T upstream = grad[kernel.reduction == Reduction::None ? sample : 0];
    const T portion =
        counts ? static_cast<T>(samples.tally(sample).weight * upstream / divisor) : 0;
    const bool is_dense = counts && log_probs != nullptr;
    const int64_t start = kernel.axis.start_of(sample);

    for (int64_t first = share.begin + share.member; first < share.end; first += kBatch * members) {
      T logarithms[kBatch];
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const int64_t at = first + i * members;
        logarithms[i] = is_dense && at < share.end ? log_probs[start + at * kernel.axis.inner] : 0;
      }
#pragma unroll
      for (int i = 0; i < kBatch; ++i) {
        const int64_t at = first + i * members;
        if (at >= share.end) break;
        const T dense = is_dense ? std::exp(logarithms[i]) * portion : 0;
        result[start + at * kernel.axis.inner] = at == label ? dense - portion : dense;
      }
    }
  }
}

void run_backward(const NllLoss& kernel, Pointers data, bool through_softmax) {
  cuda::dispatch<float, double>("nll_loss", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const T* log_probs = through_softmax ? data.get<T>(3) : nullptr;
    const T* weights = through_softmax ? nullptr : data.get<T>(3);
    const Samples<T> samples{kernel, nullptr, data.get<int64_t>(2), weights};
    const Split split(Lines::of(kernel.axis));
    std::optional<Scratch> scratch;
    const bool is_few = kernel.axis.lines() <= kFewSamples && split.tasks() <= kFewSamples;
    double* const divisor =
        is_few ? nullptr : scratch.emplace(sizeof(double)).template get<double>();
    if (!is_few) tally_samples<T>(samples, nullptr, divisor);
    enqueue(spread<T>, split.grid(), split, samples, divisor, Alarm<kernels::BadLabel>(),
            data.get<const T>(1), log_probs, data.get<T>(0));
  });
}

}  // namespace

template <>
void run(const NllLoss& kernel, Pointers data) {
  cuda::dispatch<float, double>("nll_loss", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    const Samples<T> samples{kernel, data.get<T>(1), data.get<int64_t>(2), data.get<T>(3)};
    if (kernel.reduction != Reduction::None) return tally_samples(samples, data.get<T>(0), nullptr);
    tally_samples<T>(samples, nullptr, nullptr);
    enqueue(pick_each<T>, grid_for(kernel.axis.lines()), samples, data.get<T>(0));
  });
}

template <>
void run(const kernels::NllLossBackward& kernel, Pointers data) {
  run_backward(kernel.forward, data, false);
}

template <>
void run(const kernels::CrossEntropyBackward& kernel, Pointers data) {
  run_backward(kernel.forward, data, true);
}

}  // namespace spoolgrad::cuda
