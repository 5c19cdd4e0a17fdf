#pragma once

#include <cstdint>

#include "cuda/src/elements.cuh"
#include "cuda/src/enqueue.cuh"
#include "ops/src/kernels/attention.h"

// What all kernels of attention share. T is the type of the arithmetic, float or double; the heads'
// elements are of that type or of 16 bits.

namespace spoolgrad::cuda {

using kernels::Attention;

/// A tensor [batch, heads, rows, width].
struct HeadTensor {
  void* elements;
  kernels::HeadStrides strides;
};

/// The kernel's arguments and the operands that both passes have.
template <class T>
struct AttentionCall {
  AttentionCall(const Attention& kernel, Pointers data)
      : job(kernel),
        result{data.get(Attention::kResult), kernel.result},
        query{data.get(Attention::kQuery), kernel.query},
        key{data.get(Attention::kKey), kernel.key},
        value{data.get(Attention::kValue), kernel.value},
        statistics(data.get<T>(Attention::kStatistics)),
        masks{data.get(Attention::kFirstMask), data.get(Attention::kFirstMask + 1)},
        seed(data.get<uint64_t>(Attention::kSeed)) {}

  Attention job;
  HeadTensor result, query, key, value;
  T* statistics;
  const std::byte* masks[Attention::kMasks];
  const uint64_t* seed;  // null without dropout
};

struct AttentionGradients {
  AttentionGradients(const kernels::AttentionBackward& kernel, Pointers data)
      : result{data.get(Attention::kGradResult), kernel.grad_result},
        query{data.get(Attention::kGradQuery), kernel.grad_query},
        key{data.get(Attention::kGradKey), kernel.grad_key},
        value{data.get(Attention::kGradValue), kernel.grad_value} {}

  HeadTensor result, query, key, value;
};

/// One head of a call, counted through the batch.
template <class T>
struct AttentionHead {
  __device__ AttentionHead(const AttentionCall<T>& of_call, int64_t number)
      : call(of_call),
        head(number),
        in_batch(head / call.job.heads),
        in_heads(head % call.job.heads) {}

  /// The score of a query for a key, from their scaled dot product; -inf outside the matrix.
  __device__ T score(T dot, int64_t query, int64_t key) const {
    const Attention& job = call.job;
    if (query >= job.queries || key >= job.keys_seen_by(query + 1)) return -kernels::kInfinity<T>;
#pragma unroll
    for (int i = 0; i < Attention::kMasks; ++i) {
      const kernels::AttentionMask& mask = job.masks[i];
      if (mask.kind == kernels::AttentionMask::kAbsent) continue;
      dot += mask.bias<T>(call.masks[i], offset(mask.rows, query) + key * mask.column);
    }
    return dot;
  }

  __device__ uint32_t dropout_word(int64_t query) const {
    if (call.seed == nullptr) return 0;
    return kernels::AttentionDropout::word_of(*call.seed, head * call.job.queries + query);
  }
  __device__ T dropped(T weight, uint32_t word, int64_t key) const {
    return call.seed == nullptr ? weight : weight * call.job.dropout.template factor<T>(word, key);
  }

  /// A query's peak; its reciprocal is `job.queries` further on.
  __device__ T* statistics(int64_t query) const {
    return call.statistics + head * 2 * call.job.queries + query;
  }

  /// Every `step`-th term, from `first`, of the dot product of a query's result and its gradient.
  /// The whole is the mean of the gradients of that query's weights.
  __device__ T share_of_mean(const HeadTensor& grad, int64_t query, int first, int step) const {
    T sum = 0;
    for (int64_t d = first; d < call.job.value_width; d += step) {
      sum = std::fma(
          load_as<T>(call.result.elements, offset(call.result.strides, query) + d, call.job.dtype),
          load_as<T>(grad.elements, offset(grad.strides, query) + d, call.job.dtype), sum);
    }
    return sum;
  }

  __device__ int64_t offset(const kernels::HeadStrides& strides, int64_t row) const {
    return in_batch * strides.batch + in_heads * strides.head + row * strides.row;
  }

  const AttentionCall<T>& call;
  int64_t head, in_batch, in_heads;
};

/// The higher of the two. It passes over a NaN, which spreads through the sum of the weights.
template <class T>
__device__ T higher(T peak, T score) {
  return score > peak ? score : peak;
}

/// A query that has seen no key yet has weights of exp(-inf - 0), not exp(-inf + inf).
template <class T>
__device__ T finite(T peak) {
  return peak == -kernels::kInfinity<T> ? T{0} : peak;
}

/// The kernels for Attention::uses_blas.
void attend_with_blas(const AttentionCall<float>& call);
void differentiate_with_blas(const AttentionCall<float>& call, const AttentionGradients& grads);

}  // namespace spoolgrad::cuda
