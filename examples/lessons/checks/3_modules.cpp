#include "tensors.h"

namespace course {
namespace {

void check_modules() {
  seed_tensors();
  const int width = whole(3, 9);
  nn::AnyModule residual = make_residual(width);
  const auto named = residual.ptr()->named_parameters();
  for (const char* name : {"first.weight", "first.bias", "second.weight", "second.bias", "scale"}) {
    require(named.contains(name) && named[name].requires_grad(),
            "The module should have a parameter '", name,
            "'. Give a layer to register_module, and a tensor to register_parameter.");
    nn::init::normal_(named[name]);
  }
  require(named.size() == 5, "The module should have 5 parameters, not ", named.size(), '.');
  const Tensor x = randn({8, width});
  const Tensor hidden = relu(linear(x, named["first.weight"], named["first.bias"]));
  expect("With new values in the parameters, the result", residual.forward(x),
         x + named["scale"] * linear(hidden, named["second.weight"], named["second.bias"]),
         "forward must use the very layers and tensor that were registered.");
}

const Check kModules(3, check_modules);

}  // namespace
}  // namespace course
