#pragma once

#include <spoolgrad/core/scalar_type.h>

#include <cstdint>
#include "core/src/kernel_kind.h"
#include "ops/src/kernels/loop_plan.h"

namespace spoolgrad::kernels {

/// Every norm sees its row-major input as [samples, groups, channels, positions], with a weight and
/// a bias of [groups, channels]. The elements that share a mean and a variance are a "set": one
/// group of one sample, or of all samples.
///
///   layer, rms   [rows, 1, width, 1]
///   group        [N, G, C / G, H W]
///   instance     [N, C, 1, H W]
///   batch        [N, C, 1, H W], across samples
struct NormShape {
  constexpr int64_t sets() const { return across_samples ? groups : samples * groups; }
  /// The elements of one group of one sample, which lie side by side.
  constexpr int64_t group_size() const { return channels * positions; }
  constexpr int64_t set_size() const {
    return across_samples ? samples * group_size() : group_size();
  }
  constexpr int64_t parameters() const { return groups * channels; }
  /// Whether the sets are the columns of a matrix.
  constexpr bool has_columns() const { return across_samples && positions == 1; }
  /// Whether each set has one weight and is a block by itself, so that its sums are that weight's.
  constexpr bool has_one_weight() const {
    return across_samples || (channels == 1 && positions > 1);
  }

  int64_t samples;
  int64_t groups;
  int64_t channels;
  int64_t positions;
  /// Only for a centered norm with one channel in a group.
  bool across_samples = false;
};

/// Normalises each set, in float32 or float64. Unless `centered`, the mean is taken to be 0.
/// Operands: result; statistics [4, sets], whose rows lane/moments.h describes; input; weight or
/// none; bias or none.
struct Norm {
  static constexpr auto kKind = detail::KernelKind::kNorm;

  int64_t result_size() const { return shape.sets() * shape.set_size(); }
  bool is_large() const { return result_size() >= kFewestForEpilogue; }

  NormShape shape;
  bool centered;
  double eps;
  ScalarType dtype;
};

/// Its derivative. The gradients of the weight and the bias come as a sum for each block of
/// samples, [blocks, groups, channels], so that no two threads add to one number.
/// Operands: the input's gradient or none, which may be the memory of the result's; the weight's
/// sums and the bias's sums, or neither; input; the result's gradient; statistics; weight or none.
struct NormBackward {
  static constexpr auto kKind = detail::KernelKind::kPure;

  /// Only sets with one position per channel are summed in blocks of several.
  constexpr int64_t samples_per_block() const {
    const NormShape& shape = forward.shape;
    if (shape.across_samples || is_one_block) return shape.samples;
    if (shape.positions > 1) return 1;
    return shape.samples < 512 ? (shape.samples + 15) / 16 : 32;
  }
  constexpr int64_t blocks() const { return (forward.shape.samples - 1) / samples_per_block() + 1; }

  Norm forward;
  /// On a GPU, unless has_one_weight(). Then the input's gradient is not the memory of the
  /// result's.
  bool is_one_block;
};

}  // namespace spoolgrad::kernels
