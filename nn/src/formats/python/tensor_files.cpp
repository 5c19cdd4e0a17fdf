#include <spoolgrad/nn/io/tensor_files.h>

#include <array>

#include "nn/src/formats/idx.h"
#include "nn/src/formats/input_file.h"
#include "nn/src/formats/python/npy.h"
#include "nn/src/formats/python/torch_archive.h"
#include "nn/src/formats/python/zip_archive.h"
#include "nn/src/formats/safetensors.h"
#include "nn/src/formats/shard_index.h"

namespace spoolgrad {
namespace {

using namespace std::string_view_literals;
using detail::ByteStream;
using detail::excerpt;
using detail::InputFile;
using detail::kNpyEnding;
using detail::NamedTensors;
using detail::ZipArchive;

constexpr const char* kLoad = "load_tensors";

NamedTensors read_npz(ZipArchive& archive) {
  NamedTensors tensors;
  for (size_t i = 0; i < archive.names().size(); ++i) {
    std::string name = archive.names()[i];
    if (!name.ends_with(kNpyEnding)) {
      archive.file().reject("is a ZIP archive, but neither from torch.save nor an .npz: it has ",
                            excerpt(name));
    }
    name.resize(name.size() - kNpyEnding.size());
    if (tensors.contains(name)) archive.file().reject("has two arrays named ", excerpt(name));
    const std::unique_ptr<ByteStream> member = archive.open(i);
    tensors.insert(name, read_npy(*member));
    member->expect_end();
  }
  return tensors;
}

detail::Safetensors read_zip(InputFile& file) {
  ZipArchive archive(file);
  std::optional<detail::Safetensors> from_torch = read_torch_archive(archive);
  return from_torch ? std::move(*from_torch) : detail::Safetensors{read_npz(archive), {}};
}

NamedTensors read_lone_npy(InputFile& file) {
  const Tensor tensor = read_npy(file);
  // Bytes may follow the elements, and gzip's checksum comes after them all.
  std::array<char, 1 << 14> rest;
  while (file.is_gzipped() && file.read_some(rest.data(), rest.size()) > 0) continue;
  return {{detail::kLoneTensorName, tensor}};
}

/// Safetensors has no magic, and its first bytes can equal any. But only there do four zero bytes,
/// the top of the header's length, come before JSON.
bool starts_like_safetensors(std::string_view start) {
  return start.size() > 8 && start.substr(4, 4) == "\0\0\0\0"sv &&
         start.find_first_of("{ \t\r\n", 8) == 8;
}

/// Returns nothing for safetensors, which the caller reads because it also has metadata.
std::optional<detail::Safetensors> read_other_format(InputFile& file) {
  const std::string start = file.peek(32);
  if (starts_like_safetensors(start)) return std::nullopt;
  if (starts_like_json(file)) return detail::Safetensors{read_shards(file), {}};
  if (start.starts_with("PK")) return read_zip(file);
  if (start.starts_with(detail::kNpyMagic)) return detail::Safetensors{read_lone_npy(file), {}};
  if (start.find_first_not_of('\0') == 2) {
    return detail::Safetensors{{{detail::kLoneTensorName, read_idx(file)}}, {}};
  }

  if (start.starts_with('\x80') && start.find("\x8a\x0a\x6c\xfc\x9c\x46") != std::string::npos) {
    file.reject(
        "is in the old format of torch.save, from before PyTorch 1.6. Save it again in Python: "
        "torch.save(torch.load(path), new_path)");
  }
  if (start.starts_with("version https://git-lfs")) {
    file.reject("is a Git LFS pointer, not the file itself; run `git lfs pull`");
  }
  if (start.starts_with("\xff\xfe") || start.starts_with("\xfe\xff")) {
    file.reject("is UTF-16 text. If it is the index of a sharded checkpoint, save it as UTF-8");
  }
  if (start.empty()) file.reject("is empty");
  if (start.size() <= 8) file.reject("is truncated: it has only ", start.size(), " bytes");
  // Its length is corrupt, and the reader says how.
  if (start.substr(8, 2) == "{\"") return std::nullopt;
  if (file.path().ends_with(".json")) file.reject("is not valid JSON: it must start with '{'");
  file.reject("is not safetensors, a file of torch.save, .npz, .npy or IDX");
}

}  // namespace

detail::Safetensors detail::read_tensor_file(InputFile& file) {
  std::optional<Safetensors> content = read_other_format(file);
  return content ? std::move(*content) : read_safetensors(file);
}

namespace no_adl {

NamedTensors load_tensors(const std::string& path) {
  InputFile file(kLoad, path);
  return read_tensor_file(file).tensors;
}

NamedTensors load_tensors(const void* bytes, size_t count) {
  InputFile file(kLoad, bytes, count);
  return read_tensor_file(file).tensors;
}

}  // namespace no_adl
}  // namespace spoolgrad
