// The choice of format, and what we do with ZIP archives.

#include <spoolgrad/nn/io/tensor_files.h>

#include "tests/fuzz/harness.h"

using namespace spoolgrad;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  return test::fuzz(bytes, count, [&](detail::ByteStream&) { return load_tensors(bytes, count); });
}
