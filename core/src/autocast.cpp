#include <spoolgrad/core/error.h>

#include "core/src/autocast_state.h"
#include "core/src/dtypes.h"

namespace spoolgrad {
namespace detail {
namespace {

/// What switch_autocast() turns on.
constinit thread_local AutocastState resting_dtypes{kBFloat16, kFloat16};

std::optional<ScalarType>& dtype_on(DeviceType device, AutocastState& state = autocast_state) {
  SPOOLGRAD_REQUIRE(device != DeviceType::MPS, "autocast", "there is no back end for mps");
  return device == kCUDA ? state.on_cuda : state.on_cpu;
}

void check_autocast_dtype(const char* operation, ScalarType dtype) {
  SPOOLGRAD_REQUIRE(is_16_bit_float(dtype), operation, "the dtype is ", dtype,
                    " but must be kBFloat16 or kFloat16; for full precision, turn autocast off");
}

}  // namespace

constinit thread_local AutocastState autocast_state;

void switch_autocast(DeviceType device, bool enabled) {
  const ScalarType dtype = chosen_autocast_dtype(device);
  dtype_on(device, resting_dtypes) = dtype;
  dtype_on(device) = enabled ? std::optional(dtype) : std::nullopt;
}

void choose_autocast_dtype(DeviceType device, ScalarType dtype) {
  check_autocast_dtype("set_autocast_dtype", dtype);
  dtype_on(device, resting_dtypes) = dtype;
  if (dtype_on(device)) dtype_on(device) = dtype;
}

ScalarType chosen_autocast_dtype(DeviceType device) {
  return dtype_on(device).value_or(*dtype_on(device, resting_dtypes));
}

}  // namespace detail

AutocastGuard::AutocastGuard(DeviceType device, std::optional<ScalarType> dtype)
    : before_(detail::autocast_state) {
  if (dtype) detail::check_autocast_dtype("AutocastGuard", *dtype);
  detail::dtype_on(device) = dtype;
  detail::open_autocast_region();
}

AutocastGuard::AutocastGuard(std::optional<ScalarType> dtype) : AutocastGuard(kCPU, dtype) {
  detail::dtype_on(kCUDA) = dtype;
}

AutocastGuard::~AutocastGuard() {
  detail::autocast_state = before_;
  detail::close_autocast_region();
}

std::optional<ScalarType> autocast_dtype(DeviceType device) { return detail::dtype_on(device); }

}  // namespace spoolgrad
