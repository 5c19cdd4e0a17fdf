#pragma once

#include <spoolgrad/core/error.h>
#include <spoolgrad/core/scalar_type.h>

#include <cstdint>

#include "core/src/kernel_kind.h"
#include "ops/src/kernels/loop_plan.h"

// Unless it says otherwise, a kernel here has two operands: the result, which `plan` walks in the
// order of its memory, and the generator's stream.

namespace spoolgrad::kernels {

/// Uniform on [from, to), for a floating dtype.
struct Uniform {
  static constexpr auto kKind = detail::KernelKind::kPure;

  /// How many words it takes from the CPU's stream.
  int64_t words_on_cpu() const { return plan.numel * (dtype == kFloat64 ? 2 : 1); }

  LoopPlan plan;
  ScalarType dtype;
  double from;
  double to;
};

/// Normal, for a floating dtype. On the CPU, PyTorch draws a long contiguous tensor in another way
/// than the rest, so the kernel is told which it has.
struct Normal {
  static constexpr auto kKind = detail::KernelKind::kPure;

  /// How many words it takes from the CPU's stream; or 0 if that depends on the stream's state.
  int64_t words_on_cpu() const {
    constexpr int64_t kBlock = 16;
    if (!contiguous || plan.numel < kBlock) return 0;
    return (plan.numel + (plan.numel % kBlock == 0 ? 0 : kBlock)) * (dtype == kFloat64 ? 2 : 1);
  }

  LoopPlan plan;
  ScalarType dtype;
  bool contiguous;
  double mean;
  double deviation;
};

/// `low + draw % range`, where a range of 0 stands for 2^64. A draw has 64 bits or 32.
struct RandomIntegers {
  LoopPlan plan;
  ScalarType dtype;
  bool long_draws;
  int64_t low;
  uint64_t range;
};

/// The numbers 0 to count - 1, shuffled. The result is contiguous int64.
struct Permutation {
  int64_t count;
};

/// 1 with probability `p`, and otherwise 0.
struct Bernoulli {
  static constexpr auto kKind = detail::KernelKind::kPure;

  LoopPlan plan;
  ScalarType dtype;
  double p;
};

/// Bernoulli and dropout's formula in one launch, for a GPU. Two more operands are the bools that
/// it draws, and the input. They lie in memory as the result does, with no gaps.
struct DrawDropout {
  static constexpr auto kKind = detail::KernelKind::kPure;

  int64_t count;
  ScalarType dtype;
  double p_kept;
  double scale;
};

/// Bernoulli with a probability for each element. These are a third operand, of float32 or float64,
/// and the second that `plan` walks.
struct BernoulliEach {
  LoopPlan plan;
  ScalarType dtype;
  ScalarType p_dtype;
};

/// Positions drawn with replacement from each row of weights. The result is contiguous int64
/// [rows, samples]. A third operand holds the weights, contiguous float64 [rows, categories], and
/// may be overwritten.
struct WeightedChoices {
  int64_t rows;
  int64_t categories;
  int64_t samples;
};

/// Throws unless each value is a probability, or a standard deviation.
/// Operands: `count` contiguous values, of float32 or float64.
struct CheckParameters {
  enum Kind : uint8_t { kProbabilities, kDeviations };

  constexpr bool accepts(double value) const {
    return value >= 0 && (kind == kDeviations || value <= 1);
  }

  Kind kind;
  ScalarType dtype;
  int64_t count;
};

/// What it finds.
struct BadParameter {
  [[noreturn]] void fail() const {
    if (kind == CheckParameters::kProbabilities) {
      detail::fail_in("bernoulli", "the probability at position ", position, " is ", value,
                      " but must lie in [0, 1]");
    }
    detail::fail_in("normal", "the standard deviation at position ", position, " is ", value,
                    " but must be 0 or more");
  }

  CheckParameters::Kind kind;
  int64_t position;
  double value;
};

/// Throws unless the weights are finite and not negative, with `needed` positive ones in each row.
/// Operands: the weights, contiguous float64 [rows, categories].
struct CheckWeights {
  int64_t rows;
  int64_t categories;
  int64_t needed;
};

/// What it finds: a weight that is invalid, or a row with too few that are positive.
struct BadWeights {
  static constexpr BadWeights invalid(int64_t row, int64_t category, double weight) {
    return {row, category, weight, 0, 0};
  }
  static constexpr BadWeights too_few(int64_t row, int64_t positive, int64_t needed) {
    return {row, 0, 0, positive, needed};
  }

  [[noreturn]] void fail() const {
    SPOOLGRAD_REQUIRE(positive >= needed, "multinomial", "row ", row, " has ", positive,
                      " positive weights but needs at least ", needed);
    detail::fail_in("multinomial", "weight ", category, " of row ", row, " is ", weight,
                    ", but weights must be 0 or more and have a finite sum");
  }

  int64_t row;
  int64_t category;
  double weight;
  int64_t positive;
  int64_t needed;
};

}  // namespace spoolgrad::kernels
