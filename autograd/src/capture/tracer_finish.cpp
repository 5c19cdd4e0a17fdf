#include <utility>

#include "autograd/src/capture/tracer.h"

// When the step has returned: what it left behind, and whether a replay could leave the same.

namespace spoolgrad::detail {

Place Tracer::place_of(const Tensor& tensor) {
  return {buffer_of(*tensor.impl().storage), Window(tensor.impl())};
}

// For a tensor that outlives the step.
Place Tracer::keep(const Tensor& tensor) {
  const Ref<Storage>& storage = tensor.impl().storage;
  const size_t number = use(*storage);
  if (notes_[number].is_plans_copy)
    forbid_replay("it makes an argument a .grad(); assign a clone()");
  if (Buffer& buffer = trace_.buffers[number]; buffer.role == Buffer::kTemporary) {
    buffer.role = Buffer::kOutput;
    buffer.storage = storage;
  }
  return place_of(tensor);
}

void Tracer::finish(TensorList results) {
  for (const Tensor& result : results) {
    trace_.results.push_back(result.defined() ? std::optional(keep(result)) : std::nullopt);
  }
  // A module that the step made for itself is gone, and starts afresh in each call.
  std::erase_if(trace_.flags, [](const FlagChange& seen) { return seen.flag.use_count() == 1; });
  for (FlagChange& change : trace_.flags) change.after = *change.flag;
  finish_tensors();
  finish_grads();
  forbid_kept_handles(results);
  finish_buffers();
}

// Views and other handles that the step made of outside memory are gone by now.
void Tracer::finish_tensors() {
  std::vector<OutsideTensor> lasting;
  for (; !trace_.tensors.empty(); trace_.tensors.pop_back(), histories_.pop_back()) {
    OutsideTensor& seen = trace_.tensors.back();
    if (seen.is_gone()) continue;
    if (history_unless_leaf(seen.handle->impl()) != histories_.back()) {
      forbid_replay(str("it adds to the history of a tensor ", seen.handle->sizes(),
                        " from outside; detach() what it writes there"));
    } else if (!seen.has_same_elements() || seen.handle->requires_grad() != seen.requires_grad) {
      forbid_replay(str("it changes the memory, layout or requires_grad of a tensor ",
                        seen.handle->sizes(), " from outside; write to that with copy_"));
    }
    lasting.push_back(std::move(seen));
  }
  trace_.tensors = std::move(lasting);
}

void Tracer::finish_grads() {
  std::vector<int> handles(trace_.buffers.size());
  for (const OutsideTensor& seen : trace_.tensors) ++handles[seen.buffer];

  for (const SeenGrad& seen : grads_) {
    const std::shared_ptr<Grad> grad = seen.grad.lock();
    if (!grad) continue;
    GradChange change{grad, std::nullopt, !grad->value.is_same(seen.value)};
    if (seen.value.defined()) change.before = place_of(seen.value);
    if (change.rebound && grad->value.defined()) change.after = keep(grad->value);
    if (change.after && grad->value.requires_grad()) {
      forbid_replay("it leaves a .grad() that has a history; use autograd::grad for create_graph");
    }
    change.moments = seen.moments;
    trace_.grads.push_back(std::move(change));
  }
  // Memory that the step reached only through one .grad() may be different at the next call.
  auto change = trace_.grads.begin();
  for (const SeenGrad& seen : grads_) {
    if (seen.grad.expired()) continue;
    const std::optional<Place>& before = (change++)->before;
    if (!before) continue;
    Buffer& buffer = trace_.buffers[before->buffer];
    const bool is_only_way = !seen.is_shared && handles[before->buffer] == 1;
    if (buffer.role == Buffer::kOutside && (is_only_way || !buffer.used)) {
      buffer.role = Buffer::kIncomingGrad;
    }
  }
  std::erase_if(trace_.tensors, [&](const OutsideTensor& seen) {
    return trace_.buffers[seen.buffer].role == Buffer::kIncomingGrad;
  });
}

// A replay refreshes the results and gradients, but not any other handle that the step stored to
// them or to an argument.
void Tracer::forbid_kept_handles(TensorList results) {
  std::unordered_map<const TensorImpl*, int64_t> handles;
  const auto count = [&](const Tensor& tensor) {
    if (!tensor.defined()) return;
    const TensorImpl& impl = tensor.impl();
    if (++handles[&impl] == 1 && impl.base) ++handles[impl.base.get()];
  };
  for (const Tensor& copy : trace_.arguments) count(copy);
  for (const Tensor& result : results) count(result);
  for (const GradChange& change : trace_.grads) count(change.grad->value);

  std::unordered_map<const Storage*, int64_t> windows;
  for (const auto& [tensor, known] : handles) {
    windows[tensor->storage.get()] += std::cmp_equal(tensor->owners(), known) ? 1 : 0;
  }
  for (const auto& [storage, known] : windows) {
    const auto found = living_.find(storage);
    if (found == living_.end()) continue;
    const size_t number = found->second;
    const bool is_ours =
        notes_[number].is_plans_copy || trace_.buffers[number].role == Buffer::kOutput;
    if (is_ours && std::cmp_greater(storage->owners(), known + 1)) {
      forbid_replay(
          "it keeps an argument or a gradient; return that, or carry it in an outside "
          "tensor with copy_");
    }
  }
}

void Tracer::finish_buffers() {
  for (const auto& [storage, number] : living_) {
    if (trace_.buffers[number].role != Buffer::kTemporary) continue;
    return forbid_replay(
        str("it keeps a tensor ", IntArrayRef(notes_[number].last_sizes),
            " that it made; return that, or carry it in an outside tensor with copy_"));
  }
  for (const auto& [storage, number] : living_) {
    Buffer& buffer = trace_.buffers[number];
    if (buffer.role == Buffer::kOutput) continue;
    buffer.writes = storage->version() - notes_[number].first_version;
    buffer.writer = storage->last_writer();
    buffer.address = storage->data();
    if (buffer.role == Buffer::kOutside && !notes_[number].is_plans_copy &&
        storage->owners() == 1) {
      forbid_replay(
          "it uses memory that is gone when it ends, as from_blob in the step does; "
          "make that tensor outside, or pass it as an argument");
    }
  }
  grads_.clear();
  for (Buffer& buffer : trace_.buffers) {
    if (buffer.role != Buffer::kIncomingGrad) continue;
    if (graph_ && buffer.used && buffer.storage->owners() == 1) buffer.grad_buffer = buffer.storage;
    buffer.storage = nullptr;
  }
}

}  // namespace spoolgrad::detail
