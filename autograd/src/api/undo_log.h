#pragma once

#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "autograd/src/engine/entry.h"
#include "core/src/launch.h"

namespace spoolgrad::detail {

/// A copy of all the bytes in a storage, and the version that they had.
struct Snapshot {
  explicit Snapshot(Storage& original);
  /// Writes the bytes back, and leaves the version alone.
  void restore() const;

  Ref<Storage> storage;
  Tensor bytes;
  uint64_t version;
};

/// While one lives, it takes a snapshot of each older storage before its thread first writes to it.
class UndoLog final : public Observer {
 public:
  /// Tensors go first, since on_death() hears of it and needs the other members.
  ~UndoLog() override {
    snapshots.clear();
    histories_.clear();
  }

  /// Puts back the bytes, the versions, and the histories of the tensors that were written.
  void undo();

  std::vector<Snapshot> snapshots;

 private:
  void on_tensor_use(TensorImpl& tensor, Access access) override;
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
