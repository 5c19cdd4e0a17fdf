#include "nn/src/formats/safetensors.h"

#include "tests/fuzz/harness.h"

using namespace spoolgrad;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  return test::fuzz(bytes, count,
                    [&](detail::ByteStream& file) { return read_safetensors(file).tensors; });
}
