#include <spoolgrad/autograd/grad_mode.h>

#include <set>

#include "core/src/layout.h"
#include "core/src/type_name.h"
#include "nn/src/optim/updater.h"

// Optimizer::state() of a built-in optimizer. Until a program asks for that map, the Updater alone
// has the state. From then on the map is the original, and both hold the same tensors: the Updater
// reads the map before it uses them, and writes it after it has made new ones.

namespace spoolgrad::detail {
namespace {

static_assert(StateSlots::kBuffers == kernels::ParameterList::kBuffers);

optim::OptimizerParamState* entry_of(const optim::Optimizer::StateMap& map,
                                     const Tensor& parameter) {
  const auto found = map.find(parameter.unsafeGetTensorImpl());
  return found != map.end() ? found->second.get() : nullptr;
}

}  // namespace

bool Updater::has_state(const void* key) const {
  const auto found = states_.find(static_cast<const TensorImpl*>(key));
  return found != states_.end() && found->second.step.defined();
}

void Updater::read_map(const StateKind& kind, const StateMap& map,
                       const std::vector<optim::OptimizerParamGroup>& groups) {
  const NoGradGuard no_grad;
  layout_version_ += std::erase_if(states_, [&](const auto& item) {
    return item.second.step.defined() && entry_of(map, item.second.parameter) == nullptr;
  });

  ++reading_;
  for (const optim::OptimizerParamGroup& group : groups) {
    for (const Tensor& parameter : group.params()) {
      optim::OptimizerParamState* entry = entry_of(map, parameter);
      if (entry == nullptr) continue;
      SPOOLGRAD_REQUIRE(kind.accepts(*entry), "state", "a parameter ", parameter.sizes(), " has a ",
                        type_name(typeid(*entry)), ", but this optimizer needs a ",
                        type_name(*kind.state_type));
      read_entry(entry->slots(), parameter);
    }
  }
  if (separated_version_ != layout_version_) separate_buffers(map);
  separated_version_ = layout_version_;
}

void Updater::read_entry(const StateSlots& entry, const Tensor& parameter) {
  State& state = states_[&parameter.impl("state")];
  state.parameter = parameter;
  state.listed = reading_;
  const auto adopt = [&](Tensor& kept, const Tensor& given) {
    if (kept.is_same(given)) return false;
    kept = given;
    state.round = 0;
    ++layout_version_;
    return true;
  };

  for (int k = 0; k < kBuffers && entry.buffers[k] != nullptr; ++k) {
    Tensor& given = *entry.buffers[k];
    if (given.defined() && (given.requires_grad() || !given.is_contiguous())) {
      given = given.detach().contiguous();
    }
    state.buffer_names[k] = entry.names[k];
    // SGD dampens all gradients but the one that starts a velocity.
    if (adopt(state.buffers[k], given) && !entry.shows_step) entry.step->set(given.defined());
  }
  adopt(state.step, entry.step->counter(parameter.device()));
}

// One tensor of zeros may have been given for several buffers, but the kernel writes to each.
void Updater::separate_buffers(const StateMap& map) {
  std::set<ElementsKey> taken;
  for (const auto& [address, state] : states_) taken.insert(elements_key(state.parameter));
  for (auto& [address, state] : states_) {
    // The state of a tensor that has left the groups is never written.
    if (state.listed != reading_) continue;
    for (int k = 0; k < kBuffers; ++k) {
      Tensor& buffer = state.buffers[k];
      if (!buffer.defined() || taken.insert(elements_key(buffer)).second) continue;
      *entry_of(map, state.parameter)->slots().buffers[k] = buffer = buffer.clone();
    }
  }
}

void Updater::write_map(const StateKind& kind, StateMap& map, bool has_stepped) {
  is_shared_ = true;
  for (auto& [address, state] : states_) {
    if (!state.step.defined()) continue;
    std::unique_ptr<optim::OptimizerParamState>& entry = map[state.parameter.unsafeGetTensorImpl()];
    if (entry == nullptr) {
      entry = kind.make();
      state.listed = reading_;
    } else if (state.listed != reading_) {
      continue;
    }
    const StateSlots parts = entry->slots();
    parts.step->follow(state.step, has_stepped && state.round == round_);
    for (int k = 0; k < kBuffers && parts.buffers[k] != nullptr; ++k) {
      Tensor& shown = *parts.buffers[k];
      if (shown.is_same(state.buffers[k])) continue;
      if (shown.defined()) ++layout_version_;
      shown = state.buffers[k];
    }
  }
}

}  // namespace spoolgrad::detail
