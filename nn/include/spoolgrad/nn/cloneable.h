#pragma once

#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/module_holder.h>

#include <memory>
#include <optional>

namespace spoolgrad::nn {

/// Gives `Derived` a clone(). It registers all that it owns in reset(), which its constructor
/// calls.
template <class Derived>
class Cloneable : public Module {
 public:
  using Module::Module;

  /// Makes and registers the parameters, buffers and children.
  virtual void reset() = 0;

  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override {
    // A plain copy shares its tensors. Calling reset() points its members at new ones.
    const std::shared_ptr<Cloneable> copy =
        std::make_shared<Derived>(static_cast<const Derived&>(*this));
    copy->forget_registrations();
    copy->reset();
    copy->copy_state(*this, device);
    return copy;
  }

 private:
  // The parent's members already point to this object, so it is overwritten and not replaced.
  void become_clone_of(const Module& original, const std::optional<Device>& device) override {
    const std::shared_ptr<Module> copy = original.clone(device);
    const auto* same_type = dynamic_cast<const Derived*>(copy.get());
    SPOOLGRAD_CHECK(same_type != nullptr, "clone: reset() made a ", name(),
                    " where the original has a ", original.name());
    static_cast<Derived&>(*this) = *same_type;
  }
};

}  // namespace spoolgrad::nn
