#pragma once

#include <spoolgrad/autograd/capture_options.h>
#include <spoolgrad/core/tensor.h>

#include <bit>
#include <cstddef>
#include <cstdint>
#include <iosfwd>
#include <memory>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// How capture_static() hands a step of any type to the library: as flat lists.

namespace spoolgrad::detail {

using StepResults = SmallVector<Tensor, 4>;

/// A tuple, pair or array.
template <class T>
concept TupleLike = requires {
  std::tuple_size<T>::value;
};

template <class T>
inline constexpr bool kIsVector = false;
template <class T>
inline constexpr bool kIsVector<std::vector<T>> = true;

/// Calls `visit` on each tensor and number in an argument, and on the length of each vector.
template <class Argument, class Visit>
void for_each_part(Argument& argument, const Visit& visit) {
  using T = std::remove_const_t<Argument>;
  if constexpr (std::is_same_v<T, Tensor> || std::is_arithmetic_v<T> || std::is_enum_v<T>) {
    visit(argument);
  } else if constexpr (kIsVector<T>) {
    const size_t length = argument.size();
    visit(length);
    for (auto& item : argument) for_each_part(item, visit);
  } else if constexpr (TupleLike<T>) {
    std::apply([&](auto&... parts) { (for_each_part(parts, visit), ...); }, argument);
  } else {
    static_assert(
        requires { typename T::TargetType; },
        "capture_static: an argument is a Tensor, a number, or a vector, tuple or Example of them");
    for_each_part(argument.data, visit);
    if constexpr (!std::is_void_v<typename T::TargetType>) for_each_part(argument.target, visit);
  }
}

/// Puts the tensors from `next` on in place of those in `arguments`.
template <class Arguments>
void replace_tensors(Arguments& arguments, const Tensor* next) {
  for_each_part(arguments, [&]<class Part>([[maybe_unused]] Part& part) {
    if constexpr (std::is_same_v<Part, Tensor>) part = *next++;
  });
}

/// One call of a step, whatever its type.
class StepCall {
 public:
  using Numbers = SmallVector<uint64_t, 4>;

  /// `step(tensors, results)` runs the step with other tensors in its arguments.
  template <class Step, class... Arguments>
  explicit StepCall(const Step& step, const Arguments&... arguments)
      : step_(&step), run_([](const void* erased, const Tensor* others, StepResults& results) {
          (*static_cast<const Step*>(erased))(others, results);
        }) {
    // A generic step may treat 1 and 1.0 differently, so each list of types has its own plans.
    numbers.push_back(reinterpret_cast<uintptr_t>(run_));
    (for_each_part(arguments, [this](const auto& part) { this->add(part); }), ...);
  }

  void run(const Tensor* others, StepResults& results) const { run_(step_, others, results); }

  SmallVector<Tensor, 4> tensors;
  /// The arguments that are not tensors, as bits. They are part of a plan's cache key.
  Numbers numbers;

 private:
  template <class Part>
  void add(const Part& part) {
    if constexpr (std::is_same_v<Part, Tensor>) {
      tensors.push_back(part);
    } else if constexpr (std::is_floating_point_v<Part>) {
      numbers.push_back(std::bit_cast<uint64_t>(static_cast<double>(part)));
    } else {
      numbers.push_back(static_cast<uint64_t>(part));
    }
  }

  const void* step_;
  void (*run_)(const void* step, const Tensor* others, StepResults& results);
};

/// The plans of one step.
class PlanCache {
 public:
  explicit PlanCache(StaticCaptureOptions options);
  ~PlanCache();

  StepResults call(const StepCall& call);
  int64_t replays() const;
  int64_t checks() const;
  void print(std::ostream& out) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

template <class Result>
void flatten_result(Result result, StepResults& results) {
  if constexpr (TupleLike<Result>) {
    std::apply([&](auto&... parts) { (results.push_back(std::move(parts)), ...); }, result);
  } else if constexpr (std::is_same_v<Result, std::vector<Tensor>>) {
    results.append(result);
  } else {
    static_assert(std::is_same_v<Result, Tensor>,
                  "capture_static: a step returns a Tensor, a tuple or vector of them, or nothing");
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
  if constexpr (TupleLike<Result>) {
    return tuple_of<Result>(results, std::make_index_sequence<std::tuple_size_v<Result>>());
  } else if constexpr (std::is_same_v<Result, std::vector<Tensor>>) {
    return std::vector<Tensor>(results.begin(), results.end());
  } else if constexpr (!std::is_void_v<Result>) {
    return std::move(results[0]);
  }
}

}  // namespace spoolgrad::detail
