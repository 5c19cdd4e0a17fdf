#include "ops/src/kernels/loss.h"

#include <algorithm>
#include <cstdint>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/chunk.h"
#include "ops/src/cpu/simd/exp_log.h"
#include "ops/src/kernels/run.h"

// The loops over the labels touch one element each, which is little beside the log-softmax before
// them. So they run on one thread, and add in double precision.

namespace spoolgrad::cpu {
namespace {

using kernels::NllLoss;

// Calls `body(sample, position, weight)` for each label that is not ignored, with the position of
// the element that it names. Returns the sum of the weights.
template <class T, class Body>
double for_each_label(const NllLoss& kernel, const int64_t* labels, const T* weights,
                      const Body& body) {
  const kernels::Axis axis = kernel.axis;
  const int64_t ignore_index = kernel.ignore_index;
  double total_weight = 0;
  for (int64_t sample = 0; sample < axis.lines(); ++sample) {
    const int64_t label = labels[sample];
    if (label == ignore_index) continue;
    if (label < 0 || label >= axis.length) kernels::BadLabel{kernel, label, sample}.fail();
    const T weight = weights ? weights[label] : 1;
    body(sample, axis.start_of(sample) + label * axis.inner, weight);
    total_weight += weight;
  }
  return total_weight;
}

template <class T>
void pick(const NllLoss& kernel, T* loss, const T* input, const int64_t* labels, const T* weights) {
  if (kernel.reduction == Reduction::None) {
    std::fill_n(loss, kernel.axis.lines(), 0);
    for_each_label(kernel, labels, weights, [&](int64_t sample, int64_t position, T weight) {
      loss[sample] = static_cast<T>(kernels::label_loss(input[position], weight));
    });
    return;
  }
  kernels::LossSum total{0, 0};
  const double total_weight = for_each_label(
      kernel, labels, weights, [&](int64_t /*sample*/, int64_t position, double weight) {
        total = total + kernels::LossSum::of(kernels::label_loss(input[position], weight));
      });
  *loss = static_cast<T>(total.divided_by(kernel.reduction == Reduction::Mean ? total_weight : 1));
}

template <class T>
void spread(const NllLoss& kernel, T* result, const T* grad, const int64_t* labels,
            const T* weights) {
  detail::parallel_for(
      kernel.axis.lines() * kernel.axis.length, 1,
      [&](int64_t begin, int64_t end) { std::fill(result + begin, result + end, T{0}); });
  double scale = -1;
  if (kernel.reduction == Reduction::Mean) {
    scale /= for_each_label(kernel, labels, weights, [](int64_t, int64_t, T) {});
  }
  const int64_t grad_stride = kernel.reduction == Reduction::None ? 1 : 0;
  for_each_label(kernel, labels, weights, [&](int64_t sample, int64_t position, T weight) {
    result[position] = static_cast<T>(scale * weight * grad[sample * grad_stride]);
  });
}

// Each sample's gradient is its share of the loss's, times (probabilities - one-hot label).
template <class T>
void subtract_labels(const NllLoss& kernel, T* result, T grad, const int64_t* labels,
                     const T* log_probs) {
  const kernels::Axis axis = kernel.axis;
  const int64_t counted =
      axis.lines() - std::count(labels, labels + axis.lines(), kernel.ignore_index);
  const T share = kernel.reduction == Reduction::Mean ? grad / static_cast<T>(counted) : grad;
  detail::parallel_for(axis.lines() * axis.length, 4, [=](int64_t begin, int64_t end) {
    for_chunks<T>(begin, end - begin, [=](Chunk<T> at) {
      at.store(result, exp_of_negative(at.load(log_probs)) * share);
    });
  });
  for_each_label<T>(
      kernel, labels, nullptr,
      [&](int64_t /*sample*/, int64_t position, T /*weight*/) { result[position] -= share; });
  for (int64_t sample = 0; counted < axis.lines() && sample < axis.lines(); ++sample) {
    if (labels[sample] != kernel.ignore_index) continue;
    for (int64_t i = 0; i < axis.length; ++i) result[axis.start_of(sample) + i * axis.inner] = 0;
  }
}

}  // namespace

template <>
void run(const NllLoss& kernel, Pointers data) {
  detail::dispatch<float, double>("nll_loss", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    pick(kernel, data.get<T>(0), data.get<T>(1), data.get<int64_t>(2), data.get<T>(3));
  });
}

template <>
void run(const kernels::NllLossBackward& kernel, Pointers data) {
  const NllLoss& forward = kernel.forward;
  detail::dispatch<float, double>("nll_loss", forward.dtype, [&]<class T>(std::type_identity<T>) {
    spread(forward, data.get<T>(0), data.get<T>(1), data.get<int64_t>(2), data.get<T>(3));
  });
}

template <>
void run(const kernels::CrossEntropyBackward& kernel, Pointers data) {
  const NllLoss& forward = kernel.forward;
  detail::dispatch<float, double>("cross_entropy", forward.dtype,
                                  [&]<class T>(std::type_identity<T>) {
                                    subtract_labels(forward, data.get<T>(0), *data.get<T>(1),
                                                    data.get<int64_t>(2), data.get<T>(3));
                                  });
}

}  // namespace spoolgrad::cpu
