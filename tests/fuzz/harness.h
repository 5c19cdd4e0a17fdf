#pragma once

#include <cstdlib>

#include "nn/src/formats/input_file.h"
#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::test {

/// Gives the bytes to `parse` as a file. It must throw an Error that names the file, or return
/// tensors that lie inside their storages.
template <class Parse>
int fuzz(const uint8_t* bytes, size_t count, const Parse& parse) {
  detail::NamedTensors tensors;
  try {
    detail::InputFile file("fuzz", bytes, count);
    tensors = parse(file);
  } catch (const Error& error) {
    if (error.msg().find("the file in memory") == std::string::npos) std::abort();
  }
  // This throws for a tensor that does not fit.
  for (const auto& item : tensors) item->as_strided(item->sizes(), item->strides());
  return 0;
}

}  // namespace spoolgrad::test
