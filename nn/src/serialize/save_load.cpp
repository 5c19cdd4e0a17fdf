#include <spoolgrad/nn/io/serialize.h>
#include <spoolgrad/ops/creation.h>

#include <charconv>
#include <istream>
#include <ostream>
#include <utility>

#include "nn/src/formats/input_file.h"
#include "nn/src/formats/safetensors.h"
#include "nn/src/module_conversion.h"
#include "nn/src/serialize/load_optimizer.h"

namespace spoolgrad {
namespace {

using detail::LoadFrom;
using detail::NamedTensors;
using detail::Safetensors;
using detail::SaveTo;

// The metadata. Every later release must read what an earlier one wrote.
constexpr uint64_t kVersion = 2;
constexpr const char* kVersionKey = "spoolgrad.version";
constexpr const char* kKindKey = "spoolgrad.kind";
constexpr const char* kDeviceKey = "spoolgrad.device.";
constexpr const char* kRequiresGradKey = "spoolgrad.requires_grad.";

/// A file has the oldest version that can hold it, so that older releases read what they can.
/// Version 2 gave optimizers master weights, initial rates and, in a checkpoint, names.
uint64_t version_of(std::string_view kind) {
  return kind == "optimizer" || kind == "checkpoint" ? 2 : 1;
}

void write(const char* kind, Safetensors content, const SaveTo& to) {
  content.metadata["format"] = "pt";  // Hugging Face's loaders look for this
  content.metadata[kVersionKey] = str(version_of(kind));
  content.metadata[kKindKey] = kind;
  if (to.stream == nullptr) return detail::write_safetensors("save", to.path, content);

  const auto append = [&](std::string_view bytes) {
    to.stream->write(bytes.data(), std::ssize(bytes));
  };
  detail::write_safetensors("save", append, content);
  SPOOLGRAD_REQUIRE(to.stream->flush(), "save", "the stream cannot be written");
}

std::string name_of(const LoadFrom& from) {
  return from.stream != nullptr ? "the stream" : str("'", from.path, "'");
}

Safetensors read_any(const LoadFrom& from) {
  if (from.stream == nullptr) {
    detail::InputFile file("load", from.path);
    return read_tensor_file(file);
  }

  SPOOLGRAD_REQUIRE(*from.stream, "load", "the stream is not open, or has failed");
  std::string bytes;
  std::vector<char> block(size_t{1} << 16);
  // Through the buffer, so that reaching the end is no failure of the stream.
  while (const auto count = from.stream->rdbuf()->sgetn(block.data(), std::ssize(block))) {
    bytes.append(block.data(), count);
  }
  detail::InputFile file("load", bytes.data(), bytes.size());
  return read_tensor_file(file);
}

/// A file that save() wrote for this kind of thing. A module's weights may come from anywhere,
/// and an archive takes any file.
Safetensors read(std::string_view kind, const LoadFrom& from) {
  Safetensors content = read_any(from);
  if (!content.metadata.contains(kVersionKey)) {
    SPOOLGRAD_REQUIRE(kind == "module" || kind == "archive", "load", name_of(from),
                      " was not written by save; read it with load_tensors");
    return content;
  }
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

/// Runs `apply`, whose errors know nothing of the file.
void naming_source(const LoadFrom& from, const std::function<void()>& apply) {
  try {
    apply();
  } catch (const Error& error) {
    detail::fail_in("load", name_of(from), ": ", error.what());
  }
}

/// The device with its index. Throws if the machine has no such device.
Device existing(Device device) { return empty({0}, device).device(); }

Safetensors numbered(const std::vector<Tensor>& tensors) {
  Safetensors content;
  for (const Tensor& tensor : tensors) {
    const std::string key = str(content.tensors.size());
    SPOOLGRAD_REQUIRE(tensor.defined(), "save", "tensor ", key, " is undefined");
    content.tensors.insert(key, tensor.detach());
    if (!tensor.is_cpu()) content.metadata[kDeviceKey + key] = tensor.device().str();
    if (tensor.requires_grad()) content.metadata[kRequiresGradKey + key] = "true";
  }
  return content;
}

std::vector<Tensor> read_numbered(const char* kind, const LoadFrom& from,
                                  const std::optional<Device>& device) {
  const Safetensors content = read(kind, from);
  const auto place_of = [&](const std::string& key) {
    const auto saved = content.metadata.find(kDeviceKey + key);
    if (device || saved == content.metadata.end()) return device.value_or(kCPU);
    try {
      return existing(Device(saved->second));
    } catch (const Error& error) {
      detail::fail("it was saved from ", saved->second,
                   "; pass a device, such as kCPU, to load it ", "elsewhere (", error.what(), ")");
    }
  };
  std::vector<Tensor> tensors;
  naming_source(from, [&] {
    while (tensors.size() < content.tensors.size()) {
      const std::string key = str(tensors.size());
      tensors.push_back(content.tensors[key].to(place_of(key)));
      if (content.metadata.contains(kRequiresGradKey + key)) tensors.back().requires_grad_();
    }
  });
  return tensors;
}

}  // namespace

namespace no_adl {

void save(const Tensor& tensor, const SaveTo& to) { write("tensor", numbered({tensor}), to); }

void save(const std::vector<Tensor>& tensors, const SaveTo& to) {
  write("vector", numbered(tensors), to);
}

void save(const nn::Module& module, const SaveTo& to) {
  write("module", {module.state_dict(), {}}, to);
}

void save(const optim::Optimizer& optimizer, const SaveTo& to) {
  serialize::OutputArchive archive;
  optimizer.save(archive);
  write("optimizer", {archive.tensors(), {}}, to);
}

void save(const Checkpoint& checkpoint, const SaveTo& to) {
  write("checkpoint", {checkpoint.state_dict(), {}}, to);
}

void load(Tensor& tensor, const LoadFrom& from, std::optional<Device> device) {
  const std::vector<Tensor> saved = read_numbered("tensor", from, device);
  SPOOLGRAD_REQUIRE(saved.size() == 1, "load", name_of(from), " is corrupt: it has ", saved.size(),
                    " tensors, not one");
  if (!tensor.defined()) {
    tensor = saved[0];
    return;
  }
  naming_source(from, [&] { tensor.set_data(saved[0].detach()); });
}

void load(std::vector<Tensor>& tensors, const LoadFrom& from, std::optional<Device> device) {
  const std::vector<Tensor> saved = read_numbered("vector", from, device);
  tensors.insert(tensors.end(), saved.begin(), saved.end());
}

void load(nn::Module& module, const LoadFrom& from, std::optional<Device> device) {
  if (device) device = existing(*device);
  const NamedTensors state = read("module", from).tensors;
  detail::convert_all_or_none([&] {
    if (device) module.to(*device);
    naming_source(from, [&] { module.load_state_dict(state); });
  });
}

void load(optim::Optimizer& optimizer, const LoadFrom& from, std::optional<Device> device) {
  if (device) {
    const Device wanted = existing(*device);
    for (const Tensor& parameter : optimizer.parameters()) {
      SPOOLGRAD_REQUIRE(parameter.device() == wanted, "load", "an optimizer's state cannot go to ",
                        wanted, " while a parameter is on ", parameter.device(),
                        "; move the model first, or pass no device");
    }
  }
  const NamedTensors state = read("optimizer", from).tensors;
  naming_source(from, [&] { detail::load_optimizer(optimizer, state); });
}

void load(Checkpoint& checkpoint, const LoadFrom& from) {
  Safetensors content = read("checkpoint", from);
  // Version 1 held no place in the data, so its runs were saved between epochs.
  const bool has_places = content.metadata[kVersionKey] != "1";
  naming_source(from, [&] { checkpoint.restore(content.tensors, has_places); });
}

}  // namespace no_adl

void serialize::OutputArchive::save_to(const SaveTo& to) const {
  spoolgrad::write("archive", {tensors_, {}}, to);
}

void serialize::InputArchive::load_from(const LoadFrom& from, std::optional<Device> device) {
  NamedTensors all = spoolgrad::read("archive", from).tensors;
  for (auto& entry : all) *entry = entry->to(device.value_or(kCPU));
  *this = InputArchive(std::move(all));
}

}  // namespace spoolgrad
