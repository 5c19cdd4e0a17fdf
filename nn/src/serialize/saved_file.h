#pragma once

#include <spoolgrad/nn/io/archive.h>

#include "nn/src/formats/safetensors.h"

// The files of save() and load(): safetensors, with a kind and a version in the metadata.

namespace spoolgrad::detail {

inline constexpr const char* kVersionKey = "spoolgrad.version";

void write_saved(const char* kind, Safetensors content, const SaveTo& to);

/// A file that save() wrote for this kind of thing. A module's weights may come from anywhere,
/// and an archive takes any file.
Safetensors read_saved(std::string_view kind, const LoadFrom& from);

/// The path in quotes, or "the stream".
std::string name_of(const LoadFrom& from);

/// Runs `apply`, whose errors know nothing of the file.
void naming_source(const LoadFrom& from, const std::function<void()>& apply);

/// The device with its index. Throws if the machine has no such device.
Device existing_device(Device device);

}  // namespace spoolgrad::detail
