#pragma once

#include <spoolgrad/core/module_path.h>
#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>

#include <cstddef>
#include <memory>
#include <string>

namespace spoolgrad::nn {
class Module;
}

namespace spoolgrad::detail {

/// A module's children. It tells each where it is registered, so that paths can be found from
/// below. A copy has the same children, and is itself registered nowhere.
class ModuleTree {
 public:
  using Children = OrderedDict<std::string, std::shared_ptr<nn::Module>>;

  ModuleTree();
  ModuleTree(const ModuleTree& other);
  ModuleTree(ModuleTree&& other) noexcept;
  ModuleTree& operator=(const ModuleTree& other);
  ModuleTree& operator=(ModuleTree&& other) noexcept;
  ~ModuleTree();

  const Children& operator*() const { return children_; }
  const Children* operator->() const { return &children_; }

  /// Adds a child, or replaces the one of that name.
  void set(const std::string& name, std::shared_ptr<nn::Module> child);
  void erase(const std::string& name);
  void clear();

  /// Names a parameter or buffer after this module, unless the user or a registered module has.
  void claim(const Tensor& tensor, const std::string& name) const;

 private:
  friend struct ModuleFrame;
  struct Place;
  struct Call;

  static Place& place_of(const nn::Module& module);
  void unlink(const std::string& name);

  Children children_{"Submodule"};
  /// A Place, which stands for the module in what may outlive it.
  Ref<Scope> place_;
};

/// While one lives, its module is running.
struct ModuleFrame final : ScopeFrame {
  explicit ModuleFrame(const ModuleTree& module) : tree(&module) {}

  const Ref<Scope>& scope() override;
  /// Whether a holder has a frame for this very call already.
  bool repeats_outer() const;
  /// For the innermost frame: its container is about to call the child at this position. That tells
  /// apart the names of a child that it holds twice.
  static void select_child(size_t position);

  const ModuleTree* tree;
  size_t selected_child = 0;
  Ref<Scope> call;
};

}  // namespace spoolgrad::detail
