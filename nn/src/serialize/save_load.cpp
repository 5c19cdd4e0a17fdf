#include <spoolgrad/nn/io/serialize.h>

#include <utility>

#include "nn/src/serialize/foreign_state.h"
#include "nn/src/serialize/load_optimizer.h"
#include "nn/src/serialize/saved_file.h"

namespace spoolgrad {
namespace {

using detail::kRequiresGradKey;
using detail::LoadFrom;
using detail::NamedTensors;
using detail::Safetensors;
using detail::SaveTo;

constexpr const char* kDeviceKey = "spoolgrad.device.";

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
  const Safetensors content = detail::read_saved(kind, from);
  const auto place_of = [&](const std::string& key) {
    const auto saved = content.metadata.find(kDeviceKey + key);
    if (device || saved == content.metadata.end()) return device.value_or(kCPU);
    try {
      return detail::existing_device(Device(saved->second));
    } catch (const Error& error) {
      detail::fail("it was saved from ", saved->second,
                   "; pass a device, such as kCPU, to load it ", "elsewhere (", error.msg(), ")");
    }
  };
  const bool is_lone = std::string_view(kind) == "tensor" && content.tensors.size() == 1 &&
                       content.tensors.contains(detail::kLoneTensorName);
  std::vector<Tensor> tensors;
  naming_source(from, [&] {
    while (tensors.size() < content.tensors.size()) {
      const std::string key = is_lone ? detail::kLoneTensorName : str(tensors.size());
      SPOOLGRAD_CHECK(content.tensors.contains(key), "it was not written by save, and holds ",
                      "something else than a ", kind, "; read it with load_tensors");
      // A handle of its own, since a pickle may list one tensor twice.
      tensors.push_back(content.tensors[key].detach().to(place_of(key)));
      if (content.metadata.contains(kRequiresGradKey + key)) tensors.back().requires_grad_();
    }
  });
  return tensors;
}

}  // namespace

namespace no_adl {

void save(const Tensor& tensor, const SaveTo& to) {
  detail::write_saved("tensor", numbered({tensor}), to);
}

void save(const std::vector<Tensor>& tensors, const SaveTo& to) {
  detail::write_saved("vector", numbered(tensors), to);
}

void save(const nn::Module& module, const SaveTo& to) {
  detail::write_saved("module", {module.state_dict(), {}}, to);
}

void save(const optim::Optimizer& optimizer, const SaveTo& to) {
  serialize::OutputArchive archive;
  optimizer.save(archive);
  detail::write_saved("optimizer", {archive.tensors(), {}}, to);
}

void save(const Checkpoint& checkpoint, const SaveTo& to) {
  detail::write_saved("checkpoint", {checkpoint.state_dict(), {}}, to);
}

void load(Tensor& tensor, const LoadFrom& from, std::optional<Device> device) {
  const std::vector<Tensor> saved = read_numbered("tensor", from, device);
  SPOOLGRAD_REQUIRE(saved.size() == 1, "load", name_of(from), " has ", saved.size(),
                    " tensors, not one; load it into a std::vector<Tensor>");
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

void load(optim::Optimizer& optimizer, const LoadFrom& from, std::optional<Device> device) {
  if (device) {
    const Device wanted = detail::existing_device(*device);
    for (const Tensor& parameter : optimizer.parameters()) {
      SPOOLGRAD_REQUIRE(parameter.device() == wanted, "load", "an optimizer's state cannot go to ",
                        wanted, " while a parameter is on ", parameter.device(),
                        "; move the model first, or pass no device");
    }
  }
  const Safetensors content = detail::read_saved("optimizer", from);
  naming_source(from, [&] {
    if (is_foreign(content)) detail::check_foreign_optimizer(content.tensors);
    detail::load_optimizer(optimizer, content.tensors);
  });
}

void load(Checkpoint& checkpoint, const LoadFrom& from) {
  Safetensors content = detail::read_saved("checkpoint", from);
  const bool foreign = is_foreign(content);
  // Version 1 held no place in the data, so its runs were saved between epochs.
  const bool has_places = content.metadata[detail::kVersionKey] != "1";
  naming_source(from, [&] { checkpoint.restore(content.tensors, has_places, foreign); });
}

}  // namespace no_adl

void serialize::OutputArchive::save_to(const SaveTo& to) const {
  detail::write_saved("archive", {tensors_, {}}, to);
}

void serialize::InputArchive::load_from(const LoadFrom& from, std::optional<Device> device) {
  NamedTensors all = detail::read_saved("archive", from).tensors;
  for (auto& entry : all) *entry = entry->to(device.value_or(kCPU));
  *this = InputArchive(std::move(all));
}

}  // namespace spoolgrad
