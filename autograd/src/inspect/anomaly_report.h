#pragma once

#include <spoolgrad/autograd/anomaly_mode.h>
#include <spoolgrad/core/module_path.h>
#include <spoolgrad/core/tensor.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "core/src/layout.h"
#include "core/src/stack_trace.h"

namespace spoolgrad::detail {

/// The operation and its module as errors give them: "log (layers.0)".
inline std::string operation_in(const std::string& operation, const std::string& module) {
  return module.empty() ? operation : str(operation, " (", module, ")");
}

/// Puts an anomaly into words, line by line.
class AnomalyReport {
 public:
  /// `offending` marks the elements of `values` that are at fault, and `what` says what those are,
  /// such as "the result". `found` has the operation, the direction and the module.
  AnomalyReport(autograd::Anomaly found, const std::string& what, const Tensor& values,
                const Tensor& offending)
      : found_(std::move(found)), sizes_(values.sizes().vec()) {
    found_.element = first_marked(offending);
    text_ = str(operation_in(found_.operation, found_.module), ": ",
                found_.in_backward ? "in backward, " : "", what, ", ", values.dtype(), ' ',
                values.sizes(), ", has ", describe_marked(values, offending));
  }

  /// Describes a tensor that went into it. With `broadcasts`, a smaller one lines up with it too.
  void add_tensor(const std::string& role, const Tensor& tensor, bool broadcasts = false) {
    std::string line = str(role, ": ", tensor.dtype(), ' ', tensor.sizes());
    if (tensor.numel() == 1) {
      line += ", is " + value_at(tensor.reshape(1), 0);
    } else if (tensor.numel() > 1) {
      if (broadcasts ? broadcasts_to(tensor.sizes(), sizes_) : tensor.sizes() == sizes_) {
        line += str(", is ", value_at(tensor.expand(sizes_), found_.element), " there");
      }
      line += ", " + describe_range(tensor);
    }
    add_line(line);
  }

  void add_line(const std::string& line) { text_ += "\n  " + line; }

  /// Names the module that ran last, if the operation may be in one around it that was not seen.
  void add_earlier_call(const Scope* call) {
    const std::string path = path_of(call);
    const size_t below = found_.module.empty() ? 0 : found_.module.size() + 1;
    if (path.find('.', below) == std::string::npos) return;
    add_line(str("it ran after ", path, " (to see a module of your own here, call it as block(x), ",
                 "not block->forward(x))"));
  }

  /// Throws the AnomalyError. `stack` is that of the operation's call.
  [[noreturn]] void raise(const std::vector<uintptr_t>& stack) {
    const std::vector<SourceLine> lines = users_lines(stack);
    for (size_t i = 0; i < std::min(lines.size(), kMaxCallers); ++i) {
      add_line(str(i == 0 ? "called at " : "from ", lines[i].file, ':', lines[i].line));
    }
    if (!lines.empty()) {
      found_.file = lines[0].file;
      found_.line = lines[0].line;
    } else if (!can_trace_stacks()) {
      add_line("for the file and line, build spoolgrad with libbacktrace");
    } else if (!stack.empty()) {
      add_line("for the file and line, compile the program with -g");
    }
    throw autograd::AnomalyError(text_, std::move(found_));
  }

 private:
  static constexpr size_t kMaxCallers = 4;

  static std::vector<int64_t> first_marked(const Tensor& marks) {
    std::vector<int64_t> position(marks.dim());
    auto rest = marks.reshape(-1).to(kUInt8).argmax().item<int64_t>();
    for (int64_t dim = marks.dim() - 1; dim >= 0; --dim) {
      position[dim] = rest % marks.size(dim);
      rest /= marks.size(dim);
    }
    return position;
  }

  // A NaN's sign means nothing, and differs between processors.
  static std::string value_at(Tensor tensor, IntArrayRef position) {
    for (const int64_t index : position) tensor = tensor.select(0, index);
    const Scalar value = tensor.item();
    return value.isFloatingPoint() && std::isnan(value.toDouble()) ? "nan" : str(value);
  }

  static std::string describe_marked(const Tensor& tensor, const Tensor& marks) {
    const std::vector<int64_t> first = first_marked(marks);
    std::string text = value_at(tensor, first);
    if (tensor.dim() > 0) text += str(" at ", IntArrayRef(first));
    const int64_t others = marks.sum().item<int64_t>() - 1;
    return others > 0 ? str(text, " (and ", others, " more)") : text;
  }

  static std::string describe_range(const Tensor& tensor) {
    for (const Tensor& marks : {tensor.isnan(), tensor.isinf()}) {
      if (marks.any().item<bool>()) return "holds " + describe_marked(tensor, marks);
    }
    const Tensor real = (tensor.is_complex() ? tensor.abs() : tensor).to(kFloat64);
    return str(tensor.is_complex() ? "magnitudes " : "", "from ", real.min().item<double>(), " to ",
               real.max().item<double>());
  }

  autograd::Anomaly found_;
  std::vector<int64_t> sizes_;
  std::string text_;
};

}  // namespace spoolgrad::detail
