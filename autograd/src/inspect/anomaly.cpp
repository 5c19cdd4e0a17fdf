#include <spoolgrad/autograd/anomaly_mode.h>

#include <algorithm>
#include <exception>
#include <utility>

#include "autograd/src/engine/write.h"
#include "autograd/src/inspect/anomaly_report.h"
#include "autograd/src/inspect/notes.h"
#include "core/src/log.h"
#include "core/src/per_thread.h"
#include "core/src/scope.h"
#include "core/src/stack_trace.h"

// What counts as an anomaly. Forward, any NaN does, and an infinity that no input explains.
// Backward, any gradient that is not finite does.

namespace spoolgrad {
namespace detail {
namespace {

bool is_all_finite(const Tensor& tensor) {
  return !tensor.defined() || isIntegralType(tensor.dtype(), true) ||
         tensor.isfinite().all().item<bool>();
}

bool has_nan(const Tensor& tensor) { return tensor.defined() && tensor.isnan().any().item<bool>(); }

std::string with_name(const std::string& role, const std::string& name) {
  return name.empty() ? role : str(role, " '", name, "'");
}

// One result of an operation.
class ResultCheck {
 public:
  // `overwritten` has the old elements of a result that was written in place.
  ResultCheck(const OperationCall& call, const Tensor& result, Tensor overwritten,
              const Scope* earlier_call)
      : operation_(call.name),
        kind_(call.op->kind),
        inputs_(call.inputs),
        result_(result),
        overwritten_(std::move(overwritten)),
        earlier_call_(earlier_call) {}

  void run() const {
    // What comes from no input, such as full() or empty(), holds what was asked for.
    if (inputs_.empty() || is_view() || is_all_finite(result_)) return;
    for (const Tensor& offending : {new_nans(), new_infinities()}) {
      if (offending.defined() && offending.any().item<bool>()) report(offending);
    }
  }

 private:
  bool is_elementwise() const { return kind_ == Op::kElementwise; }

  // A user's Function may return one too.
  bool is_view() const {
    return !overwritten_.defined() && std::ranges::any_of(inputs_, [&](const Input& input) {
      return input.tensor && input.tensor->defined() && input.tensor->is_alias_of(result_);
    });
  }

  // An input as the operation saw it.
  Tensor value_of(const Input& input) const {
    if (input.scalar != nullptr) {
      return make_tensor(operation_, {}, input.scalar->type(), kCPU).fill_(*input.scalar);
    }
    return overwritten_.defined() && input.tensor->is_same(result_) ? overwritten_ : *input.tensor;
  }

  bool was_given_nan() const {
    return std::ranges::any_of(inputs_, [&](const Input& each) { return has_nan(value_of(each)); });
  }

  Tensor new_nans() const {
    // Printing and reading a tensor copy it, and must work on one that has gone wrong.
    if (kind_ == Op::kCopies) return {};
    // A write to some elements leaves the others as they were, which may be uninitialised.
    if (!overwritten_.defined() || is_elementwise()) return result_.isnan();
    return result_.isnan().logical_and(overwritten_.isnan().logical_not());
  }

  Tensor new_infinities() const {
    if (kind_ == Op::kFills) return {};
    Tensor marks = result_.isinf();
    for (const Input& input : inputs_) {
      const Tensor value = value_of(input);
      if (is_all_finite(value)) continue;
      if (!is_elementwise()) return {};
      marks = marks.logical_and(value.isfinite());
    }
    return marks;
  }

  [[noreturn]] void report(const Tensor& offending) const {
    autograd::Anomaly found;
    found.operation = operation_;
    found.module = current_module_path();
    AnomalyReport report(std::move(found), with_name("the result", result_.name()), result_,
                         offending);
    for (size_t i = 0; i < inputs_.size(); ++i) {
      const Input& input = inputs_[i];
      if (input.scalar != nullptr) {
        report.add_line(str("input ", i, ": the number ", *input.scalar));
      } else if (input.tensor->defined()) {
        report.add_tensor(with_name(str("input ", i), input.tensor->name()), value_of(input),
                          is_elementwise());
      }
    }
    if (was_given_nan()) report.add_line("the NaN was in an input: this is where it is first used");
    report.add_earlier_call(earlier_call_);
    // The write will not be recorded, so it is undone.
    if (overwritten_.defined()) copy_elements(result_, overwritten_);
    report.raise(current_stack());
  }

  const char* operation_;
  Op::Kind kind_;
  Inputs inputs_;
  const Tensor& result_;
  Tensor overwritten_;
  const Scope* earlier_call_;
};

class AnomalyDetector final : public Inspector {
 public:
  explicit AnomalyDetector(bool checks) : checks_(checks) {}

 private:
  // A composed write may start others before it is reported, and an out= form is never reported.
  static constexpr size_t kMaxWrites = 4;

  struct OldElements {
    const TensorImpl* destination;
    const Storage* storage;
    uint64_t version;
    Tensor copy;
  };
  struct Playing {
    const Entry* entry;
    std::vector<Tensor> arrived;
    int exceptions;
    bool has_failed_check = false;
  };

  bool checks_values() const override { return checks_; }

  // What an operation or a derivative calls is an inner step, and only the outer result counts. The
  // steps of a layer count too.
  bool checks_operations() const {
    return checks_ && depth() <= 1 && playing_.empty() && !InnerSteps::are_running();
  }
  ptrdiff_t depth() const {
    return std::ssize(running_) - std::ranges::count(running_, Op::kLayer);
  }
  void on_operation_begin(const OperationCall& call) override {
    running_.push_back(call.op->kind);
    if (depth() == 1) has_written_ = false;
  }
  void on_operation_end() noexcept override {
    if (!running_.empty()) running_.pop_back();
  }

  void on_write(const Tensor& destination) override {
    if (!checks_operations() || isIntegralType(destination.dtype(), true)) return;
    // Within an operation, only the first write is to its result.
    if (depth() == 1 && std::exchange(has_written_, true)) return;
    const OwnWork own_work;
    const TensorImpl& impl = destination.impl();
    std::erase_if(writes_, [&](const OldElements& old) { return old.destination == &impl; });
    if (writes_.size() == kMaxWrites) writes_.erase(writes_.begin());
    writes_.push_back({&impl, impl.storage.get(), impl.storage->version(), destination.clone()});
  }

  Tensor take_old_elements(const Tensor& result) {
    const TensorImpl& impl = result.impl();
    const auto place = std::ranges::find(writes_, &impl, &OldElements::destination);
    if (place == writes_.end()) return {};
    const OldElements old = std::move(*place);
    writes_.erase(place);
    // The address alone is not enough: a freed tensor's address may have been reused.
    const bool is_same = old.storage == impl.storage.get() &&
                         old.version < impl.storage->version() && Signature(impl).fits(old.copy);
    return is_same ? old.copy : Tensor();
  }

  void on_results(const OperationCall& operation, TensorList results) override {
    if (!checks_operations()) return;
    const OwnWork own_work;
    const Ref<Scope> call = current_scope();
    const Ref<Scope> earlier = last_call_by(call.get());
    if (!earlier) last_call_ = call;
    for (const Tensor& result : results) {
      if (!result.defined()) continue;
      ResultCheck(operation, result, take_old_elements(result), earlier.get()).run();
    }
  }

  void on_output(Entry& entry, const Tensor& /*output*/) override {
    if (entry.outputs.size() != 1) return;
    Notes::of(entry).stack = current_stack();
    Notes::of(entry).earlier_call = last_call_by(entry.scope.get());
  }

  // The last module that `caller` has called, if any. Null stands for the program itself.
  Ref<Scope> last_call_by(const Scope* caller) const {
    Ref<Scope> call = last_call_;
    while (call && call->outer.get() != caller) call = Ref<Scope>(call->outer);
    return call;
  }

  void on_derivative_begin(const Step& step) override {
    const OwnWork own_work;
    const Entry& entry = step.entry();
    // Holding the gradients also keeps the derivative from writing over them.
    Playing& playing = playing_.emplace_back(Playing{&entry, {}, std::uncaught_exceptions()});
    if (!checks_) return;
    for (size_t i = 0; i < entry.outputs.size(); ++i) playing.arrived.push_back(step.grad(i));
    for (const Tensor& gradient : playing.arrived) {
      if (is_all_finite(gradient)) continue;
      const std::string name = output_name(entry, 0);
      const std::string what =
          name.empty() ? "its own gradient" : with_name("the gradient of", name);
      AnomalyReport report = backward_report(entry, what, gradient);
      report.add_line(
          "a sum of gradients overflowed, or a hook or the caller of backward gave this");
      raise(report, entry);
    }
  }

  void on_gradients(const Step& step) override {
    const OwnWork own_work;
    const Entry& entry = step.entry();
    if (!checks_ || !is_playing(entry)) return;
    for (size_t i = 0; i < entry.inputs.size(); ++i) {
      if (!step.needs(i) || is_all_finite(step.given(i))) continue;
      AnomalyReport report = backward_report(
          entry, with_name(str("the gradient of input ", i), name_at(entry.inputs[i])),
          step.given(i));
      for (const Tensor& gradient : playing_.back().arrived) {
        if (gradient.defined()) report.add_tensor("the gradient of the result", gradient);
      }
      for (const SavedTensor& saved : entry.saved) {
        const Tensor value = intact_value(saved);
        if (value.defined()) report.add_tensor(role_of(saved, entry), value, true);
      }
      raise(report, entry);
    }
  }

  void on_derivative_end(const Step& step) noexcept override {
    const Entry& entry = step.entry();
    if (!is_playing(entry)) return;
    const Playing& playing = playing_.back();
    if (std::uncaught_exceptions() > playing.exceptions && !playing.has_failed_check) {
      warn_of_failure(entry);
    }
    playing_.pop_back();
  }

  bool is_playing(const Entry& entry) const {
    return !playing_.empty() && playing_.back().entry == &entry;
  }

  static std::string name_at(const Edge& edge) {
    return output_name(*entry_of(edge), edge.input_nr);
  }

  static std::string role_of(const SavedTensor& saved, const Entry& entry) {
    if (saved.own_output >= 0) return "the result";
    for (size_t i = 0; saved.history.is_valid() && i < entry.inputs.size(); ++i) {
      const Edge& edge = entry.inputs[i];
      if (edge.function == saved.history.function && edge.input_nr == saved.history.input_nr) {
        return with_name(str("input ", i), name_at(edge));
      }
    }
    return "a saved tensor";
  }

  static AnomalyReport backward_report(const Entry& entry, const std::string& what,
                                       const Tensor& gradient) {
    autograd::Anomaly found;
    found.operation = entry.operation;
    found.in_backward = true;
    found.module = path_of(entry.scope.get());
    return {std::move(found), what, gradient, gradient.isfinite().logical_not()};
  }

  [[noreturn]] void raise(AnomalyReport& report, const Entry& entry) {
    playing_.back().has_failed_check = true;
    const Notes& notes = Notes::of(entry);
    if (notes.stack.empty() && !entry.is_leaf() && can_trace_stacks()) {
      report.add_line("for the file and line, run the forward pass under the guard too");
    }
    report.add_earlier_call(notes.earlier_call.get());
    report.raise(notes.stack);
  }

  static void warn_of_failure(const Entry& entry) noexcept {
    try {
      const auto lines = users_lines(Notes::of(entry).stack);
      if (lines.empty()) return;
      warn(str("backward: the derivative that failed is that of ",
               operation_in(entry.operation, path_of(entry.scope.get())), ", called at ",
               lines[0].file, ':', lines[0].line));
    } catch (...) {  // NOLINT(bugprone-empty-catch): the error that is under way matters more
    }
  }

  bool checks_;
  std::vector<Op::Kind> running_;
  bool has_written_ = false;
  Ref<Scope> last_call_;
  std::vector<OldElements> writes_;
  std::vector<Playing> playing_;  // a derivative may run a backward pass of its own
};

}  // namespace
}  // namespace detail

autograd::DetectAnomalyGuard::DetectAnomalyGuard(bool check_nan)
    : observer_(std::make_unique<detail::AnomalyDetector>(check_nan)) {}

autograd::DetectAnomalyGuard::~DetectAnomalyGuard() {
  detail::Observer::dismiss(std::move(observer_));
}

void detail::set_anomaly_mode(bool enabled, bool check_nan) {
  auto& guard = per_thread<std::unique_ptr<autograd::DetectAnomalyGuard>>();
  guard.reset();
  if (enabled) guard = std::make_unique<autograd::DetectAnomalyGuard>(check_nan);
}

}  // namespace spoolgrad
