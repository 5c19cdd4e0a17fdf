// A bare pickle: inside an archive, the checksum would stop nearly every mutation.

#include <spoolgrad/ops/creation.h>

#include "nn/src/formats/python/torch_pickle.h"

#include "tests/fuzz/harness.h"

using namespace spoolgrad;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  return test::fuzz(bytes, count, [&](detail::ByteStream& file) {
    const auto read_storage = [&](const std::string&, ScalarType dtype, int64_t elements) {
      if (elements > 1000) file.reject("lacks such a storage");
      return zeros({elements}, dtype);
    };
    return read_torch_pickle(file, {reinterpret_cast<const char*>(bytes), count}, read_storage);
  });
}
