#include "nn/src/formats/python/torch_archive.h"

#include "nn/src/formats/python/torch_pickle.h"

namespace spoolgrad::detail {
namespace {

std::string read_whole(ByteStream& member, uint64_t limit, const char* part) {
  std::string content = member.read_string(member.max_bytes(), limit, part);
  member.expect_end();
  return content;
}

std::endian byte_order_of(ZipArchive& archive, const std::string& folder) {
  const std::optional<size_t> index = archive.find(folder + "byteorder");
  const std::string order = index ? read_whole(*archive.open(*index), 16, "byte order") : "little";
  if (order != "little" && order != "big") {
    archive.file().reject("is corrupt: its byte order is ", excerpt(order));
  }
  return order == "big" ? std::endian::big : std::endian::little;
}

}  // namespace

std::optional<Safetensors> read_torch_archive(ZipArchive& archive) {
  const std::string first = archive.names().empty() ? "" : archive.names()[0];
  const std::string folder = first.substr(0, first.find('/') + 1);
  const std::optional<size_t> pickle = archive.find(folder + "data.pkl");
  if (!pickle) return std::nullopt;
  const ByteStream& file = archive.file();
  if (archive.find(folder + "constants.pkl")) {
    file.reject(
        "is a TorchScript archive, which torch.jit.save and libtorch's torch::save write. Save its "
        "tensors again in Python: torch.save(torch.jit.load(path).state_dict(), new_path)");
  }
  const std::endian order = byte_order_of(archive, folder);
  const auto read_storage = [&](const std::string& key, ScalarType dtype, int64_t count) {
    const std::optional<size_t> index = archive.find(folder + "data/" + key);
    if (!index) file.reject("is corrupt: it lacks the storage ", excerpt(key));
    const std::unique_ptr<ByteStream> member = archive.open(*index);
    Tensor storage = read_elements(*member, count, dtype, order);
    member->expect_end();
    return storage;
  };
  const std::string bytes = read_whole(*archive.open(*pickle), kMaxHeaderBytes, "pickle");
  return Safetensors{read_torch_pickle(file, bytes, read_storage), {}};
}

}  // namespace spoolgrad::detail
