#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/detail/archives.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <memory>

// What Optimizer::state() holds for each parameter.

namespace spoolgrad::detail {

/// The number of a parameter's updates. The kernel counts them on the parameter's device, so this
/// fetches the count when it is asked for. A copy is a plain number.
class StepCount {
 public:
  StepCount() = default;
  StepCount(const StepCount& other);
  StepCount& operator=(const StepCount& other);
  ~StepCount();

  int64_t& value() const;
  void set(int64_t value);

  /// The kernel's counter, with any value that the program has written since the last call.
  const Tensor& counter(Device device);
  /// Follows `counter` from now on. `has_advanced` says that a step has just added 1 to it.
  void follow(const Tensor& counter, bool has_advanced);

 private:
  bool is_written() const { return is_set_ || value_ != fetched_; }

  Tensor counter_;
  mutable int64_t value_ = 0;
  mutable int64_t fetched_ = 0;
  bool is_set_ = false;
};

/// Where a built-in state keeps its parts. The buffers are in the kernel's order.
struct StateSlots {
  static constexpr int kBuffers = 3;

  StepCount* step = nullptr;
  Tensor* buffers[kBuffers] = {};
  const char* names[kBuffers] = {};
  /// False if the program does not see `step`, which then only tells the first update from others.
  bool shows_step = true;
};

}  // namespace spoolgrad::detail

namespace spoolgrad::optim {

/// The base of an optimizer's state for one parameter.
class OptimizerParamState {
 public:
  OptimizerParamState() = default;
  OptimizerParamState(const OptimizerParamState&) = default;
  OptimizerParamState& operator=(const OptimizerParamState&) = default;
  virtual ~OptimizerParamState() = default;

  /// A copy of the same type. Derive from OptimizerCloneableParamState to have it.
  virtual std::unique_ptr<OptimizerParamState> clone() const;

  /// Writes the state to an archive, or reads it. For a custom one, these throw unless overridden.
  virtual void serialize(spoolgrad::serialize::OutputArchive& archive) const;
  virtual void serialize(spoolgrad::serialize::InputArchive& archive);

  /// Whether both have the same type, and serialize the same values.
  friend bool operator==(const OptimizerParamState& a, const OptimizerParamState& b) {
    return a.equals(b);
  }

  /// For the library's own use: the parts of a built-in optimizer's state.
  virtual detail::StateSlots slots();

 private:
  bool equals(const OptimizerParamState& other) const;
};

/// Gives the state `Derived` its clone().
template <class Derived>
class OptimizerCloneableParamState : public OptimizerParamState {
 public:
  std::unique_ptr<OptimizerParamState> clone() const override {
    return std::unique_ptr<OptimizerParamState>(new Derived(static_cast<const Derived&>(*this)));
  }
};

/// Like SPOOLGRAD_ARG(int64_t, step), for a StepCount.
#define SPOOLGRAD_STEP_COUNT                            \
 public:                                                \
  auto& step(int64_t count) {                           \
    step_.set(count);                                   \
    return *this;                                       \
  }                                                     \
  const int64_t& step() const { return step_.value(); } \
  int64_t& step() { return step_.value(); }             \
                                                        \
 private:                                               \
  detail::StepCount step_

/// SGD's velocity. Without momentum, a parameter has no state.
struct SGDParamState : OptimizerCloneableParamState<SGDParamState> {
  detail::StateSlots slots() override;

  SPOOLGRAD_ARG(Tensor, momentum_buffer);
  detail::StepCount step_;
};

/// Adam's running means of the gradient and of its square; with `amsgrad`, also the latter's peak.
struct AdamParamState : OptimizerCloneableParamState<AdamParamState> {
  detail::StateSlots slots() override;

  SPOOLGRAD_STEP_COUNT;
  SPOOLGRAD_ARG(Tensor, exp_avg);
  SPOOLGRAD_ARG(Tensor, exp_avg_sq);
  SPOOLGRAD_ARG(Tensor, max_exp_avg_sq);
};

/// The same for AdamW.
struct AdamWParamState : OptimizerCloneableParamState<AdamWParamState> {
  detail::StateSlots slots() override;

  SPOOLGRAD_STEP_COUNT;
  SPOOLGRAD_ARG(Tensor, exp_avg);
  SPOOLGRAD_ARG(Tensor, exp_avg_sq);
  SPOOLGRAD_ARG(Tensor, max_exp_avg_sq);
};

/// RMSprop's running mean square; with `centered` its running mean, and with momentum its velocity.
struct RMSpropParamState : OptimizerCloneableParamState<RMSpropParamState> {
  detail::StateSlots slots() override;

  SPOOLGRAD_STEP_COUNT;
  SPOOLGRAD_ARG(Tensor, square_avg);
  SPOOLGRAD_ARG(Tensor, grad_avg);
  SPOOLGRAD_ARG(Tensor, momentum_buffer);
};

/// Adagrad's sum of squared gradients.
struct AdagradParamState : OptimizerCloneableParamState<AdagradParamState> {
  detail::StateSlots slots() override;

  SPOOLGRAD_STEP_COUNT;
  SPOOLGRAD_ARG(Tensor, sum);
};

#undef SPOOLGRAD_STEP_COUNT

}  // namespace spoolgrad::optim
