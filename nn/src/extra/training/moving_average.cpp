#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/extra/moving_average.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/ternary.h>

#include <map>
#include <string>
#include <utility>

#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "core/src/log.h"
#include "core/src/observer.h"
#include "nn/src/state_reader.h"
#include "nn/src/tied_elements.h"

namespace spoolgrad::detail {

struct AverageState {
  struct Entry {
    std::string name;
    /// The position of the first entry with the same elements. That one alone has an `average`.
    size_t owner;
    bool is_buffer;
    Tensor average;
  };

  std::shared_ptr<nn::Module> model;
  bool use_buffers = false;
  std::vector<Entry> entries;
  double decay = 0;
  /// The updates so far, and 1 - decay. They are tensors so that a replayed step follows them.
  Tensor count, share;
  int times_applied = 0;
};

}  // namespace spoolgrad::detail

namespace spoolgrad::optim {
namespace {

using detail::AverageState;
using Ema = ExponentialMovingAverage;

constexpr const char* kEma = "ExponentialMovingAverage";
constexpr const char* kAveragePrefix = "module.";

/// In 16 bits, the small changes of an average would be rounded away.
ScalarType average_dtype(const Tensor& weight) { return detail::compute_dtype(weight.dtype()); }

/// A model's tensors in the order of the entries. They are looked up each time, since a model may
/// be converted, or get new layers.
std::vector<Tensor> tensors_of(const char* operation, const AverageState& state,
                               const nn::Module& model) {
  const nn::StateDict named = model.state_dict();
  SPOOLGRAD_REQUIRE(named.size() == state.entries.size(), operation, "the model has ", named.size(),
                    " tensors, but the average has ", state.entries.size(), "; make a new average");
  std::vector<Tensor> tensors;
  tensors.reserve(named.size());
  for (const AverageState::Entry& entry : state.entries) {
    const Tensor* found = named.find(entry.name);
    const IntArrayRef sizes = state.entries[entry.owner].average.sizes();
    SPOOLGRAD_REQUIRE(found != nullptr && found->sizes() == sizes, operation, "the average has '",
                      entry.name, "' ", sizes, ", but the model has ",
                      found != nullptr ? str(found->sizes()) : "none", "; make a new average");
    tensors.push_back(*found);
  }
  return tensors;
}

/// The same for the average's own model, whose ties must still hold.
std::vector<Tensor> own_tensors(const char* operation, const AverageState& state) {
  std::vector<Tensor> tensors = tensors_of(operation, state, *state.model);
  for (size_t i = 0; i < tensors.size(); ++i) {
    const size_t owner = state.entries[i].owner;
    SPOOLGRAD_REQUIRE(owner == i || detail::same_elements(tensors[i], tensors[owner]), operation,
                      "'", state.entries[i].name, "' is no longer tied to '",
                      state.entries[owner].name, "'; make a new average");
  }
  return tensors;
}

/// The averages follow a model that was moved or converted.
void follow_conversions(AverageState& state, const std::vector<Tensor>& weights) {
  state.count = state.count.to(weights[0].device());
  state.share = state.share.to(weights[0].device());
  for (size_t i = 0; i < weights.size(); ++i) {
    Tensor& average = state.entries[i].average;
    if (average.defined()) average = average.to(weights[i].device(), average_dtype(weights[i]));
  }
}

void write_averages(const char* operation, const AverageState& state,
                    const std::vector<Tensor>& targets) {
  const NoGradGuard no_grad;
  for (const Tensor& target : targets) {
    detail::check_writable(operation, detail::Destination::in_place(target), {});
  }
  for (size_t i = 0; i < targets.size(); ++i) {
    targets[i].copy_(state.entries[state.entries[i].owner].average);
  }
}

}  // namespace

Ema::ExponentialMovingAverage(nn::Module& model, double decay, bool use_buffers)
    : Ema(std::shared_ptr<nn::Module>(std::shared_ptr<void>(), &model), decay, use_buffers) {}

Ema::ExponentialMovingAverage(std::shared_ptr<nn::Module> model, double decay, bool use_buffers)
    : state_(std::make_shared<AverageState>()) {
  SPOOLGRAD_REQUIRE(model != nullptr, kEma, "the model is null");
  const nn::StateDict named = model->state_dict();
  SPOOLGRAD_REQUIRE(!named.is_empty(), kEma, model->name(), " has no parameters or buffers; ",
                    "register them before making the average");
  const Device device = named.front()->device();
  state_->count = zeros({}, TensorOptions(device).dtype(kInt64));
  state_->share = zeros({}, TensorOptions(device).dtype(kFloat64));
  set_decay(decay);

  const nn::StateDict buffers = model->named_buffers();
  std::map<detail::ElementsKey, size_t> first_users;
  for (size_t i = 0; i < named.size(); ++i) {
    const Tensor& weight = *named[i];
    const size_t first = first_users.try_emplace(detail::elements_key(weight), i).first->second;
    const bool is_tied = first != i && detail::same_elements(weight, *named[first]);
    state_->entries.push_back(
        {named[i].key(), is_tied ? first : i, buffers.contains(named[i].key()),
         is_tied ? Tensor() : weight.to(average_dtype(weight), false, /*copy=*/true)});
  }
  state_->model = std::move(model);
  state_->use_buffers = use_buffers;
}

Ema::ExponentialMovingAverage(Ema&& other) noexcept = default;
Ema& Ema::operator=(Ema&& other) noexcept = default;
Ema::~ExponentialMovingAverage() = default;

AverageState& Ema::state(const char* operation) const {
  SPOOLGRAD_REQUIRE(state_, operation, "the average was moved from");
  return *state_;
}

void Ema::update() {
  constexpr const char* kUpdate = "ExponentialMovingAverage::update";
  AverageState& own = state(kUpdate);
  SPOOLGRAD_REQUIRE(own.times_applied == 0, kUpdate, "the model has the averages in place of its ",
                    "weights; end the scope of apply() first");
  const std::vector<Tensor> weights = own_tensors(kUpdate, own);
  const NoGradGuard no_grad;
  follow_conversions(own, weights);

  Tensor share;
  for (size_t i = 0; i < weights.size(); ++i) {
    const auto& [name, owner, is_buffer, average] = own.entries[i];
    if (owner != i) continue;
    if (!detail::is_differentiable(average.dtype()) || (is_buffer && !own.use_buffers)) {
      average.copy_(weights[i]);
      continue;
    }
    if (!share.defined() || share.dtype() != average.dtype() ||
        share.device() != average.device()) {
      share = where(own.count.eq(0), 1, own.share).to(average.options());
    }
    const Tensor weight = weights[i].to(average.dtype());
    if (is_buffer) {
      // A mask may hold infinities, between which there is nothing to interpolate.
      const detail::InnerSteps may_be_infinite;
      const Tensor mixed = average.lerp(weight, share);
      average.copy_(where(mixed.isfinite(), mixed, weight));
    } else {
      average.lerp_(weight, share);
    }
  }
  own.count.add_(1);

  if (!detail::any_observer(&detail::Observer::replays_kernels)) return;
  // A replay while the averages are lent must run this code instead, and so throw.
  const auto can_replay = [watched = std::weak_ptr(state_)] {
    const std::shared_ptr<AverageState> alive = watched.lock();
    return alive != nullptr && alive->times_applied == 0;
  };
  detail::notify(&detail::Observer::on_host_state,
                 detail::HostState{can_replay, [] { return false; }});
}

int64_t Ema::n_averaged() const { return state("n_averaged").count.item<int64_t>(); }

double Ema::decay() const { return state("decay").decay; }

void Ema::set_decay(double decay) {
  SPOOLGRAD_REQUIRE(0 <= decay && decay <= 1, kEma, "decay must lie in [0, 1], but it is ", decay);
  state("set_decay").share.fill_(1 - decay);
  state_->decay = decay;
}

Ema::Applied Ema::apply() { return Applied(*this); }

Ema::Applied::Applied(Ema& average) : state_(average.state_) {
  constexpr const char* kApply = "ExponentialMovingAverage::apply";
  const std::vector<Tensor> weights = own_tensors(kApply, average.state(kApply));
  for (size_t i = 0; i < weights.size(); ++i) {
    const size_t owner = state_->entries[i].owner;
    own_values_.push_back(owner == i ? weights[i].clone() : own_values_[owner]);
  }
  write_averages(kApply, *state_, weights);
  ++state_->times_applied;
}

Ema::Applied::~Applied() {
  --state_->times_applied;
  try {
    const NoGradGuard no_grad;
    const std::vector<Tensor> weights = tensors_of(kEma, *state_, *state_->model);
    for (size_t i = 0; i < weights.size(); ++i) weights[i].copy_(own_values_[i]);
  } catch (const Error& error) {
    detail::warn(str("the model did not get its own weights back: ", error.msg()));
  }
}

void Ema::copy_to(nn::Module& model) const {
  constexpr const char* kCopyTo = "ExponentialMovingAverage::copy_to";
  const AverageState& own = state(kCopyTo);
  write_averages(kCopyTo, own, tensors_of(kCopyTo, own, model));
}

nn::StateDict Ema::state_dict() const {
  const AverageState& own = state("state_dict");
  nn::StateDict all{{"n_averaged", own.count.detach()}};
  for (const AverageState::Entry& entry : own.entries) {
    all.insert(kAveragePrefix + entry.name, own.entries[entry.owner].average.detach());
  }
  return all;
}

void Ema::load_state_dict(const nn::StateDict& saved) {
  AverageState& own = state("load_state_dict");
  follow_conversions(own, own_tensors("load_state_dict", own));
  detail::StateReader reader(saved);
  const int64_t count = reader.count("n_averaged");
  std::vector<Tensor> values;
  for (const AverageState::Entry& entry : own.entries) {
    const Tensor& average = own.entries[entry.owner].average;
    values.push_back(reader.copy(kAveragePrefix + entry.name, average.sizes(), average.dtype()));
  }
  reader.check();

  for (size_t i = 0; i < values.size(); ++i) {
    if (own.entries[i].owner == i) own.entries[i].average.copy_(values[i]);
  }
  own.count.fill_(count);
}

}  // namespace spoolgrad::optim
