#pragma once

#include "nn/src/formats/tensor_bytes.h"

// The formats that only save_tensors writes. Each is atomic, and copies at most a tensor at a time.

namespace spoolgrad::detail {

void write_npy(const char* operation, const std::string& path, const NamedTensors& tensors);
void write_npz(const char* operation, const std::string& path, const NamedTensors& tensors);

/// What torch.save writes for a dict of contiguous tensors on the CPU.
void write_pt(const char* operation, const std::string& path, const NamedTensors& tensors);

}  // namespace spoolgrad::detail
