#pragma once

#include <spoolgrad/nn/detail/clone_scope.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/module_holder.h>

#include <concepts>
#include <memory>
#include <optional>

namespace spoolgrad::detail {
// They have names because GCC 13 can get such a test wrong where it stands inside a function.
template <class Module>
concept HasWeight = std::same_as<decltype(Module::weight), Tensor>;
template <class Module>
concept HasBias = std::same_as<decltype(Module::bias), Tensor>;
}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// Gives `Derived` a clone(). `Derived` registers its parameters, buffers and children in reset(),
/// which its constructor calls, and stores what the registrations return.
template <class Derived>
class Cloneable : public Module {
 public:
  using Module::Module;

  /// Makes and registers the parameters, buffers and children.
  virtual void reset() = 0;

  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override {
    const detail::CloneScope scope;
    const auto& original = static_cast<const Derived&>(*this);
    // A plain copy shares its tensors. Calling reset() points its members at new ones.
    // make_shared and std::function would be compiled again for each module that a program uses.
    Cloneable& base = *new Derived(original);
    std::shared_ptr<Module> copy(static_cast<Module*>(&base));
    base.rerun_reset(*this, [](Module& module) { static_cast<Cloneable&>(module).reset(); });
    base.copy_state(*this, device);
    for (const char* member : {"weight", "bias"}) {
      if (const Tensor* given = assignable_member(member)) {
        scope.clone_member(const_cast<Tensor&>(*base.assignable_member(member)), *given, device);
      }
    }
    return copy;
  }

 private:
  const Tensor* assignable_member([[maybe_unused]] const std::string& name) const override {
    [[maybe_unused]] const auto& self = static_cast<const Derived&>(*this);
    if constexpr (detail::HasWeight<Derived>) {
      if (name == "weight") return &self.weight;
    }
    if constexpr (detail::HasBias<Derived>) {
      if (name == "bias") return &self.bias;
    }
    return nullptr;
  }

  void overwrite_with(const Module& other) override {
    const auto* same_type = dynamic_cast<const Derived*>(&other);
    SPOOLGRAD_REQUIRE(same_type != nullptr, "clone", "reset() made a ", name(),
                      " where the original has a ", other.name());
    static_cast<Derived&>(*this) = *same_type;
  }
};

}  // namespace spoolgrad::nn
