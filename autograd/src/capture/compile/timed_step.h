#pragma once

#include "core/src/observer.h"

namespace spoolgrad::detail {

/// Tells a profiler of one step of a plan, unless `name` is null.
class TimedStep {
 public:
  TimedStep(const char* name, Device device) : name_(name), device_(device) {
    if (name_ != nullptr) notify(&Observer::on_plan_step_begin, name_, device_);
  }
  TimedStep(const TimedStep&) = delete;
  TimedStep& operator=(const TimedStep&) = delete;
  ~TimedStep() {
    if (name_ != nullptr) notify(&Observer::on_plan_step_end, device_);
  }

 private:
  const char* name_;
  Device device_;
};

}  // namespace spoolgrad::detail
