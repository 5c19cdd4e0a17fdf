#include "autograd/src/inspect/notes.h"

#include <algorithm>
#include <utility>

#include "autograd/src/engine/leaf.h"

namespace spoolgrad {
namespace detail {
namespace {

const Note& find_note(const Entry& entry, Notes::List Notes::*kind, size_t position) {
  static const Note kBlank;
  if (!entry.notes) return kBlank;
  for (const Note& note : (*entry.notes).*kind) {
    if (note.position == position) return note;
  }
  return kBlank;
}

void set_label(const Tensor& tensor, Label label) {
  grad_slot(tensor).label = std::make_shared<const Label>(std::move(label));
  label_output(history_of(tensor), tensor.impl());
}

}  // namespace

std::string Label::full_name() const {
  const std::string path = owner ? owner->path() : "";
  return path.empty() ? name : path + "." + name;
}

Notes& Notes::of(Entry& entry) {
  if (!entry.notes) entry.notes = std::make_unique<Notes>();
  return *entry.notes;
}

Note& Notes::at(List& list, size_t position) {
  for (Note& note : list) {
    if (note.position == position) return note;
  }
  list.emplace_back().position = position;
  return list.back();
}

const Note& input_note(const Entry& entry, size_t position) {
  return find_note(entry, &Notes::inputs, position);
}
const Note& output_note(const Entry& entry, size_t position) {
  return find_note(entry, &Notes::outputs, position);
}

void label_input(Entry& entry, size_t position, const TensorImpl& constant) {
  if (!constant.grad->label) return;
  Note& note = Notes::at(Notes::of(entry).inputs, position);
  note.label = constant.grad->label;
  note.storage = constant.storage.get();
}

void label_output(const Edge& history, const TensorImpl& tensor) {
  if (!history.is_valid() || !tensor.grad->label) return;
  Notes::at(Notes::of(*entry_of(history)).outputs, history.input_nr).label = tensor.grad->label;
}

void name_after_module(const Tensor& tensor, const ModuleNode& owner, const std::string& name) {
  if (!tensor.defined()) return;
  const Label* old = grad_slot(tensor).label.get();
  if (old && (!old->owner || old->owner == owner.tag() || old->owner->is_registered())) return;
  set_label(tensor, {name, owner.tag()});
}

void show_number(autograd::TapeInput& input, const Scalar& number) {
  input.label = str(number);
  input.value = make_tensor("tape_of", {}, number.type(), kCPU).fill_(number);
}

Tensor intact_value(const SavedTensor& saved) {
  const Tensor& elements = saved.elements;
  const bool is_intact = elements.defined() && elements.impl().storage->version() == saved.version;
  return is_intact ? elements.detach() : Tensor();
}

int64_t bytes_held(const Tensor& tensor) {
  const int64_t span = span_of("tape_of", tensor.sizes(), tensor.strides());
  return std::min(span, tensor.numel()) * tensor.element_size();
}

}  // namespace detail

std::string Tensor::name() const {
  const detail::TensorImpl& tensor = impl("name");
  return tensor.grad && tensor.grad->label ? tensor.grad->label->full_name() : "";
}

Tensor Tensor::set_name(std::string name) const {
  impl("set_name");
  detail::set_label(*this, {std::move(name), nullptr});
  return *this;
}

}  // namespace spoolgrad
