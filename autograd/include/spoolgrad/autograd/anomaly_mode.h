#pragma once

#include <spoolgrad/core/error.h>

#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace spoolgrad {
namespace detail {
class Observer;
}

namespace autograd {

/// Where a NaN or an infinity first appeared.
struct Anomaly {
  /// Such as "log". In backward, the operation whose derivative it was.
  std::string operation;
  bool in_backward = false;
  /// The path of the module that ran the operation.
  std::string module;
  /// The position of the first offending element.
  std::vector<int64_t> element;
  /// Where the program called the operation. Empty and 0 if it has no debug information.
  std::string file;
  int line = 0;
};

/// What DetectAnomalyGuard throws. The message also gives the inputs.
class AnomalyError : public Error {
 public:
  AnomalyError(const std::string& message, Anomaly found)
      : Error(message), anomaly_(std::make_shared<const Anomaly>(std::move(found))) {}

  /// The message has its lines already.
  const char* what() const noexcept override { return what_without_backtrace(); }
  /// The facts of the message, for a program to read.
  const Anomaly& anomaly() const { return *anomaly_; }

 private:
  std::shared_ptr<const Anomaly> anomaly_;
};

/// While one lives, an operation or derivative on its thread throws an AnomalyError if it gives
/// NaN, or turns finite inputs into infinity. An infinity that is given, as in a mask, passes.
class DetectAnomalyGuard {
 public:
  /// Without `check_nan` it only says, when a derivative throws, where the operation was called.
  explicit DetectAnomalyGuard(bool check_nan = true);
  DetectAnomalyGuard(const DetectAnomalyGuard&) = delete;
  DetectAnomalyGuard& operator=(const DetectAnomalyGuard&) = delete;
  ~DetectAnomalyGuard();

 private:
  std::unique_ptr<detail::Observer> observer_;
};

}  // namespace autograd

namespace detail {
/// Gives the calling thread a guard that outlasts any scope, or takes it away.
void set_anomaly_mode(bool enabled, bool check_nan);
}  // namespace detail
}  // namespace spoolgrad
