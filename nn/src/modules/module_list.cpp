#include <spoolgrad/nn/modules/module_list.h>

#include <ostream>
#include <string>

namespace spoolgrad::nn {

ModuleListImpl::ModuleListImpl() = default;

void ModuleListImpl::insert_shared(size_t index, const std::shared_ptr<Module>& module) {
  SPOOLGRAD_REQUIRE(index <= size(), "ModuleList", "cannot insert at ",
                    static_cast<ptrdiff_t>(index), " among ", size(), " modules");
  register_module(std::to_string(size()), module);
  modules_.insert(modules_.begin() + static_cast<ptrdiff_t>(index), module);
  if (index + 1 == size()) return;
  for (size_t i = index; i < size(); ++i) set_child(std::to_string(i), modules_[i]);
}

void ModuleListImpl::check_can_remove_child(const char* operation) const {
  detail::fail_in(operation, "a ModuleList only grows; make a new one of the modules to keep");
}

std::shared_ptr<Module> ModuleListImpl::operator[](size_t index) const {
  SPOOLGRAD_REQUIRE(index < size(), "ModuleList", "index ", static_cast<ptrdiff_t>(index),
                    " is out of range for ", size(), " modules");
  return modules_[index];
}

std::shared_ptr<Module> ModuleListImpl::clone(const std::optional<Device>& device) const {
  check_holds_only_children(size());
  const detail::CloneScope scope;
  auto copy = std::make_shared<ModuleListImpl>();
  copy->train(is_training());
  for (const auto& module : modules_) copy->push_back(scope.clone(*module, device));
  return copy;
}

void ModuleListImpl::reset() {}

void ModuleListImpl::pretty_print(std::ostream& out) const { out << "ModuleList"; }

}  // namespace spoolgrad::nn
