#pragma once

#include <spoolgrad/core/autocast.h>

// Autocast's settings for the calling thread, as libtorch's names reach them.

namespace spoolgrad::detail {

/// libtorch sets these two apart, so a device has a dtype while autocast is off there too.
void switch_autocast(DeviceType device, bool enabled);
void choose_autocast_dtype(DeviceType device, ScalarType dtype);
ScalarType chosen_autocast_dtype(DeviceType device);

/// The 16-bit copies of weights last while a region is open. These return how many now are.
int open_autocast_region();
int close_autocast_region();
void forget_weight_copies();
/// Whether a region keeps such copies at all.
bool& keeps_weight_copies();

}  // namespace spoolgrad::detail
