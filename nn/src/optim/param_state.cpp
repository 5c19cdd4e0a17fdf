#include <spoolgrad/nn/optim/param_state.h>
#include <spoolgrad/ops/creation.h>

#include "core/src/type_name.h"
#include "nn/src/state_reader.h"

namespace spoolgrad::detail {

StepCount::StepCount(const StepCount& other) { set(other.value()); }

StepCount& StepCount::operator=(const StepCount& other) {
  if (this != &other) set(other.value());
  return *this;
}

StepCount::~StepCount() = default;

int64_t& StepCount::value() const {
  if (counter_.defined() && !is_written()) value_ = fetched_ = counter_.item<int64_t>();
  return value_;
}

void StepCount::set(int64_t value) {
  value_ = value;
  is_set_ = true;
}

const Tensor& StepCount::counter(Device device) {
  if (counter_.defined() && !is_written()) return counter_;
  SPOOLGRAD_REQUIRE(0 <= value_ && value_ <= StateReader::kMaxSteps, "state",
                    "a step must lie between 0 and ", StateReader::kMaxSteps, ", but it is ",
                    value_);
  if (counter_.defined()) {
    counter_.fill_(value_);
  } else {
    counter_ = full({}, value_, TensorOptions(device).dtype(kInt64));
  }
  fetched_ = value_;
  is_set_ = false;
  return counter_;
}

void StepCount::follow(const Tensor& counter, bool has_advanced) {
  counter_ = counter;
  // For a program that has kept the reference from step().
  value_ = fetched_ += has_advanced ? 1 : 0;
  is_set_ = false;
}

}  // namespace spoolgrad::detail

namespace spoolgrad::optim {

std::unique_ptr<OptimizerParamState> OptimizerParamState::clone() const {
  detail::fail_in("clone", "derive ", detail::type_name(typeid(*this)),
                  " from OptimizerCloneableParamState");
}

detail::StateSlots OptimizerParamState::slots() { return {}; }

detail::StateSlots SGDParamState::slots() {
  return {&step_, {&momentum_buffer_}, {"momentum_buffer"}, /*shows_step=*/false};
}

detail::StateSlots AdamParamState::slots() {
  return {&step_,
          {&exp_avg_, &exp_avg_sq_, &max_exp_avg_sq_},
          {"exp_avg", "exp_avg_sq", "max_exp_avg_sq"}};
}

detail::StateSlots AdamWParamState::slots() {
  return {&step_,
          {&exp_avg_, &exp_avg_sq_, &max_exp_avg_sq_},
          {"exp_avg", "exp_avg_sq", "max_exp_avg_sq"}};
}

detail::StateSlots RMSpropParamState::slots() {
  return {&step_,
          {&square_avg_, &grad_avg_, &momentum_buffer_},
          {"square_avg", "grad_avg", "momentum_buffer"}};
}

detail::StateSlots AdagradParamState::slots() { return {&step_, {&sum_}, {"sum"}}; }

}  // namespace spoolgrad::optim
