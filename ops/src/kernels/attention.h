#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstddef>
#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/lane/constants.h"
#include "ops/src/lane/host_device.h"

// Attention in tiles, after Dao et al., "FlashAttention" (2022). The scores of a head are a matrix
// of queries by keys, which is never stored: a kernel computes one tile of it, uses that, and goes
// on. For each query the forward pass keeps two numbers, the highest score and the reciprocal of
// softmax's denominator, from which the backward pass can make any tile's weights again.

namespace spoolgrad::kernels {

/// Where the rows of a tensor [batch, heads, rows, width] start. Each row is contiguous.
struct HeadStrides {
  int64_t batch;
  int64_t head;
  int64_t row;
};

/// What is added to the scores [batch, heads, queries, keys]. A stride of 0 broadcasts.
struct AttentionMask {
  /// A mask of bools marks either the keys that a query sees or those that it does not.
  enum Kind : uint8_t { kAbsent, kShows, kHides, kAdds };

  template <class T>
  SPOOLGRAD_HOST_DEVICE T bias(const std::byte* elements, int64_t offset) const {
    if (kind == kAdds) return reinterpret_cast<const T*>(elements)[offset];
    return (elements[offset] != std::byte{0}) == (kind == kShows) ? T{0} : -kInfinity<T>;
  }

  Kind kind;
  HeadStrides rows;
  int64_t column;
};

/// Dropout that stores no mask: whether a weight is kept is a hash of one random seed and of the
/// weight's position, so every pass finds the same answer.
struct AttentionDropout {
  explicit AttentionDropout(double p = 0)
      : threshold(static_cast<uint32_t>(p * UINT32_MAX)), gain(p < 1 ? 1 / (1 - p) : 0) {}

  /// The random word of one query, counted through all heads. The hash is SplitMix64's.
  SPOOLGRAD_HOST_DEVICE static uint32_t word_of(uint64_t seed, int64_t query) {
    uint64_t x = seed + static_cast<uint64_t>(query) * 0x9e3779b97f4a7c15;
    x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
    x = (x ^ x >> 27) * 0x94d049bb133111eb;
    return static_cast<uint32_t>(x >> 32);
  }

  /// What multiplies a weight: 0 or the gain. This hash is MurmurHash3's, which fits SIMD lanes.
  template <class T>
  SPOOLGRAD_HOST_DEVICE T factor(uint32_t query_word, int64_t key) const {
    uint32_t x = query_word + static_cast<uint32_t>(key) * 0x9e3779b9;
    x = (x ^ x >> 16) * 0x85ebca6b;
    x = (x ^ x >> 13) * 0xc2b2ae35;
    return x >= threshold ? static_cast<T>(gain) : T{0};
  }

  uint32_t threshold;
  double gain;
};

/// Attention in float32 or float64. A GPU takes 16-bit heads too, with float32 masks and
/// statistics. No size is 0. Operands: as in `Place`, up to the scratch.
struct Attention {
  static constexpr auto kKind = detail::KernelKind::kPure;

  static constexpr int kMasks = 2;
  enum Place : uint8_t {
    kResult,
    kStatistics,  // contiguous [batch, heads, 2, queries]: the peaks, then the reciprocals
    kQuery,
    kKey,
    kValue,
    kFirstMask,
    kSeed = kFirstMask + kMasks,  // one int64; absent without dropout
    kScratch,                     // on the CPU alone: [workers, scratch_rows(), kTile]
    kGradResult,
    kGradQuery,
    kGradKey,
    kGradValue,
  };

  /// The maximum number of queries, and of keys, in a tile.
  static constexpr int kTile = 64;
  int64_t scratch_rows() const { return 3 * kTile + 4 * key_width + 2 * value_width; }

  SPOOLGRAD_HOST_DEVICE int64_t all_heads() const { return batch * heads; }
  /// The offset of a row, in a head that is counted through the batch.
  SPOOLGRAD_HOST_DEVICE int64_t offset(const HeadStrides& strides, int64_t head,
                                       int64_t row) const {
    return head / heads * strides.batch + head % heads * strides.head + row * strides.row;
  }
  /// How many keys the first `count` queries can see.
  SPOOLGRAD_HOST_DEVICE int64_t keys_seen_by(int64_t count) const {
    return causal && count < keys ? count : keys;
  }

  ScalarType dtype;
  int64_t batch, heads, queries, keys;
  int64_t key_width, value_width;
  HeadStrides result, query, key, value;
  AttentionMask masks[kMasks];
  bool causal;
  double scale;
  AttentionDropout dropout;
  int64_t workers;  // the maximum number of threads
  /// Whether a GPU leaves the products to cuBLAS. Then the heads and their gradients are
  /// contiguous.
  bool uses_blas;
};

/// Its derivative.
/// Operands: all of `Attention::Place`. It writes the last three.
struct AttentionBackward {
  static constexpr auto kKind = detail::KernelKind::kPure;

  Attention forward;
  HeadStrides grad_result, grad_query, grad_key, grad_value;
};

/// The factors that Attention's dropout applies, for the composed derivative.
/// Operands: the factors, contiguous [queries of all heads, keys], and the seed.
struct AttentionDropoutFactors {
  ScalarType dtype;
  int64_t queries, keys;
  AttentionDropout dropout;
};

}  // namespace spoolgrad::kernels
