#include "cuda/src/attention/tile.cuh"

namespace spoolgrad::cuda {
namespace {

/// A block computes a tile of queries over all their keys, with an online softmax: weights are
/// relative to the maximum score so far, and the sums are rescaled when that rises.
template <class T, int kColumns>
__global__ void __launch_bounds__(kBlockSize)
    attend(Fault fault, const __grid_constant__ AttentionCall<T> call, int64_t tiles,
           int64_t slices) {
  if (fault.is_raised()) return;
  __shared__ TileProducts<T> products;
  const Attention& job = call.job;

  for (const int64_t index : block_stride(job.all_heads() * tiles * slices)) {
    const AttentionPiece<T> piece(call, index, tiles, slices, kColumns * kThreadsAcross);
    const Rows<T> queries = piece.queries(piece.first);
    Patch<T, kColumns> sums;
    T peaks[kPatch];
    T totals[kPatch] = {};  // of this thread's keys alone
#pragma unroll
    for (T& peak : peaks) peak = -kernels::kInfinity<T>;

    for (int64_t start = 0; start < job.keys_seen_by(piece.first + queries.count); start += kTile) {
      Patch<T> weights = products.dots(queries, piece.keys(start));
#pragma unroll
      for (int i = 0; i < kPatch; ++i) {
        const int64_t query = piece.first + patch_row(i);
        T peak = peaks[i];
#pragma unroll
        for (int j = 0; j < kPatch; ++j) {
          weights.at[i][j] = piece.score(weights.at[i][j], query, start + patch_column(j));
          peak = higher(peak, weights.at[i][j]);
        }
        peak = across_row(peak, [](T a, T b) { return higher(a, b); });

        const T shrink = std::exp(peaks[i] - finite(peak));
        peaks[i] = peak;
        totals[i] *= shrink;
#pragma unroll
        for (T& sum : sums.at[i]) sum *= shrink;
        const uint32_t word = piece.dropout_word(query);
#pragma unroll
        for (int j = 0; j < kPatch; ++j) {
          const T weight = std::exp(weights.at[i][j] - finite(peak));
          totals[i] += weight;
          weights.at[i][j] = piece.dropped(weight, word, start + patch_column(j));
        }
      }
      products.add_weighted(sums, weights, piece.values(start), piece.first_column);
    }

#pragma unroll
    for (int i = 0; i < kPatch; ++i) {
      const T total = across_row(totals[i], [](T a, T b) { return a + b; });
      const T reciprocal = total == 0 ? T{0} : 1 / total;
#pragma unroll
      for (T& sum : sums.at[i]) sum *= reciprocal;
      if (patch_row(i) < queries.count && piece.first_column + patch_column(0) == 0) {
        T* const statistics = piece.statistics(piece.first + patch_row(i));
        statistics[0] = finite(peaks[i]);
        statistics[job.queries] = reciprocal;
      }
    }
    piece.rows(call.result, piece.first, job.queries, job.value_width)
        .write(sums, piece.first_column);
  }
}

template <class T>
__global__ void draw_factors(Fault fault, kernels::AttentionDropoutFactors job, T* factors,
                             const uint64_t* seed) {
  if (fault.is_raised()) return;
  for (const int64_t i : grid_stride(job.queries * job.keys)) {
    const uint32_t word = kernels::AttentionDropout::word_of(*seed, i / job.keys);
    factors[i] = job.dropout.factor<T>(word, i % job.keys);
  }
}

}  // namespace

template <>
void run(const Attention& kernel, Pointers data) {
  if (kernel.uses_blas) return attend_with_blas({kernel, data});
  dispatch_attention(kernel.dtype, kernel.value_width, [&](auto type, auto columns) {
    using T = typename decltype(type)::type;
    const int64_t tiles = divide_up(kernel.queries, kTile);
    const int64_t slices = divide_up(kernel.value_width, columns * kThreadsAcross);
    enqueue(attend<T, decltype(columns)::value>,
            Grid{blocks_for(kernel.all_heads() * tiles * slices), threads_for_rows(kernel.queries)},
            AttentionCall<T>(kernel, data), tiles, slices);
  });
}

template <>
void run(const kernels::AttentionDropoutFactors& kernel, Pointers data) {
  cuda::dispatch<float, double>("attention", kernel.dtype, [&]<class T>(std::type_identity<T>) {
    enqueue(draw_factors<T>, grid_for(kernel.queries * kernel.keys), kernel, data.get<T>(0),
            data.get<uint64_t>(1));
  });
}

}  // namespace spoolgrad::cuda
