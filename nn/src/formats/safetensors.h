#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::detail {

class InputFile;

/// What a safetensors file holds.
struct Safetensors {
  /// In the order of the header, which for our own files is the order they were given in.
  NamedTensors tensors;
  std::map<std::string, std::string> metadata;
};

/// Reads a whole file into contiguous tensors on the CPU. The mark of complex128 tensors is
/// applied and left out of the metadata.
Safetensors read_safetensors(ByteStream& file);

/// Reads any file that load_tensors does. Other formats have no metadata.
Safetensors read_tensor_file(InputFile& file);

/// Writes a file atomically, from tensors of any layout on any device. The format has no
/// complex128: that goes as float64 with a last dimension of 2, marked in the metadata.
void write_safetensors(const char* operation, const std::string& path, const Safetensors& content);
/// Gives the same bytes to `write`, piece by piece.
void write_safetensors(const char* operation, const std::function<void(std::string_view)>& write,
                       const Safetensors& content);

}  // namespace spoolgrad::detail
