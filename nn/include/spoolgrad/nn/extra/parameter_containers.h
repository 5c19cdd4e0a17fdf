#pragma once

#include <spoolgrad/nn/cloneable.h>

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <vector>

// Modules that only hold parameters. As in libtorch, a tensor is taken as it is: to have it
// trained, make it require grad first.

namespace spoolgrad::nn {

/// Parameters that are registered under their positions.
class ParameterListImpl : public Cloneable<ParameterListImpl> {
 public:
  /// Its items have key() and value().
  using Iterator = StateDict::Iterator;
  using ConstIterator = StateDict::ConstIterator;

  ParameterListImpl();
  template <std::convertible_to<Tensor>... Tensors>
  explicit ParameterListImpl(const Tensors&... tensors) : ParameterListImpl() {
    (append(tensors), ...);
  }

  /// Appends a tensor, or that of an item.
  void append(const Tensor& parameter);
  void append(const StateDict::Item& item);
  /// Appends each of a container, such as a vector of tensors or `*other_list`.
  template <class Container>
  void extend(const Container& container) {
    // The items are copied first because they may be this very list's.
    for (const auto& each : std::vector(container.begin(), container.end())) append(each);
  }
  template <class Container>
  ParameterListImpl& operator+=(const Container& container) {
    extend(container);
    return *this;
  }

  /// How many parameters there are.
  size_t size() const;
  bool is_empty() const;
  /// The parameters, in order.
  Iterator begin();
  Iterator end();
  ConstIterator begin() const;
  ConstIterator end() const;

  /// The parameter at a position. These throw if there is none.
  Tensor& at(size_t index);
  const Tensor& at(size_t index) const;
  Tensor& operator[](size_t index) { return at(index); }
  const Tensor& operator[](size_t index) const { return at(index); }

  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;
  void reset() override;
  void pretty_print(std::ostream& out) const override;
};
using ParameterList = ModuleHolder<ParameterListImpl>;

/// Parameters that are registered under names.
class ParameterDictImpl : public Cloneable<ParameterDictImpl> {
 public:
  /// Its items have key() and value().
  using Iterator = StateDict::Iterator;
  using ConstIterator = StateDict::ConstIterator;

  ParameterDictImpl();
  explicit ParameterDictImpl(const StateDict& parameters);

  /// Adds a parameter. Throws if the name is taken.
  Tensor& insert(const std::string& key, const Tensor& parameter);
  /// Adds those of an OrderedDict or of `*other_dict`; one whose name is taken replaces the old
  /// one.
  void update(const StateDict& parameters);
  template <class Container>
  void update(const Container& container) {
    StateDict added;
    for (const auto& item : container) added.insert(item.key(), item.value());
    update(added);
  }
  /// Removes a parameter, and returns it.
  Tensor pop(const std::string& key);
  /// Removes all parameters.
  void clear();

  /// The names, the parameters, or both, in the order in which they were added.
  std::vector<std::string> keys() const;
  std::vector<Tensor> values() const;
  Iterator begin();
  Iterator end();
  ConstIterator begin() const;
  ConstIterator end() const;

  /// How many parameters there are, and whether one has this name.
  size_t size() const;
  bool empty() const;
  bool contains(const std::string& key) const;

  /// The parameter of this name. These throw if there is none.
  Tensor& get(const std::string& key);
  const Tensor& get(const std::string& key) const;
  Tensor& operator[](const std::string& key) { return get(key); }
  const Tensor& operator[](const std::string& key) const { return get(key); }

  std::shared_ptr<Module> clone(const std::optional<Device>& device = std::nullopt) const override;
  void reset() override;
  void pretty_print(std::ostream& out) const override;
};
using ParameterDict = ModuleHolder<ParameterDictImpl>;

}  // namespace spoolgrad::nn
