#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

// How capture() hands a step of any type to the library.

namespace spoolgrad::detail {

/// The plans of one step.
class HeldStep {
 public:
  class State;

  HeldStep();
  ~HeldStep();

  /// Calls `step` with its kernels held back, runs those, and returns what it returned.
  template <class Step>
  std::invoke_result_t<const Step&> call(const Step& step) {
    using Result = std::invoke_result_t<const Step&>;
    if constexpr (std::is_void_v<Result>) {
      call([](const void* erased) { (*static_cast<const Step*>(erased))(); }, &step);
    } else {
      // A struct can hold a reference too.
      struct Returned {
        explicit Returned(const Step& once) : value(once()) {}
        std::remove_const_t<Result> value;
      };
      std::optional<Returned> returned;
      call([&] { returned.emplace(step); });
      return std::forward<std::remove_const_t<Result>>(returned->value);  // NOLINT: it has one
    }
  }

  int64_t replays() const;
  int64_t plans() const;
  void print(std::ostream& out) const;

 private:
  void call(void (*run)(const void* closure), const void* closure);

  std::unique_ptr<State> state_;
};

}  // namespace spoolgrad::detail
