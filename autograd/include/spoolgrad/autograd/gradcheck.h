#pragma once

#include <spoolgrad/core/tensor.h>

#include <functional>
#include <type_traits>
#include <vector>

namespace spoolgrad::autograd {

/// A function of several tensors that returns a tensor or several.
class ListFunction {
 public:
  using List = std::vector<Tensor>;

  template <class F>
  requires(!std::is_same_v<F, ListFunction> && std::is_invocable_v<F&, const List&>)
      ListFunction(F function)
      : call_([function](const List& inputs) mutable { return as_list(function(inputs)); }) {}

  /// Calls the function, and gives its results as a list.
  List operator()(const List& inputs) const { return call_(inputs); }

 private:
  static List as_list(const Tensor& only) { return {only}; }
  static List as_list(List several) { return several; }

  std::function<List(const List&)> call_;
};

/// Two derivatives agree if |analytical - numerical| <= atol + rtol * |numerical|.
struct GradcheckOptions {
  /// The step of the finite differences.
  double eps = 1e-6;
  /// The absolute and the relative tolerance.
  double atol = 1e-5;
  double rtol = 1e-3;
  /// Whether a disagreement throws an Error, or makes the check return false.
  bool raise_exception = true;
};

/// Compares what backward gives with finite differences, for each element of each input that
/// requires grad. Those must be float64 or complex128. An error says which input and element
/// disagree, with both numbers. The inputs and their .grad() are left alone.
bool gradcheck(const ListFunction& function, const std::vector<Tensor>& inputs,
               const GradcheckOptions& options = {});

/// The same check on the gradient itself, and so on the second derivatives.
bool gradgradcheck(const ListFunction& function, const std::vector<Tensor>& inputs,
                   const GradcheckOptions& options = {});

}  // namespace spoolgrad::autograd
