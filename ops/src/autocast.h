#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>

#include "core/src/autocast_state.h"
#include "ops/src/forms.h"

// How an operation takes part in mixed precision. Most convert their arguments and start again:
//
//   Tensor prelu(const Tensor& x, const Tensor& weight) {
//     if (const Autocast cast{kLower}) return prelu(cast(x), cast(weight));
//
// Autocast is off while `cast` lives. So the second call goes past that line, and the operations
// that it is composed of convert nothing.

namespace spoolgrad::detail {

/// What becomes of float32 and 16-bit arguments on each device. Other dtypes always stay.
struct CastRule {
  enum Target : uint8_t { kSame, kSixteenBits, kThirtyTwoBits };
  Target on_cpu = kSame, on_cuda = kSame;
};
inline constexpr CastRule kLower{CastRule::kSixteenBits, CastRule::kSixteenBits};
inline constexpr CastRule kLowerOnGpu{.on_cuda = CastRule::kSixteenBits};
inline constexpr CastRule kWiden{CastRule::kThirtyTwoBits, CastRule::kThirtyTwoBits};
inline constexpr CastRule kWidenOnGpu{.on_cuda = CastRule::kThirtyTwoBits};
inline constexpr CastRule kWidenOnCpu{.on_cpu = CastRule::kThirtyTwoBits};

/// Promotion to the widest dtype: if two of those three differ, float32 is the one that holds both.
inline CastRule if_mixed(CastRule rule, const Tensor& a, const Tensor& b) {
  return a.defined() && b.defined() && a.dtype() != b.dtype() ? rule : CastRule();
}

class Autocast {
 public:
  /// An operation that writes in place or to `out` converts nothing.
  explicit Autocast(CastRule rule, Destination destination = {}) {
    if (!is_autocasting()) [[likely]]
      return;
    if (destination.kind == Destination::kNew) rule_ = rule;
    state_ = std::exchange(autocast_state, {});
  }
  Autocast(const Autocast&) = delete;
  Autocast& operator=(const Autocast&) = delete;
  ~Autocast() {
    if (*this) autocast_state = state_;
  }

  /// Whether autocast was on.
  explicit operator bool() const { return state_.on_cpu || state_.on_cuda; }

  /// The dtype that a defined tensor gets, by this rule or by another.
  ScalarType dtype_for(const Tensor& tensor, std::optional<CastRule> rule = std::nullopt) const;
  Tensor operator()(const Tensor& tensor) const;
  std::optional<Tensor> operator()(const std::optional<Tensor>& tensor) const;

 private:
  CastRule rule_;
  AutocastState state_;
};

/// float32, if `rule` widens one of the inputs and together they would give a 16-bit result.
std::optional<ScalarType> widened_result(CastRule rule, Inputs inputs);

/// For an operation that reads any dtype and can be told that of its result, which saves a kernel
/// for each conversion: the dtype that autocast asks of it, if any.
inline std::optional<ScalarType> autocast_result(CastRule rule, Inputs inputs,
                                                 Destination destination = {}) {
  if (!is_autocasting() || destination.kind != Destination::kNew) [[likely]]
    return std::nullopt;
  return widened_result(rule, inputs);
}

}  // namespace spoolgrad::detail

namespace spoolgrad {
using detail::Autocast, detail::autocast_result, detail::if_mixed;
using detail::kLower, detail::kLowerOnGpu, detail::kWiden, detail::kWidenOnCpu, detail::kWidenOnGpu;
}  // namespace spoolgrad

/// SPOOLGRAD_OUT for an operation that takes part in autocast, which leaves that form alone.
#define SPOOLGRAD_UNCAST_OUT(name, parameters, arguments)                               \
  Tensor& name##_out(Tensor& out, const Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    const detail::AutocastScope off;                                                    \
    return detail::deliver(#name, out, name(self SPOOLGRAD_AFTER_SELF arguments));      \
  }

#define SPOOLGRAD_METHOD_AND_UNCAST_OUT(name, parameters, arguments) \
  SPOOLGRAD_METHOD(name, parameters, arguments)                      \
  SPOOLGRAD_UNCAST_OUT(name, parameters, arguments)
