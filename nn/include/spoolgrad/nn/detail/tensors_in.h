#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

namespace spoolgrad::detail {

template <class Value>
inline constexpr bool kIsTuple = false;
template <class... Parts>
inline constexpr bool kIsTuple<std::tuple<Parts...>> = true;
template <class First, class Second>
inline constexpr bool kIsTuple<std::pair<First, Second>> = true;

template <class Value>
inline constexpr bool kIsOptional = false;
template <class Value>
inline constexpr bool kIsOptional<std::optional<Value>> = true;

template <class Value>
void append_tensors(std::vector<Tensor>& found, const Value& value) {
  if constexpr (std::is_base_of_v<Tensor, Value>) {
    if (value.defined()) found.push_back(value);
  } else if constexpr (std::is_same_v<Value, std::vector<Tensor>> ||
                       std::is_same_v<Value, TensorList>) {
    for (const Tensor& each : value) append_tensors(found, each);
  } else if constexpr (kIsTuple<Value>) {
    std::apply([&](const auto&... each) { (append_tensors(found, each), ...); }, value);
  } else if constexpr (kIsOptional<Value>) {
    if (value.has_value()) append_tensors(found, *value);
  }
}

/// The defined tensors in a tensor, a list of them, or nested tuples and optionals.
template <class Value>
std::vector<Tensor> tensors_in(const Value& value) {
  std::vector<Tensor> found;
  append_tensors(found, value);
  return found;
}

}  // namespace spoolgrad::detail
