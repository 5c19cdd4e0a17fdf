#pragma once

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/autograd/node.h>
#include <spoolgrad/autograd/saved_value.h>
#include <spoolgrad/core/tensor.h>

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <type_traits>
#include <typeinfo>
#include <vector>

namespace spoolgrad {
namespace detail {
class FunctionEntry;
class FunctionCall;
}  // namespace detail

namespace autograd {

/// What the forward of a custom Function leaves for its backward.
class AutogradContext {
 public:
  AutogradContext(const AutogradContext&) = delete;
  AutogradContext& operator=(const AutogradContext&) = delete;

  /// Numbers, sizes, text and tensors. Backward throws if such a tensor has been overwritten.
  std::map<std::string, IValue> saved_data;

  /// Saves tensors for get_saved_variables. Backward throws if one has been overwritten since.
  void save_for_backward(variable_list tensors) { to_save_ = std::move(tensors); }
  /// The tensors that were given to save_for_backward.
  variable_list get_saved_variables() const;

  /// Declares the inputs that forward wrote in place. It must return them too.
  void mark_dirty(const variable_list& inputs) { dirty_ = inputs; }
  /// Declares the outputs that have no gradient.
  void mark_non_differentiable(const variable_list& outputs) { non_differentiable_ = outputs; }
  /// Whether backward gets zeros for an output that was not used (the default), or nothing.
  void set_materialize_grads(bool materialize) { materialize_grads_ = materialize; }

  /// Whether a gradient is wanted for a tensor argument. Other arguments are not counted.
  bool needs_input_grad(size_t tensor_index) const;

 private:
  friend class detail::FunctionEntry;
  friend class detail::FunctionCall;
  explicit AutogradContext(detail::FunctionEntry& entry) : entry_(entry) {}

  detail::FunctionEntry& entry_;
  variable_list to_save_, dirty_, non_differentiable_;
  bool materialize_grads_ = true;
};

}  // namespace autograd

namespace detail {

/// One call of a custom Function: all that does not depend on its C++ types.
class FunctionCall {
 public:
  using Backward =
      std::function<std::vector<Tensor>(autograd::AutogradContext*, std::vector<Tensor>&)>;

  FunctionCall(const std::type_info& function, Backward backward);

  /// A TensorList counts as one argument for each of its tensors.
  template <class T>
  void add_argument(const T& argument) {
    if constexpr (std::is_same_v<T, Tensor>) {
      add_tensor(argument);
    } else if constexpr (std::is_same_v<T, std::optional<Tensor>>) {
      argument && argument->defined() ? add_tensor(*argument) : add_other();
    } else if constexpr (std::is_same_v<T, std::vector<Tensor>>) {
      add_vector(argument);
    } else if constexpr (std::is_same_v<T, TensorList>) {
      for (const Tensor& tensor : argument) add_tensor(tensor);
    } else {
      add_other();
    }
  }

  autograd::AutogradContext* context() const;
  /// Puts the call on the tape, and returns the outputs with their history.
  std::vector<Tensor> finish(std::vector<Tensor> outputs);

 private:
  void add_tensor(const Tensor& tensor);
  void add_vector(TensorList tensors);
  void add_other();
  void check_writes(const std::vector<Tensor>& outputs) const;
  Tensor own_handle(const Tensor& output, TensorList earlier) const;
  FunctionEntry& entry() const;

  Ref<autograd::Node> entry_;
  std::vector<Tensor> inputs_;
  std::vector<int64_t> versions_;
};

}  // namespace detail

namespace autograd {

/// The base of an operation with a derivative of your own:
///
///   struct Cube : Function<Cube> {
///     static Tensor forward(AutogradContext* ctx, const Tensor& x);
///     static tensor_list backward(AutogradContext* ctx, const tensor_list& grads);
///   };
///
/// forward returns a Tensor or a tensor_list. backward returns one gradient for each argument of
/// forward, undefined for those that are not tensors. Call it as `Cube::apply(x)`.
template <class T>
struct Function {
  /// Runs forward and puts the call on the tape.
  template <class... Args>
  static auto apply(Args&&... args) {
    detail::FunctionCall call(typeid(T), &T::backward);
    (call.add_argument(args), ...);
    auto result = [&] {
      const NoGradGuard no_grad;
      return T::forward(call.context(), std::forward<Args>(args)...);
    }();
    if constexpr (std::is_same_v<decltype(result), Tensor>) {
      tensor_list only;
      only.push_back(std::move(result));
      return Tensor(call.finish(std::move(only))[0]);
    } else {
      return call.finish(std::move(result));
    }
  }
};

}  // namespace autograd
}  // namespace spoolgrad
