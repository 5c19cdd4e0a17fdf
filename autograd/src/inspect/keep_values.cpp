#include <spoolgrad/autograd/tape.h>

#include <bit>
#include <unordered_map>
#include <utility>

#include "autograd/src/inspect/notes.h"
#include "autograd/src/inspect/watcher.h"

namespace spoolgrad {
namespace detail {
namespace {

// It keeps copies, because a later write in place would change the tensors themselves.
class ValueKeeper final : public Watcher {
  void on_constant(Entry& entry, size_t position, Input constant) override {
    Note& note = Notes::at(Notes::of(entry).inputs, position);
    if (constant.scalar != nullptr) {
      note.number = *constant.scalar;
    } else {
      note.value = constant.tensor->clone();
      note.storage = constant.tensor->impl().storage.get();
    }
  }

  void on_output(Entry& entry, const Tensor& output) override {
    Notes& notes = Notes::of(entry);
    Notes::at(notes.outputs, entry.outputs.size() - 1).value = output.clone();
    // A constant that the operation wrote in place was copied too late.
    for (Note& constant : notes.inputs) {
      if (constant.storage == output.impl().storage.get()) constant.value = Tensor();
    }
    for (size_t i = 0; entry.outputs.size() == 1 && i < entry.inputs.size(); ++i) {
      const Edge& edge = entry.inputs[i];
      if (edge.is_valid() && entry_of(edge)->sequence < 0) {
        Notes::at(notes.inputs, i).value = copy_of_leaf(edge);
      }
    }
  }

  // The uses of a leaf share one copy, until the leaf is written.
  Tensor copy_of_leaf(const Edge& edge) {
    autograd::TapeEntry shown;
    const Tensor& present = shown.outputs.emplace_back().value;
    entry_of(edge)->describe(shown);
    if (!present.defined()) return {};

    const auto [place, is_new] = leaves_.try_emplace(entry_of(edge));
    Leaf& leaf = place->second;
    const Storage* storage = present.impl().storage.get();
    if (leaf.storage != storage || leaf.version != storage->version()) {
      leaf = {edge.function, storage, storage->version(), present.clone()};
    }
    // Now and then, forget the leaves that nothing else knows.
    if (is_new && std::has_single_bit(leaves_.size())) {
      std::erase_if(leaves_, [](const auto& known) { return known.second.entry->owners() == 1; });
    }
    return leaf.copy;
  }

  struct Leaf {
    Ref<autograd::Node> entry;
    const Storage* storage = nullptr;
    uint64_t version = 0;
    Tensor copy;
  };
  std::unordered_map<const Entry*, Leaf> leaves_;
};

}  // namespace
}  // namespace detail

autograd::KeepValuesGuard::KeepValuesGuard() : watcher_(std::make_unique<detail::ValueKeeper>()) {}
autograd::KeepValuesGuard::~KeepValuesGuard() { detail::Watcher::dismiss(std::move(watcher_)); }

}  // namespace spoolgrad
