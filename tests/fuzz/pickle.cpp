// A bare pickle: inside an archive, the checksum would stop nearly every mutation.

#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/nn/optim/adam.h>
#include <spoolgrad/ops/creation.h>

#include "nn/src/formats/python/torch_pickle.h"

#include "tests/fuzz/harness.h"

using namespace spoolgrad;

namespace {

/// Loads the state into an optimizer with the groups of tests/nn/saved_net.h. It may refuse.
void resume_from(const detail::NamedTensors& state) {
  const auto row = [] { return zeros({2}); };
  optim::Adam optimizer({optim::OptimizerParamGroup({zeros({2, 3}), row(), row(), row()}),
                         optim::OptimizerParamGroup({row(), row(), zeros({2, 2})})});
  serialize::InputArchive archive(state);
  try {
    optimizer.load(archive);
  } catch (const Error&) {
    if (!optimizer.state().empty()) std::abort();
  }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  const auto read = [&](detail::ByteStream& file, detail::PlainValues plain_values) {
    const auto read_storage = [&](const std::string&, ScalarType dtype, int64_t elements) {
      if (elements > 1000) file.reject("lacks such a storage");
      return zeros({elements}, dtype);
    };
    const std::string_view pickle(reinterpret_cast<const char*>(bytes), count);
    return read_torch_pickle(file, pickle, read_storage, plain_values).tensors;
  };
  test::fuzz(bytes, count, [&](auto& file) { return read(file, detail::PlainValues::kSkip); });
  return test::fuzz(bytes, count, [&](auto& file) {
    detail::NamedTensors state = read(file, detail::PlainValues::kKeep);
    resume_from(state);
    return state;
  });
}
