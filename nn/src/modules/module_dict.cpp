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

ModuleDictImpl::Items ModuleDictImpl::items() const { return named_children().pairs(); }

std::shared_ptr<Module> ModuleDictImpl::operator[](const std::string& key) const {
  SPOOLGRAD_CHECK(contains(key), "ModuleDict: there is no module '", key, "'");
  return named_children()[key];
}

std::shared_ptr<Module> ModuleDictImpl::clone(const std::optional<Device>& device) const {
  SPOOLGRAD_CHECK(parameters(false).empty() && buffers(false).empty(), "clone: ", name(),
                  " holds more than its modules; override clone()");
  auto copy = std::make_shared<ModuleDictImpl>();
  copy->train(is_training());
  for (const auto& [key, module] : items()) copy->register_module(key, module->clone(device));
  return copy;
}

void ModuleDictImpl::pretty_print(std::ostream& out) const { out << "ModuleDict"; }

}  // namespace spoolgrad::nn
