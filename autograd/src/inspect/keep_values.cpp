#include <spoolgrad/autograd/tape.h>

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
  }
};

}  // namespace
}  // namespace detail

autograd::KeepValuesGuard::KeepValuesGuard() : watcher_(std::make_unique<detail::ValueKeeper>()) {}
autograd::KeepValuesGuard::~KeepValuesGuard() { detail::Watcher::dismiss(std::move(watcher_)); }

}  // namespace spoolgrad
