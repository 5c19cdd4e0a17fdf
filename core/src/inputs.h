#pragma once

#include <spoolgrad/core/tensor.h>

#include <algorithm>
#include <array>
#include <functional>
#include <type_traits>

namespace spoolgrad::detail {

/// A tensor argument, borrowed for the length of a call.
using TensorRef = std::reference_wrapper<const Tensor>;
using TensorRefs = ArrayRef<TensorRef>;

/// An argument that may also be a number, which never becomes a tensor.
struct Input {
  Input() = default;
  Input(const Tensor& value) : tensor(&value) {}
  Input(const Scalar& value) : scalar(&value) {}

  const Tensor* tensor = nullptr;
  const Scalar* scalar = nullptr;
};
using Inputs = ArrayRef<Input>;

template <class T>
inline constexpr bool kIsTensorList =
    std::is_same_v<T, TensorList> || std::is_same_v<T, TensorRefs>;

template <class Visit, class... Arguments>
void for_each_tensor(const Visit& visit, const Arguments&... arguments) {
  const auto visit_one = [&]<class T>(const T& argument) {
    if constexpr (std::is_same_v<T, Tensor>) visit(argument);
    if constexpr (kIsTensorList<T>) std::ranges::for_each(argument, visit);
  };
  (visit_one(arguments), ...);
}

/// The tensors among an operation's arguments. Anything else, such as a Destination, is no input.
template <class First, class... Rest>
auto inputs_among(const First& first, const Rest&... rest) {
  if constexpr (std::is_same_v<First, Inputs>) {
    return first;
  } else if constexpr (kIsTensorList<First> || (kIsTensorList<Rest> || ...)) {
    SmallVector<Input, 8> inputs;
    for_each_tensor([&](const Tensor& tensor) { inputs.emplace_back(tensor); }, first, rest...);
    return inputs;
  } else {
    std::array<Input, (std::is_same_v<First, Tensor> + ... + size_t{std::is_same_v<Rest, Tensor>})>
        inputs;
    size_t count = 0;
    for_each_tensor([&](const Tensor& tensor) { inputs[count++] = tensor; }, first, rest...);
    return inputs;
  }
}

}  // namespace spoolgrad::detail
