#include "nn/src/formats/shard_index.h"

#include <filesystem>

#include "tests/fuzz/harness.h"

using namespace spoolgrad;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  return test::fuzz(bytes, count, [](detail::InputFile& file) {
    // No name that is accepted may lead out of the index's folder.
    for (const auto& item : read_weight_map(file)) {
      const std::filesystem::path shard = std::filesystem::path("folder") / item->c_str();
      if (shard.lexically_normal().parent_path() != "folder" || shard.filename() != *item) {
        std::abort();
      }
    }
    return detail::NamedTensors();
  });
}
