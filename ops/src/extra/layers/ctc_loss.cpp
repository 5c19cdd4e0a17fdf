#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/loss.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/ternary.h>

#include <cmath>

#include "ops/src/extra/layers/composed_loss.h"
#include "ops/src/operation.h"

// The forward algorithm of Graves et al., "Connectionist temporal classification" (2006).
//
// A target of L labels has 2L + 1 states: its labels, with a blank before, between and after them.
// At each time a path stays in its state, moves to the next, or skips a blank between two labels
// that differ. alpha is the log-probability of all paths so far that end in each state.
//
// The states of the whole batch lie in one vector, so its size follows from the shapes alone, and
// the host reads no length. The paper's backward pass is what autograd makes of the loop.

namespace spoolgrad {
namespace {

using detail::require;

constexpr const char* kCtcLoss = "ctc_loss";

/// All of these are int64.
struct CtcStates {
  Tensor sample;    // [states]
  Tensor position;  // [states], counted within the sample
  Tensor symbol;    // [states]: a label, or the blank
  Tensor last;      // [batch]: the state of the blank after the last label
};

/// Lengths from 0 to `limit`, as int64 [batch] on the device.
Tensor checked_lengths(const char* role, const Tensor& given, int64_t batch, int64_t limit,
                       Device device) {
  SPOOLGRAD_REQUIRE(isIntegralType(given.impl(kCtcLoss).dtype, false), kCtcLoss, role,
                    " must be integral, not ", given.dtype(), "; convert them with to(kInt64)");
  SPOOLGRAD_REQUIRE(given.numel() == batch, kCtcLoss, "there are ", given.numel(), " ", role,
                    " for a batch of ", batch);
  Tensor lengths = given.to(device, kInt64).reshape({batch});
  require(kCtcLoss, lengths.ge(0).logical_and(lengths.le(limit)),
          str(role, " must lie in [0, ", limit, "]"));
  return lengths;
}

/// `labels` is a vector in which sample i has `slots[i]` places, and uses the first `lengths[i]`.
/// The others give states that no path to `last` goes through.
CtcStates lay_out_states(const Tensor& labels, const Tensor& slots, const Tensor& lengths,
                         int64_t classes, int64_t blank) {
  const Tensor counts = slots.mul(2).add(1);
  const Tensor first = counts.cumsum(0).sub(counts);
  const Tensor state = arange(2 * labels.numel() + slots.numel(), slots.options());
  const Tensor sample = zeros_like(state).index_fill_(0, first, 1).cumsum(0).sub(1);
  const Tensor position = state.sub(first.index_select(0, sample));
  const Tensor last = first.add(lengths, 2);

  const Tensor is_blank =
      position.remainder(2).eq(0).logical_or(state.gt(last.index_select(0, sample)));
  const Tensor slot = state.sub(sample).floor_divide(2);  // a blank's is that of the next label
  const Tensor given = constant_pad_nd(labels, {0, 1});
  const Tensor label = given.to(kInt64);
  const Tensor is_unused =
      zeros_like(label).index_add_(0, slot, is_blank.logical_not().to(kInt64)).eq(0);
  const Tensor is_class = label.ge(0).logical_and(label.lt(classes)).logical_and(label.eq(given));
  require(kCtcLoss, is_class.logical_and(label.ne(blank)).logical_or(is_unused),
          str("each label must lie in [0, ", classes, ") and not be the blank, ", blank));
  return {sample, position, label.index_select(0, slot).masked_fill(is_blank, blank), last};
}

/// For each element of a vector, the two before it and itself: [3, size].
Tensor with_two_before(const Tensor& x) {
  const Tensor padded = constant_pad_nd(x, {2, 0});
  return stack({padded.narrow(0, 0, x.numel()), padded.narrow(0, 1, x.numel()), x});
}

/// The loss of each sample. Its steps pass through -inf, and are recorded one by one.
struct CtcForward {
  static constexpr detail::Op op{kCtcLoss, "x", "y = −log Σ exp(the sum of x along a path)"};
  bool zero_infinity;
  SPOOLGRAD_ATTRIBUTES(zero_infinity)

  Tensor forward(const Tensor& log_probs, const CtcStates& states,
                 const Tensor& input_lengths) const {
    const Tensor is_first = states.position.eq(0);
    const Tensor cannot_skip =
        states.position.lt(2).logical_or(states.symbol.eq(states.symbol.roll(2, 0)));
    const Tensor is_barred = stack({cannot_skip, is_first, zeros_like(is_first)});
    const auto arrivals = [&](const Tensor& alpha) {
      return with_two_before(alpha).masked_fill(is_barred, -INFINITY).logsumexp(0);
    };

    // After its input ends, a sample is certain to emit the last blank. That gathers the paths that
    // have spelled the target, and keeps their total.
    const Tensor impossible = log_probs.new_full(is_first.sizes(), -INFINITY);
    const Tensor times = arange(log_probs.size(0), input_lengths.options()).unsqueeze(1);
    const Tensor emissions =
        log_probs.flatten(1)
            .index_select(1, states.symbol.add(states.sample, log_probs.size(2)))
            .where(times.lt(input_lengths.index_select(0, states.sample)),
                   impossible.index_fill(0, states.last, 0));

    Tensor alpha = impossible.masked_fill(is_first, 0);
    for (const Tensor& emission : emissions.unbind(0)) alpha = arrivals(alpha).add(emission);
    const Tensor losses = arrivals(alpha).index_select(0, states.last).neg();
    return zero_infinity ? losses.masked_fill(losses.eq(INFINITY), 0) : losses;
  }
};

}  // namespace

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, const Tensor& input_lengths,
                const Tensor& target_lengths, int64_t blank, int64_t reduction,
                bool zero_infinity) {
  detail::check_floating(kCtcLoss, log_probs.impl(kCtcLoss).dtype);
  const detail::ComposedLoss loss(kCtcLoss, {log_probs}, reduction);
  const bool is_batched = log_probs.dim() == 3;
  SPOOLGRAD_REQUIRE((is_batched || log_probs.dim() == 2) && log_probs.numel() > 0, kCtcLoss,
                    "log_probs are ", log_probs.sizes(),
                    " but must be [time, batch, classes] or [time, classes], and not empty");
  const int64_t batch = is_batched ? log_probs.size(1) : 1, classes = log_probs.size(-1);
  SPOOLGRAD_REQUIRE(blank >= 0 && blank < classes, kCtcLoss, "blank is ", blank, " but there are ",
                    classes, " classes");
  SPOOLGRAD_REQUIRE(!isComplexType(targets.impl(kCtcLoss).dtype), kCtcLoss,
                    "the targets must be whole numbers, not ", targets.dtype());
  SPOOLGRAD_REQUIRE(targets.dim() == 1 || (targets.dim() == 2 && targets.size(0) == batch),
                    kCtcLoss, "the targets are ", targets.sizes(), " but must be [", batch,
                    ", length], or concatenated in a vector");

  // The targets and the lengths may be on the CPU, as in PyTorch.
  const Device device = log_probs.device();
  const int64_t width = targets.size(-1);
  const Tensor frames =
      checked_lengths("input_lengths", input_lengths, batch, log_probs.size(0), device);
  const Tensor lengths = checked_lengths("target_lengths", target_lengths, batch, width, device);
  const bool is_padded = targets.dim() == 2 || !is_batched;
  if (!is_padded) {
    require(kCtcLoss, lengths.sum().eq(width),
            str("target_lengths must add up to the ", width, " labels"));
  }
  const CtcStates states =
      lay_out_states(targets.detach().to(device).flatten(),
                     is_padded ? full_like(lengths, width) : lengths, lengths, classes, blank);

  const Tensor x = loss.operand(log_probs);
  Tensor losses = run(CtcForward{zero_infinity}, is_batched ? x : x.unsqueeze(1), states, frames);
  if (reduction == Reduction::Mean) losses = losses.div(lengths.clamp_min(1));
  return loss.reduced(is_batched ? losses : losses.squeeze(0));
}

Tensor ctc_loss(const Tensor& log_probs, const Tensor& targets, IntArrayRef input_lengths,
                IntArrayRef target_lengths, int64_t blank, int64_t reduction, bool zero_infinity) {
  const TensorOptions options = TensorOptions(kInt64).device(log_probs.impl(kCtcLoss).device);
  const Tensor frames = tensor(input_lengths, options), lengths = tensor(target_lengths, options);
  return ctc_loss(log_probs, targets, frames, lengths, blank, reduction, zero_infinity);
}

}  // namespace spoolgrad
