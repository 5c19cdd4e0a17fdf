#include <spoolgrad/nn/any_module.h>
#include <spoolgrad/nn/detail/clone_scope.h>

#include <algorithm>

#include "core/src/type_name.h"

namespace spoolgrad::detail {

void fail_input_count(const nn::Module& module, size_t given) {
  fail_in("forward", module.name(), " cannot be called with ", given,
          given == 1 ? " argument" : " arguments");
}

void fail_input_type(const nn::Module& module, size_t position, const std::type_info& expected,
                     const std::type_info& given) {
  fail_in("forward", "argument ", position, " of ", module.name(), " must be a ",
          type_name(expected), ", but it is a ", type_name(given));
}

void fail_output_type(const std::type_info& expected, const std::type_info& given) {
  fail_in("forward", "the module returns a ", type_name(given), ", not a ", type_name(expected),
          "; name that type, as in forward<Type>(input)");
}

void fail_module_type(const nn::Module& module, const std::type_info& expected) {
  fail("the module is a ", type_name(typeid(module)), ", not a ", type_name(expected));
}

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

const std::type_info& AnyModule::type_info() const {
  const Module& module = checked();
  return typeid(module);
}

AnyModule AnyModule::clone(const std::optional<Device>& device) const {
  AnyModule copy = *this;
  if (is_empty()) return copy;
  const Module& original = *module_;
  copy.module_ = detail::CloneScope().clone(original, device);
  // call_ assumes that the clone has the same type.
  const Module& result = copy.checked();
  SPOOLGRAD_REQUIRE(typeid(result) == typeid(original), "clone", original.name(),
                    " inherits a clone() that makes a ", result.name(), "; override it");
  return copy;
}

std::vector<AnyValue> AnyModule::with_defaults(Module& module, AnyValue* inputs, size_t count) {
  std::vector<AnyValue> all;
  for (auto& [position, value] : module.default_arguments()) {
    if (position != std::max(count, all.size())) continue;
    if (all.empty()) all.assign(inputs, inputs + count);
    all.push_back(std::move(value));
  }
  return all;
}

}  // namespace spoolgrad::nn
