#include <spoolgrad/nn/optim/optimizer.h>

#include <unordered_set>
#include <utility>

#include "autograd/src/engine/mistakes.h"
#include "core/src/type_name.h"
#include "nn/src/gradients.h"
#include "nn/src/optim/option_tools.h"

namespace spoolgrad::optim {
namespace {

using ParameterSet = std::unordered_set<const detail::TensorImpl*>;

ParameterSet set_of(const std::vector<Tensor>& params) {
  ParameterSet all;
  for (const Tensor& parameter : params) all.insert(&parameter.impl());
  return all;
}

void check_new(const std::vector<Tensor>& params, const ParameterSet& taken) {
  for (size_t i = 0; i < params.size(); ++i) {
    const Tensor& parameter = params[i];
    SPOOLGRAD_REQUIRE(parameter.defined(), "Optimizer", "parameter ", i, " is undefined");
    SPOOLGRAD_REQUIRE(parameter.is_leaf(), "Optimizer", "parameter ", i, " ", parameter.sizes(),
                      " is not a leaf, so it gets no gradient; pass x.detach().requires_grad_()");
    SPOOLGRAD_REQUIRE(!taken.contains(&parameter.impl()), "Optimizer", "parameter ", i, " ",
                      parameter.sizes(), " is in another group already");
    detail::note_known(parameter);
  }
}

OptimizerParamGroup with_defaults(const OptimizerParamGroup& group,
                                  const OptimizerOptions& defaults) {
  auto options = (group.has_options() ? group.options() : defaults).clone();
  options->inherit(defaults);
  options->check();
  return {group.params(), std::move(options)};
}

[[noreturn]] void fail_unknown_state(const char* operation) {
  detail::fail_in(
      operation, "the state of an optimizer of your own is unknown; override save() and ",
      "load(), or give it state_dict() and load_state_dict() and add it to a Checkpoint");
}

}  // namespace

double OptimizerOptions::get_lr() const {
  detail::fail_in("get_lr", detail::type_name(typeid(*this)),
                  " needs an option lr, or must override it");
}

void OptimizerOptions::set_lr(double /*rate*/) {
  detail::fail_in("set_lr", detail::type_name(typeid(*this)),
                  " needs an option lr, or must override it");
}

void OptimizerOptions::inherit(const OptimizerOptions& defaults) {
  const std::vector<detail::OptionSlot> own = slots();
  if (own.empty()) return;
  if (typeid(defaults) != typeid(*this)) detail::fail_mixed_options(typeid(defaults), *this);

  const std::unique_ptr<OptimizerOptions> source = defaults.clone();
  const std::vector<detail::OptionSlot> given = source->slots();
  for (size_t i = 0; i < own.size(); ++i) {
    if (!own[i].is_set) detail::copy_value(own[i], given[i]);
  }
}

void OptimizerOptions::check() const {}

std::vector<detail::OptionSlot> OptimizerOptions::slots() { return {}; }

OptimizerParamGroup::OptimizerParamGroup(std::vector<Tensor> params) : params_(std::move(params)) {}

OptimizerParamGroup::OptimizerParamGroup(std::vector<Tensor> params,
                                         std::unique_ptr<OptimizerOptions> options)
    : params_(std::move(params)), options_(std::move(options)) {}

OptimizerParamGroup::OptimizerParamGroup(const OptimizerParamGroup& other)
    : params_(other.params_),
      options_(other.options_ ? other.options_->clone() : nullptr),
      initial_lr_(other.initial_lr_),
      scheduled_lr_(other.scheduled_lr_),
      is_at_start_(other.is_at_start_) {}

OptimizerParamGroup::OptimizerParamGroup(OptimizerParamGroup&& other) noexcept = default;
OptimizerParamGroup::~OptimizerParamGroup() = default;

OptimizerParamGroup& OptimizerParamGroup::operator=(OptimizerParamGroup other) noexcept {
  params_ = std::move(other.params_);
  options_ = std::move(other.options_);
  initial_lr_ = other.initial_lr_;
  scheduled_lr_ = other.scheduled_lr_;
  is_at_start_ = other.is_at_start_;
  return *this;
}

const OptimizerOptions& OptimizerParamGroup::options() const {
  SPOOLGRAD_REQUIRE(options_, "options", "this parameter group has none; call set_options first");
  return *options_;
}

OptimizerOptions& OptimizerParamGroup::options() {
  return const_cast<OptimizerOptions&>(std::as_const(*this).options());
}

void OptimizerParamGroup::set_options(std::unique_ptr<OptimizerOptions> options) {
  options_ = std::move(options);
}

std::optional<double> OptimizerParamGroup::initial_lr() const {
  return initial_lr_ && options().get_lr() == scheduled_lr_ ? initial_lr_ : std::nullopt;
}

void OptimizerParamGroup::set_initial_lr(std::optional<double> rate, bool is_start) {
  if (rate) scheduled_lr_ = options().get_lr();
  initial_lr_ = rate;
  is_at_start_ = is_start;
}

void OptimizerParamGroup::restart_if_annealed() {
  const std::optional<double> initial = initial_lr();
  if (!initial || scheduled_lr_ != 0 || is_at_start_) return;
  options().set_lr(*initial);
  scheduled_lr_ = *initial;
}

Optimizer::Optimizer(const std::vector<OptimizerParamGroup>& groups,
                     std::unique_ptr<OptimizerOptions> defaults)
    : defaults_(std::move(defaults)) {
  SPOOLGRAD_REQUIRE(defaults_, "Optimizer", "the default options must not be null");
  defaults_->check();
  ParameterSet taken;
  for (const OptimizerParamGroup& group : groups) {
    check_new(group.params(), taken);
    for (const Tensor& parameter : group.params()) taken.insert(&parameter.impl());
    param_groups_.push_back(with_defaults(group, *defaults_));
  }
}

Optimizer::Optimizer(std::vector<Tensor> params, std::unique_ptr<OptimizerOptions> defaults)
    : Optimizer({OptimizerParamGroup(std::move(params))}, std::move(defaults)) {}

Optimizer::Optimizer(Optimizer&& other) noexcept = default;
Optimizer& Optimizer::operator=(Optimizer&& other) noexcept = default;
Optimizer::~Optimizer() = default;

void Optimizer::zero_grad(bool set_to_none) {
  for (const OptimizerParamGroup& group : param_groups_) {
    for (const Tensor& parameter : group.params()) detail::clear_gradient(parameter, set_to_none);
  }
}

void Optimizer::add_param_group(const OptimizerParamGroup& group) {
  check_new(group.params(), set_of(parameters()));
  param_groups_.push_back(with_defaults(group, *defaults_));
}

void Optimizer::add_parameters(const std::vector<Tensor>& params) {
  if (param_groups_.empty()) return add_param_group(params);
  check_new(params, set_of(parameters()));
  std::vector<Tensor>& first = param_groups_.front().params();
  first.insert(first.end(), params.begin(), params.end());
}

void Optimizer::save(serialize::OutputArchive& /*archive*/) const { fail_unknown_state("save"); }
void Optimizer::load(serialize::InputArchive& /*archive*/) { fail_unknown_state("load"); }

Optimizer::StateMap& Optimizer::state() {
  return const_cast<StateMap&>(std::as_const(*this).state());
}

std::vector<Tensor> Optimizer::parameters() const {
  std::vector<Tensor> all;
  for (const OptimizerParamGroup& group : param_groups_) {
    all.insert(all.end(), group.params().begin(), group.params().end());
  }
  return all;
}

serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const Optimizer& optimizer) {
  optimizer.save(archive);
  return archive;
}

serialize::InputArchive& operator>>(serialize::InputArchive& archive, Optimizer& optimizer) {
  optimizer.load(archive);
  return archive;
}

}  // namespace spoolgrad::optim
