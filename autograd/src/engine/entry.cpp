#include "autograd/src/engine/entry.h"

#include <algorithm>
#include <cstring>

#include "autograd/src/engine/leaf.h"
#include "autograd/src/engine/mistakes.h"
#include "autograd/src/engine/names.h"
#include "autograd/src/engine/recording.h"
#include "autograd/src/engine/view_history.h"
#include "autograd/src/engine/write.h"
#include "core/src/layout.h"
#include "core/src/scope.h"

namespace spoolgrad::detail {
namespace {

// Each thread numbers its own entries. An entry whose input comes from a thread that has counted
// further jumps past it, so an entry's number is always above those of its inputs.
constinit thread_local int64_t last_sequence = 0;

// A weight whose address was once taken, to load it or to look at it, is not worth a copy for each
// use: it changes between steps. An input is often refilled before backward.
bool may_change_unseen(const Tensor& tensor) {
  const Storage& storage = *tensor.impl().storage;
  return storage.is_borrowed() || (storage.is_exposed() && !tensor.requires_grad());
}

// It keeps the strides unless they leave gaps, so an expanded tensor stays small.
[[gnu::noinline]] Tensor private_copy(const Tensor& tensor) {
  const bool has_gaps = span_of("copy", tensor.sizes(), tensor.strides()) > tensor.numel();
  return has_gaps ? tensor.detach().contiguous() : copy_with_strides(tensor);
}

}  // namespace

Tensor copy_with_strides(const Tensor& tensor) {
  Tensor copy =
      make_tensor("copy", tensor.sizes(), tensor.strides(), tensor.dtype(), tensor.device());
  copy_to_same_layout(copy, tensor);
  return copy;
}

Tensor Signature::zeros() const {
  Tensor tensor = make_tensor("backward", sizes, dtype, device);
  fill_elements("backward", tensor, 0);
  return tensor;
}

void SavedTensor::take(const Tensor& tensor) {
  elements = may_change_unseen(tensor) ? private_copy(tensor) : make_alias(tensor);
  version = elements.impl().storage->version();
}

void SavedTensor::check_version(const char* operation) const {
  const Storage& storage = *elements.impl().storage;
  if (storage.version() == version) return;
  const Entry* origin = origin_of(history, /*through_copies=*/false);
  fail_in("backward", operation, " saved a ", elements.dtype(), " tensor ", elements.sizes(),
          " for its derivative, but ", storage.last_writer(),
          " has since overwritten its memory (version ", storage.version(), ", saved at ", version,
          origin != nullptr && origin->is_leaf()
              ? "); a weight was updated between the forward pass and backward, so call backward() "
                "before the step, or run the forward pass again after it"
              : "); write to a clone(), or use the form that returns a new tensor");
}

Entry::Entry(const Op& identity, const char* name)
    : op(&identity), operation(name), sequence(++last_sequence), scope(current_scope()) {}
Entry::~Entry() = default;

// Destroying an entry drops its inputs, and they drop theirs. Those that die meanwhile wait in a
// list, so that a chain of any length takes a loop and not the stack.
template <>
void destroy<autograd::Node>(Counted* object) noexcept {
  static constinit thread_local Entry* waiting = nullptr;
  static constinit thread_local bool looping = false;
  auto* entry = static_cast<Entry*>(object);
  entry->next_to_destroy = std::exchange(waiting, entry);
  if (std::exchange(looping, true)) return;
  while (waiting != nullptr) delete std::exchange(waiting, waiting->next_to_destroy);
  looping = false;
}

void Entry::add_input(const Tensor& input) {
  const Edge& edge = inputs.emplace_back(history_of(input));
  const size_t position = inputs.size() - 1;
  if (edge.is_valid()) {
    if (entry_of(edge)->sequence < sequence) return;
    sequence = entry_of(edge)->sequence + 1;
    last_sequence = std::max(last_sequence, sequence);
  } else if (input.defined()) {
    if (input.impl().grad) EntryNames::keep(*this, false, position, input.impl());
    notify(&Observer::on_constant, *this, Input(input));
  } else if (position < 32) {
    absent_inputs |= 1U << position;
  }
}

inline void Entry::keep_if_small(const Tensor& result) {
  const TensorImpl& impl = result.impl();
  if (impl.numel > 8 || !impl.contiguous || !result.is_cpu()) return;
  // The numbers may be still to come: from a kernel that capture holds back, or from a GPU.
  if (impl.storage->queues().forbid(Access::kRead) || impl.storage->is_pinned()) return;
  if (is_any_thread_watched() && Observer::first() != nullptr) return;
  const size_t bytes = result.nbytes();
  has_small_result = bytes > 0 && bytes <= sizeof(small_result);
  if (has_small_result) std::memcpy(small_result, address_of(impl), bytes);
}

void Entry::add_output(const Tensor& output) {
  TensorImpl& tensor = output.impl();
  const auto number = static_cast<uint32_t>(outputs.size());
  outputs.emplace_back(tensor);
  notify(&Observer::on_output, *this, output);
  if (number == 0 && op->kind != Op::kView) keep_if_small(output);
  if (isIntegralType(tensor.dtype, true)) return;

  Edge edge{Ref<autograd::Node>::share(this), number};
  if (tensor.base) {
    record_write_through_view(output, std::move(edge));
  } else {
    set_history(output, std::move(edge));
    ++tensor.rewrites;
  }
}

inline SavedTensor& Entry::keep(const Tensor& tensor) {
  SavedTensor& kept = saved.emplace_back();
  if (!tensor.defined()) return kept;
  kept.take(tensor);
  any_observer(&Observer::on_save, *this);
  return kept;
}

void Entry::save(const Tensor& tensor, bool needed) {
  if (!needed || !tensor.defined()) {
    saved.emplace_back();
    return;
  }
  // A view that this operation's own write has made stale must keep its history from before.
  const TensorImpl& impl = tensor.impl();
  if (impl.entry.get() == this) return save_result(tensor, true, static_cast<int32_t>(impl.output));
  keep(tensor).history = {impl.entry, impl.output};
}

void Entry::save_overwritten(size_t input, const Tensor& copy) {
  keep(copy).history = inputs[input];
}

void Entry::save_result(const Tensor& result, bool needed, int32_t output) {
  if (!needed) return save(result, false);
  keep(result).own_output = isIntegralType(result.dtype(), true) ? -1 : output;
}

const Tensor& Entry::checked_elements(size_t index) const {
  SPOOLGRAD_REQUIRE(!released, "backward", "what ", operation,
                    " saved for its derivative was freed ",
                    "by an earlier backward pass; give that pass retain_graph = true");
  const SavedTensor& kept = saved[index];
  if (!kept.elements.defined()) {
    SPOOLGRAD_REQUIRE(kept.version != SavedTensor::kDropped, "backward", operation,
                      " ran inside checkpoint(), which can recompute only for what it returned");
    return kept.elements;
  }
  kept.check_version(operation);
  return kept.elements;
}

Tensor Entry::load(size_t index, bool with_history) {
  const Tensor& elements = checked_elements(index);
  if (!with_history || !elements.defined()) return elements;

  const SavedTensor& kept = saved[index];
  Tensor tracked = make_alias(elements);
  if (kept.own_output >= 0) {
    set_history(tracked, {Ref<autograd::Node>::share(this), uint32_t(kept.own_output)});
  } else {
    set_history(tracked, kept.history);
  }
  return tracked;
}

void Entry::release() {
  if (saved.empty()) return;
  saved.clear();
  released = true;
}

bool is_recorded(TensorRefs inputs) {
  return is_recording &&
         std::ranges::any_of(inputs, [](const Tensor& input) { return input.requires_grad(); });
}

Edge history_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  if (tensor.impl().base) relink_if_stale(tensor);
  return {tensor.impl().entry, tensor.impl().output};
}

void set_history(const Tensor& tensor, Edge edge) {
  TensorImpl& impl = tensor.impl();
  if (impl.grad) {
    move_retained_grad(impl, edge);
    if (edge.is_valid()) EntryNames::keep(*entry_of(edge), true, edge.input_nr, impl);
  }
  impl.leaf = !edge.is_valid() || entry_of(edge)->is_leaf();
  impl.output = edge.input_nr;
  impl.entry = std::move(edge.function);
}

}  // namespace spoolgrad::detail
