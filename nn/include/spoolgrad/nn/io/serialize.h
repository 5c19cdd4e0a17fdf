#pragma once

#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/nn/io/checkpoint.h>
#include <spoolgrad/nn/module_holder.h>
#include <spoolgrad/nn/optim/optimizer.h>

#include <concepts>
#include <iosfwd>
#include <memory>
#include <optional>
#include <string>
#include <vector>

// save() and load() take a path or a binary stream. The format is safetensors, whatever the
// extension. A path is replaced atomically, a stream is read to its end, and a load that throws
// has changed nothing.

namespace spoolgrad {

namespace detail {
template <class T>
concept OnlyArchived = !std::derived_from<T, optim::Optimizer> && !requires(const T& pointer) {
  static_cast<const nn::Module&>(*pointer);
}
&&requires(serialize::OutputArchive& archive, const T& value) { archive << value; };
}  // namespace detail

namespace no_adl {

/// Saves values, with their device and `requires_grad`.
void save(const Tensor& tensor, const detail::SaveTo& to);
void save(const std::vector<Tensor>& tensors, const detail::SaveTo& to);
/// Saves the state_dict(), which Python's safetensors.torch.load_file reads as it is.
void save(const nn::Module& module, const detail::SaveTo& to);
/// Saves the state and the options of an optimizer.
void save(const optim::Optimizer& optimizer, const detail::SaveTo& to);
/// Saves all parts as they are now.
void save(const Checkpoint& checkpoint, const detail::SaveTo& to);

/// Loads onto `device`, or else the saved one. A tensor that is defined keeps its `requires_grad`,
/// and its other handles see the new values.
void load(Tensor& tensor, const detail::LoadFrom& from, std::optional<Device> device = {});
/// Appends the saved tensors, as libtorch does.
void load(std::vector<Tensor>& tensors, const detail::LoadFrom& from,
          std::optional<Device> device = {});
/// Loads a saved module, or any weights that load_tensors reads, as load_state_dict does. It also
/// moves the module to `device`, if there is one.
void load(nn::Module& module, const detail::LoadFrom& from, std::optional<Device> device = {});
/// The same with options, such as a prefix to strip. Returns the keys that it skipped.
nn::IncompatibleKeys load(nn::Module& module, const detail::LoadFrom& from,
                          const LoadOptions& options);
/// Puts the state beside the parameters. A `device` must be theirs.
void load(optim::Optimizer& optimizer, const detail::LoadFrom& from,
          std::optional<Device> device = {});
/// Restores all parts, each on the device where it is.
void load(Checkpoint& checkpoint, const detail::LoadFrom& from);

/// The same for a module in a holder or a shared pointer.
template <class M>
void save(const nn::ModuleHolder<M>& module, const detail::SaveTo& to) {
  save(*module, to);
}
template <class M>
void load(const nn::ModuleHolder<M>& module, const detail::LoadFrom& from,
          std::optional<Device> device = {}) {
  load(*module, from, device);
}
template <class M>
nn::IncompatibleKeys load(const nn::ModuleHolder<M>& module, const detail::LoadFrom& from,
                          const LoadOptions& options) {
  return load(*module, from, options);
}
template <std::derived_from<nn::Module> M>
void save(const std::shared_ptr<M>& module, const detail::SaveTo& to) {
  SPOOLGRAD_REQUIRE(module, "save", "the module is null");
  save(*module, to);
}
template <std::derived_from<nn::Module> M>
void load(const std::shared_ptr<M>& module, const detail::LoadFrom& from,
          std::optional<Device> device = {}) {
  SPOOLGRAD_REQUIRE(module, "load", "the module is null; make one to load into");
  load(*module, from, device);
}
template <std::derived_from<nn::Module> M>
nn::IncompatibleKeys load(const std::shared_ptr<M>& module, const detail::LoadFrom& from,
                          const LoadOptions& options) {
  SPOOLGRAD_REQUIRE(module, "load", "the module is null; make one to load into");
  return load(*module, from, options);
}

/// The same for whatever else an archive takes with `<<` and `>>`, such as a sampler.
template <detail::OnlyArchived T>
void save(const T& value, const detail::SaveTo& to) {
  serialize::OutputArchive archive;
  archive << value;
  archive.save_to(to);
}
template <detail::OnlyArchived T>
void load(T& value, const detail::LoadFrom& from, std::optional<Device> device = {}) {
  serialize::InputArchive archive;
  archive.load_from(from, device);
  archive >> value;
}

/// Any of these loads, from the bytes of a file that are in memory.
template <class T, std::integral Count>
void load(T& value, const char* bytes, Count count, std::optional<Device> device = {}) {
  SPOOLGRAD_REQUIRE(bytes != nullptr && count > 0, "load", "the buffer is null or empty");
  std::istringstream stream(std::string(bytes, count));
  load(value, stream, device);
}

}  // namespace no_adl
}  // namespace spoolgrad
