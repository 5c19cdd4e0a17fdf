#include <spoolgrad/nn/module.h>

#include <ostream>
#include <string_view>
#include <utility>

#include "autograd/src/engine/mistakes.h"
#include "core/src/dtypes.h"
#include "core/src/log.h"
#include "core/src/type_name.h"
#include "nn/src/gradients.h"
#include "nn/src/member_name.h"

namespace spoolgrad::nn {
namespace {

using NamedTensors = OrderedDict<std::string, Tensor>;
using ModulePtr = std::shared_ptr<Module>;

std::string join_path(const std::string& prefix, const std::string& name) {
  return prefix.empty() ? name : prefix + "." + name;
}

template <class Dict>
void check_new_name(const char* operation, const std::string& name, const Dict& taken) {
  detail::check_member_name(operation, name);
  SPOOLGRAD_REQUIRE(!taken.contains(name), operation, "the name '", name, "' is taken");
}

/// The one walk over a tree of modules: each descendant with its path, parents first.
void visit_descendants(const Module& root, const std::string& prefix,
                       const std::function<void(const std::string&, const ModulePtr&)>& visit) {
  // The list is a copy, so `visit` may register and replace children.
  for (const auto& child : root.named_children()) {
    const std::string path = join_path(prefix, child.key());
    visit(path, *child);
    visit_descendants(**child, path, visit);
  }
}

void print_tree(std::ostream& out, const Module& module, const std::string& indent) {
  module.pretty_print(out);
  const auto children = module.named_children();
  if (children.is_empty()) return;
  out << "(\n";
  for (const auto& child : children) {
    out << indent << "  (" << child.key() << "): ";
    print_tree(out, **child, indent + "  ");
    out << '\n';
  }
  out << indent << ')';
}

}  // namespace

Module::Module() : parameters_("Parameter"), buffers_("Buffer") {}
Module::Module(std::string name) : Module() { name_ = std::move(name); }
Module::Module(const Module& other) = default;
Module::Module(Module&& other) noexcept = default;
Module& Module::operator=(const Module& other) = default;
Module& Module::operator=(Module&& other) noexcept = default;
Module::~Module() = default;

std::string Module::name() const {
  if (name_) return *name_;
  constexpr std::string_view kBuiltIn = "spoolgrad::nn::";
  const std::string type = detail::type_name(typeid(*this));
  return type.starts_with(kBuiltIn) ? "torch::nn::" + type.substr(kBuiltIn.size()) : type;
}

// Registration.

void Module::check_child(const char* operation, const std::string& name,
                         const Module* child) const {
  SPOOLGRAD_REQUIRE(child != nullptr, operation, "the module for '", name, "' is null");
  child->apply([&](const Module& descendant) {
    SPOOLGRAD_REQUIRE(&descendant != this, operation, "'", name,
                      "' would make the module a part of itself");
  });
}

Tensor& Module::register_parameter(std::string name, Tensor tensor, bool requires_grad) {
  check_new_name("register_parameter", name, parameters_);
  tensor = tensor_to_register(&Module::parameters_, name, std::move(tensor));
  if (tensor.defined()) {
    tensor.requires_grad_(requires_grad);
  } else if (requires_grad) {
    detail::warn(str("register_parameter: '", name, "' is undefined, so it cannot require grad"));
  }
  children_.claim(tensor, name);
  return parameters_.insert(std::move(name), std::move(tensor));
}

Tensor& Module::register_buffer(std::string name, Tensor tensor, bool persistent) {
  check_new_name("register_buffer", name, buffers_);
  tensor = tensor_to_register(&Module::buffers_, name, std::move(tensor));
  if (!persistent) unsaved_buffers_.insert(name);
  children_.claim(tensor, name);
  return buffers_.insert(std::move(name), std::move(tensor));
}

Tensor& Module::set_parameter(const std::string& name, Tensor tensor) {
  children_.claim(tensor, name);
  if (Tensor* place = parameters_.find(name)) return *place = std::move(tensor);
  return parameters_.insert(name, std::move(tensor));
}

Tensor& Module::replace_buffer(const std::string& name, Tensor tensor) {
  Tensor& place = buffers_[name];
  children_.claim(tensor, name);
  return place = std::move(tensor);
}

void Module::update_buffers() {}

ModulePtr Module::add_child(const std::string& name, ModulePtr child) {
  check_new_name("register_module", name, *children_);
  check_child("register_module", name, child.get());
  child = child_to_register(name, std::move(child));
  set_child(name, child);
  return child;
}

void Module::replace_child(const std::string& name, ModulePtr child) {
  check_can_remove_child("replace_module");
  check_child("replace_module", name, child.get());
  SPOOLGRAD_CHECK(children_->contains(name), "Submodule '", name, "' is not defined");
  set_child(name, std::move(child));
}

void Module::set_child(const std::string& name, ModulePtr child) {
  child->claim_tensors();
  children_.set(name, std::move(child));
}

void Module::claim_tensors() const {
  for (const auto& tensor : parameters_) children_.claim(*tensor, tensor.key());
  for (const auto& tensor : buffers_) children_.claim(*tensor, tensor.key());
}

void Module::unregister_module(const std::string& name) {
  check_can_remove_child("unregister_module");
  children_.erase(name);
}

void Module::check_can_remove_child(const char* /*operation*/) const {}

Module::DefaultArguments Module::default_arguments() { return {}; }

// Walking the tree.

NamedTensors Module::named_tensors(NamedTensors Module::*kind, bool recurse) const {
  NamedTensors all((this->*kind).key_description());
  const auto collect = [&](const std::string& path, const Module& module) {
    const_cast<Module&>(module).update_buffers();
    for (const auto& tensor : module.*kind) {
      if (tensor->defined()) all.insert(join_path(path, tensor.key()), *tensor);
    }
  };
  if (recurse) {
    apply(collect);
  } else {
    collect("", *this);
  }
  return all;
}

NamedTensors Module::named_parameters(bool recurse) const {
  NamedTensors all = named_tensors(&Module::parameters_, recurse);
  // A layer may list its own to initialise them, which says nothing of the program.
  if (recurse) {
    for (const auto& parameter : all) detail::note_known(*parameter);
  }
  return all;
}
std::vector<Tensor> Module::parameters(bool recurse) const {
  return named_parameters(recurse).values();
}

NamedTensors Module::named_buffers(bool recurse) const {
  return named_tensors(&Module::buffers_, recurse);
}
std::vector<Tensor> Module::buffers(bool recurse) const { return named_buffers(recurse).values(); }

OrderedDict<std::string, ModulePtr> Module::named_children() const { return *children_; }
std::vector<ModulePtr> Module::children() const { return children_->values(); }

ModulePtr Module::shared_self() const {
  const std::shared_ptr<const Module> self = weak_from_this().lock();
  SPOOLGRAD_CHECK(self, name(), " is not in a shared_ptr, so there is no pointer to list: make it ",
                  "with std::make_shared, pass include_self = false, or apply a function of ",
                  "Module&");
  return std::const_pointer_cast<Module>(self);
}

OrderedDict<std::string, ModulePtr> Module::named_modules(const std::string& name_prefix,
                                                          bool include_self) const {
  OrderedDict<std::string, ModulePtr> all("Module");
  const auto collect = [&](const std::string& path, const ModulePtr& module) {
    all.insert(path, module);
  };
  if (include_self) collect(name_prefix, shared_self());
  visit_descendants(*this, name_prefix, collect);
  return all;
}
std::vector<ModulePtr> Module::modules(bool include_self) const {
  return named_modules("", include_self).values();
}

void Module::apply(const std::function<void(const std::string&, Module&)>& function,
                   const std::string& name_prefix) {
  function(name_prefix, *this);
  visit_descendants(*this, name_prefix,
                    [&](const std::string& path, const ModulePtr& each) { function(path, *each); });
}

void Module::apply(const std::function<void(const std::string&, const Module&)>& function,
                   const std::string& name_prefix) const {
  const_cast<Module*>(this)->apply(
      [&](const std::string& path, Module& each) { function(path, each); }, name_prefix);
}

void Module::apply(const std::function<void(const std::string&, const ModulePtr&)>& function,
                   const std::string& name_prefix) const {
  function(name_prefix, shared_self());
  visit_descendants(*this, name_prefix, function);
}

void Module::apply(const std::function<void(Module&)>& function) {
  apply([&](const std::string& /*path*/, Module& each) { function(each); });
}
void Module::apply(const std::function<void(const Module&)>& function) const {
  apply([&](const std::string& /*path*/, const Module& each) { function(each); });
}
void Module::apply(const std::function<void(const ModulePtr&)>& function) const {
  apply([&](const std::string& /*path*/, const ModulePtr& each) { function(each); });
}

// Changing the tree. A virtual function calls itself on the children, which may have overridden it.

void Module::train(bool on) {
  for (const auto& child : *children_) (*child)->train(on);
  mode_.set(on);
}

void Module::zero_grad(bool set_to_none) {
  for (const auto& child : *children_) (*child)->zero_grad(set_to_none);
  for (const auto& parameter : parameters_) {
    if (parameter->defined()) detail::clear_gradient(*parameter, set_to_none);
  }
}

Module& Module::requires_grad_(bool requires_grad) {
  const auto set = [&](const Tensor& tensor) {
    if (tensor.defined() && tensor.is_leaf() && detail::is_differentiable(tensor.dtype())) {
      tensor.requires_grad_(requires_grad);
    }
  };
  apply([&](Module& module) {
    for (const auto& parameter : module.parameters_) {
      set(*parameter);
      // After `head->weight = embedding->weight`, that is the tensor that forward reads.
      if (const Tensor* used = module.assigned_in_place_of(parameter.key(), *parameter)) set(*used);
    }
  });
  return *this;
}

// Printing and archives.

void Module::pretty_print(std::ostream& out) const { out << name(); }

std::ostream& operator<<(std::ostream& out, const Module& module) {
  print_tree(out, module, "");
  return out;
}

serialize::OutputArchive& operator<<(serialize::OutputArchive& archive, const ModulePtr& module) {
  SPOOLGRAD_REQUIRE(module, "save", "the module is null");
  module->save(archive);
  return archive;
}

serialize::InputArchive& operator>>(serialize::InputArchive& archive, const ModulePtr& module) {
  SPOOLGRAD_REQUIRE(module, "load", "the module is null; make one to load into");
  module->load(archive);
  return archive;
}

}  // namespace spoolgrad::nn
