#include <spoolgrad/nn/modules/module_dict.h>

#include <ostream>

#include "nn/src/member_name.h"

namespace spoolgrad::nn {

ModuleDictImpl::ModuleDictImpl() = default;
ModuleDictImpl::ModuleDictImpl(const Items& modules) { update(modules); }
ModuleDictImpl::ModuleDictImpl(const OrderedDict<std::string, std::shared_ptr<Module>>& modules)
    : ModuleDictImpl(modules.pairs()) {}

void ModuleDictImpl::update(const Items& modules) {
  // All are checked first, so that a call that throws has changed nothing.
  for (const auto& [key, module] : modules) {
    detail::check_member_name("ModuleDict", key);
    check_child("ModuleDict", key, module.get());
  }
  for (const auto& [key, module] : modules) {
    if (contains(key)) {
      replace_module(key, module);
    } else {
      register_module(key, module);
    }
  }
}

std::shared_ptr<Module> ModuleDictImpl::pop(const std::string& key) {
  std::shared_ptr<Module> module = (*this)[key];
  unregister_module(key);
  return module;
}

void ModuleDictImpl::clear() { children_.clear(); }

ModuleDictImpl::Items ModuleDictImpl::items() const { return children_->pairs(); }

std::shared_ptr<Module> ModuleDictImpl::operator[](const std::string& key) const {
  SPOOLGRAD_REQUIRE(contains(key), "ModuleDict", "there is no module '", key, "'");
  return (*children_)[key];
}

std::shared_ptr<Module> ModuleDictImpl::clone(const std::optional<Device>& device) const {
  check_holds_only_children(size());
  const detail::CloneScope scope;
  auto copy = std::make_shared<ModuleDictImpl>();
  copy->train(is_training());
  for (const auto& [key, module] : items())
    copy->register_module(key, scope.clone(*module, device));
  return copy;
}

void ModuleDictImpl::pretty_print(std::ostream& out) const { out << "ModuleDict"; }

}  // namespace spoolgrad::nn
