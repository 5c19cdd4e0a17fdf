#pragma once

#include <spoolgrad/nn/detail/tensors_in.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/options.h>

#include <functional>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace spoolgrad {

/// The options of export_onnx.
struct OnnxOptions {
  using Names = std::vector<std::string>;

  /// By default "input" and "output", or "input_0", "input_1" and so on if there are several.
  SPOOLGRAD_ARG(Names, input_names);
  SPOOLGRAD_ARG(Names, output_names);

 public:
  /// For each input, names for its dimensions from the first on. A dimension with a name may have
  /// any size, and equal names mean equal sizes; "" is fixed. `{{"batch", "time"}, {"batch"}}` is
  /// for two inputs, and `{}` fixes everything. By default the first dimension is "batch".
  OnnxOptions& dynamic_dims(std::vector<Names> names);
  const std::optional<std::vector<Names>>& dynamic_dims() const { return dynamic_dims_; }

 private:
  std::optional<std::vector<Names>> dynamic_dims_;
};

namespace detail {

using OnnxForward = std::function<std::vector<Tensor>(std::vector<Tensor>)>;

/// `module` may be null.
void export_onnx(const OnnxForward& forward, const nn::Module* module,
                 const std::vector<Tensor>& examples, const std::string& path,
                 const OnnxOptions& options);
[[noreturn]] void fail_onnx_arguments(size_t count);

inline constexpr size_t kMaxOnnxArguments = 8;

/// Unlike tensors_in, it passes over no type, since an output would be lost.
template <class Value>
void append_outputs(std::vector<Tensor>& outputs, const Value& value) {
  if constexpr (std::is_base_of_v<Tensor, Value>) {
    if (value.defined()) outputs.push_back(value);
  } else if constexpr (kIsTuple<Value>) {
    std::apply([&](const auto&... each) { (append_outputs(outputs, each), ...); }, value);
  } else if constexpr (kIsOptional<Value>) {
    if (value.has_value()) append_outputs(outputs, *value);
  } else if constexpr (requires { value.begin(); }) {
    for (const auto& each : value) append_outputs(outputs, each);
  } else {
    static_assert(sizeof(Value) == 0,
                  "export_onnx: forward must return tensors, or tuples or vectors of them; call it "
                  "from a lambda that picks those out");
  }
}

template <class Value>
std::vector<Tensor> outputs_in(const Value& value) {
  std::vector<Tensor> outputs;
  append_outputs(outputs, value);
  return outputs;
}

/// Braces keep a generic lambda from being compiled for a list, and nine fit no pair or struct.
template <class Function>
concept TakesList = requires(Function& function, Tensor x) {
  function({x, x, x, x, x, x, x, x, x});
};
template <class Module>
concept ForwardTakesList = requires(Module& model, Tensor x) {
  model.forward({x, x, x, x, x, x, x, x, x});
};

/// Calls `function` with the tensors as its arguments.
template <class Function, size_t... kEach>
std::vector<Tensor> call_with_each(Function& function, std::vector<Tensor>& tensors,
                                   std::index_sequence<kEach...> /*so_far*/ = {}) {
  constexpr size_t kCount = sizeof...(kEach);
  if constexpr (requires { function(tensors[kEach]...); }) {
    if (tensors.size() == kCount) return outputs_in(function(tensors[kEach]...));
  }
  if constexpr (kCount < kMaxOnnxArguments) {
    return call_with_each(function, tensors, std::make_index_sequence<kCount + 1>());
  } else {
    fail_onnx_arguments(tensors.size());
  }
}

template <bool kTakesList, class Function>
OnnxForward as_onnx_forward(Function& function) {
  return [&](std::vector<Tensor> tensors) {
    if constexpr (kTakesList) {
      return outputs_in(function(tensors));
    } else {
      return call_with_each(function, tensors);
    }
  };
}

}  // namespace detail

namespace no_adl {

/// Writes what `forward` computes, and its weights, as one ONNX file. It is a module, its holder
/// or its pointer, or any function of tensors, or of a std::vector of them; it returns a tensor, a
/// tuple or a vector. It is run several times, on the examples and at other sizes, and whatever
/// the file could not repeat is an error.
template <class Forward>
void export_onnx(Forward&& forward, const std::vector<Tensor>& examples, const std::string& path,
                 const OnnxOptions& options = {}) {
  if constexpr (std::is_base_of_v<nn::Module, std::remove_cvref_t<Forward>>) {
    const auto call = [&](auto&... inputs) -> decltype(forward.forward(inputs...)) {
      return forward.run_forward(std::tie(inputs...), [&] { return forward.forward(inputs...); });
    };
    detail::export_onnx(detail::as_onnx_forward<detail::ForwardTakesList<Forward>>(call), &forward,
                        examples, path, options);
  } else if constexpr (requires { static_cast<const nn::Module&>(*forward); }) {
    SPOOLGRAD_REQUIRE(forward, "export_onnx", "there is no model: the holder or pointer is empty");
    no_adl::export_onnx(*forward, examples, path, options);
  } else {
    detail::export_onnx(detail::as_onnx_forward<detail::TakesList<Forward>>(forward), nullptr,
                        examples, path, options);
  }
}

}  // namespace no_adl
}  // namespace spoolgrad
