#pragma once

#include <cstdint>
#include <string>
#include <string_view>

// The records of a TensorBoard event file. Each is a length, its checksum, an Event in protobuf
// encoding, and its checksum. Times are Unix seconds.

namespace spoolgrad::detail {

/// What a file starts with.
std::string version_record(double time);

/// One point of one curve.
std::string scalar_record(double time, int64_t step, std::string_view tag, float value);

}  // namespace spoolgrad::detail
