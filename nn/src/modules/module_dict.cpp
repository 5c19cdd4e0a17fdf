#include <spoolgrad/nn/modules/module_dict.h>

#include <ostream>

namespace spoolgrad::nn {

ModuleDictImpl::ModuleDictImpl() = default;
ModuleDictImpl::ModuleDictImpl(const Items& modules) { update(modules); }
ModuleDictImpl::ModuleDictImpl(const OrderedDict<std::string, std::shared_ptr<Module>>& modules)
    : ModuleDictImpl(modules.pairs()) {}

void ModuleDictImpl::update(const Items& modules) {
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
