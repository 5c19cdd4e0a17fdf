#include <spoolgrad/nn/module.h>

#include <typeinfo>
#include <utility>

// What happens around a module's forward: its hooks run, and an error gets the module's path.

namespace spoolgrad::nn {
namespace {

/// An error that names its module already, so that the modules around that one let it pass.
struct LocatedError : Error {
  using Error::Error;
};

/// The shapes of the inputs, unless the message gives them all.
std::string shapes_note(const std::string& message, TensorList inputs) {
  std::string shapes;
  bool is_news = false;
  for (const Tensor& input : inputs) {
    const std::string shape = str(input.sizes());
    is_news = is_news || message.find(shape) == std::string::npos;
    shapes += (shapes.empty() ? "" : ", ") + shape;
  }
  return is_news ? str(" (the module was given ", shapes, ")") : "";
}

}  // namespace

unsigned Module::register_forward_hook(ForwardHook hook) {
  SPOOLGRAD_REQUIRE(hook, "register_forward_hook", "the hook is empty");
  hooks_.push_back({next_hook_id_, std::make_shared<ForwardHook>(std::move(hook))});
  return next_hook_id_++;
}

void Module::remove_forward_hook(unsigned id) {
  const size_t removed = std::erase_if(hooks_, [&](const Hook& hook) { return hook.id == id; });
  SPOOLGRAD_REQUIRE(removed > 0, "remove_forward_hook", name(), " has no hook number ", id);
}

void Module::run_hooks(TensorList inputs, TensorList outputs) const {
  // The list is a copy, so a hook may add and remove hooks.
  for (const Hook& hook : std::vector<Hook>(hooks_)) {
    (*hook.function)(const_cast<Module&>(*this), inputs, outputs);
  }
}

void Module::throw_with_path(const Error& error, TensorList inputs) {
  // An error of a derived type must keep that type for whoever catches it.
  if (typeid(error) != typeid(Error)) return;
  const std::string path = current_module_path();
  if (path.empty()) return;
  const std::string operation = error.operation().empty() ? "forward" : error.operation();
  throw LocatedError(str(operation, " (", path, ")"),
                     error.problem() + shapes_note(error.problem(), inputs), &error);
}

}  // namespace spoolgrad::nn
