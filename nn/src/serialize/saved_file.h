#pragma once

#include <spoolgrad/nn/io/archive.h>

#include "nn/src/formats/safetensors.h"

// The files of save() and load(): safetensors, with a kind and a version in the metadata.

namespace spoolgrad::detail {

inline constexpr const char* kVersionKey = "spoolgrad.version";
/// Followed by a tensor's name.
inline constexpr const char* kRequiresGradKey = "spoolgrad.requires_grad.";

void write_saved(const char* kind, Safetensors content, const SaveTo& to);

/// A file that save() wrote for this kind of thing, or a foreign one, which has no version. From
/// PyTorch and libtorch, all kinds but a module get the plain values too.
Safetensors read_saved(std::string_view kind, const LoadFrom& from);

inline bool is_foreign(const Safetensors& content) {
  return !content.metadata.contains(kVersionKey);
}

/// The path in quotes, or "the stream".
std::string name_of(const LoadFrom& from);

/// Runs `apply`, whose errors know nothing of the file.
void naming_source(const LoadFrom& from, const std::function<void()>& apply);

/// The device with its index. Throws if the machine has no such device.
Device existing_device(Device device);

}  // namespace spoolgrad::detail
