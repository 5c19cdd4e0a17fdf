#include "autograd/src/engine/names.h"

#include <utility>

#include "autograd/src/engine/leaf.h"

namespace spoolgrad {
namespace detail {

std::string full_name(const SharedName& name) {
  if (!name) return "";
  const std::string path = path_of(name->owner.get());
  return path.empty() ? name->text : path + "." + name->text;
}

SharedName name_of(const TensorImpl& tensor) { return tensor.grad ? tensor.grad->name : nullptr; }

void set_name(const Tensor& tensor, Name name) {
  grad_slot(tensor).name = std::make_shared<const Name>(std::move(name));
  const Edge history = history_of(tensor);
  if (history.is_valid())
    EntryNames::keep(*entry_of(history), true, history.input_nr, tensor.impl());
}

void EntryNames::keep(Entry& entry, bool is_output, size_t position, const TensorImpl& tensor) {
  if (!tensor.grad || !tensor.grad->name) return;
  if (!entry.names) entry.names = std::make_unique<EntryNames>();
  Named fresh{is_output, position, tensor.grad->name, tensor.storage.get()};
  for (Named& old : entry.names->all) {
    if (old.is_output == is_output && old.position == position) return std::swap(old, fresh);
  }
  entry.names->all.push_back(std::move(fresh));
}

EntryNames::Named EntryNames::find(const Entry& entry, bool is_output, size_t position) {
  if (!entry.names) return {};
  for (const Named& named : entry.names->all) {
    if (named.is_output == is_output && named.position == position) return named;
  }
  return {};
}

}  // namespace detail

std::string Tensor::name() const { return detail::full_name(detail::name_of(impl("name"))); }

Tensor Tensor::set_name(std::string name) const {
  impl("set_name");
  detail::set_name(*this, {std::move(name), nullptr});
  return *this;
}

}  // namespace spoolgrad
