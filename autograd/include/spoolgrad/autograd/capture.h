#pragma once

#include <spoolgrad/autograd/capture_options.h>
#include <spoolgrad/autograd/detail/held_step.h>
#include <spoolgrad/autograd/detail/plan_cache.h>
#include <spoolgrad/core/tensor.h>

#include <concepts>
#include <cstdint>
#include <memory>
#include <ostream>
#include <tuple>
#include <type_traits>
#include <utility>

namespace spoolgrad {

/// What capture() returns. Copies share the step and its plans.
template <class Step>
class Captured {
 public:
  explicit Captured(Step step) : shared_(std::make_shared<Shared>(std::move(step))) {}
  // A move makes a copy, so there is no moved-from state.
  Captured(const Captured&) = default;
  Captured& operator=(const Captured&) = default;

  /// Has the effect and the result of a plain call.
  template <class... Arguments>
  requires std::invocable<Step&, Arguments...>
  decltype(auto) operator()(Arguments&&... arguments) const {
    return shared_->plans.call(
        [&]() -> decltype(auto) { return shared_->step(std::forward<Arguments>(arguments)...); });
  }

  /// How many calls so far have held kernels back, and have needed no new plan for them.
  int64_t replays() const { return shared_->plans.replays(); }

  /// How many plans it has compiled so far.
  int64_t plans() const { return shared_->plans.plans(); }

  /// Prints the plans of the last call that had any: their kernels, and which are fused.
  friend std::ostream& operator<<(std::ostream& out, const Captured& captured) {
    captured.shared_->plans.print(out);
    return out;
  }

 private:
  struct Shared {
    explicit Shared(Step given) : step(std::move(given)) {}
    Step step;
    detail::HeldStep plans;
  };

  std::shared_ptr<Shared> shared_;
};

namespace no_adl {

/// Runs a step's C++ at each call, but holds back its large elementwise kernels, and on a GPU all
/// kernels, to run them fused. The step may do anything, and its results are those of plain calls,
/// bit for bit. capture_static() is faster on tiny steps, but asks for a promise.
template <class Step>
Captured<Step> capture(Step step) {
  return Captured<Step>(std::move(step));
}

}  // namespace no_adl

/// What capture_static() returns. Copies share the step and its plans.
template <class Step>
class StaticCaptured {
 public:
  explicit StaticCaptured(Step step, StaticCaptureOptions options = {})
      : shared_(std::make_shared<Shared>(std::move(step), options)) {}
  // A move makes a copy, so there is no moved-from state.
  StaticCaptured(const StaticCaptured&) = default;
  StaticCaptured& operator=(const StaticCaptured&) = default;

  /// Has the effect on tensors of one call of the step, and returns its results, detached.
  /// An argument is a tensor, a number, or a vector, tuple or Example of those.
  template <class... Arguments>
  requires std::invocable<Step&, Arguments&...>
  auto operator()(const Arguments&... arguments) const {
    static_assert(std::invocable<Step&, const Arguments&...>,
                  "a step of capture_static cannot change its arguments: take them by value or "
                  "by const reference, or use capture()");
    using Result = std::remove_cvref_t<std::invoke_result_t<Step&, const Arguments&...>>;
    const auto run = [&](const Tensor* tensors, [[maybe_unused]] detail::StepResults& results) {
      std::tuple<Arguments...> copies(arguments...);
      detail::replace_tensors(copies, tensors);
      if constexpr (std::is_void_v<Result>) {
        std::apply(shared_->step, std::as_const(copies));
      } else {
        detail::flatten_result<Result>(std::apply(shared_->step, std::as_const(copies)), results);
      }
    };
    return detail::rebuild_result<Result>(shared_->plans.call(detail::StepCall(run, arguments...)));
  }

  /// How many calls so far have replayed a plan, and so have skipped the step's C++.
  int64_t replays() const { return shared_->plans.replays(); }

  /// How many calls so far have run the step in full, and found that it still matches its plan.
  int64_t checks() const { return shared_->plans.checks(); }

  /// Prints the plan that was last used: its kernels, which are fused, and its memory.
  friend std::ostream& operator<<(std::ostream& out, const StaticCaptured& captured) {
    captured.shared_->plans.print(out);
    return out;
  }

 private:
  struct Shared {
    Shared(Step given, StaticCaptureOptions options) : step(std::move(given)), plans(options) {}
    Step step;
    detail::PlanCache plans;
  };

  std::shared_ptr<Shared> shared_;
};

namespace no_adl {

/// Traces the kernels that a step launches, and replays them without running its C++. The step
/// returns a tensor, a tuple or vector of them, or nothing, and may not read values on the host.
///
/// You promise that from call to call only the values in tensors change: no number, branch or
/// variable that the step refers to. Some calls run the step in full to check that, and throw an
/// Error if it has changed.
template <class Step>
StaticCaptured<Step> capture_static(Step step, StaticCaptureOptions options = {}) {
  return StaticCaptured<Step>(std::move(step), options);
}

}  // namespace no_adl
}  // namespace spoolgrad
