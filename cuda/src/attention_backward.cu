#include "cuda/src/attention_tile.cuh"

// The formulas are those of ops/src/cpu/attention.cpp. A query's gradient is a sum over keys, and a
// key's is a sum over queries. One pass over the tiles could make both only by atomic additions,
// whose order varies; so there are two passes, and each sum stays in one thread's registers.

namespace spoolgrad::cuda {
namespace {

template <class T>
struct Gradients {
  kernels::HeadStrides result_strides, query_strides, key_strides, value_strides;
  T *result, *query, *key, *value;
  T* means;  // for each query of each head, the dot product of its result and that one's gradient
};

template <class T>
__global__ void find_means(Fault fault, const __grid_constant__ AttentionCall<T> call,
                           Gradients<T> grads) {
  if (fault.is_raised()) return;
  const Attention& job = call.job;
  for (const int64_t i : grid_stride(job.all_heads() * job.queries)) {
    const int64_t head = i / job.queries;
    const T* const result = call.result + job.offset(job.result, head, i % job.queries);
    const T* const grad = grads.result + job.offset(grads.result_strides, head, i % job.queries);
    T sum = 0;
    for (int64_t d = 0; d < job.value_width; ++d) sum = std::fma(result[d], grad[d], sum);
    grads.means[i] = sum;
  }
}

/// Turns dot products into the weights after dropout, and the gradient of those into that of the
/// scores. The rows of the two tiles are the piece's own keys if `kByKeys`, else its queries; their
/// columns are the others from `start` on.
template <bool kByKeys, class T>
__device__ void through_softmax(const AttentionPiece<T>& piece, const T* means, int64_t start,
                                Patch<T>& weights, Patch<T>& grads) {
  const int64_t queries = piece.call.job.queries;
#pragma unroll
  for (int q = 0; q < kPatch; ++q) {
    const int64_t query = kByKeys ? start + patch_column(q) : piece.first + patch_row(q);
    const int64_t known = query < queries ? query : 0;
    const T peak = piece.statistics(known)[0];
    const T reciprocal = piece.statistics(known)[queries];
    const T mean = means[piece.head * queries + known];
    const uint32_t word = piece.dropout_word(query);
#pragma unroll
    for (int k = 0; k < kPatch; ++k) {
      const int64_t key = kByKeys ? piece.first + patch_row(k) : start + patch_column(k);
      T& kept = kByKeys ? weights.at[k][q] : weights.at[q][k];
      T& grad = kByKeys ? grads.at[k][q] : grads.at[q][k];
      const T weight = std::exp(piece.score(kept, query, key) - peak) * reciprocal;
      kept = piece.dropped(weight, word, key);
      grad = std::fma(kept, grad, -(weight * mean));
    }
  }
}

template <class T, int kColumns>
__global__ void __launch_bounds__(kBlockSize)
    grad_of_queries(Fault fault, const __grid_constant__ AttentionCall<T> call, Gradients<T> grads,
                    int64_t tiles, int64_t slices) {
  if (fault.is_raised()) return;
  __shared__ TileProducts<T> products;
  const Attention& job = call.job;

  for (const int64_t index : block_stride(job.all_heads() * tiles * slices)) {
    const AttentionPiece<T> piece(call, index, tiles, slices, kColumns * kThreadsAcross);
    const Rows<T> queries = piece.queries(piece.first);
    const Rows<T> upstream =
        piece.rows(grads.result, grads.result_strides, piece.first, job.queries, job.value_width);
    Patch<T, kColumns> sums;
    for (int64_t start = 0; start < job.keys_seen_by(piece.first + queries.count); start += kTile) {
      Patch<T> weights = products.dots(queries, piece.keys(start));
      Patch<T> grad_scores = products.dots(upstream, piece.values(start));
      through_softmax<false>(piece, grads.means, start, weights, grad_scores);
      products.add_weighted(sums, grad_scores, piece.keys(start), piece.first_column);
    }
    piece.rows(grads.query, grads.query_strides, piece.first, job.queries, job.key_width, job.scale)
        .write(sums, piece.first_column);
  }
}

template <class T, int kColumns>
__global__ void __launch_bounds__(kBlockSize)
    grad_of_keys(Fault fault, const __grid_constant__ AttentionCall<T> call, Gradients<T> grads,
                 int64_t tiles, int64_t slices) {
  if (fault.is_raised()) return;
  __shared__ TileProducts<T> products;
  const Attention& job = call.job;

  for (const int64_t index : block_stride(job.all_heads() * tiles * slices)) {
    const AttentionPiece<T> piece(call, index, tiles, slices, kColumns * kThreadsAcross);
    Patch<T, kColumns> key_sums;
    Patch<T, kColumns> value_sums;
    for (int64_t start = job.causal ? piece.first : 0; start < job.queries; start += kTile) {
      const Rows<T> upstream =
          piece.rows(grads.result, grads.result_strides, start, job.queries, job.value_width);
      Patch<T> weights = products.dots(piece.keys(piece.first), piece.queries(start));
      Patch<T> grad_scores = products.dots(piece.values(piece.first), upstream);
      through_softmax<true>(piece, grads.means, start, weights, grad_scores);
      products.add_weighted(value_sums, weights, upstream, piece.first_column);
      products.add_weighted(key_sums, grad_scores, piece.queries(start), piece.first_column);
    }
    piece.rows(grads.key, grads.key_strides, piece.first, job.keys, job.key_width)
        .write(key_sums, piece.first_column);
    piece.rows(grads.value, grads.value_strides, piece.first, job.keys, job.value_width)
        .write(value_sums, piece.first_column);
  }
}

}  // namespace

template <>
void run(const kernels::AttentionBackward& kernel, Pointers data) {
  const Attention& job = kernel.forward;
  const int64_t widest = std::max(job.key_width, job.value_width);
  dispatch_attention(job.dtype, widest, [&](auto type, auto columns) {
    using T = typename decltype(type)::type;
    constexpr int kColumns = decltype(columns)::value;
    const int64_t all_queries = job.all_heads() * job.queries;
    const Scratch means(all_queries * sizeof(T));
    const AttentionCall<T> call(job, data);
    const Gradients<T> grads{kernel.grad_result,
                             kernel.grad_query,
                             kernel.grad_key,
                             kernel.grad_value,
                             data.get<T>(Attention::kGradResult),
                             data.get<T>(Attention::kGradQuery),
                             data.get<T>(Attention::kGradKey),
                             data.get<T>(Attention::kGradValue),
                             means.get<T>()};
    const auto enqueue_pass = [&](auto* pass, int64_t rows, int64_t width) {
      const int64_t tiles = divide_up(rows, kTile);
      const int64_t slices = divide_up(width, kColumns * kThreadsAcross);
      enqueue(pass, Grid{blocks_for(job.all_heads() * tiles * slices), threads_for_rows(rows)},
              call, grads, tiles, slices);
    };
    enqueue(find_means<T>, grid_for(all_queries), call, grads);
    enqueue_pass(grad_of_queries<T, kColumns>, job.queries, job.key_width);
    enqueue_pass(grad_of_keys<T, kColumns>, job.keys, widest);
  });
}

}  // namespace spoolgrad::cuda
