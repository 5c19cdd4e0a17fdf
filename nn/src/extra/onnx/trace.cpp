#include "nn/src/extra/onnx/trace.h"

#include <spoolgrad/autograd/grad_mode.h>

#include "core/src/launch.h"
#include "core/src/observed_operation.h"
#include "nn/src/extra/onnx/contents.h"
#include "nn/src/extra/onnx/operation.h"
#include "ops/src/elementwise/promotion.h"

namespace spoolgrad::detail::onnx {
namespace {

std::string training_mode_problem(const std::string& module) {
  return str(module.empty() ? "the model" : "the module " + module,
             " is still in training mode; call eval() first");
}

/// An operation that has a counterpart becomes a call. Of any other it follows the operations
/// inside, and what its own kernels write is "unknown": an error only if an output depends on it.
class Tracer final : public Observer {
 public:
  Tracer(Trace& trace, const WeightNames& names) : trace_(trace), contents_(trace.calls, names) {}

  void run(const OnnxForward& forward, const std::vector<Tensor>& inputs) {
    for (const Tensor& input : inputs) {
      Call call{"input"};
      call.attributes.add("position", std::ssize(trace_.calls));
      contents_.note_birth(*input.impl().storage);
      contents_.write(input, contents_.add(call, input));
    }
    try {
      for (const Tensor& output : forward(inputs)) trace_.outputs.push_back(contents_.read(output));
    } catch (const std::exception&) {
      if (problem_.empty()) throw;
    }
    // Also if forward has caught the error.
    if (!problem_.empty()) throw Refusal(kExport, problem_);
  }

 private:
  void on_operation_begin(const OperationCall& call) override {
    if (depth_++ == 0) outermost_ = call.name;
    if (known_depth_ > 0) return;
    const std::string kind = call.op->formula >= 0          ? "formula"
                             : call.op->kind == Op::kCopies ? "to"
                                                            : call.op->name;
    if (kind != "split" && find_lowering(kind) == nullptr) return;
    known_depth_ = depth_;
    running_ = described(kind, call);
    if (kind == "formula") describe_formula(call);
    // What these overwrite plays no part.
    if (kind == "copy_" || kind == "fill_") running_.inputs.erase(running_.inputs.begin());
  }

  void on_results(const OperationCall& call, TensorList results) override {
    if (depth_ != known_depth_) return;
    if (call.op->kind == Op::kView) return add_views(*call.inputs[0].tensor, results);
    const bool is_copy =
        running_.kind == "to" && results[0].dtype() == call.inputs[0].tensor->dtype();
    // Whether a tensor must be made contiguous depends on its sizes, so a copy leaves no call.
    if (is_copy) return contents_.write(results[0], running_.inputs[0]);
    add_results(running_, results);
  }

  void on_operation_end() noexcept override {
    if (depth_-- == known_depth_) known_depth_ = 0;
  }

  void on_function(const OperationCall& call, TensorList results) override {
    if (known_depth_ > 0) return;
    const Call function = described(call.name, call);
    // A slice's operation has just been added, with bounds that are clamped to these sizes.
    if (function.kind == "slice") {
      trace_.calls[contents_.read(results[0])].attributes = function.attributes;
    } else {
      add_results(function, results);
    }
  }

  void on_launch(const KernelCall& call) override {
    const Call unknown{"unknown", depth_ > 0 ? outermost_ : call.name, current_module_path()};
    for (const Operand& operand : call.operands) {
      if (operand.storage == nullptr || operand.access == Access::kRead) continue;
      contents_.note_kernel(*operand.storage, unknown, known_depth_ > 0);
    }
    proceed(call);
  }

  void on_birth(Storage& storage) override { contents_.note_birth(storage); }
  void on_death(const Storage& storage) noexcept override { contents_.note_death(storage); }

  void on_write(const Tensor& destination) override {
    contents_.note_write(*destination.impl().storage);
    if (!contents_.is_old(*destination.impl().storage)) return;
    refuse(str(with_path("forward", current_module_path()), " writes to a tensor ",
               destination.sizes(),
               " that it did not make, and a file has no state; take it as an input and return the "
               "new value, or write to a clone()"));
  }

  void on_host_access(const char* operation, Storage* storage) override {
    if (known_depth_ > 0 || (storage != nullptr && contents_.allow_host(*storage))) return;
    refuse(str(with_path(operation, current_module_path()),
               " reads a tensor's values on the host, and a file cannot repeat what the program "
               "does with them; keep to tensor operations such as where, whose shapes do not "
               "depend on values"));
  }
  void on_address_use(TensorImpl& /*tensor*/) override { on_host_access("data_ptr", nullptr); }

  // It must not throw.
  void on_flag_use(const std::shared_ptr<bool>& is_training) override {
    if (!*is_training || !problem_.empty()) return;
    problem_ = training_mode_problem(current_module_path()) +
               ", which reaches only the modules that were given to register_module";
  }

  [[noreturn]] void refuse(std::string problem) {
    if (problem_.empty()) problem_ = std::move(problem);
    throw Refusal(kExport, problem_);
  }

  Call described(std::string kind, const OperationCall& call) {
    Call described{std::move(kind), call.name, current_module_path(), {}, call.attributes()};
    for (const Input& input : call.inputs) {
      if (input.tensor != nullptr) {
        described.inputs.push_back(contents_.read(*input.tensor));
        continue;
      }
      described.inputs.push_back(std::ssize(trace_.calls));
      trace_.calls.push_back({"number", described.name, described.path});
      trace_.calls.back().attributes.add("value", *input.scalar);
    }
    return described;
  }

  void describe_formula(const OperationCall& call) {
    Promotion promotion;
    for (const Input& input : call.inputs) {
      input.tensor ? promotion.add(input.tensor->impl()) : promotion.add(*input.scalar);
    }
    running_.attributes.add("formula, promoted", call.op->formula, promotion.result());
  }

  void add_results(const Call& call, TensorList results) {
    for (size_t i = 0; i < results.size(); ++i) {
      if (!results[i].defined()) continue;
      Call one = call;
      one.attributes.add("result", i);
      contents_.write(results[i], contents_.add(std::move(one), results[i]));
      trace_.work += static_cast<double>(results[i].numel());
    }
  }

  /// Each piece of a split is a slice of its own.
  void add_views(const Tensor& base, TensorList views) {
    int64_t start = 0;
    for (const Tensor& view : views) {
      Call call = running_;
      if (call.kind == "split") {
        const int64_t dim = call.attributes.number("dim").toLong();
        const bool is_slice = view.dim() == base.dim();
        const int64_t end = start + (is_slice ? view.size(dim) : 1);
        call.kind = is_slice ? "slice" : "select";
        call.attributes.add("start, end, stride, index", start, end, 1, start);
        start = end;
      }
      contents_.add_view(view, base, contents_.add(std::move(call), view));
    }
  }

  Trace& trace_;
  Contents contents_;
  /// How many operations are running, and which of them is `running_`; 0 for none.
  int depth_ = 0, known_depth_ = 0;
  Call running_;
  const char* outermost_ = "";
  std::string problem_;
};

}  // namespace

Trace trace(const OnnxForward& forward, const std::vector<Tensor>& inputs,
            const WeightNames& names) {
  const NoGradGuard no_grad;
  Trace traced;
  Tracer(traced, names).run(forward, inputs);
  return traced;
}

std::string with_path(const std::string& name, const std::string& path) {
  return path.empty() ? name : str(name, " (in ", path, ")");
}

void refuse_training_mode(const std::string& module) {
  throw Refusal(kExport, training_mode_problem(module));
}

}  // namespace spoolgrad::detail::onnx
