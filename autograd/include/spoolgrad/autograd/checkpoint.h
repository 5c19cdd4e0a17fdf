#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstddef>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

namespace spoolgrad {
namespace detail {
std::vector<Tensor> checkpoint(std::function<std::vector<Tensor>(TensorList)> function,
                               TensorList inputs);
}

namespace autograd {

/// Returns `function(inputs...)`, a Tensor or a vector of them, without keeping the values that its
/// derivatives need. Backward calls the function again to get them, with the same random
/// numbers, and then undoes that call's writes to tensors. That trades time for memory. What the
/// function refers to must outlive backward.
template <class F, class... Tensors>
auto checkpoint(F function, const Tensors&... inputs) {
  constexpr bool kSingle =
      std::is_convertible_v<std::invoke_result_t<F&, const Tensors&...>, Tensor>;
  auto on_list = [function]<size_t... I>(std::index_sequence<I...>) {
    return [function = function]([[maybe_unused]] TensorList list) mutable {
      return std::vector<Tensor>{function(list[I]...)};
    };
  }
  (std::index_sequence_for<Tensors...>());
  std::vector<Tensor> outputs = detail::checkpoint(on_list, std::vector<Tensor>{inputs...});
  if constexpr (kSingle) {
    return Tensor(outputs[0]);
  } else {
    return outputs;
  }
}

}  // namespace autograd
}  // namespace spoolgrad
