#include "nn/src/formats/python/npy.h"

#include "tests/fuzz/harness.h"

using namespace spoolgrad;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  return test::fuzz(bytes, count, [&](detail::ByteStream& file) {
    return detail::NamedTensors{{"", read_npy(file)}};
  });
}
