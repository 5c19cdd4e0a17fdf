#include <spoolgrad/autograd/function.h>

#include <algorithm>
#include <mutex>
#include <typeindex>
#include <unordered_map>

#include "autograd/src/engine/entry.h"
#include "autograd/src/engine/leaf.h"
#include "autograd/src/engine/write.h"
#include "core/src/autocast_state.h"
#include "core/src/layout.h"
#include "core/src/type_name.h"

namespace spoolgrad {
namespace detail {
namespace {

// The name of the user's struct. Entries and storages point to it, so it is never freed.
const char* name_of(const std::type_info& type) {
  static std::mutex mutex;
  static auto* names = new std::unordered_map<std::type_index, std::string>;
  const std::lock_guard lock(mutex);
  std::string& name = (*names)[type];
  if (name.empty()) {
    name = type_name(type);
    const size_t scope = name.rfind("::", name.find('<'));
    if (scope != std::string::npos) name.erase(0, scope + 2);
  }
  return name.c_str();
}

// The position of this same tensor in a list, or the list's size.
size_t position(TensorList list, const Tensor& tensor) {
  const auto is_it = [&](const Tensor& other) { return other.is_same(tensor); };
  return std::find_if(list.begin(), list.end(), is_it) - list.begin();
}
bool contains(TensorList list, const Tensor& tensor) {
  return position(list, tensor) < list.size();
}

bool shares_memory(TensorList list, const Tensor& tensor) {
  return std::any_of(list.begin(), list.end(),
                     [&](const Tensor& other) { return may_share_memory(other, tensor); });
}

}  // namespace

// A call of a custom Function on the tape. Its inputs are the tensor arguments.
class FunctionEntry final : public Entry {
 public:
  static constexpr Op kOp{.name = "Function", .kind = Op::kCustom};

  FunctionEntry(const char* name, FunctionCall::Backward rule)
      : Entry(kOp, name), context(*this), rule_(std::move(rule)) {}

  void backward(Step& step) override {
    for (const DataTensor& data : data_tensors_) data.kept.check_version(operation);
    std::vector<Tensor> given;
    for (size_t i = 0; i < outputs.size(); ++i) {
      // The user's code may write to what it is given.
      Tensor grad = step.take_grad(i);
      if (!grad.defined() && context.materialize_grads_) grad = outputs[i].zeros();
      given.push_back(grad.defined() ? exclusive(std::move(grad)) : Tensor());
    }
    for (size_t i = 0; i < inputs.size(); ++i) needed[i] = step.needs(i);
    // What forward saved may be float32 where the gradient is not, so backward needs its autocast.
    const AutocastScope as_in_forward(autocast_);
    std::vector<Tensor> results = rule_(&context, given);
    for (DataTensor& data : data_tensors_) data.accept_write();

    while (results.size() > is_tensor.size() && !results.back().defined()) results.pop_back();
    SPOOLGRAD_CHECK(results.size() == is_tensor.size(), operation, "::backward returned ",
                    results.size(), " gradients, but forward has ", is_tensor.size(),
                    " arguments; return one for each, undefined where there is none");
    size_t input = 0;
    for (size_t argument = 0; argument < results.size(); ++argument) {
      Tensor& result = results[argument];
      SPOOLGRAD_CHECK(is_tensor[argument] || !result.defined(), operation,
                      "::backward returned a gradient for argument ", argument,
                      ", which is not a tensor");
      if (!is_tensor[argument]) continue;
      if (result.defined() && step.needs(input)) {
        check_gradient(argument, result, step.input(input));
        const bool untrack = result.requires_grad() && !GradMode::is_enabled();
        step.give(input, untrack ? result.detach() : std::move(result));
      }
      ++input;
    }
  }

  void release() override {
    Entry::release();
    data_tensors_.clear();
    std::erase_if(context.saved_data, [](const auto& item) {
      return item.second.isTensor() || item.second.isTensorList();
    });
  }

  std::vector<std::pair<std::string, Tensor>> other_saved() const override {
    std::vector<std::pair<std::string, Tensor>> named;
    for (const auto& [key, kept] : context.saved_data) {
      if (kept.isTensor()) named.emplace_back(key, kept.toTensor());
      if (!kept.isTensorList()) continue;
      for (const Tensor& tensor : kept.toTensorVector()) named.emplace_back(key, tensor);
    }
    return named;
  }

  /// Gives the tensors in saved_data the same protection as those of save_for_backward.
  void guard_saved_data() {
    for (auto& [key, kept] : context.saved_data) {
      if (kept.isTensor()) kept = guarded(kept.toTensor());
      if (!kept.isTensorList()) continue;
      std::vector<Tensor> tensors = kept.toTensorVector();
      for (Tensor& tensor : tensors) tensor = guarded(tensor);
      kept = std::move(tensors);
    }
  }

  autograd::AutogradContext context;
  std::vector<bool> is_tensor;  // for each argument
  std::vector<bool> needed;     // for each input
  size_t saved_count = 0;

 private:
  /// A tensor in saved_data. What backward reads there may be a copy.
  struct DataTensor {
    /// Backward may write to it, to collect statistics for instance.
    void accept_write() {
      const uint64_t version = kept.elements.impl().storage->version();
      if (std::exchange(kept.version, version) == version) return;
      if (!original.is_alias_of(kept.elements)) original.copy_(kept.elements);
    }

    Tensor original;
    SavedTensor kept;
  };

  Tensor guarded(const Tensor& tensor) {
    if (!tensor.defined()) return tensor;
    SavedTensor kept;
    kept.take(tensor);
    data_tensors_.push_back({make_alias(tensor), kept});
    if (kept.elements.is_alias_of(tensor)) return tensor;
    Tensor copy = make_alias(kept.elements);
    set_history(copy, history_of(tensor));
    return copy;
  }

  void check_gradient(size_t argument, const Tensor& gradient, const Signature& input) const {
    SPOOLGRAD_CHECK(gradient.device() == input.device, operation,
                    "::backward returned a gradient on ", gradient.device(), " for argument ",
                    argument, ", which is on ", input.device);
    SPOOLGRAD_CHECK(
        broadcasts_to(input.sizes, gradient.sizes()) && !isIntegralType(gradient.dtype(), true) &&
            canCast(gradient.dtype(), input.dtype),
        operation, "::backward returned a ", gradient.dtype(), " gradient ", gradient.sizes(),
        " for argument ", argument, ", which is ", input.dtype, ' ', IntArrayRef(input.sizes));
  }

  FunctionCall::Backward rule_;
  AutocastState autocast_ = autocast_state;
  std::vector<DataTensor> data_tensors_;
};

FunctionCall::FunctionCall(const std::type_info& function, Backward backward)
    : entry_(
          Ref<autograd::Node>::adopt(new FunctionEntry(name_of(function), std::move(backward)))) {}

FunctionEntry& FunctionCall::entry() const { return static_cast<FunctionEntry&>(*entry_); }
autograd::AutogradContext* FunctionCall::context() const { return &entry().context; }

void FunctionCall::add_tensor(const Tensor& tensor) {
  entry().add_input(GradMode::is_enabled() ? tensor : Tensor());
  entry().is_tensor.push_back(true);
  entry().needed.push_back(entry().inputs.back().is_valid());
  inputs_.push_back(tensor);
  versions_.push_back(tensor.defined() ? tensor._version() : 0);
}

void FunctionCall::add_other() { entry().is_tensor.push_back(false); }

void FunctionCall::add_vector(TensorList tensors) {
  SPOOLGRAD_REQUIRE(!is_recorded(std::vector<TensorRef>(tensors.begin(), tensors.end())),
                    entry().operation, "a std::vector counts as one argument with no gradient, ",
                    "but holds a tensor that requires grad; pass it as a TensorList");
  add_other();
}

void FunctionCall::check_writes(const std::vector<Tensor>& outputs) const {
  const char* name = entry().operation;
  const std::vector<Tensor>& dirty = context()->dirty_;
  const std::vector<TensorRef> inputs(inputs_.begin(), inputs_.end());
  for (const Tensor& tensor : dirty) {
    note_write(name, tensor);
    SPOOLGRAD_REQUIRE(contains(inputs_, tensor) && contains(outputs, tensor), name,
                      "a tensor given to mark_dirty must be an argument of forward, and returned");
    check_writable(name, Destination::in_place(tensor), inputs);
  }
  for (size_t i = 0; i < inputs_.size(); ++i) {
    const Tensor& input = inputs_[i];
    if (!entry().tracks(i) || input.is_leaf() || input._version() == versions_[i]) continue;
    const auto explains = [&](const Tensor& tensor) { return tensor.is_alias_of(input); };
    SPOOLGRAD_CHECK(std::any_of(dirty.begin(), dirty.end(), explains), name,
                    "::forward wrote in place to tensor argument ", i,
                    "; declare that with mark_dirty, and return it");
  }
}

// A result gets a new handle, since forward may still hold the one that it returned. If it aliases
// a tensor with another history it is copied, because a later in-place write would update only one
// of the two histories.
Tensor FunctionCall::own_handle(const Tensor& output, TensorList earlier) const {
  const bool shared = output.requires_grad() || output.impl().cut_off ||
                      shares_memory(inputs_, output) || shares_memory(earlier, output);
  return shared ? output.detach().clone() : output.detach();
}

std::vector<Tensor> FunctionCall::finish(std::vector<Tensor> outputs) {
  FunctionEntry& call = entry();
  autograd::AutogradContext& ctx = call.context;
  for (const Tensor& output : outputs) output.impl(call.operation);
  check_writes(outputs);
  if (is_any_thread_watched()) {
    // A tensor that forward wrote in place has been checked already, and its old values are gone.
    std::vector<Tensor> fresh = outputs;
    std::erase_if(fresh, [&](const Tensor& output) { return contains(ctx.dirty_, output); });
    const std::vector<Input> inputs(inputs_.begin(), inputs_.end());
    const Identity identity{FunctionEntry::kOp, call.operation};
    ObservedOperation(identity, inputs).report(fresh);
  }
  if (std::count(call.needed.begin(), call.needed.end(), true) == 0) return outputs;
  for (const Tensor& tensor : ctx.to_save_) history_of(tensor);
  call.guard_saved_data();

  std::vector<Tensor> results;
  for (const Tensor& output : outputs) {
    const bool in_place = contains(ctx.dirty_, output) && !contains(results, output);
    results.push_back(in_place ? output : own_handle(output, results));
    if (contains(ctx.non_differentiable_, output)) {
      if (in_place && output.requires_grad()) note_write(call.operation, output.detach_());
      call.outputs.emplace_back(output.impl());
    } else {
      call.add_output(results.back());
    }
  }
  for (const Tensor& tensor : ctx.to_save_) {
    const size_t output = position(outputs, tensor);
    const bool is_result = output < outputs.size() && !contains(inputs_, tensor);
    call.save(is_result ? results[output] : tensor);
  }
  call.saved_count = ctx.to_save_.size();
  ctx.to_save_ = ctx.dirty_ = ctx.non_differentiable_ = {};
  return results;
}

}  // namespace detail

autograd::variable_list autograd::AutogradContext::get_saved_variables() const {
  variable_list tensors;
  for (size_t i = 0; i < entry_.saved_count; ++i) tensors.push_back(entry_.load(i, true));
  return tensors;
}

bool autograd::AutogradContext::needs_input_grad(size_t tensor_index) const {
  SPOOLGRAD_REQUIRE(tensor_index < entry_.needed.size(), entry_.operation, "needs_input_grad(",
                    tensor_index, ") is out of range: forward has ", entry_.needed.size(),
                    " tensor arguments");
  return entry_.needed[tensor_index];
}

}  // namespace spoolgrad
