#include "autograd/src/api/undo_log.h"

#include <utility>

#include "autograd/src/engine/write.h"

namespace spoolgrad::detail {
namespace {

Tensor all_bytes_of(const Ref<Storage>& storage) {
  const auto count = static_cast<int64_t>(storage->bytes());
  return make_alias(storage, kUInt8, storage->device(), {count}, {1}, 0);
}

}  // namespace

Snapshot::Snapshot(Storage& original)
    : storage(Ref<Storage>::share(&original)),
      bytes(all_bytes_of(storage).clone()),
      version(original.version()) {}

void Snapshot::restore() const { copy_elements(all_bytes_of(storage), bytes); }

void UndoLog::on_tensor_use(TensorImpl& tensor, Access access) {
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

void UndoLog::undo() {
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

}  // namespace spoolgrad::detail
