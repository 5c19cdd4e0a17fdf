#pragma once

#include <spoolgrad/nn/cloneable.h>

#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace spoolgrad::nn {

/// Modules that are registered under names. It has no forward: call them as you like.
class ModuleDictImpl : public Cloneable<ModuleDictImpl> {
 public:
  using Items = std::vector<std::pair<std::string, std::shared_ptr<Module>>>;
  /// Its items have key() and value(). They are read-only: replace a module with update().
  using Iterator = OrderedDict<std::string, std::shared_ptr<Module>>::ConstIterator;
  using ConstIterator = Iterator;

  ModuleDictImpl();
  explicit ModuleDictImpl(const Items& modules);
  explicit ModuleDictImpl(const OrderedDict<std::string, std::shared_ptr<Module>>& modules);

  /// Adds modules; one whose name is taken replaces the old one.
  void update(const Items& modules);
  /// The same from an OrderedDict, or from `*other_dict`.
  template <class Container>
  requires requires(const Container& modules) { modules.begin()->key(); }
  void update(const Container& modules) {
    Items added;
    for (const auto& item : modules) {
      added.emplace_back(item.key(), detail::share_module(item.value()));
    }
    update(added);
  }
  /// Removes a module, and returns it.
  std::shared_ptr<Module> pop(const std::string& key);
  /// Removes all modules.
  void clear();

  /// The names, the modules, or both, in the order in which they were added.
  std::vector<std::string> keys() const { return children_->keys(); }
  std::vector<std::shared_ptr<Module>> values() const { return children(); }
  Items items() const;
  Iterator begin() const { return children_->begin(); }
  Iterator end() const { return children_->end(); }

  /// How many modules there are, and whether one has this name.
  size_t size() const { return children_->size(); }
  bool empty() const { return size() == 0; }
  bool contains(const std::string& key) const { return children_->contains(key); }

  /// The module of this name. Throws if there is none.
  std::shared_ptr<Module> operator[](const std::string& key) const;
  /// The same as a `T`. Throws if it is of another type.
  template <class T>
  T& at(const std::string& key) const {
    T* typed = dynamic_cast<T*>((*this)[key].get());
    if (typed == nullptr) detail::fail_module_type(*(*this)[key], typeid(T));
    return *typed;
  }

  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;
  void reset() override {}
  void pretty_print(std::ostream& out) const override;
};
SPOOLGRAD_MODULE(ModuleDict);

}  // namespace spoolgrad::nn
