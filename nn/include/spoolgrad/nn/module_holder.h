#pragma once

#include <spoolgrad/core/error.h>
#include <spoolgrad/nn/module.h>

#include <cstddef>
#include <memory>
#include <ostream>
#include <tuple>
#include <type_traits>
#include <typeinfo>
#include <utility>

namespace spoolgrad::nn {

/// A shared pointer to a module that also constructs it and calls it: `Linear layer(3, 4)` makes a
/// LinearImpl, and `layer(x)` runs its forward.
template <class Contained>
class ModuleHolder {
  /// Whether these arguments point to a module that exists, rather than describe a new one.
  template <class First, class... Rest>
  static constexpr bool kIsPointer = sizeof...(Rest) == 0 &&
                                     (std::is_convertible_v<First, std::shared_ptr<Contained>> ||
                                      std::is_base_of_v<ModuleHolder, std::remove_cvref_t<First>>);

 public:
  /// The module's class.
  using ContainedType = Contained;
  using Impl = Contained;

  /// Makes a module with no arguments.
  ModuleHolder() {
    static_assert(std::is_default_constructible_v<Contained>,
                  "this module needs arguments; to assign it later, start it with {nullptr}");
    if constexpr (std::is_default_constructible_v<Contained>) impl_ = own(new Contained());
  }
  /// An empty holder, to be assigned later.
  ModuleHolder(std::nullptr_t /*none*/) {}
  /// Holds a module that exists.
  ModuleHolder(std::shared_ptr<Contained> module) : impl_(std::move(module)) {}
  /// Passes the arguments to the module's constructor.
  template <class First, class... Rest>
  requires(!kIsPointer<First, Rest...>) explicit ModuleHolder(First&& first, Rest&&... rest) {
    constexpr bool kFits = requires {
      new Contained(std::declval<First>(), std::declval<Rest>()...);
    };
    static_assert(kFits,
                  "this module has no such constructor; give further settings as options, "
                  "as in Conv2d(Conv2dOptions(1, 8, 3).stride(1).padding(1))");
    if constexpr (kFits) {
      impl_ = own(new Contained(std::forward<First>(first), std::forward<Rest>(rest)...));
    }
  }

  /// Whether there is no module, and whether there is one.
  bool is_empty() const { return impl_ == nullptr; }
  explicit operator bool() const { return !is_empty(); }

  /// The module. These throw if the holder is empty.
  const std::shared_ptr<Contained>& ptr() const {
    SPOOLGRAD_CHECK(impl_, "this module holder is empty: assign a module to it before using it");
    return impl_;
  }
  Contained* get() const { return ptr().get(); }
  Contained* operator->() const { return get(); }
  Contained& operator*() const { return *get(); }

  /// Runs the module's forward.
  template <class... Inputs>
  decltype(auto) operator()(Inputs&&... inputs) const {
    Contained& module = *get();
    return static_cast<const Module&>(module).run_forward(
        std::tie(inputs...),
        [&]() -> decltype(auto) { return module.forward(std::forward<Inputs>(inputs)...); });
  }

  /// Indexes a container. As in libtorch, a tensor comes as a new handle, so `list[0] = x` writes
  /// to its elements.
  template <class Index>
  decltype(auto) operator[](Index&& index) const {
    using Item = decltype((*get())[std::forward<Index>(index)]);
    using Result = std::conditional_t<std::is_same_v<std::decay_t<Item>, Tensor>, Tensor, Item>;
    return static_cast<Result>((*get())[std::forward<Index>(index)]);
  }

  /// Prints the module and its children.
  friend std::ostream& operator<<(std::ostream& out, const ModuleHolder& holder) {
    return out << *holder;
  }

 protected:
  std::shared_ptr<Contained> impl_;

 private:
  /// Unlike make_shared, this compiles one control block for all types of module.
  static std::shared_ptr<Contained> own(Contained* module) {
    using Owned = std::conditional_t<std::is_convertible_v<Contained*, Module*>, Module, Contained>;
    return {std::shared_ptr<Owned>(static_cast<Owned*>(module)), module};
  }
};

/// Module::save and Module::load, as operators.
template <class M>
serialize::OutputArchive& operator<<(serialize::OutputArchive& archive,
                                     const ModuleHolder<M>& module) {
  return archive << module.ptr();
}
template <class M>
serialize::InputArchive& operator>>(serialize::InputArchive& archive,
                                    const ModuleHolder<M>& module) {
  return archive >> module.ptr();
}

}  // namespace spoolgrad::nn

namespace spoolgrad::detail {

/// A module, its holder or its shared pointer, as a shared pointer.
template <class M>
auto share_module(M module) {
  if constexpr (std::is_base_of_v<nn::Module, M>) {
    return std::make_shared<M>(std::move(module));
  } else if constexpr (requires { module.ptr(); }) {
    return module.ptr();
  } else {
    return module;
  }
}

[[noreturn]] void fail_module_type(const nn::Module& module, const std::type_info& expected);

}  // namespace spoolgrad::detail

/// Declares `Name`, the holder of a module of any type.
#define SPOOLGRAD_MODULE_IMPL(Name, ...)                            \
  class Name : public ::spoolgrad::nn::ModuleHolder<__VA_ARGS__> {  \
   public:                                                          \
    using ::spoolgrad::nn::ModuleHolder<__VA_ARGS__>::ModuleHolder; \
  }

/// Declares `Name`, the holder of the module `NameImpl`. The rarer modules have an alias instead,
/// which a program compiles only if it uses it.
#define SPOOLGRAD_MODULE(Name) SPOOLGRAD_MODULE_IMPL(Name, Name##Impl)
