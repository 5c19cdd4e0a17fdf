#include "autograd/src/capture/tracer.h"

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/core/process.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "autograd/src/capture/pointing.h"
#include "core/src/generator_impl.h"

namespace spoolgrad::detail {
namespace {

void copy_constant(const void* arguments, Pointers data) {
  std::memcpy(data.get(0), data.get(1), *static_cast<const size_t*>(arguments));
}

std::pair<const TensorImpl*, const Storage*> identity_of(const Tensor& tensor) {
  if (!tensor.defined()) return {};
  return {&tensor.impl(), tensor.impl().storage.get()};
}

}  // namespace

Tracer::Tracer(TensorList arguments, Purpose purpose)
    : given_arguments_(arguments), purpose_(purpose) {
  const Unobserved own_work;
  trace_.threads = get_num_threads();
  trace_.grad_mode = GradMode::is_enabled();
  trace_.inference_mode = InferenceMode::is_enabled();
  trace_.autocast = autocast_state;
  trace_.preparations.emplace_back(
      [dtype = get_default_dtype()] { return get_default_dtype() == dtype; });
  for (const Tensor& argument : arguments) {
    trace_.first_positions.push_back(first_position(arguments, trace_.arguments.size()));
    const Tensor& copy = trace_.arguments.emplace_back(buffer_like(argument));
    copy_argument(copy, argument);
    if (copy.defined()) notes_[buffer_of(*copy.impl().storage)].is_plans_copy = true;
  }
}

void Tracer::listen_to(const std::function<TensorList(const Tensor* arguments)>& step) {
  // Separate handles, so that a change such as requires_grad_ does not outlast the step.
  std::vector<Tensor> arguments;
  for (const size_t first : trace_.first_positions) {
    const Tensor& copy = trace_.arguments[first];
    const bool is_new = first == arguments.size() && copy.defined();
    arguments.push_back(is_new ? make_alias(copy) : copy.defined() ? arguments[first] : Tensor());
  }
  TensorList results;
  const Pointing<KernelHolder> holding(KernelHolder::current(), &holder_);
  try {
    for (const Tensor& argument : arguments) {
      if (argument.defined()) on_device_use(argument.device());
    }
    results = step(arguments.data());
    arguments.clear();
    // This finds the options that the step has set after the kernels that read them.
    if (purpose_ == kCheck) {
      for (const auto& prepare : trace_.preparations) prepare();
    }
  } catch (...) {
    end_kernels();  // the step got this far, and so must its tensors
    silence();
    throw;
  }
  end_kernels();
  finish(results);
  silence();
}

void Tracer::on_launch(const KernelCall& call) {
  add_call(call);
  try {
    proceed(call);
  } catch (...) {
    // This matters only if the step goes on to its end.
    forbid_replay(str("it catches an error of ", call.name));
    throw;
  }
}

// A kernel that can throw has words for its message that are not among its fields.
TracedCall Tracer::copy_of(const KernelCall& call) {
  Fields fields = Fields::of(call);
  key_ = {reinterpret_cast<uintptr_t>(call.kernel), static_cast<uint64_t>(fields.formula)};
  for (const Operand& operand : call.operands) key_.push_back(operand.storage != nullptr);
  fields.append_bits(key_);
  std::shared_ptr<const TracedArguments> own;
  auto& arguments = is_pure(call.kind) ? shared_arguments_[key_] : own;
  if (!arguments) {
    const auto* bytes = static_cast<const std::byte*>(call.arguments);
    arguments = std::make_shared<TracedArguments>(
        TracedArguments{{bytes, bytes + call.argument_bytes}, std::move(fields)});
  }
  TracedCall traced{call, arguments, {}};
  traced.operands.reserve(call.operands.size());
  return traced;
}

void Tracer::add_call(const KernelCall& call) {
  has_cpu_kernels_ |= call.device.is_cpu() || call.transfers;
  on_device_use(call.device);
  if (purpose_ != kCheck && !gpu_) note_new_grads();

  TracedCall traced = copy_of(call);
  for (const Operand& operand : call.operands) {
    TracedOperand& kept = traced.operands.emplace_back();
    if (operand.storage == nullptr) continue;
    const size_t buffer = use(*operand.storage);
    kept = {buffer, operand.byte_offset, operand.access, notes_[buffer].last_sizes};
    if (operand.access == Access::kRead) continue;

    const auto shares_it = [&](const Tensor& argument) {
      return argument.defined() && argument.impl().storage.get() == operand.storage;
    };
    SPOOLGRAD_REQUIRE(!notes_[buffer].is_plans_copy &&
                          std::none_of(given_arguments_.begin(), given_arguments_.end(), shares_it),
                      call.name, "under capture_static, a step cannot write to an argument, or to ",
                      "a tensor that shares its memory; write to a clone(), or use capture()");
    trace_.buffers[buffer].written = true;
  }
  trace_.calls.push_back(std::move(traced));
}

// The host may fill a new tensor before any kernel sees it, as tensor({1, 2}) does.
void Tracer::on_host_access(const char* operation, Storage* storage) {
  const auto is_untouched = [](const Buffer& it) {
    return it.role == Buffer::kTemporary && !it.used;
  };
  const size_t buffer = storage != nullptr ? buffer_of(*storage) : 0;
  SPOOLGRAD_REQUIRE(storage != nullptr && is_untouched(trace_.buffers[buffer]), operation,
                    "under capture_static, a step cannot read a tensor's values on the host, nor ",
                    "have a shape that depends on them, because a replay runs only its kernels; ",
                    "return the tensor and read it outside, or use capture()");
  notes_[buffer].filled_by_host = true;
}

void Tracer::on_device_use(Device device) {
  const bool is_first_gpu = device.is_cuda() && !gpu_;
  if (is_first_gpu) gpu_ = device;
  if (gpu_ && (has_cpu_kernels_ || (device.is_cuda() && device != *gpu_))) {
    forbid_replay(str("it has work on ", *gpu_,
                      " and on another device; make constants outside it, ",
                      "and move its arguments there before the call"));
  }
  if (is_first_gpu && purpose_ == kPlan && obstacle_.empty()) {
    // Another thread's held kernels must not end up in this graph.
    const std::lock_guard turn(cuda::turn_at(device));
    KernelQueue::flush_all(device);
    graph_ = DeviceGraph::begin(device);
    graph_is_open_ = true;
    holder_.hold_for_graph(device);
    trace_.preparations.emplace_back(
        [tf32 = cuda::allow_tf32()] { return cuda::allow_tf32() == tf32; });
  }
}

void Tracer::on_tensor_use(TensorImpl& tensor, Access /*access*/) {
  const size_t buffer = buffer_of(*tensor.storage);
  notes_[buffer].last_sizes = tensor.sizes;
  notes_[buffer].last_dtype = tensor.dtype;
  if (trace_.buffers[buffer].role != Buffer::kOutside || notes_[buffer].is_plans_copy) return;
  if (!seen_tensors_.insert(&tensor).second) return;
  trace_.tensors.emplace_back(tensor, buffer);
  histories_.push_back(history_unless_leaf(tensor));
}

void Tracer::on_address_use(TensorImpl& tensor) {
  on_device_use(tensor.device);
  on_tensor_use(tensor, Access::kRead);
  use(*tensor.storage);
}

void Tracer::on_grad_use(const std::shared_ptr<Grad>& grad) {
  const auto known = grad_numbers_.find(grad.get());
  if (known != grad_numbers_.end() && !grads_[known->second].grad.expired()) return;
  grad_numbers_[grad.get()] = grads_.size();
  const Tensor& value = grad->value;
  const bool is_shared = value.use_count() > 1;
  grads_.push_back({grad, value, is_shared, &value, identity_of(value)});
  if (value.defined()) on_tensor_use(value.impl(), Access::kRead);
}

void Tracer::on_flag_use(const std::shared_ptr<bool>& flag) {
  const auto is_it = [&](const FlagChange& change) { return change.flag == flag; };
  if (std::none_of(trace_.flags.begin(), trace_.flags.end(), is_it)) {
    trace_.flags.push_back({flag, *flag, *flag});
  }
}

void Tracer::on_generator_use(GeneratorImpl& generator, Access /*access*/) {
  Buffer& buffer = trace_.buffers[buffer_of(*generator.stream)];
  if (buffer.role != Buffer::kOutside || buffer.generator) return;
  buffer.generator = shared_handle(generator);
  // If the program drops its last handle, the step must be using another generator.
  trace_.preparations.emplace_back(
      [handle = buffer.generator] { return handle->impl().owners() > 1; });
}

void Tracer::on_host_state(const HostState& state) {
  trace_.preparations.push_back(state.refresh);
  // A replay uses the current state. That is wrong if the step itself sets the state, so a new
  // value triggers a check.
  trace_.doubts.push_back(state.is_new);
}

// The plan must not keep the kernel that stores a setting, or each replay would bring that back.
bool Tracer::on_setting(const Storage& memory, const std::string& change,
                        const std::function<void()>& store) {
  if (const auto known = living_.find(&memory);
      known != living_.end() && trace_.buffers[known->second].used) {
    forbid_replay("it changes an optimizer's options between two of its steps");
  }
  // Before a check, the plan has stored all that was changed from outside.
  if (changed_setting_.empty()) changed_setting_ = "it sets an option of " + change;
  if (graph_is_open_) {
    before_graph_.push_back(store);
  } else {
    const Unobserved own_work;
    store();
  }
  return true;
}

void Tracer::forbid_replay(std::string reason) {
  if (obstacle_.empty()) obstacle_ = std::move(reason);
  launch_graph();
}

bool Tracer::drop_graph(Device full) {
  if (!graph_ || graph_->device() != full) return false;
  forbid_replay(kShortOfMemory);
  graph_.reset();
  holder_.flush(full);
  return true;
}

// A .grad() is assigned through a reference, which notifies no observer. So look at every .grad()
// before each kernel.
void Tracer::note_new_grads() {
  for (SeenGrad& seen : grads_) {
    if (seen.grad.expired() || identity_of(*seen.now) == seen.identity) continue;
    seen.identity = identity_of(*seen.now);
    std::optional<Place> value;
    if (seen.now->defined()) {
      use(*seen.now->impl().storage);
      value = place_of(*seen.now);
    }
    seen.moments.push_back({trace_.calls.size(), std::move(value)});
  }
}

// Kernels that go into a graph do not run. This ends the graph and runs it once.
void Tracer::launch_graph() {
  if (!std::exchange(graph_is_open_, false)) return;
  graph_->end();
  const Unobserved own_work;
  const Pointing<KernelHolder> at_once(KernelHolder::current(), nullptr);
  for (const auto& work : before_graph_) work();
  graph_->launch();
}

// On a GPU the kernels are held back as under capture(), and so reach the graph fused.
void Tracer::end_kernels() {
  try {
    holder_.finish(trace_.flushes);
  } catch (...) {
    launch_graph();
    throw;
  }
  launch_graph();
}

// Holding a temporary would change the step: backward adds in place only to what is not shared.
size_t Tracer::add_buffer(Storage& storage, Buffer::Role role) {
  trace_.buffers.push_back(
      {role, storage.bytes(), role == Buffer::kOutside ? Ref<Storage>::share(&storage) : nullptr});
  notes_.push_back({storage.version()});
  return living_[&storage] = notes_.size() - 1;
}

size_t Tracer::buffer_of(Storage& storage) {
  const auto known = living_.find(&storage);
  return known != living_.end() ? known->second : add_buffer(storage, Buffer::kOutside);
}

size_t Tracer::use(Storage& storage) {
  const size_t buffer = buffer_of(storage);
  trace_.buffers[buffer].used = true;
  if (std::exchange(notes_[buffer].filled_by_host, false)) keep_constant(buffer, storage);
  return buffer;
}

// What the host wrote into a new tensor becomes a kernel that copies it there.
void Tracer::keep_constant(size_t buffer, const Storage& storage) {
  const Unobserved own_work;
  const size_t bytes = storage.bytes();
  const Ref<Storage> constant = Storage::make(bytes, kCPU);
  std::copy_n(storage.data(), bytes, constant->data());
  const size_t source = add_buffer(*constant, Buffer::kOutside);
  notes_[source].is_plans_copy = true;
  trace_.buffers[source].constant_dtype = notes_[buffer].last_dtype;

  TracedCall traced = copy_of({.name = "constant",
                               .kernel = copy_constant,
                               .arguments = &bytes,
                               .argument_bytes = sizeof(bytes),
                               .operands = {},
                               .describe =
                                   [](const void* count, Fields& fields) {
                                     fields.add("the size", *static_cast<const size_t*>(count));
                                   },
                               .kind = KernelKind::kPure});
  const Dims& sizes = notes_[buffer].last_sizes;
  traced.operands = {{buffer, 0, Access::kWrite, sizes}, {source, 0, Access::kRead, sizes}};
  trace_.calls.push_back(std::move(traced));
}

}  // namespace spoolgrad::detail
