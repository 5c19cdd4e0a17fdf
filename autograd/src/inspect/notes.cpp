#include "autograd/src/inspect/notes.h"

#include "autograd/src/engine/names.h"

namespace spoolgrad::detail {

Notes& Notes::of(Entry& entry) {
  if (!entry.annotation) entry.annotation = std::make_unique<Notes>();
  return static_cast<Notes&>(*entry.annotation);
}

const Notes& Notes::of(const Entry& entry) {
  static const auto* blank = new Notes;
  return entry.annotation ? static_cast<const Notes&>(*entry.annotation) : *blank;
}

std::string output_name(const Entry& entry, size_t output) {
  return full_name(EntryNames::find(entry, true, output).name);
}

Tensor intact_value(const SavedTensor& saved) {
  const Tensor& elements = saved.elements;
  const bool is_intact = elements.defined() && elements.impl().storage->version() == saved.version;
  return is_intact ? elements.detach() : Tensor();
}

}  // namespace spoolgrad::detail
