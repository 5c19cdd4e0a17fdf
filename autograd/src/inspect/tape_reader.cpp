#include "autograd/src/inspect/tape_reader.h"

#include <algorithm>
#include <cstring>
#include <unordered_set>
#include <utility>

#include "autograd/src/engine/leaf.h"
#include "autograd/src/engine/names.h"
#include "autograd/src/inspect/notes.h"
#include "core/src/launch.h"

namespace spoolgrad {
namespace detail {
namespace {

using autograd::TapeEntry;
using autograd::TapeInput;

std::vector<Entry*> operations_oldest_first(Entry& root) {
  std::vector<Entry*> entries{&root};
  std::unordered_set<const Entry*> seen;
  for (size_t next = 0; next < entries.size(); ++next) {
    for (const Edge& edge : entries[next]->inputs) {
      Entry* input = entry_of(edge);
      if (input && !input->is_leaf() && seen.insert(input).second) entries.push_back(input);
    }
  }
  std::ranges::stable_sort(entries, {}, &Entry::sequence);
  return entries;
}

template <class Kept>
Kept kept_at(const std::map<size_t, Kept>& all, size_t position) {
  const auto found = all.find(position);
  return found != all.end() ? found->second : Kept();
}

// Elements that the tensor repeats, as after expand, count once.
int64_t bytes_held(const Tensor& tensor) {
  const int64_t span = span_of("tape_of", tensor.sizes(), tensor.strides());
  return std::min(span, tensor.numel()) * tensor.element_size();
}

Tensor kept_result(const Entry& entry, size_t output) {
  if (output > 0 || !entry.has_small_result) return kept_at(Notes::of(entry).outputs, output);
  Tensor value = make_tensor("tape_of", entry.outputs[0].sizes, entry.outputs[0].dtype, kCPU);
  std::memcpy(host_access("tape_of", value), entry.small_result, value.nbytes());
  return value;
}

// Its value is known if a KeepValuesGuard copied it, or the derivative saved it.
void describe_constant(const Entry& entry, TapeInput& input) {
  Notes::KeptInput kept = kept_at(Notes::of(entry).inputs, input.position);
  if (const Scalar* number = entry.saved_number(input.position)) kept.number = *number;
  if (kept.number) {
    input.label = str(*kept.number);
    input.value = make_tensor("tape_of", {}, kept.number->type(), kCPU).fill_(*kept.number);
    return;
  }
  input.label = full_name(EntryNames::find(entry, false, input.position).name);
  if (input.label.empty()) input.label = "const";
  input.value = kept.value;
  for (const SavedTensor& saved : entry.saved) {
    if (std::cmp_equal(saved.input, input.position) && !input.value.defined())
      input.value = intact_value(saved);
  }
}

}  // namespace

autograd::Tape TapeReader::read(const Tensor& tensor) {
  tensor.impl("tape_of");
  const Edge root = history_of(tensor);
  if (!root.is_valid()) return {};

  const OwnWork own_work;
  TapeReader reader;
  for (Entry* entry : operations_oldest_first(*entry_of(root))) {
    for (size_t i = 0; i < entry->inputs.size(); ++i) {
      const Edge& edge = entry->inputs[i];
      // Older operations have been added, so an input that is new here is a leaf.
      if (!edge.is_valid() || reader.indices_.contains(entry_of(edge))) continue;
      reader.add(*entry_of(edge), entry->scope.get());
      const Tensor kept = kept_at(Notes::of(std::as_const(*entry)).inputs, i).value;
      if (kept.defined()) reader.output_at(edge).value = kept;
    }
    reader.add(*entry, entry->scope.get());
  }
  if (Tensor& value = reader.output_at(root).value; !value.defined()) value = tensor.detach();

  // A value may come from a later entry that saved it, so inputs get theirs last.
  autograd::Tape& tape = reader.tape_;
  for (TapeEntry& entry : tape.entries_) {
    for (TapeInput& input : entry.inputs) {
      if (input.entry) input.value = tape.entries_[*input.entry].outputs[input.output].value;
    }
  }
  for (const auto& [storage, parts] : reader.saved_parts_) {
    int64_t bytes = 0;
    for (const auto& part : parts) bytes += part.second;
    tape.saved_bytes_ += std::min(bytes, static_cast<int64_t>(storage->bytes()));
  }
  tape.root_ = root;
  return std::move(tape);
}

void TapeReader::add(Entry& entry, const Scope* call) {
  TapeEntry shown;
  shown.index = tape_.size();
  shown.is_leaf = entry.is_leaf();
  shown.is_custom = entry.op->kind == Op::kCustom;
  shown.is_freed = entry.released && !shown.is_leaf;
  shown.operation = shown.is_leaf ? "leaf" : entry.operation;
  add_calls(call, shown.calls);
  if (!shown.is_leaf && call != nullptr) shown.module = shown.calls.back().path;

  for (size_t i = 0; i < entry.outputs.size(); ++i) {
    const SharedName name = EntryNames::find(entry, true, i).name;
    shown.outputs.push_back({full_name(name), IntArrayRef(entry.outputs[i].sizes).vec(),
                             entry.outputs[i].dtype,
                             shown.is_leaf ? value_of_leaf(entry) : kept_result(entry, i)});
    if (shown.is_leaf && name) shown.module = path_of(name->owner.get());
  }
  add_inputs(entry, shown);
  add_saved(entry, shown);
  for (const auto& [label, tensor] : entry.other_saved()) {
    if (!tensor.defined()) continue;
    shown.saved.push_back({label, bytes_held(tensor), tensor.detach()});
    count_saved(tensor);
  }

  indices_.emplace(&entry, shown.index);
  tape_.nodes_.push_back(&entry);
  tape_.entries_.push_back(std::move(shown));
}

void TapeReader::add_calls(const Scope* call, std::vector<autograd::TapeModuleCall>& calls) {
  if (call == nullptr) return;
  add_calls(call->outer.get(), calls);
  const auto [place, is_new] = calls_.try_emplace(call);
  if (is_new) place->second = {path_of(call), calls_.size() - 1};
  calls.push_back(place->second);
}

void TapeReader::add_inputs(const Entry& entry, TapeEntry& shown) const {
  for (size_t i = 0; i < entry.inputs.size(); ++i) {
    if (i < 32 && (entry.absent_inputs >> i & 1U) != 0) continue;
    const Edge& edge = entry.inputs[i];
    TapeInput& input = shown.inputs.emplace_back();
    input.position = i;
    if (edge.is_valid()) {
      input.entry = indices_.at(entry_of(edge));
      input.output = edge.input_nr;
      input.label = label_of(edge);
    } else {
      describe_constant(entry, input);
    }
  }
}

// A saved tensor is also the value of the result or constant that it came from.
void TapeReader::add_saved(const Entry& entry, TapeEntry& shown) {
  for (const SavedTensor& saved : entry.saved) {
    const Tensor& elements = saved.elements;
    if (!elements.defined()) continue;
    // x * x saves x twice, but keeps it once.
    const auto is_twin = [&](const SavedTensor& other) {
      return other.elements.defined() && other.elements.is_alias_of(elements) &&
             other.history.function == saved.history.function &&
             other.elements.is_same_size(elements) && same_elements(other.elements, elements);
    };
    if (std::any_of(entry.saved.begin(), &saved, is_twin)) continue;
    const auto is_source = [&](const TapeInput& input) {
      return EntryNames::find(entry, false, input.position).storage ==
             elements.impl().storage.get();
    };
    const auto constant = std::ranges::find_if(shown.inputs, is_source);

    std::string label = str(elements.dtype(), elements.sizes());
    Tensor* source = nullptr;
    if (saved.own_output >= 0) {
      label = "result";
      source = &shown.outputs[saved.own_output].value;
    } else if (indices_.contains(entry_of(saved.history))) {
      label = label_of(saved.history);
      const Signature& signature = entry_of(saved.history)->outputs[saved.history.input_nr];
      if (signature.fits(elements)) source = &output_at(saved.history).value;
    } else if (constant != shown.inputs.end()) {
      label = constant->label;
      source = &constant->value;
    }
    shown.saved.push_back({std::move(label), bytes_held(elements), intact_value(saved)});
    if (source != nullptr && !source->defined()) *source = shown.saved.back().value;
    count_saved(elements);
  }
}

void TapeReader::count_saved(const Tensor& tensor) {
  int64_t& bytes = saved_parts_[tensor.impl().storage.get()][tensor.storage_offset()];
  bytes = std::max(bytes, bytes_held(tensor));
}

autograd::TapeOutput& TapeReader::output_at(const Edge& edge) {
  return tape_.entries_[indices_.at(entry_of(edge))].outputs[edge.input_nr];
}

std::string TapeReader::label_of(const Edge& edge) const {
  const TapeEntry& source = tape_[indices_.at(entry_of(edge))];
  if (const std::string& name = source.outputs[edge.input_nr].name; !name.empty()) return name;
  if (source.outputs.size() == 1) return str('%', source.index);
  return str('%', source.index, '.', edge.input_nr);
}

}  // namespace detail

autograd::Tape autograd::tape_of(const Tensor& tensor) { return detail::TapeReader::read(tensor); }

const autograd::TapeEntry& autograd::Tape::operator[](size_t index) const {
  SPOOLGRAD_REQUIRE(index < size(), "Tape", "index ", static_cast<int64_t>(index),
                    " is out of range for ", size(), " entries");
  return entries_[index];
}

int64_t autograd::TapeEntry::saved_bytes() const {
  int64_t bytes = 0;
  for (const TapeSaved& tensor : saved) bytes += tensor.bytes;
  return bytes;
}

}  // namespace spoolgrad
