#include <spoolgrad/nn/extra/parameter_containers.h>

#include <ostream>
#include <utility>

namespace spoolgrad::nn {
namespace {

Tensor& register_as_it_is(Module& module, const std::string& name, const Tensor& parameter) {
  return module.register_parameter(name, parameter,
                                   parameter.defined() && parameter.requires_grad());
}

/// reset() cannot know what a container was given, so its parameters are cloned one by one.
StateDict cloned_parameters(const Module& container, StateDict parameters,
                            const std::optional<Device>& device) {
  SPOOLGRAD_REQUIRE(container.children().empty() && container.buffers().empty(), "clone",
                    container.name(), " holds more than its parameters; override clone()");
  const detail::CloneScope scope;
  for (auto& parameter : parameters) {
    if (!parameter->defined()) continue;
    const Tensor original = parameter->is_leaf() ? *parameter : parameter->detach();
    scope.clone_member(*parameter, original, device);
  }
  return parameters;
}

void print_parameters(std::ostream& out, const char* name, const StateDict& parameters) {
  out << name << '(';
  const char* separator = "";
  for (const auto& parameter : parameters) {
    out << std::exchange(separator, ", ") << parameter.key() << ": "
        << (parameter->defined() ? str(parameter->dtype(), ' ', parameter->sizes()) : "undefined");
  }
  out << ')';
}

}  // namespace

ParameterListImpl::ParameterListImpl() = default;

void ParameterListImpl::append(const Tensor& parameter) {
  register_as_it_is(*this, std::to_string(size()), parameter);
}
void ParameterListImpl::append(const StateDict::Item& item) { append(item.value()); }

size_t ParameterListImpl::size() const { return parameters_.size(); }
bool ParameterListImpl::is_empty() const { return parameters_.is_empty(); }
StateDict::Iterator ParameterListImpl::begin() { return parameters_.begin(); }
StateDict::Iterator ParameterListImpl::end() { return parameters_.end(); }
StateDict::ConstIterator ParameterListImpl::begin() const { return parameters_.begin(); }
StateDict::ConstIterator ParameterListImpl::end() const { return parameters_.end(); }

const Tensor& ParameterListImpl::at(size_t index) const {
  SPOOLGRAD_REQUIRE(index < size(), "ParameterList", "index ", static_cast<ptrdiff_t>(index),
                    " is out of range for ", size(), " parameters");
  return *parameters_[index];
}
Tensor& ParameterListImpl::at(size_t index) {
  return const_cast<Tensor&>(std::as_const(*this).at(index));
}

std::shared_ptr<Module> ParameterListImpl::clone(const std::optional<Device>& device) const {
  auto copy = std::make_shared<ParameterListImpl>();
  copy->train(is_training());
  for (const auto& parameter : cloned_parameters(*this, parameters_, device)) {
    copy->set_parameter(parameter.key(), *parameter);
  }
  return copy;
}

void ParameterListImpl::reset() {}

void ParameterListImpl::pretty_print(std::ostream& out) const {
  print_parameters(out, "ParameterList", parameters_);
}

ParameterDictImpl::ParameterDictImpl() = default;
ParameterDictImpl::ParameterDictImpl(const StateDict& parameters) { update(parameters); }

Tensor& ParameterDictImpl::insert(const std::string& key, const Tensor& parameter) {
  return register_as_it_is(*this, key, parameter);
}

// These names may hold dots, so that a dictionary can be made of a model's named_parameters().
void ParameterDictImpl::update(const StateDict& parameters) {
  SPOOLGRAD_REQUIRE(!parameters.contains(""), "ParameterDict", "the name must not be empty");
  for (const auto& parameter : parameters) set_parameter(parameter.key(), *parameter);
}

Tensor ParameterDictImpl::pop(const std::string& key) {
  Tensor parameter = get(key);
  parameters_.erase(key);
  return parameter;
}

void ParameterDictImpl::clear() { parameters_.clear(); }

std::vector<std::string> ParameterDictImpl::keys() const { return parameters_.keys(); }
std::vector<Tensor> ParameterDictImpl::values() const { return parameters_.values(); }
StateDict::Iterator ParameterDictImpl::begin() { return parameters_.begin(); }
StateDict::Iterator ParameterDictImpl::end() { return parameters_.end(); }
StateDict::ConstIterator ParameterDictImpl::begin() const { return parameters_.begin(); }
StateDict::ConstIterator ParameterDictImpl::end() const { return parameters_.end(); }

size_t ParameterDictImpl::size() const { return parameters_.size(); }
bool ParameterDictImpl::empty() const { return parameters_.is_empty(); }
bool ParameterDictImpl::contains(const std::string& key) const { return parameters_.contains(key); }

const Tensor& ParameterDictImpl::get(const std::string& key) const {
  SPOOLGRAD_REQUIRE(contains(key), "ParameterDict", "there is no parameter '", key,
                    "'; add it with insert()");
  return parameters_[key];
}
Tensor& ParameterDictImpl::get(const std::string& key) {
  return const_cast<Tensor&>(std::as_const(*this).get(key));
}

std::shared_ptr<Module> ParameterDictImpl::clone(const std::optional<Device>& device) const {
  auto copy = std::make_shared<ParameterDictImpl>(cloned_parameters(*this, parameters_, device));
  copy->train(is_training());
  return copy;
}

void ParameterDictImpl::reset() {}

void ParameterDictImpl::pretty_print(std::ostream& out) const {
  print_parameters(out, "ParameterDict", parameters_);
}

}  // namespace spoolgrad::nn
