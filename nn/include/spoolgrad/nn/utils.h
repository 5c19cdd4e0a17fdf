#pragma once

#include <spoolgrad/core/tensor.h>

#include <memory>
#include <string_view>
#include <type_traits>
#include <utility>

namespace spoolgrad::nn {
class Module;
}

namespace spoolgrad::detail {

class Observer;

/// Until the end of the scope, the thread's new tensors get their values only when they are used.
class DeferredInit {
 public:
  DeferredInit();
  DeferredInit(const DeferredInit&) = delete;
  DeferredInit& operator=(const DeferredInit&) = delete;
  ~DeferredInit();

 private:
  Observer* recorder_;
};

}  // namespace spoolgrad::detail

// A list of parameters is a vector, a braced list, or one tensor.

namespace spoolgrad::nn::utils {

/// Scales the gradients so that their norm, as one long vector, is at most `max_norm`, and returns
/// the norm that they had. Tied weights count once.
double clip_grad_norm_(TensorList parameters, double max_norm, double norm_type = 2,
                       bool error_if_nonfinite = false);

/// The same, but the norm is a 0-dim tensor. The host reads nothing, so this can be replayed.
Tensor clip_grad_norm_async_(TensorList parameters, double max_norm, double norm_type = 2);

/// Clamps each element of the gradients to [-clip_value, clip_value].
void clip_grad_value_(TensorList parameters, double clip_value);

/// The elements of all parameters, end to end in a new vector.
Tensor parameters_to_vector(TensorList parameters);

/// The reverse. As in PyTorch, the parameters then share the memory of `vec`; where their dtype or
/// device is another, they keep that and get a copy.
void vector_to_parameters(const Tensor& vec, TensorList parameters);

/// Builds a module that is about to be loaded, without computing or storing its initial values. A
/// tensor that no load overwrites gets them when it is first used: the very ones that it would have
/// had. `M` is a holder, which is returned, or a module, which comes in a shared pointer.
template <class M, class... Arguments>
auto skip_init(Arguments&&... arguments) {
  const detail::DeferredInit deferred;
  if constexpr (std::is_base_of_v<Module, M>) {
    return std::make_shared<M>(std::forward<Arguments>(arguments)...);
  } else {
    return M(std::forward<Arguments>(arguments)...);
  }
}
/// The same for whatever a function builds: `skip_init([] { return Sequential(...); })`.
template <int&... kNoTemplateArguments, class Build>
auto skip_init(Build&& build) {
  const detail::DeferredInit deferred;
  return build();
}

namespace rnn {
/// Stacks sequences [time, ...] as [time, batch, ...], filling the short ones on the "right" or
/// "left".
Tensor pad_sequence(TensorList sequences, bool batch_first = false, double padding_value = 0,
                    std::string_view padding_side = "right");
}  // namespace rnn

}  // namespace spoolgrad::nn::utils
