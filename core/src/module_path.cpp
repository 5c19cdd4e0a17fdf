#include <spoolgrad/core/module_path.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

namespace spoolgrad {
namespace detail {
namespace {

/// Guards all links: copying a model changes its children's lists of parents, and several threads
/// may copy one model. It is never destroyed, as a static module may outlive it.
std::unique_lock<std::recursive_mutex> lock_links() {
  static auto* mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

std::string join(const std::string& head, const std::string& tail) {
  return head.empty() || tail.empty() ? head + tail : head + "." + tail;
}

}  // namespace

constinit thread_local ModuleFrame* running_module = nullptr;

ModuleNode::ModuleNode(const ModuleNode& other) { *this = other; }
ModuleNode::ModuleNode(ModuleNode&& other) noexcept { take_children(other); }

ModuleNode& ModuleNode::operator=(const ModuleNode& other) {
  if (this == &other) return *this;
  const auto lock = lock_links();
  remove_children();
  for (const Child& child : other.children_) add_child(child.name, *child.node);
  return *this;
}

ModuleNode& ModuleNode::operator=(ModuleNode&& other) noexcept {
  if (this != &other) take_children(other);
  return *this;
}

ModuleNode::~ModuleNode() {
  const auto lock = lock_links();
  remove_children();
  for (ModuleNode* parent : parents_) {
    std::erase_if(parent->children_, [&](const Child& child) { return child.node == this; });
  }
}

void ModuleNode::add_child(const std::string& name, ModuleNode& child) {
  const auto lock = lock_links();
  children_.push_back({name, &child});
  child.parents_.push_back(this);
}

void ModuleNode::replace_child(const std::string& name, ModuleNode& child) {
  const auto lock = lock_links();
  const auto place = std::ranges::find(children_, name, &Child::name);
  child.parents_.push_back(this);
  std::exchange(place->node, &child)->forget_parent(this);
}

void ModuleNode::remove_child(const std::string& name) {
  const auto lock = lock_links();
  const auto place = std::ranges::find(children_, name, &Child::name);
  if (place == children_.end()) return;
  place->node->forget_parent(this);
  children_.erase(place);
}

void ModuleNode::remove_children() {
  const auto lock = lock_links();
  for (const Child& child : children_) child.node->forget_parent(this);
  children_.clear();
}

void ModuleNode::take_children(ModuleNode& other) {
  const auto lock = lock_links();
  remove_children();
  children_.swap(other.children_);
  for (const Child& child : children_) std::ranges::replace(child.node->parents_, &other, this);
}

void ModuleNode::forget_parent(const ModuleNode* parent) {
  parents_.erase(std::ranges::find(parents_, parent));
}

/// Not every module has a frame: a list is never called, and nothing sees `mine->forward(x)`. So
/// the links give the path, and the frames only choose among the parents of a shared module.
class PathFinder {
 public:
  static std::string path_of(const ModuleFrame* frame) {
    if (frame == nullptr) return {};
    for (const ModuleFrame* caller = frame->outer; caller != nullptr; caller = caller->outer) {
      if (const auto rest = route(*caller, *frame->node)) return join(path_of(caller), *rest);
    }
    // A module that is registered nowhere counts as a part of its caller.
    return frame->node->parents_.empty() ? path_of(frame->outer) : path_from_root(*frame->node);
  }

 private:
  static const std::string& name_in(const ModuleNode& parent, const ModuleNode& child,
                                    size_t likely_position = 0) {
    const auto& all = parent.children_;
    if (likely_position < all.size() && all[likely_position].node == &child) {
      return all[likely_position].name;
    }
    return std::ranges::find(all, &child, &ModuleNode::Child::node)->name;
  }

  /// The path from the caller's module down to `node`, if that is a part of it.
  static std::optional<std::string> route(const ModuleFrame& caller, const ModuleNode& node) {
    if (caller.node == &node) return "";
    if (std::ranges::find(node.parents_, caller.node) != node.parents_.end()) {
      return name_in(*caller.node, node, caller.position);
    }
    for (const ModuleNode* parent : node.parents_) {
      if (const auto head = route(caller, *parent)) return join(*head, name_in(*parent, node));
    }
    return std::nullopt;
  }

  static std::string path_from_root(const ModuleNode& node) {
    if (node.parents_.empty()) return {};
    const ModuleNode& parent = *node.parents_.front();
    return join(path_from_root(parent), name_in(parent, node));
  }
};

}  // namespace detail

std::string current_module_path() {
  if (detail::running_module == nullptr) return {};
  const auto lock = detail::lock_links();
  return detail::PathFinder::path_of(detail::running_module);
}

}  // namespace spoolgrad
