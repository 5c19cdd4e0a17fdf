#pragma once

#include <spoolgrad/autograd/anomaly_mode.h>
#include <spoolgrad/core/module_path.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <string>
#include <vector>

namespace spoolgrad::detail {

/// Puts an anomaly into words, line by line.
class AnomalyReport {
 public:
  /// `offending` marks the elements of `values` that are at fault, and `what` says what those are,
  /// such as "the result". `found` has the operation, the direction and the module.
  AnomalyReport(autograd::Anomaly found, const std::string& what, const Tensor& values,
                const Tensor& offending);

  /// Describes a tensor that went into it. With `broadcasts`, a smaller one lines up with it too.
  void add_tensor(const std::string& role, const Tensor& tensor, bool broadcasts = false);
  void add_line(const std::string& line);
  /// Names the module that ran last, if the operation may be in one around it that was not seen.
  void add_earlier_call(const Scope* call);

  /// Throws the AnomalyError. `stack` is that of the operation's call.
  [[noreturn]] void raise(const std::vector<uintptr_t>& stack);

 private:
  autograd::Anomaly found_;
  std::vector<int64_t> sizes_;
  std::string text_;
};

/// The operation and its module as errors give them: "log (layers.0)".
std::string operation_in(const std::string& operation, const std::string& module);

}  // namespace spoolgrad::detail
