#include <algorithm>
#include <cmath>

#include "cuda/src/attention/call.cuh"
#include "cuda/src/block.cuh"
#include "cuda/src/copy.h"
#include "cuda/src/gemm.h"

// Long attention. cuBLAS multiplies so much faster than the fused kernel that it pays to store the
// scores, a band of queries of some heads at a time. Scores and sums are float32. As in
// FlashAttention, the weights are rounded to the heads' dtype before they are multiplied.

namespace spoolgrad::cuda {
namespace {

using Call = AttentionCall<float>;
using Scores = Pack<float, 4>;

constexpr int kRowsInBlock = kBlockSize / kWarpSize;
/// On a multiprocessor. It limits the registers, so that enough loads are under way.
[[maybe_unused]] constexpr int kBlocksAtOnce = 4;

/// Some queries of some heads, with the keys that they see. Its matrices are [heads, queries,
/// stride].
struct Band {
  constexpr int64_t rows() const { return heads * queries; }
  Grid grid() const { return {blocks_for(divide_up(rows(), kRowsInBlock))}; }

  Matrices matrices(void* first, ScalarType dtype) const {
    return typed(first, dtype, stride, queries * stride);
  }
  /// Its heads of a contiguous tensor, from a row on.
  Matrices of(void* tensor, ScalarType dtype, int64_t length, int64_t width, int64_t row) const {
    const int64_t offset = (first_head * length + row) * width;
    return typed(static_cast<std::byte*>(tensor) + offset * elementSize(dtype), dtype, width,
                 length * width);
  }
  Matrices by_query(const Attention& job, const HeadTensor& tensor, int64_t width) const {
    return of(tensor.elements, job.dtype, job.queries, width, first_query);
  }
  Matrices by_key(const Attention& job, const HeadTensor& tensor, int64_t width) const {
    return of(tensor.elements, job.dtype, job.keys, width, 0);
  }

  static Matrices typed(void* first, ScalarType dtype, int64_t row_stride, int64_t batch_stride) {
    Matrices all(static_cast<float*>(first), row_stride, 1, batch_stride);
    all.dtype = dtype;
    return all;
  }

  int64_t first_head, heads, first_query, queries, keys;
  /// The keys, and a few more, since the tensor cores want rows of whole 16 bytes.
  int64_t stride;
};

class Bands {
 public:
  explicit Bands(const Attention& job) : job_(job) {
    constexpr int64_t kMaxScores = int64_t{1} << 24;
    // A narrow band has fewer scores that the causal mask throws away.
    const int64_t wanted = job.causal ? 256 : job.queries;
    queries_ = std::clamp<int64_t>(kMaxScores / padded(job.keys), 1, std::min(wanted, job.queries));
    heads_ = std::clamp<int64_t>(kMaxScores / padded(job.keys) / queries_, 1, job.all_heads());
  }

  int64_t scores() const { return heads_ * queries_ * padded(job_.keys); }

  /// In each head, the last queries come first: they see all the keys that any do.
  template <class Body>
  void for_each(const Body& body) const {
    for (int64_t head = 0; head < job_.all_heads(); head += heads_) {
      for (int64_t query = (job_.queries - 1) / queries_ * queries_; query >= 0;
           query -= queries_) {
        const int64_t queries = std::min(queries_, job_.queries - query);
        const int64_t keys = job_.keys_seen_by(query + queries);
        body(Band{head, std::min(heads_, job_.all_heads() - head), query, queries, keys,
                  padded(keys)});
      }
    }
  }

 private:
  static int64_t padded(int64_t keys) { return divide_up(keys, 8) * 8; }

  const Attention& job_;
  int64_t queries_, heads_;
};

/// A row of a band, which a warp works on, four scores to a thread at a time.
struct Row {
  __device__ Row(const Call& call, const Band& band, int64_t row)
      : head(call, band.first_head + row / band.queries),
        query(band.first_query + row % band.queries),
        word(head.dropout_word(query)),
        start(row * band.stride),
        plain_keys(call.masks[0] || call.masks[1] ? 0 : call.job.keys_seen_by(query + 1)),
        packs{threadIdx.x % kWarpSize, band.stride / Scores::kSize, kWarpSize} {}

  __device__ Scores scores(const float* dots, int64_t pack) const {
    Scores four = Scores::load(dots + start, pack);
    if (key(pack + 1, 0) <= plain_keys) return four;
#pragma unroll
    for (int i = 0; i < Scores::kSize; ++i)
      four.values[i] = head.score(four.values[i], query, key(pack, i));
    return four;
  }
  /// Writes to a matrix that has the heads' dtype.
  __device__ void store(void* matrices, int64_t pack, const Scores& four) const {
    const ScalarType dtype = head.call.job.dtype;
    if (dtype == kFloat32) return four.store(static_cast<float*>(matrices) + start, pack);
    Pack<uint16_t, Scores::kSize> narrow;
#pragma unroll
    for (int i = 0; i < Scores::kSize; ++i) narrow.values[i] = to_16_bits(four.values[i], dtype);
    narrow.store(static_cast<uint16_t*>(matrices) + start, pack);
  }
  __device__ static int64_t key(int64_t pack, int i) { return pack * Scores::kSize + i; }

  AttentionHead<float> head;
  int64_t query;
  uint32_t word;
  int64_t start;
  /// How many scores from the first on are just their dot products.
  int64_t plain_keys;
  Strided packs;
};

__device__ Strided rows_of_warp(const Band& band) {
  return {int64_t{blockIdx.x} * kRowsInBlock + threadIdx.x / kWarpSize, band.rows(),
          int64_t{gridDim.x} * kRowsInBlock};
}

template <class Combine>
__device__ float across_warp(float value, Combine combine) {
  return team_reduce<kWarpSize>(value, combine, Team{kWarpSize});
}

__global__ void __launch_bounds__(kBlockSize, kBlocksAtOnce)
    weigh(Fault fault, const __grid_constant__ Call call, Band band, void* weights,
          const float* dots) {
  if (fault.is_raised()) return;
  for (const int64_t number : rows_of_warp(band)) {
    const Row row(call, band, number);
    float own_peak = -kernels::kInfinity<float>;
    float total = 0;
#pragma unroll 1
    for (const int64_t pack : row.packs) {
      const Scores four = row.scores(dots, pack);
      const float before = own_peak;
      for (const float score : four.values) own_peak = higher(own_peak, score);
      total *= std::exp(before - finite(own_peak));
      for (const float score : four.values) total += std::exp(score - finite(own_peak));
    }
    const float peak = finite(across_warp(own_peak, [](float a, float b) { return higher(a, b); }));
    total = across_warp(total * std::exp(own_peak - peak), Plus());
    const float reciprocal = total == 0 ? 0 : 1 / total;
    if (threadIdx.x % kWarpSize == 0) {
      row.head.statistics(row.query)[0] = peak;
      row.head.statistics(row.query)[call.job.queries] = reciprocal;
    }

#pragma unroll 1
    for (const int64_t pack : row.packs) {
      const Scores four = row.scores(dots, pack);
      Scores kept;
#pragma unroll
      for (int i = 0; i < Scores::kSize; ++i) {
        const float weight = std::exp(four.values[i] - peak) * reciprocal;
        kept.values[i] = row.head.dropped(weight, row.word, Row::key(pack, i));
      }
      row.store(weights, pack, kept);
    }
  }
}

/// From the gradients of the weights to those of the scores. It makes the weights again too.
__global__ void __launch_bounds__(kBlockSize, kBlocksAtOnce)
    through_softmax(Fault fault, const __grid_constant__ Call call, HeadTensor upstream, Band band,
                    void* weights, void* grad_scores, const float* dots,
                    const float* grad_weights) {
  if (fault.is_raised()) return;
  for (const int64_t number : rows_of_warp(band)) {
    const Row row(call, band, number);
    const float peak = row.head.statistics(row.query)[0];
    const float reciprocal = row.head.statistics(row.query)[call.job.queries];
    const float mean = across_warp(
        row.head.share_of_mean(upstream, row.query, threadIdx.x % kWarpSize, kWarpSize), Plus());
#pragma unroll 1
    for (const int64_t pack : row.packs) {
      const Scores four = row.scores(dots, pack);
      const Scores grads = Scores::load(grad_weights + row.start, pack);
      Scores kept, slopes;
#pragma unroll
      for (int i = 0; i < Scores::kSize; ++i) {
        const float weight = std::exp(four.values[i] - peak) * reciprocal;
        const float dropped = row.head.dropped(weight, row.word, Row::key(pack, i));
        kept.values[i] = dropped;
        slopes.values[i] = std::fma(dropped, grads.values[i], -(weight * mean));
      }
      row.store(weights, pack, kept);
      row.store(grad_scores, pack, slopes);
    }
  }
}

void enqueue_dots(const Call& call, const Band& band, float* dots) {
  const Attention& job = call.job;
  gemm({band.queries,
        band.keys,
        job.key_width,
        band.heads,
        band.matrices(dots, kFloat32),
        band.by_query(job, call.query, job.key_width),
        band.by_key(job, call.key, job.key_width).transposed(),
        {},
        job.scale});
}

/// The gradient of the keys or the values, to which each band adds.
class KeySums {
 public:
  KeySums(const Attention& job, int64_t width)
      : job_(job),
        width_(width),
        count_(job.all_heads() * job.keys * width),
        sums_(count_ * sizeof(float)) {
    // Keys past the last query are in no band.
    if (job.keys_seen_by(job.queries) == job.keys) return;
    SPOOLGRAD_CUDA_CHECK(cudaMemsetAsync(sums_.get(), 0, count_ * sizeof(float), stream()));
  }

  void add(const Band& band, const Matrices& by_scores, const Matrices& rows, double scale) const {
    const Matrices sums = band.of(sums_.get(), kFloat32, job_.keys, width_, 0);
    const bool is_first = band.first_query + band.queries == job_.queries;
    gemm({band.keys, width_, band.queries, band.heads, sums, by_scores.transposed(), rows,
          is_first ? Matrices() : sums, scale});
  }

  void round_into(const HeadTensor& gradient) const {
    enqueue_copy({job_.dtype, kFloat32, {}, false, kernels::LoopPlan(count_, 2)}, gradient.elements,
                 sums_.get());
  }

 private:
  const Attention& job_;
  int64_t width_, count_;
  Scratch sums_;
};

}  // namespace

void attend_with_blas(const Call& call) {
  const Attention& job = call.job;
  const Bands bands(job);
  const Scratch dots(bands.scores() * sizeof(float));
  const Scratch weights(bands.scores() * elementSize(job.dtype));
  bands.for_each([&](const Band& band) {
    enqueue_dots(call, band, dots.get<float>());
    enqueue(weigh, band.grid(), call, band, weights.get(), dots.get<const float>());
    gemm({band.queries, job.value_width, band.keys, band.heads,
          band.by_query(job, call.result, job.value_width), band.matrices(weights.get(), job.dtype),
          band.by_key(job, call.value, job.value_width)});
  });
}

void differentiate_with_blas(const Call& call, const AttentionGradients& grads) {
  const Attention& job = call.job;
  const Bands bands(job);
  const Scratch dots(bands.scores() * sizeof(float));
  const Scratch grad_weights(bands.scores() * sizeof(float));
  const Scratch weights(bands.scores() * elementSize(job.dtype));
  const Scratch grad_scores(bands.scores() * elementSize(job.dtype));
  const KeySums of_keys(job, job.key_width);
  const KeySums of_values(job, job.value_width);
  bands.for_each([&](const Band& band) {
    const Matrices upstream = band.by_query(job, grads.result, job.value_width);
    const Matrices slopes = band.matrices(grad_scores.get(), job.dtype);
    enqueue_dots(call, band, dots.get<float>());
    gemm({band.queries, band.keys, job.value_width, band.heads,
          band.matrices(grad_weights.get(), kFloat32), upstream,
          band.by_key(job, call.value, job.value_width).transposed()});
    enqueue(through_softmax, band.grid(), call, grads.result, band, weights.get(),
            grad_scores.get(), dots.get<const float>(), grad_weights.get<const float>());
    gemm({band.queries,
          job.key_width,
          band.keys,
          band.heads,
          band.by_query(job, grads.query, job.key_width),
          slopes,
          band.by_key(job, call.key, job.key_width),
          {},
          job.scale});
    of_keys.add(band, slopes, band.by_query(job, call.query, job.key_width), job.scale);
    of_values.add(band, band.matrices(weights.get(), job.dtype), upstream, 1);
  });
  of_keys.round_into(grads.key);
  of_values.round_into(grads.value);
}

}  // namespace spoolgrad::cuda
