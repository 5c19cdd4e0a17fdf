#pragma once

#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "autograd/src/engine/entry.h"
#include "autograd/src/engine/write.h"
#include "core/src/launch.h"

namespace spoolgrad::detail {

/// A copy of all the bytes in a storage, and the version that they had.
struct Snapshot {
  explicit Snapshot(Storage& original)
      : storage(Ref<Storage>::share(&original)),
        bytes(all_bytes_of(storage).clone()),
        version(original.version()) {}

  /// Writes the bytes back, and leaves the version alone.
  void restore() const { copy_elements(all_bytes_of(storage), bytes); }

  static Tensor all_bytes_of(const Ref<Storage>& storage) {
    const auto count = static_cast<int64_t>(storage->bytes());
    return make_alias(storage, kUInt8, storage->device(), {count}, {1}, 0);
  }

  Ref<Storage> storage;
  Tensor bytes;
  uint64_t version;
};

/// While one lives, it takes a snapshot of each older storage before its thread first writes to it.
class UndoLog final : public Observer {
 public:
  /// Frees the tensors first, since that calls on_death(), which uses the other members.
  ~UndoLog() override {
    snapshots.clear();
    histories_.clear();
  }

  /// Puts back the bytes, the versions, and the histories of the tensors that were written.
  void undo() {
    for (const Snapshot& snapshot : snapshots) {
      snapshot.restore();
      snapshot.storage->restore_version(snapshot.version);
    }
    for (const auto& [impl, history] : histories_) {
      if (impl->entry == history.edge.function) continue;
      set_history(history.tensor, history.edge);
      ++history.tensor.impl().rewrites;
    }
  }

  std::vector<Snapshot> snapshots;

 private:
  void on_tensor_use(TensorImpl& tensor, Access access) override {
    Storage& storage = *tensor.storage;
    if (access == Access::kRead || younger_.contains(&storage)) return;
    TensorImpl& whole = tensor.base ? *tensor.base : tensor;
    histories_.try_emplace(
        &whole, History{Tensor(Ref<TensorImpl>::share(&whole)), {whole.entry, whole.output}});
    // Borrowed memory may be gone by the time that it would be restored.
    if (storage.is_borrowed() || !copied_.insert(&storage).second) return;
    Snapshot snapshot(storage);
    snapshots.push_back(std::move(snapshot));
  }

  void on_birth(Storage& storage) override { younger_.insert(&storage); }
  void on_death(const Storage& storage) noexcept override { younger_.erase(&storage); }

  struct History {
    Tensor tensor;
    Edge edge;
  };

  std::unordered_set<const Storage*> younger_;
  std::unordered_set<const Storage*> copied_;
  std::unordered_map<const TensorImpl*, History> histories_;
};

}  // namespace spoolgrad::detail
