#pragma once

#include <spoolgrad/core/detail/ref.h>

#include <cstddef>
#include <string>
#include <vector>

// Which module is running. A call only links a frame into a list of its thread; the path is worked
// out from the links between modules when somebody asks for it.

namespace spoolgrad {

/// The path of the module that runs on this thread, such as "encoder.layers.1.linear1". It is empty
/// outside any module, and in the outermost one.
std::string current_module_path();

namespace detail {

struct ModuleCall;
struct ModuleTag;

/// A module's place among the others. A shared module has several parents. A copy has the children
/// of the original, and none of its parents.
class ModuleNode {
 public:
  ModuleNode();
  ModuleNode(const ModuleNode& other);
  ModuleNode(ModuleNode&& other) noexcept;
  ModuleNode& operator=(const ModuleNode& other);
  ModuleNode& operator=(ModuleNode&& other) noexcept;
  ~ModuleNode();

  void add_child(const std::string& name, ModuleNode& child);
  void replace_child(const std::string& name, ModuleNode& child);
  void remove_child(const std::string& name);
  void remove_children();

  /// Stands for the module in what may outlive it.
  const Ref<ModuleTag>& tag() const { return tag_; }

 private:
  friend class PathFinder;
  struct Child {
    std::string name;
    ModuleNode* node;
  };

  void take_over(ModuleNode& other);
  void forget_parent(const ModuleNode* parent);

  std::vector<Child> children_;
  std::vector<ModuleNode*> parents_;
  Ref<ModuleTag> tag_;
};

struct ModuleFrame;

/// The innermost frame of this thread, or null.
extern constinit thread_local ModuleFrame* running_module;

/// While one lives, its module is running.
struct ModuleFrame {
  explicit ModuleFrame(const ModuleNode& module) : node(&module), outer(running_module) {
    running_module = this;
  }
  ModuleFrame(const ModuleFrame&) = delete;
  ModuleFrame& operator=(const ModuleFrame&) = delete;
  ~ModuleFrame() { running_module = outer; }

  const ModuleNode* node;
  ModuleFrame* outer;
  /// Which child a container is calling. It tells apart the names of a child that it holds twice.
  size_t position = 0;
  /// What remains of the call afterwards. It is made when the tape first asks for it.
  mutable Ref<ModuleCall> call;
};

}  // namespace detail
}  // namespace spoolgrad
