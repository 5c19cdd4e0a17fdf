#pragma once

#include <spoolgrad/nn/any_value.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/module_holder.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>
#include <vector>

namespace spoolgrad::detail {

[[noreturn]] void fail_input_count(const nn::Module& module, size_t given);
[[noreturn]] void fail_input_type(const nn::Module& module, size_t position,
                                  const std::type_info& expected, const std::type_info& given);

template <class... Types>
struct TypeList {
  static constexpr size_t kSize = sizeof...(Types);
};

template <class Result, class M, class... Inputs>
TypeList<Inputs...> inputs_of(Result (M::*forward)(Inputs...));
template <class Result, class M, class... Inputs>
TypeList<Inputs...> inputs_of(Result (M::*forward)(Inputs...) const);

/// The parameter types of M's forward. One that is overloaded or a template is given a tensor.
template <class M>
auto forward_inputs() {
  if constexpr (requires { inputs_of(&M::forward); }) {
    return decltype(inputs_of(&M::forward))();
  } else {
    return TypeList<Tensor>();
  }
}

/// Calls forward once all inputs have their types back. Its default arguments supply any others.
template <class M, class... Typed>
nn::AnyValue call_forward(M& module, TypeList<> /*expected*/, nn::AnyValue* /*inputs*/,
                          size_t count, Typed&&... typed) {
  if constexpr (requires { module.forward(std::forward<Typed>(typed)...); }) {
    if (count == sizeof...(Typed)) {
      return nn::AnyValue(static_cast<const nn::Module&>(module).run_forward(
          std::tie(typed...), [&] { return module.forward(std::forward<Typed>(typed)...); }));
    }
  }
  fail_input_count(module, count);
}

/// Gives the next input its type back.
template <class M, class Next, class... Rest, class... Typed>
nn::AnyValue call_forward(M& module, TypeList<Next, Rest...> /*expected*/, nn::AnyValue* inputs,
                          size_t count, Typed&&... typed) {
  constexpr size_t kPosition = sizeof...(Typed);
  if (count == kPosition) {
    return call_forward(module, TypeList<>(), inputs, count, std::forward<Typed>(typed)...);
  }
  auto* next = inputs[kPosition].try_get<std::decay_t<Next>>();
  if (next == nullptr)
    fail_input_type(module, kPosition, typeid(Next), inputs[kPosition].type_info());
  return call_forward(module, TypeList<Rest...>(), inputs, count, std::forward<Typed>(typed)...,
                      std::forward<Next>(*next));
}

}  // namespace spoolgrad::detail

namespace spoolgrad::nn {

/// A module of any type, whose forward can still be called. Types are checked when it runs.
class AnyModule {
 public:
  AnyModule() = default;
  template <std::derived_from<Module> M>
  explicit AnyModule(std::shared_ptr<M> module) : module_(std::move(module)), call_(&call<M>) {}
  template <class M>
  explicit AnyModule(const ModuleHolder<M>& module) : AnyModule(module.ptr()) {}
  template <class M>
  requires std::derived_from<std::remove_cvref_t<M>, Module>
  // NOLINTNEXTLINE(bugprone-forwarding-reference-overload): an AnyModule is no Module
  explicit AnyModule(M&& module)
      : AnyModule(std::make_shared<std::remove_cvref_t<M>>(std::forward<M>(module))) {}

  /// Holds this module from now on.
  template <std::derived_from<Module> M>
  AnyModule& operator=(std::shared_ptr<M> module) {
    *this = AnyModule(std::move(module));
    return *this;
  }

  /// Whether there is no module.
  bool is_empty() const { return module_ == nullptr; }
  /// The module's type. Throws if there is no module.
  const std::type_info& type_info() const;

  /// Runs the module's forward, which must return a `Result`.
  template <class Result = Tensor, class... Inputs>
  Result forward(Inputs&&... inputs) const {
    return any_forward(std::forward<Inputs>(inputs)...).template get<Result>();
  }

  /// The same for a result of any type. An input may be the result of another such call.
  template <class... Inputs>
  AnyValue any_forward(Inputs&&... inputs) const {
    // The spare element keeps the array from being empty.
    AnyValue erased[sizeof...(Inputs) + 1] = {AnyValue(std::forward<Inputs>(inputs))...};
    Module& module = checked();
    return call_(module, erased, sizeof...(Inputs));
  }

  /// The module, as a `T`. Throws if it is none.
  template <class T = Module>
  std::shared_ptr<T> ptr() const {
    T* typed = dynamic_cast<T*>(&checked());
    if (typed == nullptr) detail::fail_module_type(*module_, typeid(T));
    return std::shared_ptr<T>(module_, typed);
  }
  /// The same as a reference, or as a holder if `T` is one.
  template <class T>
  decltype(auto) get() const {
    if constexpr (std::is_base_of_v<Module, T>) {
      return *ptr<T>();
    } else {
      return T(ptr<typename T::ContainedType>());
    }
  }

  /// Holds a clone of the module.
  AnyModule clone(const std::optional<Device>& device = std::nullopt) const;

 private:
  template <class M>
  static AnyValue call(Module& module, AnyValue* inputs, size_t count) {
    // Only a virtual base needs the slow cast.
    M* typed = nullptr;
    if constexpr (requires { static_cast<M*>(&module); }) {
      typed = static_cast<M*>(&module);
    } else {
      typed = dynamic_cast<M*>(&module);
    }
    const auto expected = detail::forward_inputs<M>();
    std::vector<AnyValue> completed;
    if (count < expected.kSize) completed = with_defaults(module, inputs, count);
    return detail::call_forward(*typed, expected, completed.empty() ? inputs : completed.data(),
                                completed.empty() ? count : completed.size());
  }
  Module& checked() const {
    SPOOLGRAD_CHECK(module_, "this AnyModule is empty: assign a module to it before using it");
    return *module_;
  }
  /// The inputs, then the values of FORWARD_HAS_DEFAULT_ARGS that follow them; or nothing if none
  /// do.
  static std::vector<AnyValue> with_defaults(Module& module, AnyValue* inputs, size_t count);

  std::shared_ptr<Module> module_;
  AnyValue (*call_)(Module& module, AnyValue* inputs, size_t count) = nullptr;
};

/// One entry of `Sequential({{"name", module}, ...})`.
class NamedAnyModule {
 public:
  template <class M>
  NamedAnyModule(std::string name, M&& module)
      : name_(std::move(name)), module_(std::forward<M>(module)) {}

  /// The two parts.
  const std::string& name() const { return name_; }
  AnyModule& module() { return module_; }
  const AnyModule& module() const { return module_; }

 private:
  std::string name_;
  AnyModule module_;
};

}  // namespace spoolgrad::nn
