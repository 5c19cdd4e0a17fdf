#include "nn/src/serialize/saved_file.h"

#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <charconv>
#include <istream>
#include <ostream>

#include "nn/src/formats/input_file.h"
#include "nn/src/formats/model_folder.h"
#include "nn/src/formats/python/torch_archive.h"

namespace spoolgrad::detail {
namespace {

// The metadata. Every later release must read what an earlier one wrote.
constexpr uint64_t kVersion = 2;
constexpr const char* kKindKey = "spoolgrad.kind";

/// On Windows, a stream that is not binary writes "\r\n" for each "\n".
#if defined(_WIN32)
constexpr bool kHasTextMode = true;
#else
constexpr bool kHasTextMode = false;
#endif

/// A file has the oldest version that can hold it, so that older releases read what they can.
/// Version 2 gave optimizers master weights, initial rates and, in a checkpoint, names.
uint64_t version_of(std::string_view kind) {
  return kind == "optimizer" || kind == "checkpoint" ? 2 : 1;
}

Safetensors read_for(std::string_view kind, InputFile& file) {
  // In safetensors, four zero bytes would follow.
  const std::string start = file.peek(8);
  if (kind != "module" && start.starts_with("PK\3\4") && !start.ends_with(std::string(4, '\0'))) {
    ZipArchive archive(file);
    if (std::optional<TorchPickle> pickle = read_torch_archive_with_values(archive)) {
      Safetensors content{std::move(pickle->tensors), {}};
      for (const std::string& name : pickle->required_grad) {
        content.metadata[kRequiresGradKey + name] = "true";
      }
      return content;
    }
  }
  Safetensors content = read_tensor_file(file);
  if (is_foreign(content) && (kind == "optimizer" || kind == "checkpoint")) {
    file.reject("was not written by save, torch.save or torch::save; read it with load_tensors");
  }
  return content;
}

Safetensors read_any(std::string_view kind, const LoadFrom& from) {
  if (from.stream == nullptr) {
    InputFile file("load", from.path);
    return read_for(kind, file);
  }

  SPOOLGRAD_REQUIRE(*from.stream, "load", "the stream is not open, or has failed");
  std::string bytes;
  std::vector<char> block(size_t{1} << 16);
  // Through the buffer, so that reaching the end is no failure of the stream.
  while (const auto count = from.stream->rdbuf()->sgetn(block.data(), std::ssize(block))) {
    bytes.append(block.data(), count);
  }
  InputFile file("load", bytes.data(), bytes.size());
  try {
    return read_for(kind, file);
  } catch (const Error& error) {
    if (!kHasTextMode) throw;
    fail(error.msg(), "; is the stream open with std::ios::binary?");
  }
}

}  // namespace

void write_saved(const char* kind, Safetensors content, const SaveTo& to) {
  content.metadata["format"] = "pt";  // Hugging Face's loaders look for this
  content.metadata[kVersionKey] = str(version_of(kind));
  content.metadata[kKindKey] = kind;
  if (to.stream == nullptr) return write_safetensors("save", to.path, content);

  const std::streamoff start = kHasTextMode ? std::streamoff(to.stream->flush().tellp()) : -1;
  std::streamoff written = 0, line_ends = 0;
  const auto append = [&](std::string_view bytes) {
    written += std::ssize(bytes);
    if (start >= 0) line_ends += std::ranges::count(bytes, '\n');
    to.stream->write(bytes.data(), std::ssize(bytes));
  };
  write_safetensors("save", append, content);
  SPOOLGRAD_REQUIRE(to.stream->flush(), "save", "the stream cannot be written");
  SPOOLGRAD_REQUIRE(
      line_ends == 0 || std::streamoff(to.stream->tellp()) != start + written + line_ends, "save",
      "the stream has changed the line ends; open it with std::ios::binary");
}

std::string name_of(const LoadFrom& from) {
  return from.stream != nullptr ? "the stream" : str("'", from.path, "'");
}

Safetensors read_saved(std::string_view kind, const LoadFrom& from) {
  Safetensors content = read_any(kind, from);
  if (is_foreign(content)) return content;
  const std::string& text = content.metadata[kVersionKey];
  uint64_t version = 0;
  const char* end = std::from_chars(text.data(), text.data() + text.size(), version).ptr;
  SPOOLGRAD_REQUIRE(version > 0 && end == text.data() + text.size(), "load", name_of(from),
                    " is corrupt: its format version is '", text, "'");
  SPOOLGRAD_REQUIRE(version <= kVersion, "load", name_of(from), " has format version ", version,
                    ", but this release reads up to version ", kVersion, "; use a newer spoolgrad");
  if (content.metadata[kKindKey] == "archive" && (kind == "module" || kind == "optimizer")) {
    return content;
  }
  SPOOLGRAD_REQUIRE(content.metadata[kKindKey] == kind || kind == "archive", "load", name_of(from),
                    " holds a saved ", content.metadata[kKindKey], ", not a saved ", kind,
                    "; load it into what it was saved from, or read it with load_tensors");
  return content;
}

void naming_source(const LoadFrom& from, const std::function<void()>& apply) {
  try {
    apply();
  } catch (const Error& error) {
    fail_in("load", name_of(from), ": ", error.msg(),
            from.stream != nullptr ? "" : shard_advice(from.path));
  }
}

Device existing_device(Device device) { return empty({0}, device).device(); }

}  // namespace spoolgrad::detail
