#include "nn/src/optim/updater.h"

#include <spoolgrad/ops/creation.h>

#include "autograd/src/inspect/watcher.h"
#include "autograd/src/write.h"
#include "core/src/dtypes.h"
#include "core/src/fields.h"
#include "core/src/layout.h"
#include "core/src/recording.h"

namespace spoolgrad::detail {
namespace {

using kernels::ParameterList;

void check_update(const char* name, const Tensor& parameter, const Tensor& gradient) {
  SPOOLGRAD_CHECK(is_differentiable(parameter.dtype()), name, ": a parameter of dtype ",
                  parameter.dtype(), " cannot be trained; convert it to a floating dtype");
  SPOOLGRAD_CHECK(gradient.is_same_size(parameter) && gradient.dtype() == parameter.dtype() &&
                      gradient.device() == parameter.device(),
                  name, ": a parameter ", parameter.sizes(), " of ", parameter.dtype(), " on ",
                  parameter.device(), " has a gradient ", gradient.sizes(), " of ",
                  gradient.dtype(), " on ", gradient.device(), "; they must agree");
  check_writable(name, Destination::in_place(parameter), {});
}

/// Whether the kernel can work on these very tensors, and needs no copies.
bool suits_kernel(const Tensor& parameter, const Tensor& gradient) {
  return parameter.is_contiguous() && gradient.is_contiguous() &&
         compute_dtype(parameter.dtype()) == parameter.dtype() &&
         !may_share_memory(parameter, gradient);
}

Tensor copy_for_kernel(const char* name, const Tensor& tensor) {
  return make_tensor(name, tensor.sizes(), compute_dtype(tensor.dtype()), tensor.device())
      .copy_(tensor);
}

void assign(Tensor& kept, const Tensor& value) {
  const bool fits = kept.defined() && kept.is_same_size(value) && kept.dtype() == value.dtype() &&
                    kept.device() == value.device();
  if (fits) {
    kept.copy_(value);
  } else {
    kept = value;
  }
}

void store_settings(const char* name, const Tensor& memory,
                    const kernels::OptimizerSettings& settings) {
  launch(name, memory.device(), kernels::StoreSettings{settings}, {writes(memory)});
}

/// Whether two rules launch the same kernel on the same state.
bool have_same_kernel(const UpdateRule& a, const UpdateRule& b) {
  const auto alike = [](const BufferRule& x, const BufferRule& y) {
    return x.is_used() == y.is_used();
  };
  return a.launch == b.launch &&
         std::equal(a.buffers.begin(), a.buffers.end(), b.buffers.begin(), alike);
}

}  // namespace

// A captured step must not keep this kernel, or each replay would bring back the old settings.
void Updater::refresh_settings(Group& group, const UpdateRule& rule) {
  if (group.stored == rule.settings) return;
  const kernels::OptimizerSettings before = std::exchange(group.stored, rule.settings);
  Recording* listener = recording();
  if (listener == nullptr) return store_settings(rule.name, group.settings, rule.settings);
  if (listener->has_used(*group.settings.impl().storage)) {
    listener->forbid_replay("it changes an optimizer's options between two of its steps");
  }
  listener->store_setting(
      str(rule.name, ": ", Fields::of(before).change_to(Fields::of(rule.settings))),
      [rule, memory = group.settings] { store_settings(rule.name, memory, rule.settings); });
}

bool Updater::prepare_replay(size_t number, const UpdateRule& recorded, const UpdateRule& rule) {
  if (!have_same_kernel(recorded, rule)) return false;
  if (groups_[number].settings.defined()) refresh_settings(groups_[number], rule);
  return true;
}

Tensor make_buffer(const BufferRule& rule, const Tensor& parameter) {
  const Scalar start =
      parameter.is_complex() ? Scalar(std::complex(rule.start, rule.start)) : rule.start;
  return full(parameter.sizes(), start,
              parameter.options().dtype(compute_dtype(parameter.dtype())));
}

/// Gathers parameters of one dtype and device, and updates them with one call of the kernel.
class Updater::Launch {
 public:
  explicit Launch(Group& group) : group_(group) {}

  /// The tensors must live until flush().
  void add(const Tensor& parameter, const Tensor& gradient, const State& state) {
    // As in PyTorch, the two parts of a complex number are trained as two real ones.
    const ScalarType dtype = toRealValueType(parameter.dtype());
    const bool fits = list_.count < ParameterList::kCapacity && dtype == list_.dtype &&
                      parameter.device() == device_;
    if (!fits) flush();
    if (list_.count == 0) begin(dtype, parameter.device());
    list_.numel[list_.count++] = parameter.numel() * (parameter.is_complex() ? 2 : 1);

    add_updated(parameter);
    operands_.push_back(reads(gradient));
    bool has_state = false;
    for (int k = 0; k < kBuffers; ++k) {
      const bool used = group_.rule.buffers[k].is_used();
      used ? add_updated(state.buffers[k]) : add_absent();
      has_state |= used;
    }
    has_state ? add_updated(state.step) : add_absent();
  }

  void flush() {
    if (list_.count == 0) return;
    group_.rule.launch(group_.rule.name, device_, list_, operands_);
    for (const Operand& each : operands_) {
      if (each.access == Access::kReadWrite) each.storage->note_write(group_.rule.name);
    }
    operands_.clear();
    list_.count = 0;
  }

 private:
  void add_updated(const Tensor& tensor) { operands_.push_back(updates(tensor)); }
  void add_absent() { operands_.emplace_back(); }

  /// Starts a list. The settings are written to memory only when they have changed.
  void begin(ScalarType dtype, Device device) {
    list_.dtype = dtype;
    device_ = device;
    const UpdateRule& rule = group_.rule;
    const bool is_new = !group_.settings.defined() || group_.settings.device() != device;
    if (is_new) group_.settings = make_tensor(rule.name, {sizeof(rule.settings)}, kUInt8, device);
    if (is_new) {
      store_settings(rule.name, group_.settings, group_.stored = rule.settings);
    } else {
      refresh_settings(group_, rule);
    }
    operands_.push_back(reads(group_.settings));
  }

  Group& group_;
  Device device_ = kCPU;
  ParameterList list_{};
  SmallVector<Operand, 1 + ParameterList::kCapacity * ParameterList::kOperands> operands_;
};

void Updater::start() {
  ++round_;
  group_count_ = 0;
}

void Updater::add_group(const UpdateRule& rule, TensorList parameters) {
  if (group_count_ == groups_.size()) groups_.emplace_back();
  Group& group = groups_[group_count_++];
  group.rule = rule;
  group.members.clear();

  for (const Tensor& parameter : parameters) {
    const TensorImpl* address = &parameter.impl(rule.name);
    const Tensor& gradient = parameter.grad();
    if (!gradient.defined()) continue;
    check_update(rule.name, parameter, gradient);

    State& state = states_[address];
    if (state.round == round_) continue;
    state.round = round_;
    if (!state.parameter.defined()) state.parameter = parameter;
    prepare_state(rule, state);
    group.members.push_back(&state);
  }
}

/// Makes the buffers that the rule needs, and lets them follow a parameter that was converted.
void Updater::prepare_state(const UpdateRule& rule, State& state) {
  const Tensor& parameter = state.parameter;
  const ScalarType dtype = compute_dtype(parameter.dtype());
  const Device device = parameter.device();

  for (int k = 0; k < kBuffers; ++k) {
    if (!rule.buffers[k].is_used()) continue;
    Tensor& buffer = state.buffers[k];
    if (!buffer.defined()) {
      if (!state.step.defined()) state.step = zeros({}, TensorOptions(device).dtype(kInt64));
      buffer = make_buffer(rule.buffers[k], parameter);
      state.buffer_names[k] = rule.buffers[k].name;
    }
    SPOOLGRAD_CHECK(buffer.is_same_size(parameter), rule.name, ": a parameter that was ",
                    buffer.sizes(), " is now ", parameter.sizes(), "; make a new optimizer for it");
    if (buffer.dtype() != dtype || buffer.device() != device) buffer = buffer.to(device, dtype);
    if (state.step.device() != device) state.step = state.step.to(device);
  }
}

void Updater::run() {
  for (size_t i = 0; i < group_count_; ++i) update_group(groups_[i]);
  // To a profiler, all these kernels are one call.
  if (is_any_thread_watched() && group_count_ > 0) report_operation(groups_[0].rule.name, {}, {});
}

void Updater::update_group(Group& group) {
  Launch pending(group);
  for (const State* state : group.members) {
    const Tensor& parameter = state->parameter;
    const Tensor& gradient = parameter.grad();
    const bool is_checked = is_any_thread_watched() && are_values_checked();
    if (is_checked) report_write(parameter);
    if (suits_kernel(parameter, gradient)) {
      pending.add(parameter, gradient, *state);
    } else {
      pending.flush();  // Earlier parameters may share memory with this one.
      const InnerSteps of_the_update;
      const Tensor parameter_copy = copy_for_kernel(group.rule.name, parameter);
      const Tensor gradient_copy = copy_for_kernel(group.rule.name, gradient);
      pending.add(parameter_copy, gradient_copy, *state);
      pending.flush();
      note_write(group.rule.name, parameter.copy_(parameter_copy));
    }
    if (!is_checked) continue;
    pending.flush();
    // A buffer that overflows can leave the parameter finite, and never move it again.
    std::vector<Tensor> results{parameter};
    for (int k = 0; k < kBuffers; ++k) {
      const BufferRule& buffer = group.rule.buffers[k];
      if (buffer.is_used()) results.push_back(state->buffers[k].set_name(buffer.name));
    }
    report_operation(group.rule.name, {parameter, gradient}, results);
  }
  pending.flush();
}

OrderedDict<std::string, Tensor> Updater::state_of(const Tensor& parameter) const {
  OrderedDict<std::string, Tensor> named("State");
  const auto found = states_.find(&parameter.impl("state_of"));
  if (found == states_.end()) return named;
  // New handles, so that nobody can give the kernel's own another layout.
  const State& state = found->second;
  if (state.step.defined()) named.insert("step", state.step.detach());
  for (int k = 0; k < kBuffers; ++k) {
    if (state.buffers[k].defined()) named.insert(state.buffer_names[k], state.buffers[k].detach());
  }
  return named;
}

void Updater::restore(const UpdateRule& rule, const Tensor& parameter,
                      const OrderedDict<std::string, Tensor>& values) {
  if (values.is_empty()) return;
  State& state = states_[&parameter.impl()];
  state.parameter = parameter;
  assign(state.step, values["step"]);
  for (int k = 0; k < kBuffers; ++k) {
    const char* name = rule.buffers[k].name;
    if (name == nullptr || !values.contains(name)) continue;
    assign(state.buffers[k], values[name]);
    state.buffer_names[k] = name;
  }
}

}  // namespace spoolgrad::detail
