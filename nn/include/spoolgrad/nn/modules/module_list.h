#pragma once

#include <spoolgrad/nn/cloneable.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

namespace spoolgrad::nn {

/// Modules that are registered under their positions. It has no forward: call them as you like.
class ModuleListImpl : public Cloneable<ModuleListImpl> {
 public:
  using Iterator = std::vector<std::shared_ptr<Module>>::const_iterator;
  using ConstIterator = Iterator;

  ModuleListImpl();
  /// Modules, holders or shared pointers.
  template <class... Modules>
  explicit ModuleListImpl(Modules... modules) : ModuleListImpl() {
    (push_back(std::move(modules)), ...);
  }

  /// Appends a module.
  template <class M>
  void push_back(M module) {
    insert(size(), std::move(module));
  }
  /// Puts a module before the one at `index`. Those behind it get new names.
  template <class M>
  void insert(size_t index, M module) {
    insert_shared(index, detail::share_module(std::move(module)));
  }
  /// Appends each module of a container, such as `*other_list`.
  template <class Container>
  void extend(const Container& modules) {
    // The list is copied first because it may be this very one.
    std::vector<std::shared_ptr<Module>> added;
    for (const auto& module : modules) added.push_back(detail::share_module(module));
    for (const auto& module : added) push_back(module);
  }

  /// How many modules there are.
  size_t size() const { return modules_.size(); }
  bool is_empty() const { return modules_.empty(); }
  /// The modules, in order.
  Iterator begin() const { return modules_.begin(); }
  Iterator end() const { return modules_.end(); }

  /// The module at a position. These throw if there is none.
  std::shared_ptr<Module> operator[](size_t index) const;
  /// The same as a `T`, or null if it is of another type.
  template <class T = Module>
  std::shared_ptr<T> ptr(size_t index) const {
    return std::dynamic_pointer_cast<T>((*this)[index]);
  }
  /// The same, but throws if it is of another type.
  template <class T>
  T& at(size_t index) const {
    T* typed = ptr<T>(index).get();
    if (typed == nullptr) detail::fail_module_type(*(*this)[index], typeid(T));
    return *typed;
  }

  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;
  void reset() override;
  void pretty_print(std::ostream& out) const override;

 private:
  void insert_shared(size_t index, const std::shared_ptr<Module>& module);
  void check_can_remove_child(const char* operation) const override;

  std::vector<std::shared_ptr<Module>> modules_;
};
SPOOLGRAD_MODULE(ModuleList);

}  // namespace spoolgrad::nn
