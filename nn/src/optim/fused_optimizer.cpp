#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/optim/fused_optimizer.h>

#include <algorithm>

#include "autograd/src/engine/mistakes.h"
#include "core/src/observer.h"
#include "nn/src/optim/empty_step.h"
#include "nn/src/optim/updater.h"

namespace spoolgrad::optim {
namespace {

/// A bit for each setting that differs.
unsigned differences(const kernels::OptimizerSettings& a, const kernels::OptimizerSettings& b) {
  using S = kernels::OptimizerSettings;
  unsigned bits = a.nesterov != b.nesterov ? 1 : 0;
  for (const auto number : {&S::lr, &S::lr_decay, &S::weight_decay, &S::decoupled_decay,
                            &S::momentum, &S::dampening, &S::beta1, &S::beta2, &S::eps}) {
    bits = 2 * bits + (a.*number != b.*number ? 1 : 0);
  }
  return bits;
}

}  // namespace

FusedOptimizer::FusedOptimizer(const std::vector<OptimizerParamGroup>& groups,
                               const OptimizerOptions& defaults)
    : Optimizer(groups, defaults.clone()), updater_(std::make_unique<detail::Updater>()) {}

FusedOptimizer::FusedOptimizer(FusedOptimizer&& other) noexcept
    : Optimizer(static_cast<Optimizer&&>(other)), updater_(std::move(other.updater_)) {
  other.lifeline_ = nullptr;
}

FusedOptimizer& FusedOptimizer::operator=(FusedOptimizer&& other) noexcept {
  lifeline_ = other.lifeline_ = nullptr;
  updater_ = std::move(other.updater_);
  Optimizer::operator=(std::move(other));
  return *this;
}

FusedOptimizer::~FusedOptimizer() = default;

Tensor FusedOptimizer::step(LossClosure closure) {
  Tensor loss;
  if (closure) {
    const AutoGradMode recording(true);
    loss = closure();
  }

  const NoGradGuard no_grad;
  // A class that derives from a built-in optimizer may use state_ without calling state().
  if (typeid(*this) != *state_kind().optimizer_type) FusedOptimizer::state();
  updater("step").start();
  try {
    for (const OptimizerParamGroup& group : param_groups_) {
      group.options().check();
      updater_->add_group(rule_for(group.options()), group.params());
    }
  } catch (...) {
    updater_->undo();
    throw;
  }
  if (updater_->is_shared()) updater_->write_map(state_kind(), state_, /*has_stepped=*/true);
  updater_->run();
  if (updater_->has_updated()) {
    detail::note_optimizer_step();
  } else {
    detail::warn_of_empty_step(param_groups_, updater_->may_be_waiting());
  }
  if (detail::any_observer(&detail::Observer::replays_kernels)) {
    detail::notify(&detail::Observer::on_host_state,
                   detail::HostState{replay_preparation(), watch_options()});
  }
  return loss;
}

std::function<bool()> FusedOptimizer::replay_preparation() {
  struct Group {
    detail::UpdateRule rule;
    std::vector<const detail::TensorImpl*> parameters;
  };
  std::vector<Group> traced;
  for (const OptimizerParamGroup& group : param_groups_) {
    traced.push_back({rule_for(group.options()), {}});
    for (const Tensor& it : group.params()) traced.back().parameters.push_back(&it.impl());
  }
  if (!lifeline_) lifeline_ = std::make_shared<char>();

  return [this, alive = std::weak_ptr(lifeline_), traced = std::move(traced),
          version = updater_->layout_version()] {
    if (alive.expired() || param_groups_.size() != traced.size()) return false;
    if (updater("step").layout_version() != version) return false;
    for (size_t i = 0; i < traced.size(); ++i) {
      const OptimizerParamGroup& group = param_groups_[i];
      const auto is_it = [](const Tensor& now, const auto* then) { return &now.impl() == then; };
      const auto& known = traced[i].parameters;
      if (!std::equal(group.params().begin(), group.params().end(), known.begin(), known.end(),
                      is_it)) {
        return false;
      }
      group.options().check();
      if (!updater_->prepare_replay(i, traced[i].rule, rule_for(group.options()))) return false;
    }
    return true;
  };
}

std::function<bool()> FusedOptimizer::watch_options() const {
  struct Group {
    kernels::OptimizerSettings traced;
    unsigned changed = 0;
  };
  std::vector<Group> groups;
  groups.reserve(param_groups_.size());
  for (const auto& group : param_groups_) groups.push_back({rule_for(group.options()).settings});

  return [this, groups = std::move(groups)]() mutable {
    bool is_news = false;
    for (size_t i = 0; i < groups.size(); ++i) {
      const auto now = rule_for(param_groups_[i].options()).settings;
      const unsigned changed = groups[i].changed | differences(groups[i].traced, now);
      is_news |= std::exchange(groups[i].changed, changed) != changed;
    }
    return is_news;
  };
}

OrderedDict<std::string, Tensor> FusedOptimizer::state_of(const Tensor& parameter) const {
  return updater("state_of").state_of(parameter);
}

const Optimizer::StateMap& FusedOptimizer::state() const {
  SPOOLGRAD_REQUIRE(updater_, "state", "the optimizer was moved from");
  if (updater_->is_shared()) return state_;
  const detail::StateKind kind = state_kind();
  updater_->write_map(kind, state_);
  if (!kind.is_eager) return state_;

  for (const OptimizerParamGroup& group : param_groups_) {
    const detail::BufferRule buffer = rule_for(group.options()).buffers[0];
    for (const Tensor& parameter : group.params()) {
      std::unique_ptr<OptimizerParamState>& entry = state_[&parameter.impl("state")];
      if (entry != nullptr) continue;
      entry = kind.make();
      *entry->slots().buffers[0] = make_buffer(buffer, parameter);
    }
  }
  // Now the Updater holds each key's tensor, so that no other can get its address.
  updater("state");
  return state_;
}

detail::Updater& FusedOptimizer::updater(const char* operation) const {
  SPOOLGRAD_REQUIRE(updater_, operation, "the optimizer was moved from");
  if (updater_->is_shared()) updater_->read_map(state_kind(), state_, param_groups_);
  return *updater_;
}

}  // namespace spoolgrad::optim
