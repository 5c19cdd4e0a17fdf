#pragma once

#include <memory>

namespace spoolgrad::detail {

/// A module's training flag. It lies apart, so that a replayed step can check it for as long as it
/// likes.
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
