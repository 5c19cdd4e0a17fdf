#include "cuda/src/attention/tile.cuh"

// The formulas are those of ops/src/cpu/attention.cpp. A query's gradient is a sum over keys, and a
// key's is a sum over queries. One pass over the tiles could make both only by atomic additions,
// whose order varies; so there are two passes, and each sum stays in one thread's registers. They
// need nothing of each other, and share a launch.

namespace spoolgrad::cuda {
namespace {

/// A block's shared memory.
template <class T>
struct Workspace {
  /// Finds the means of a tile of queries. They may be read after the next barrier.
  __device__ void find_means(const AttentionPiece<T>& piece, const HeadTensor& grad,
                             int64_t start) {
    const int across = threadIdx.x % kThreadsAcross;
    const int64_t left = piece.call.job.queries - start;
    for (int top = 0; top < kTile && top < left; top += blockDim.x / kThreadsAcross) {
      const int row = top + threadIdx.x / kThreadsAcross;
      const bool is_inside = row < kTile && row < left;
      const T share =
          is_inside ? piece.share_of_mean(grad, start + row, across, kThreadsAcross) : 0;
      const T mean = across_row(share, [](T a, T b) { return a + b; });
      if (is_inside && across == 0) means[row] = mean;
    }
  }

  TileProducts<T> products;
  T means[kTile];
};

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
    const T mean = query < queries ? means[kByKeys ? patch_column(q) : patch_row(q)] : 0;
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

template <int kColumns, class T>
__device__ void grad_of_queries(const AttentionPiece<T>& piece, const AttentionGradients& grads,
                                Workspace<T>& shared) {
  const Attention& job = piece.call.job;
  const Rows<T> queries = piece.queries(piece.first);
  const Rows<T> upstream = piece.rows(grads.result, piece.first, job.queries, job.value_width);
  shared.find_means(piece, grads.result, piece.first);
  Patch<T, kColumns> sums;
  for (int64_t start = 0; start < job.keys_seen_by(piece.first + queries.count); start += kTile) {
    Patch<T> weights = shared.products.dots(queries, piece.keys(start));
    Patch<T> grad_scores = shared.products.dots(upstream, piece.values(start));
    through_softmax<false>(piece, shared.means, start, weights, grad_scores);
    shared.products.add_weighted(sums, grad_scores, piece.keys(start), piece.first_column);
  }
  piece.rows(grads.query, piece.first, job.queries, job.key_width, job.scale)
      .write(sums, piece.first_column);
}

template <int kColumns, class T>
__device__ void grad_of_keys(const AttentionPiece<T>& piece, const AttentionGradients& grads,
                             Workspace<T>& shared) {
  const Attention& job = piece.call.job;
  Patch<T, kColumns> key_sums;
  Patch<T, kColumns> value_sums;
  for (int64_t start = job.causal ? piece.first : 0; start < job.queries; start += kTile) {
    const Rows<T> upstream = piece.rows(grads.result, start, job.queries, job.value_width);
    shared.find_means(piece, grads.result, start);
    Patch<T> weights = shared.products.dots(piece.keys(piece.first), piece.queries(start));
    Patch<T> grad_scores = shared.products.dots(piece.values(piece.first), upstream);
    through_softmax<true>(piece, shared.means, start, weights, grad_scores);
    shared.products.add_weighted(value_sums, weights, upstream, piece.first_column);
    shared.products.add_weighted(key_sums, grad_scores, piece.queries(start), piece.first_column);
  }
  piece.rows(grads.key, piece.first, job.keys, job.key_width).write(key_sums, piece.first_column);
  piece.rows(grads.value, piece.first, job.keys, job.value_width)
      .write(value_sums, piece.first_column);
}

/// How a pass cuts each head into pieces, and how many there are in all.
struct Pass {
  int64_t tiles, slices, pieces;
};

template <class T, int kColumns>
__global__ void __launch_bounds__(kBlockSize)
    differentiate(Fault fault, const __grid_constant__ AttentionCall<T> call,
                  const __grid_constant__ AttentionGradients grads, Pass by_keys, Pass by_queries) {
  if (fault.is_raised()) return;
  __shared__ Workspace<T> shared;
  for (const int64_t index : block_stride(by_keys.pieces + by_queries.pieces)) {
    constexpr int kWidth = kColumns * kThreadsAcross;
    if (index < by_keys.pieces) {
      grad_of_keys<kColumns, T>({call, index, by_keys.tiles, by_keys.slices, kWidth}, grads,
                                shared);
    } else {
      grad_of_queries<kColumns, T>(
          {call, index - by_keys.pieces, by_queries.tiles, by_queries.slices, kWidth}, grads,
          shared);
    }
  }
}

}  // namespace

template <>
void run(const kernels::AttentionBackward& kernel, Pointers data) {
  const Attention& job = kernel.forward;
  const AttentionGradients grads(kernel, data);
  if (job.uses_blas) return differentiate_with_blas({job, data}, grads);
  const int64_t widest = std::max(job.key_width, job.value_width);
  dispatch_attention(job.dtype, widest, [&](auto type, auto columns) {
    using T = typename decltype(type)::type;
    constexpr int kColumns = decltype(columns)::value;
    const auto pass = [&](int64_t rows, int64_t width) {
      const int64_t tiles = divide_up(rows, kTile);
      const int64_t slices = divide_up(width, kColumns * kThreadsAcross);
      return Pass{tiles, slices, job.all_heads() * tiles * slices};
    };
    const Pass by_keys = pass(job.keys, widest);
    const Pass by_queries = pass(job.queries, job.key_width);
    enqueue(differentiate<T, kColumns>,
            Grid{blocks_for(by_keys.pieces + by_queries.pieces),
                 threads_for_rows(std::max(job.queries, job.keys))},
            AttentionCall<T>(job, data), grads, by_keys, by_queries);
  });
}

}  // namespace spoolgrad::cuda
