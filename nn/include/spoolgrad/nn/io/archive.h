#pragma once

#include <spoolgrad/autograd/saved_value.h>
#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>

#include <concepts>
#include <iosfwd>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

// libtorch's way to put several things into one file. An archive is a dictionary of tensors, and
// one that is nested under "model" gives its keys the prefix "model.". In new code, prefer
// Checkpoint.

namespace spoolgrad {
namespace detail {

template <class Stream>
struct PathOr {
  template <std::convertible_to<std::string> Path>
  PathOr(const Path& given) : path(given) {}
  /// For a std::filesystem::path on Windows, where that is no std::string.
  template <class Path, std::same_as<std::wstring> = typename Path::string_type>
  PathOr(const Path& given) {
    const auto utf8 = given.u8string();
    path.assign(utf8.begin(), utf8.end());
  }
  PathOr(Stream& given) : stream(&given) {}

  std::string path;
  Stream* stream = nullptr;
};
using SaveTo = PathOr<std::ostream>;
using LoadFrom = PathOr<std::istream>;

}  // namespace detail

namespace serialize {

/// Gathers tensors under names, for save_to(). It copies no elements.
class OutputArchive {
 public:
  /// Adds a tensor, a number, text, or what another archive holds now. A key can be used once.
  void write(const std::string& key, const Tensor& tensor, bool is_buffer = false);
  void write(const std::string& key, const IValue& value);
  void write(const std::string& key, const OutputArchive& nested);

  /// Writes safetensors to a path, which is replaced atomically, or to a binary stream.
  void save_to(const detail::SaveTo& to) const;

  /// All tensors, under their dotted names.
  const OrderedDict<std::string, Tensor>& tensors() const { return tensors_; }

 private:
  OrderedDict<std::string, Tensor> tensors_;
  /// Those of a nested archive lie together here.
  std::set<std::string> sorted_keys_;
};

/// Hands out by name the tensors of a file that load_from() has read.
class InputArchive {
 public:
  InputArchive() = default;
  /// An archive of tensors that are in memory.
  explicit InputArchive(OrderedDict<std::string, Tensor> tensors);

  /// Reads any file that load_tensors reads, and puts its tensors on `device` or else the CPU.
  /// A file from PyTorch or libtorch gives its numbers, lists of numbers and texts too.
  void load_from(const detail::LoadFrom& from, std::optional<Device> device = {});

  /// Gets a tensor as load() does, a value, or a nested archive. Throws if there is no such key.
  void read(const std::string& key, Tensor& tensor, bool is_buffer = false) const;
  void read(const std::string& key, IValue& value) const;
  void read(const std::string& key, InputArchive& nested) const;

  /// The same, but these return whether the key is there.
  bool try_read(const std::string& key, Tensor& tensor, bool is_buffer = false) const;
  bool try_read(const std::string& key, IValue& value) const;
  bool try_read(const std::string& key, InputArchive& nested) const;

  /// The names of the tensors and the nested archives.
  std::vector<std::string> keys() const;

  /// All tensors, under their dotted names.
  const OrderedDict<std::string, Tensor>& tensors() const { return tensors_; }

 private:
  OrderedDict<std::string, Tensor> tensors_;
  /// The position of each key. Those of a nested archive lie together here.
  std::map<std::string, size_t> sorted_keys_;
};

}  // namespace serialize

namespace detail {
template <class T>
concept Archivable = requires(T& object, serialize::OutputArchive& out,
                              serialize::InputArchive& in) {
  std::as_const(object).save(out);
  object.load(in);
};
}  // namespace detail
}  // namespace spoolgrad
