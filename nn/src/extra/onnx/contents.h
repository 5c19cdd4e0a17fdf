#pragma once

#include <memory>
#include <optional>
#include <tuple>
#include <unordered_map>

#include "nn/src/extra/onnx/trace.h"

namespace spoolgrad::detail::onnx {

/// Knows which call's result each tensor holds. ONNX has no views and no writes, so a write through
/// a view becomes a new value of its base, and the base's other views are then taken again.
class Contents {
 public:
  Contents(std::vector<Call>& calls, const WeightNames& names) : calls_(calls), names_(names) {}

  /// Appends a call whose result is like `result`.
  CallId add(Call call, const Tensor& result);

  CallId read(const Tensor& tensor);
  void write(const Tensor& tensor, CallId value);
  /// `call` gave `view` of `base`, which is its first input.
  void add_view(const Tensor& view, const Tensor& base, CallId call);

  void note_birth(const Storage& storage) { blocks_[&storage].is_new = true; }
  void note_death(const Storage& storage) { blocks_.erase(&storage); }
  void note_write(const Storage& storage) { ++blocks_[&storage].seen_writes; }
  /// A kernel writes to `storage`. If its operation is known, write() will tell of the result.
  void note_kernel(const Storage& storage, const Call& unknown, bool is_known);
  /// Whether the host may touch `storage`, which is so only to fill a new one.
  bool allow_host(const Storage& storage);
  /// Whether it was there before forward was called.
  bool is_old(const Storage& storage) const;

 private:
  /// One tensor's window on a storage.
  struct View {
    const TensorImpl* tensor;
    View* base;
    /// The call that takes it from the base.
    CallId taken_by;
    CallId value;
    /// That of the block, when `value` was last right.
    uint64_t version;
  };
  using Layout = std::tuple<ScalarType, int64_t, std::vector<int64_t>, std::vector<int64_t>>;
  struct Block {
    bool is_new = false, is_filled_by_host = false;
    uint64_t version = 0, seen_writes = 0;
    /// Its bytes when it was first read, if the host has filled it.
    std::optional<std::string> literal;
    /// What the last kernel that wrote here was part of.
    std::optional<Call> last_kernel;
    std::multimap<Layout, View> views;
  };

  static Layout layout_of(const Tensor& tensor);
  static View* find(Block& block, const Tensor& tensor);
  Block& block_of(const Tensor& tensor) { return blocks_[tensor.impl().storage.get()]; }
  static void check_unseen_writes(Block& block, const Storage& storage);
  CallId current_value(const Block& block, View& view);
  CallId take_again(const View& view, CallId base, ScalarType dtype);
  Call origin_of(const Block& block, const Tensor& tensor) const;
  std::string weight_name(const Tensor& tensor) const;
  CallId append(Call call);

  std::vector<Call>& calls_;
  const WeightNames& names_;
  std::unordered_map<const Storage*, Block> blocks_;
};

}  // namespace spoolgrad::detail::onnx
