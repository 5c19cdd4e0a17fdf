#include <spoolgrad/autograd/tape.h>

#include <bit>
#include <unordered_map>
#include <utility>

#include "autograd/src/engine/leaf.h"
#include "autograd/src/inspect/notes.h"

namespace spoolgrad {
namespace detail {
namespace {

// It keeps copies, because a later write in place would change the tensors themselves.
class ValueKeeper final : public Inspector {
  void on_constant(Entry& entry, const Input& constant) override {
    const OwnWork own_work;
    Notes::KeptInput& kept = Notes::of(entry).inputs[entry.inputs.size() - 1];
    if (constant.scalar != nullptr) {
      kept.number = *constant.scalar;
    } else {
      kept.value = constant.tensor->clone();
      kept.storage = constant.tensor->impl().storage.get();
    }
  }

  void on_output(Entry& entry, const Tensor& output) override {
    const OwnWork own_work;
    Notes& notes = Notes::of(entry);
    notes.outputs[entry.outputs.size() - 1] = output.clone();
    // A constant that the operation wrote in place was copied too late.
    for (auto& [position, constant] : notes.inputs) {
      if (constant.storage == output.impl().storage.get()) constant.value = Tensor();
    }
    for (size_t i = 0; entry.outputs.size() == 1 && i < entry.inputs.size(); ++i) {
      const Edge& edge = entry.inputs[i];
      if (edge.is_valid() && entry_of(edge)->is_leaf()) {
        notes.inputs[i].value = copy_of_leaf(edge);
      }
    }
  }

  // The uses of a leaf share one copy, until the leaf is written.
  Tensor copy_of_leaf(const Edge& edge) {
    const Tensor present = value_of_leaf(*entry_of(edge));
    if (!present.defined()) return {};

    const auto [place, is_new] = leaves_.try_emplace(entry_of(edge));
    Leaf& leaf = place->second;
    const Storage* storage = present.impl().storage.get();
    if (leaf.storage != storage || leaf.version != storage->version()) {
      leaf = {edge.function, storage, storage->version(), present.clone()};
    }
    // Each time the map doubles, drop the leaves that nothing else refers to.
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

autograd::KeepValuesGuard::KeepValuesGuard() : observer_(std::make_unique<detail::ValueKeeper>()) {}
autograd::KeepValuesGuard::~KeepValuesGuard() { detail::Observer::dismiss(std::move(observer_)); }

}  // namespace spoolgrad
