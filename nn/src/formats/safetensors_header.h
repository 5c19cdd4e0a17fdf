#pragma once

#include <map>
#include <vector>

#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::detail {

/// The JSON that starts a safetensors file.
struct SafetensorsHeader {
  struct Entry {
    std::string name;
    ScalarType dtype = kFloat32;
    std::vector<int64_t> shape = {};
    /// Where the elements lie, in bytes from the end of the header.
    uint64_t begin = 0;
    uint64_t end = 0;
  };

  std::vector<Entry> entries;
  std::map<std::string, std::string> metadata;
};

/// Checks the form of the text, but not yet that the entries agree with each other.
SafetensorsHeader parse_safetensors_header(const ByteStream& file, const std::string& text);

/// The text, padded to a multiple of 8 bytes. Throws for a name that it cannot hold.
std::string format_safetensors_header(const char* operation, const SafetensorsHeader& header);

}  // namespace spoolgrad::detail
