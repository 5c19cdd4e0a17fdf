#include "nn/src/optim/updater.h"

#include <spoolgrad/ops/creation.h>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "core/src/fields.h"
#include "core/src/layout.h"
#include "core/src/observed_operation.h"
#include "ops/src/checks.h"

namespace spoolgrad::detail {
namespace {

constexpr Op kUpdate{"update"};

using kernels::ParameterList;

void check_update(const char* name, const Tensor& parameter, const Tensor& gradient) {
  SPOOLGRAD_REQUIRE(is_differentiable(parameter.dtype()), name, "a parameter of dtype ",
                    parameter.dtype(), " cannot be trained; convert it to a floating dtype");
  SPOOLGRAD_REQUIRE(gradient.is_same_size(parameter) && gradient.dtype() == parameter.dtype() &&
                        gradient.device() == parameter.device(),
                    name, "a parameter ", parameter.sizes(), " of ", parameter.dtype(), " on ",
                    parameter.device(), " has a gradient ", gradient.sizes(), " of ",
                    gradient.dtype(), " on ", gradient.device(), "; they must agree");
  check_writable(name, Destination::in_place(parameter), {});
}

/// Whether the kernel can work on these tensors directly, without copies.
bool suits_kernel(const Tensor& parameter, const Tensor& gradient) {
  return parameter.is_contiguous() && gradient.is_contiguous() && !has_master_weight(parameter) &&
         !may_share_memory(parameter, gradient);
}

Tensor make_master_weight(const Tensor& parameter) {
  return make_tensor(kMasterWeight, parameter.sizes(), kFloat32, parameter.device())
      .copy_(parameter.detach());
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

void Updater::refresh_settings(Settings& settings, const UpdateRule& rule) {
  if (settings.stored == rule.settings) return;
  const auto before = std::exchange(settings.stored, rule.settings);
  const auto store = [rule, memory = settings.memory] {
    store_settings(rule.name, memory, rule.settings);
  };
  if (before && is_any_thread_watched()) {
    const std::string change =
        str(rule.name, ": ", Fields::of(*before).change_to(Fields::of(rule.settings)));
    if (any_observer(&Observer::on_setting, *settings.memory.impl().storage, change, store)) return;
  }
  store();
}

Updater::Settings& Updater::settings_on(Device device, Group& group) {
  for (Settings& settings : group.settings) {
    if (settings.memory.device() == device) return settings;
  }
  const Tensor memory =
      make_tensor(group.rule.name, {sizeof(kernels::OptimizerSettings)}, kUInt8, device);
  return group.settings.emplace_back(Settings{memory, std::nullopt});
}

bool Updater::prepare_replay(size_t number, const UpdateRule& traced, const UpdateRule& rule) {
  if (!have_same_kernel(traced, rule)) return false;
  for (Settings& settings : groups_[number].settings) refresh_settings(settings, rule);
  return true;
}

bool has_master_weight(const Tensor& parameter) { return is_16_bit_float(parameter.dtype()); }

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
    // Tied weights share their memory, and one kernel would update them at the same time.
    const auto is_tied = [&](const Tensor& other) { return may_share_memory(parameter, other); };
    if (!fits || std::ranges::any_of(parameters_, is_tied)) flush();
    if (list_.count == 0) begin(dtype, parameter.device());
    parameters_.push_back(parameter);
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
    parameters_.clear();
    list_.count = 0;
  }

 private:
  void add_updated(const Tensor& tensor) { operands_.push_back(updates(tensor)); }
  void add_absent() { operands_.emplace_back(); }

  /// Starts a list. The settings are written to memory only when they have changed.
  void begin(ScalarType dtype, Device device) {
    list_.dtype = dtype;
    device_ = device;
    Settings& settings = settings_on(device, group_);
    refresh_settings(settings, group_.rule);
    operands_.push_back(reads(settings.memory));
  }

  Group& group_;
  Device device_ = kCPU;
  ParameterList list_{};
  SmallVector<Tensor, ParameterList::kCapacity> parameters_;
  SmallVector<Operand, 1 + ParameterList::kCapacity * ParameterList::kOperands> operands_;
};

void Updater::start() {
  ++round_;
  group_count_ = 0;
  first_users_.clear();
}

void Updater::undo() noexcept {
  for (; !replaced_.empty(); replaced_.pop_back()) {
    *replaced_.back().first = std::move(replaced_.back().second);
  }
  staged_parameters_ = staged_gradients_ = {};
}

void Updater::replace(Tensor& place, Tensor value) {
  replaced_.emplace_back(&place, place);
  place = std::move(value);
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

    settings_on(parameter.device(), group);
    if (suits_kernel(parameter, gradient)) continue;
    if (!parameter.is_contiguous()) {
      staged_parameters_.reserve(rule.name, parameter, parameter.dtype());
    }
    staged_gradients_.reserve(rule.name, gradient, compute_dtype(gradient.dtype()));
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
      if (!state.step.defined()) {
        replace(state.step, zeros({}, TensorOptions(device).dtype(kInt64)));
      }
      replace(buffer, make_buffer(rule.buffers[k], parameter));
      state.buffer_names[k] = rule.buffers[k].name;
    }
    SPOOLGRAD_REQUIRE(buffer.is_same_size(parameter), rule.name, "a parameter that was ",
                      buffer.sizes(), " is now ", parameter.sizes(),
                      "; make a new optimizer for it, or resize its ", rule.buffers[k].name,
                      " in state()");
    if (buffer.dtype() != dtype || buffer.device() != device) {
      replace(buffer, buffer.to(device, dtype));
    }
    if (state.step.device() != device) replace(state.step, state.step.to(device));
  }

  Tensor& master = state.master;
  if (!has_master_weight(parameter)) {
    if (master.defined()) replace(master, Tensor());
    return;
  }
  // Weights that are tied by set_data share one master weight, or each would overwrite the other's
  // small updates.
  const State& first = *first_users_.try_emplace(elements_key(parameter), &state).first->second;
  const bool is_tied = &first != &state && same_elements(first.parameter, parameter);
  if (is_tied) {
    if (!master.is_same(first.master)) replace(master, first.master);
  } else if (!master.defined() || !master.is_same_size(parameter) || state.master_is_tied) {
    replace(master, make_master_weight(parameter));
  } else if (master.device() != device) {
    replace(master, master.to(device));
  }
  state.master_is_tied = is_tied;
}

void Updater::run() {
  replaced_.clear();
  // All these kernels are one operation, unless an observer must see each parameter's result.
  std::optional<ObservedOperation> observed;
  if (group_count_ > 0 && !any_observer(&Observer::checks_values)) {
    observed.emplace(Identity{kUpdate, groups_[0].rule.name}, Inputs());
  }
  for (size_t i = 0; i < group_count_; ++i) update_group(groups_[i]);
  staged_parameters_ = staged_gradients_ = {};
}

void Updater::update_group(Group& group) {
  Launch pending(group);
  for (const State* state : group.members) {
    const Tensor& parameter = state->parameter;
    const Tensor& gradient = parameter.grad();
    const Input inputs[] = {parameter, gradient};
    std::optional<ObservedOperation> observed;
    if (any_observer(&Observer::checks_values)) {
      observed.emplace(Identity{kUpdate, group.rule.name}, inputs);
      notify(&Observer::on_write, parameter);
    }
    if (suits_kernel(parameter, gradient)) {
      pending.add(parameter, gradient, *state);
    } else {
      update_through_copies(pending, group.rule.name, *state);
    }
    if (!observed) continue;
    pending.flush();
    // A buffer that overflows can leave the parameter finite, and never move it again.
    std::vector<Tensor> results{parameter};
    for (int k = 0; k < kBuffers; ++k) {
      const BufferRule& buffer = group.rule.buffers[k];
      if (buffer.is_used()) results.push_back(state->buffers[k].set_name(buffer.name));
    }
    observed->report(results);
  }
  pending.flush();
}

void Updater::update_through_copies(Launch& pending, const char* name, const State& state) {
  pending.flush();  // Earlier parameters may share memory with this one.
  const Tensor& parameter = state.parameter;
  const ScalarType dtype = parameter.dtype();
  const Tensor gradient = staged_gradients_.copy(parameter.grad(), compute_dtype(dtype));
  Tensor weight = parameter.is_contiguous() ? parameter : staged_parameters_.copy(parameter, dtype);
  if (state.master.defined()) {
    launch(name, weight.device(), kernels::SyncMasterWeight{dtype, weight.numel()},
           {updates(state.master), reads(weight)});
    weight = state.master;
  }
  pending.add(weight, gradient, state);
  pending.flush();
  if (!weight.is_same(parameter)) note_write(name, parameter.copy_(weight));
}

OrderedDict<std::string, Tensor> Updater::state_of(const Tensor& parameter) const {
  OrderedDict<std::string, Tensor> named("State");
  const auto found = states_.find(&parameter.impl("state_of"));
  if (found == states_.end()) return named;
  // New handles, so that the caller cannot change the layout of the tensors that the kernel uses.
  const State& state = found->second;
  if (state.step.defined()) named.insert("step", state.step.detach());
  for (int k = 0; k < kBuffers; ++k) {
    if (state.buffers[k].defined()) named.insert(state.buffer_names[k], state.buffers[k].detach());
  }
  if (state.master.defined()) named.insert(kMasterWeight, state.master.detach());
  return named;
}

void Updater::restore(const std::vector<SavedState>& saved) {
  std::unordered_map<const TensorImpl*, State> states;
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (const SavedState& each : saved) {
    const Tensor& parameter = each.parameter;
    const auto old = states_.find(&parameter.impl());
    State& state = states[&parameter.impl()] = old != states_.end() ? old->second : State();
    state.parameter = parameter;

    // A tensor that the saved state lacks is dropped, or reset if a replayed step may be using it.
    const bool is_in_use = state.round != 0;
    const auto place = [&](Tensor& kept, const char* name, const auto& make_start) {
      const Tensor* found = name != nullptr ? each.values.find(name) : nullptr;
      if (found == nullptr && !(is_in_use && kept.defined())) return kept.reset();
      const Tensor value = found != nullptr ? *found : make_start();
      if (kept.defined() && kept.is_same_size(value) && kept.dtype() == value.dtype() &&
          kept.device() == parameter.device()) {
        copies.emplace_back(kept, value);
      } else {
        kept = value.to(parameter.device());
        state.round = 0;
      }
    };
    place(state.step, "step", [] { return zeros({}, kInt64); });
    for (int k = 0; k < kBuffers; ++k) {
      const BufferRule& rule = each.rule.buffers[k];
      state.buffer_names[k] = rule.name;
      place(state.buffers[k], rule.name, [&] { return make_buffer(rule, parameter); });
    }
    if (!has_master_weight(parameter)) state.master.reset();
    place(state.master, kMasterWeight, [&] { return make_master_weight(parameter); });
  }
  for (const auto& [kept, value] : copies) kept.copy_(value);
  states_ = std::move(states);
}

}  // namespace spoolgrad::detail
