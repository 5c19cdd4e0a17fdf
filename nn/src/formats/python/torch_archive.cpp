#include "nn/src/formats/python/torch_archive.h"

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

/// Reads NAME.pkl, whose storages are in NAME/.
std::optional<TorchPickle> read_pickle_member(ZipArchive& archive, const std::string& name,
                                              PlainValues plain_values) {
  const std::string first = archive.names().empty() ? "" : archive.names()[0];
  const std::string folder = first.substr(0, first.find('/') + 1);
  const std::optional<size_t> pickle = archive.find(folder + name + ".pkl");
  if (!pickle) return std::nullopt;
  const ByteStream& file = archive.file();
  const std::endian order = byte_order_of(archive, folder);
  const auto read_storage = [&](const std::string& key, ScalarType dtype, int64_t count) {
    const std::optional<size_t> index = archive.find(folder + name + "/" + key);
    if (!index) file.reject("is corrupt: it lacks the storage ", excerpt(key));
    const std::unique_ptr<ByteStream> member = archive.open(*index);
    Tensor storage = read_elements(*member, count, dtype, order);
    member->expect_end();
    return storage;
  };
  const std::string bytes = read_whole(*archive.open(*pickle), kMaxHeaderBytes, "pickle");
  return read_torch_pickle(file, bytes, read_storage, plain_values);
}

/// Tracing makes a constant of each tensor that is no parameter or buffer, and freezing of all.
/// They get the names that the archive's code has for them. Single numbers belong to that code.
void add_script_constants(ZipArchive& archive, NamedTensors& tensors) {
  const auto constants = read_pickle_member(archive, "constants", PlainValues::kSkip);
  if (!constants) return;
  for (const auto& constant : constants->tensors) {
    if (constant->dim() == 0) continue;
    if (tensors.is_empty()) {
      archive.file().reject(
          "is a TorchScript archive whose weights have lost their names, as torch.jit.freeze or "
          "tracing a function leaves them. Save the module before that, or its state_dict()");
    }
    const std::string name = "CONSTANTS.c" + constant.key();
    if (tensors.contains(name)) archive.file().reject("has two tensors named ", excerpt(name));
    tensors.insert(name, *constant);
  }
}

}  // namespace

std::optional<Safetensors> read_torch_archive(ZipArchive& archive) {
  std::optional<TorchPickle> data = read_pickle_member(archive, "data", PlainValues::kSkip);
  if (!data) return std::nullopt;
  add_script_constants(archive, data->tensors);
  if (data->tensors.is_empty() && !data->is_empty) {
    archive.file().reject(
        "holds no tensor, only other objects. If its weights are NumPy arrays, save them with "
        "numpy.savez, or convert them with torch.from_numpy");
  }
  return Safetensors{std::move(data->tensors), {}};
}

std::optional<TorchPickle> read_torch_archive_with_values(ZipArchive& archive) {
  return read_pickle_member(archive, "data", PlainValues::kKeep);
}

}  // namespace spoolgrad::detail
