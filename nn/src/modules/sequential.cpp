#include <spoolgrad/nn/modules/sequential.h>

#include <ostream>

namespace spoolgrad::nn {

SequentialImpl::SequentialImpl() = default;

SequentialImpl::SequentialImpl(std::initializer_list<NamedAnyModule> modules) {
  for (const NamedAnyModule& each : modules) append(each.name(), each.module());
}

SequentialImpl::SequentialImpl(const OrderedDict<std::string, AnyModule>& modules) {
  for (const auto& each : modules) append(each.key(), each.value());
}

void SequentialImpl::append(const std::string& name, AnyModule module) {
  register_module(name, module.ptr());
  modules_.push_back(std::move(module));
}

void SequentialImpl::check_can_remove_child(const char* operation) const {
  detail::fail_in(operation, "a Sequential only grows; make a new one of the modules to keep");
}

AnyValue SequentialImpl::forward_rest(AnyValue value) {
  for (size_t i = 1; i < size(); ++i) {
    detail::ModuleFrame::select_child(i);
    value = modules_[i].any_forward(std::move(value));
  }
  return value;
}

const AnyModule& SequentialImpl::checked(size_t index) const {
  SPOOLGRAD_REQUIRE(index < size(), "Sequential", "index ", static_cast<ptrdiff_t>(index),
                    " is out of range for ", size(), " modules");
  return modules_[index];
}

std::shared_ptr<Module> SequentialImpl::operator[](size_t index) const { return ptr(index); }

std::shared_ptr<Module> SequentialImpl::clone(const std::optional<Device>& device) const {
  check_holds_only_children(size());
  const detail::CloneScope scope;
  auto copy = std::make_shared<SequentialImpl>();
  copy->train(is_training());
  const std::vector<std::string> names = named_children().keys();
  for (size_t i = 0; i < size(); ++i) copy->append(names[i], modules_[i].clone(device));
  return copy;
}

void SequentialImpl::reset() {}

void SequentialImpl::pretty_print(std::ostream& out) const { out << "Sequential"; }

Sequential::Sequential() = default;

Sequential::Sequential(std::initializer_list<NamedAnyModule> modules)
    : ModuleHolder(std::make_shared<SequentialImpl>(modules)) {}

}  // namespace spoolgrad::nn
