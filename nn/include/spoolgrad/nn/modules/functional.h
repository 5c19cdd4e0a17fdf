#pragma once

#include <spoolgrad/nn/modules/stateless.h>

#include <functional>
#include <type_traits>

namespace spoolgrad::nn {

/// A function as a module: `Functional(relu)`, or `Functional(leaky_relu, 0.2)`.
class FunctionalImpl : public detail::StatelessModule<FunctionalImpl> {
 public:
  using Function = std::function<Tensor(Tensor)>;

  explicit FunctionalImpl(Function function);
  /// Calls `function(input, arguments...)`, with copies of the arguments.
  template <class Callable, class... Arguments>
  requires(sizeof...(Arguments) > 0) explicit FunctionalImpl(Callable function,
                                                             Arguments... arguments)
      : FunctionalImpl([function, ... kept = owned(std::move(arguments))](Tensor input) mutable {
          return function(input, kept...);
        }) {}

  Tensor forward_body(const Tensor& x) const { return function_(x); }
  Tensor operator()(const Tensor& input) { return forward(input); }

 private:
  /// An IntArrayRef only borrows its sizes, usually from a temporary.
  template <class T>
  static auto owned(T argument) {
    if constexpr (std::is_same_v<T, IntArrayRef>) {
      return argument.vec();
    } else {
      return argument;
    }
  }

  Function function_;
};
SPOOLGRAD_MODULE(Functional);

}  // namespace spoolgrad::nn
