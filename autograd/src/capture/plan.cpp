#include "autograd/src/capture/plan.h"

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/core/process.h>

#include <algorithm>
#include <ostream>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "autograd/src/capture/compile/timed_step.h"
#include "autograd/src/engine/write.h"

namespace spoolgrad::detail {

Plan::Plan(Trace trace, std::unique_ptr<DeviceGraph> graph, StaticCaptureOptions options)
    : trace_(std::move(trace)), graph_(std::move(graph)) {
  if (!graph_) {
    keep_passing_grads();
    kernels_.emplace(trace_, /*keeps_memory=*/!options.later_checks);
    drop_argument_copies();
  }
  std::unordered_set<const Storage*> written;
  for (size_t i = 0; i < trace_.buffers.size(); ++i) {
    const Buffer& buffer = trace_.buffers[i];
    if (buffer.role == Buffer::kOutput)
      outputs_.push_back({i, !kernels_ || kernels_->keeps(buffer)});
    if (buffer.role == Buffer::kIncomingGrad) incoming_.push_back(i);
    if (buffer.role == Buffer::kOutside && buffer.written) written.insert(buffer.storage.get());
    if (buffer.storage ? buffer.storage->is_pinned()
                       : buffer.role == Buffer::kIncomingGrad && buffer.used) {
      maybe_pinned_.push_back(i);
    }
    if (buffer.writes > 0) written_.push_back(i);
  }
  for (const OutsideTensor& tensor : trace_.tensors) {
    if (written.contains(tensor.storage.get())) rewritten_.push_back(&tensor.handle->impl());
  }
  find_reusable_grads();
}

// On the CPU a replay reads the arguments where they are. Their copies are the first buffers, and
// only the layouts of those are still needed.
void Plan::drop_argument_copies() {
  size_t buffer = 0;
  for (const Tensor& copy : trace_.arguments) {
    if (!copy.defined()) continue;
    copy.impl().storage = Storage::make(0, kCPU);
    trace_.buffers[buffer++].storage = nullptr;
  }
}

// A gradient that the step drops again is still left behind if a kernel fails before that. So it
// cannot share its memory with other temporaries.
void Plan::keep_passing_grads() {
  for (const GradChange& change : trace_.grads) {
    for (const GradChange::Moment& moment : change.moments) {
      if (!moment.value) continue;
      Buffer& buffer = trace_.buffers[moment.value->buffer];
      if (buffer.role != Buffer::kTemporary) continue;
      buffer.role = Buffer::kOutput;
      buffer.storage = Storage::make(buffer.bytes, kCPU);
    }
  }
}

void Plan::find_reusable_grads() {
  const std::vector<CallRange> uses = uses_of_buffers(trace_);
  std::unordered_map<size_t, const Tensor*> dropped_before;
  for (const GradChange& change : trace_.grads) {
    if (!change.before || !change.after || change.moments.empty()) continue;
    if (change.moments.front().first_call > uses[change.after->buffer].begin) continue;
    if (trace_.buffers[change.before->buffer].used) continue;
    dropped_before[change.after->buffer] = &change.grad->value;
  }
  for (Output& output : outputs_) output.successor_of = dropped_before[output.buffer];
}

bool Plan::prepare(TensorList arguments) {
  const auto all = [](const auto& items, const auto& test) {
    return std::all_of(items.begin(), items.end(), test);
  };
  return trace_.grad_mode == GradMode::is_enabled() &&
         trace_.inference_mode == InferenceMode::is_enabled() &&
         trace_.autocast == autocast_state && trace_.threads == get_num_threads() &&
         fits_arguments(arguments) &&
         all(trace_.flags, [](const FlagChange& seen) { return *seen.flag == seen.before; }) &&
         all(trace_.tensors, [](const OutsideTensor& seen) { return seen.is_unchanged(); }) &&
         all(trace_.grads, [&](const GradChange& seen) { return fits_grad(seen); }) &&
         all(trace_.preparations, [](const auto& prepare) { return prepare(); }) &&
         !has_lost_graph();
}

bool Plan::fits_arguments(TensorList arguments) const {
  if (arguments.size() != trace_.arguments.size()) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Tensor& copy = trace_.arguments[i];
    if (copy.defined() != arguments[i].defined()) return false;
    if (!copy.defined()) continue;
    if (first_position(arguments, i) != trace_.first_positions[i]) return false;
    const TensorImpl& argument = arguments[i].impl();
    if (copy.dtype() != argument.dtype || copy.device() != argument.device ||
        copy.sizes() != argument.sizes || copy.strides() != argument.strides) {
      return false;
    }
    // Tracing again reports that error, or works on a copy.
    if (writes_to(*argument.storage)) return false;
  }
  return true;
}

bool Plan::writes_to(const Storage& argument) const {
  const auto meets_it = [&](const Storage& it) {
    const std::less<> below;
    return &it == &argument || (below(it.data(), argument.data() + argument.bytes()) &&
                                below(argument.data(), it.data() + it.bytes()));
  };
  const auto is_added_to = [&](const GradChange& change) {
    const Tensor& grad = change.grad->value;
    return change.before && trace_.buffers[change.before->buffer].written && grad.defined() &&
           meets_it(*grad.impl().storage);
  };
  return std::ranges::any_of(rewritten_,
                             [&](const TensorImpl* it) { return meets_it(*it->storage); }) ||
         (kernels_ && std::ranges::any_of(trace_.grads, is_added_to));
}

bool Plan::fits_grad(const GradChange& change) const {
  const Tensor& value = change.grad->value;
  if (value.defined() != change.before.has_value()) return false;
  if (graph_ && !graph_can_write(change)) return false;
  if (!change.before) return true;
  const Buffer& buffer = trace_.buffers[change.before->buffer];
  if (!buffer.used) return true;
  const TensorImpl& grad = value.impl();
  if (!change.before->window.is_that_of(grad) || value.requires_grad()) return false;
  if (buffer.role == Buffer::kOutside) return grad.storage == buffer.storage;
  return !graph_ || buffer.grad_buffer || grad.storage->data() == buffer.address;
}

// A graph's addresses are fixed, so nothing else may still refer to the gradient that it wrote last
// time.
bool Plan::graph_can_write(const GradChange& change) const {
  if (!change.after) return true;
  const Buffer& buffer = trace_.buffers[change.after->buffer];
  if (buffer.role != Buffer::kOutput || buffer.storage->owners() == 1) return true;
  const Tensor& value = change.grad->value;
  if (!change.before) return false;
  const Buffer& old = trace_.buffers[change.before->buffer];
  return buffer.storage->owners() == 2 && value.use_count() == 1 &&
         value.impl().storage == buffer.storage && (!old.used || old.grad_buffer);
}

void Plan::replay(TensorList arguments, StepResults& results) {
  // The plan holds an incoming gradient no longer than the call, however that ends.
  struct Borrowing {
    ~Borrowing() {
      for (const size_t buffer : plan.incoming_) plan.trace_.buffers[buffer].storage = nullptr;
    }
    Plan& plan;
  } borrowing{*this};

  take_arguments(arguments);
  take_grads();
  if (kernels_) {
    for (Output& output : outputs_) find_free_storage(output);
  }
  if (are_kernels_held()) wait_for_other_threads();
  raise_versions();  // first, since a kernel may throw after others have written
  if (kernels_) {
    run_kernels();
  } else {
    const TimedStep timed("CUDA Graph", graph_->device());
    graph_->launch();
  }
  if (graph_) return_grads();
  leave_grads();
  for (const FlagChange& change : trace_.flags) {
    if (change.after != change.before) *change.flag = change.after;
  }
  hand_out(results);
}

void Plan::take_arguments(TensorList arguments) {
  size_t buffer = 0;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (graph_) copy_argument(trace_.arguments[i], arguments[i]);
    if (graph_ || !arguments[i].defined()) continue;
    Storage& storage = *arguments[i].impl().storage;
    wait_for_held_kernels(storage, Access::kRead);
    if (storage.is_pinned()) cuda::wait_for_copies(storage.data(), /*will_write=*/false);
    kernels_->bind(buffer++, address_of(arguments[i].impl()));
  }
}

// Gradients that the kernels read are bound, or copied to where a graph reads them.
void Plan::take_grads() {
  for (const GradChange& change : trace_.grads) {
    if (!change.before) continue;
    const Tensor& value = change.grad->value;
    Buffer& buffer = trace_.buffers[change.before->buffer];
    if (buffer.role == Buffer::kIncomingGrad && buffer.used) {
      buffer.storage = value.impl().storage;
      if (kernels_) kernels_->bind(change.before->buffer, *buffer.storage);
      if (buffer.grad_buffer) copy_argument(change.before->window.over(buffer.grad_buffer), value);
    }
  }
}

// What a graph added to its copy of a gradient belongs in the original, unless it has just put the
// new gradient there.
void Plan::return_grads() {
  for (const GradChange& change : trace_.grads) {
    if (!change.before) continue;
    const Buffer& buffer = trace_.buffers[change.before->buffer];
    if (!buffer.grad_buffer || !buffer.written) continue;
    if (change.after && trace_.buffers[change.after->buffer].storage == buffer.storage) continue;
    copy_argument(change.grad->value, change.before->window.over(buffer.grad_buffer));
  }
}

void Plan::find_free_storage(Output& output) {
  Buffer& buffer = trace_.buffers[output.buffer];
  const Tensor* old = output.successor_of;
  if (!output.is_kept) {
    const bool inherits = old != nullptr && old->is_cpu() && is_unshared(*old) &&
                          old->impl().storage->bytes() == buffer.bytes && !old->is_pinned();
    buffer.storage = inherits ? old->impl().storage : Storage::make(buffer.bytes, kCPU);
    return kernels_->bind(output.buffer, *buffer.storage);
  }
  const bool is_succeeded =
      old != nullptr && old->use_count() == 1 && old->impl().storage == buffer.storage;
  if (buffer.storage->owners() == (is_succeeded ? 2 : 1)) return;
  const auto is_free = [](const Ref<Storage>& spare) { return spare && spare->owners() == 1; };
  Ref<Storage>* spare = std::find_if(std::begin(output.spares), std::end(output.spares), is_free);
  if (spare == std::end(output.spares)) {
    spare = std::rotate(std::begin(output.spares), std::begin(output.spares) + 1, spare);
    *spare = Storage::make(buffer.bytes, kCPU);
  }
  std::swap(buffer.storage, *spare);
  kernels_->bind(output.buffer, *buffer.storage);
}

void Plan::raise_versions() {
  for (const size_t number : written_) {
    const Buffer& buffer = trace_.buffers[number];
    if (buffer.storage) buffer.storage->note_write(buffer.writer, buffer.writes);
  }
  for (TensorImpl* tensor : rewritten_) outdate_views(*tensor);
}

// The plan cache has run this thread's own held kernels, and holds none during a replay.
void Plan::wait_for_other_threads() const {
  for (const Buffer& buffer : trace_.buffers) {
    const Access access = buffer.written ? Access::kWrite : Access::kRead;
    if (buffer.storage) wait_for_held_kernels(*buffer.storage, access);
  }
}

void Plan::run_kernels() {
  for (const size_t number : maybe_pinned_) {
    const Buffer& buffer = trace_.buffers[number];
    if (buffer.storage->is_pinned()) cuda::wait_for_copies(buffer.storage->data(), buffer.written);
  }
  uint32_t running = 0;
  try {
    kernels_->run(running);
  } catch (...) {
    leave_grads_as_at(running);
    throw;
  }
}

void Plan::leave_grads_as_at(size_t call) {
  for (const GradChange& change : trace_.grads) {
    const auto is_past = [&](const GradChange::Moment& it) { return it.first_call <= call; };
    const auto last = std::find_if(change.moments.rbegin(), change.moments.rend(), is_past);
    if (last == change.moments.rend()) continue;
    change.grad->value = last->value ? tensor_at(*last->value).clone() : Tensor();
  }
}

void Plan::leave_grads() {
  for (const GradChange& change : trace_.grads) {
    if (change.rebound) change.grad->value = change.after ? tensor_at(*change.after) : Tensor();
  }
}

Tensor Plan::tensor_at(const Place& place) const {
  return place.window.over(trace_.buffers[place.buffer].storage);
}

void Plan::hand_out(StepResults& results) {
  results.clear();
  for (const std::optional<Place>& place : trace_.results) {
    Tensor result = place ? tensor_at(*place) : Tensor();
    results.push_back(graph_ && place ? result.clone() : std::move(result));
  }
  for (const Output& output : outputs_) {
    if (!output.is_kept) trace_.buffers[output.buffer].storage = nullptr;
  }
}

bool Plan::is_obsolete() const {
  if (has_lost_graph()) return true;
  return std::any_of(trace_.tensors.begin(), trace_.tensors.end(), [](const OutsideTensor& seen) {
    return seen.is_gone() || !seen.has_same_elements();
  });
}

bool Plan::lacks_grad_buffer() const {
  const auto lacks_it = [&](const GradChange& change) {
    if (!change.before || !change.after) return false;
    const Buffer& buffer = trace_.buffers[change.before->buffer];
    return buffer.role == Buffer::kIncomingGrad && buffer.used && !buffer.grad_buffer;
  };
  return graph_ && std::any_of(trace_.grads.begin(), trace_.grads.end(), lacks_it);
}

void Plan::print(std::ostream& out) const {
  size_t unplanned = 0;
  size_t outputs = 0;
  for (const Buffer& buffer : trace_.buffers) {
    if (buffer.role == Buffer::kTemporary) unplanned += buffer.bytes;
    if (buffer.role == Buffer::kOutput) outputs += buffer.bytes;
  }
  out << str(graph_ ? "a CUDA Graph" : "a plan", " of ",
             graph_ ? count_of(trace_.flushes)
                    : count_of(kernels_->listing().kernels(), kernels_->listing().steps()));
  for (size_t i = 0; i < trace_.arguments.size(); ++i) {
    const Tensor& argument = trace_.arguments[i];
    out << (i == 0 ? " for " : ", ")
        << (argument.defined() ? str(argument.dtype(), ' ', argument.sizes()) : "undefined");
  }
  out << '\n';
  const auto shapes = [this](size_t number) { return shapes_of(trace_.calls[number]); };
  if (graph_) {
    print_flushes(out, trace_.flushes, shapes);
    out << str(graph_->bytes(), " bytes of memory in its pool\n");
  } else {
    kernels_->listing().print(out, 0, shapes);
    out << str(kernels_->temporary_bytes(), " bytes hold ", unplanned, " bytes of temporaries; ",
               outputs, " bytes of results and gradients\n");
  }
}

}  // namespace spoolgrad::detail
