#pragma once

#include <spoolgrad/spoolgrad.h>

#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"

namespace spoolgrad::test {

/// Options under which each use of a plan is a replay, or each is a check.
inline constexpr StaticCaptureOptions kOnlyReplays{.first_checks = 0, .later_checks = false};
inline constexpr StaticCaptureOptions kOnlyChecks{.first_checks = INT64_MAX};
inline StaticCaptureOptions present_options = kOnlyReplays;

template <class Step>
StaticCaptured<Step> planned(Step step) {
  return capture_static(std::move(step), present_options);
}

template <class Step>
int64_t plan_uses(const StaticCaptured<Step>& step) {
  return step.replays() + step.checks();
}

/// A test that runs on the CPU, and on a GPU if there is one. On each, planned() steps first only
/// replay, which must be right, and then only check, which must raise no false alarm.
class OnEachDevice : public ::testing::TestWithParam<std::tuple<Device, bool>> {
 protected:
  OnEachDevice() { present_options = only_checks() ? kOnlyChecks : kOnlyReplays; }
  ~OnEachDevice() override { present_options = kOnlyReplays; }

  static Device device() { return std::get<Device>(GetParam()); }
  static bool only_checks() { return std::get<bool>(GetParam()); }
  /// A check leaves its gradients at new addresses, so a graph that reads them is traced again.
  static bool gradients_move() { return only_checks() && device().is_cuda(); }
  static Tensor wave(IntArrayRef sizes, double phase = 0) {
    const Tensor shape = empty(sizes);
    return (arange(shape.numel()) * 0.7 + phase).sin().view(sizes).to(device());
  }
  static Tensor leaf(IntArrayRef sizes) { return wave(sizes, 2).requires_grad_(); }
};

inline std::string name_of_run(const ::testing::TestParamInfo<std::tuple<Device, bool>>& run) {
  return str(std::get<Device>(run.param), std::get<bool>(run.param) ? "_checking" : "");
}

}  // namespace spoolgrad::test

namespace spoolgrad {
using test::plan_uses;
using test::planned;
}  // namespace spoolgrad

#define INSTANTIATE_ON_EACH_DEVICE(Suite, checking)                                               \
  class Suite : public ::spoolgrad::test::OnEachDevice {};                                        \
  INSTANTIATE_TEST_SUITE_P(                                                                       \
      On, Suite, ::testing::Combine(::testing::ValuesIn(::spoolgrad::test::devices()), checking), \
      ::spoolgrad::test::name_of_run)
#define ON_EACH_DEVICE(Suite) INSTANTIATE_ON_EACH_DEVICE(Suite, ::testing::Bool())
/// For tests that choose their own options.
#define ONCE_ON_EACH_DEVICE(Suite) INSTANTIATE_ON_EACH_DEVICE(Suite, ::testing::Values(false))
