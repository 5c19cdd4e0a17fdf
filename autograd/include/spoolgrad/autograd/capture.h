#pragma once

#include <spoolgrad/core/tensor.h>

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace spoolgrad {
namespace detail {

using StepResults = SmallVector<Tensor, 4>;

/// The plans of one captured step, whatever its type.
class PlanCache {
 public:
  using Body = void (*)(void* step, Tensor* arguments, StepResults& results);

  PlanCache();
  ~PlanCache();

  StepResults call(Body body, void* step, TensorList arguments);
  int64_t replays() const;
  void print(std::ostream& out) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// A tuple, pair or array of tensors.
template <class Result>
concept TensorTuple = requires {
  std::tuple_size<Result>::value;
};

template <class Result>
void flatten_result(Result result, StepResults& results) {
  if constexpr (TensorTuple<Result>) {
    std::apply([&](auto&... parts) { (results.push_back(std::move(parts)), ...); }, result);
  } else if constexpr (std::is_same_v<Result, std::vector<Tensor>>) {
    results.append(result);
  } else {
    static_assert(std::is_same_v<Result, Tensor>,
                  "a captured step returns a Tensor, a tuple or vector of them, or nothing");
    results.push_back(std::move(result));
  }
}

template <class Result, size_t... I>
auto tuple_of(StepResults& results, std::index_sequence<I...> /*positions*/) {
  if constexpr ((std::is_reference_v<std::tuple_element_t<I, Result>> || ...)) {
    return std::tuple{std::move(results[I])...};
  } else {
    return Result{std::move(results[I])...};
  }
}

template <class Result>
auto rebuild_result([[maybe_unused]] StepResults results) {
  if constexpr (TensorTuple<Result>) {
    return tuple_of<Result>(results, std::make_index_sequence<std::tuple_size_v<Result>>());
  } else if constexpr (std::is_same_v<Result, std::vector<Tensor>>) {
    return std::vector<Tensor>(results.begin(), results.end());
  } else if constexpr (!std::is_void_v<Result>) {
    return std::move(results[0]);
  }
}

}  // namespace detail

/// What capture() returns. Copies share the step and its plans.
template <class Step>
class Captured {
 public:
  explicit Captured(Step step) : shared_(std::make_shared<Shared>(std::move(step))) {}
  // Moving copies, so that there is no empty state.
  Captured(const Captured&) = default;
  Captured& operator=(const Captured&) = default;

  /// Has the effect on tensors of one call of the step, and returns its results, detached.
  template <std::same_as<Tensor>... Tensors>
  requires std::invocable<Step&, Tensors&...>
  auto operator()(const Tensors&... arguments) const {
    using Result = std::remove_cvref_t<std::invoke_result_t<Step&, Tensors&...>>;
    const std::array<Tensor, sizeof...(Tensors)> list{arguments...};
    const auto body = body_for<Result>(std::index_sequence_for<Tensors...>());
    return detail::rebuild_result<Result>(
        shared_->plans.call(body, &shared_->step, TensorList(list.data(), list.size())));
  }

  /// How many calls so far have replayed a plan, and so have run none of the step's host code.
  int64_t replays() const { return shared_->plans.replays(); }

  /// Prints the plan that was last used: its kernels, their shapes, and its memory.
  friend std::ostream& operator<<(std::ostream& out, const Captured& captured) {
    captured.shared_->plans.print(out);
    return out;
  }

 private:
  struct Shared {
    explicit Shared(Step given) : step(std::move(given)) {}
    Step step;
    detail::PlanCache plans;
  };

  template <class Result, size_t... I>
  static detail::PlanCache::Body body_for(std::index_sequence<I...> /*positions*/) {
    return [](void* step, [[maybe_unused]] Tensor* arguments,
              [[maybe_unused]] detail::StepResults& results) {
      Step& run = *static_cast<Step*>(step);
      if constexpr (std::is_void_v<Result>) {
        run(arguments[I]...);
      } else {
        detail::flatten_result<Result>(run(arguments[I]...), results);
      }
    };
  }

  std::shared_ptr<Shared> shared_;
};

/// Wraps a step, which takes tensors and returns a tensor, a tuple or vector of them, or nothing.
/// Its first calls record the kernels that it launches; later ones replay them and skip the rest.
/// So the step's C++ code runs only while recording: numbers and branches are frozen, and state
/// must be carried in tensors with copy_. The step may not read a tensor's values on the host.
template <class Step>
Captured<Step> capture(Step step) {
  return Captured<Step>(std::move(step));
}

}  // namespace spoolgrad
