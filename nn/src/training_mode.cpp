#include <spoolgrad/nn/detail/training_mode.h>

#include "core/src/observer.h"

namespace spoolgrad::detail {

TrainingMode::TrainingMode() : flag_(std::make_shared<bool>(true)) {}
TrainingMode::TrainingMode(const TrainingMode& other) noexcept : TrainingMode() { *this = other; }

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): it copies the value, not the pointer
TrainingMode& TrainingMode::operator=(const TrainingMode& other) noexcept {
  set(other.is_training());
  return *this;
}

bool TrainingMode::is_training() const noexcept {
  notify(&Observer::on_flag_use, flag_);
  return *flag_;
}

void TrainingMode::set(bool training) noexcept {
  notify(&Observer::on_flag_use, flag_);
  *flag_ = training;
}

}  // namespace spoolgrad::detail
