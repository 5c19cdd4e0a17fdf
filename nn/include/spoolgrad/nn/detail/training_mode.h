#pragma once

#include <memory>

namespace spoolgrad::detail {

/// A module's training flag. It is in a shared_ptr, so that a captured step can still check it
/// after the module has moved or been destroyed.
class TrainingMode {
 public:
  TrainingMode();
  TrainingMode(const TrainingMode& other) noexcept;
  TrainingMode& operator=(const TrainingMode& other) noexcept;

  bool is_training() const noexcept;
  void set(bool training) noexcept;

 private:
  std::shared_ptr<bool> flag_;
};

}  // namespace spoolgrad::detail
