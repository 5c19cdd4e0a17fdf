#pragma once

#include <spoolgrad/nn/any_module.h>
#include <spoolgrad/nn/cloneable.h>

#include <concepts>
#include <initializer_list>
#include <memory>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

namespace spoolgrad::nn {

/// Runs modules one after another, each on the result of the one before.
class SequentialImpl : public Cloneable<SequentialImpl> {
  /// One SequentialImpl is copied instead.
  template <class... Modules>
  static constexpr bool kAreChildren =
      (std::is_constructible_v<AnyModule, Modules> && ...) &&
      !std::is_same_v<detail::TypeList<Modules...>, detail::TypeList<SequentialImpl&>>;

 public:
  using Iterator = std::vector<AnyModule>::iterator;
  using ConstIterator = std::vector<AnyModule>::const_iterator;

  SequentialImpl();
  /// Modules, holders or shared pointers, named by their positions.
  template <class... Modules>
  requires(kAreChildren<Modules...>) explicit SequentialImpl(Modules&&... modules)
      : SequentialImpl() {
    (push_back(std::forward<Modules>(modules)), ...);
  }
  /// Modules under names of your own.
  explicit SequentialImpl(std::initializer_list<NamedAnyModule> modules);
  explicit SequentialImpl(const OrderedDict<std::string, AnyModule>& modules);

  /// The first module takes `inputs`, and the last must return a `Result`.
  template <class Result = Tensor, class... Inputs>
  Result forward(Inputs&&... inputs) {
    return run_forward(std::tie(inputs...), [&] {
      SPOOLGRAD_REQUIRE(!is_empty(), "Sequential", "forward needs at least one module");
      AnyValue first = modules_.front().any_forward(std::forward<Inputs>(inputs)...);
      return forward_rest(std::move(first)).template get<Result>();
    });
  }

  /// Appends a module, under its position or under a name.
  template <class M>
  void push_back(M&& module) {
    append(std::to_string(size()), AnyModule(std::forward<M>(module)));
  }
  template <class M>
  void push_back(const std::string& name, M&& module) {
    append(name, AnyModule(std::forward<M>(module)));
  }
  /// Appends each module of a container, such as `*other_sequential`.
  template <class Container>
  void extend(const Container& modules) {
    // The list is copied first because it may be this very one.
    for (const AnyModule& module : std::vector<AnyModule>(modules.begin(), modules.end())) {
      push_back(module);
    }
  }

  /// How many modules there are.
  size_t size() const { return modules_.size(); }
  bool is_empty() const { return modules_.empty(); }
  /// The modules, in order.
  Iterator begin() { return modules_.begin(); }
  Iterator end() { return modules_.end(); }
  ConstIterator begin() const { return modules_.begin(); }
  ConstIterator end() const { return modules_.end(); }

  /// The module at a position, as a `T`. These throw if there is none.
  template <class T = Module>
  std::shared_ptr<T> ptr(size_t index) const {
    return checked(index).template ptr<T>();
  }
  template <class T>
  T& at(size_t index) const {
    return *ptr<T>(index);
  }
  std::shared_ptr<Module> operator[](size_t index) const;

  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;
  void reset() override;
  void pretty_print(std::ostream& out) const override;

 private:
  void append(const std::string& name, AnyModule module);
  void check_can_remove_child(const char* operation) const override;
  const AnyModule& checked(size_t index) const;
  AnyValue forward_rest(AnyValue value);

  std::vector<AnyModule> modules_;
};

/// The holder of a SequentialImpl.
class Sequential : public ModuleHolder<SequentialImpl> {
 public:
  using ModuleHolder::ModuleHolder;
  using Impl = SequentialImpl;

  Sequential();
  Sequential(std::initializer_list<NamedAnyModule> modules);
};

}  // namespace spoolgrad::nn
