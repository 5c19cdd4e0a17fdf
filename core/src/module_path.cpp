#include <spoolgrad/core/module_path.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>

#include "core/src/module_call.h"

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

template <>
void destroy<ModuleTag>(Counted* object) noexcept {
  delete static_cast<ModuleTag*>(object);
}
template <>
void destroy<ModuleCall>(Counted* object) noexcept {
  delete static_cast<ModuleCall*>(object);
}

/// Not every module has a frame: a list is never called, and nothing sees `mine->forward(x)`. So
/// the links give the path, and the calls only choose among the parents of a shared module.
class PathFinder {
 public:
  static std::string path_of(const ModuleCall* call) {
    if (call == nullptr) return {};
    const ModuleNode* node = call->module->node;
    if (node == nullptr) return *call->module->last_path;
    for (const ModuleCall* inner = call; inner->outer; inner = inner->outer.get()) {
      const ModuleCall* caller = inner->outer.get();
      if (const auto rest = route(caller->module->node, inner->position, *node)) {
        return join(path_of(caller), *rest);
      }
    }
    // A module that is registered nowhere counts as a part of its caller.
    return node->parents_.empty() ? path_of(call->outer.get()) : path_from_root(*node);
  }

  static std::string path_from_root(const ModuleNode& node) {
    if (node.parents_.empty()) return {};
    const ModuleNode& parent = *node.parents_.front();
    return join(path_from_root(parent), name_in(parent, node));
  }

  static bool has_parent(const ModuleNode& node) { return !node.parents_.empty(); }

  /// Leaves their paths in the tags of a module that is about to go, and of those that go with it.
  static void leave_paths(const ModuleNode& node, const std::string& path) {
    node.tag_->last_path = path;
    for (const auto& [name, child] : node.children_) {
      const auto is_node = [&](const ModuleNode* parent) { return parent == &node; };
      if (std::ranges::all_of(child->parents_, is_node)) leave_paths(*child, join(path, name));
    }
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

  /// The path from the caller down to `node`, if that is a part of it.
  static std::optional<std::string> route(const ModuleNode* caller, size_t position,
                                          const ModuleNode& node) {
    if (caller == &node) return "";
    for (const ModuleNode* parent : node.parents_) {
      if (parent == caller) return name_in(*parent, node, position);
    }
    for (const ModuleNode* parent : node.parents_) {
      if (const auto head = route(caller, position, *parent)) {
        return join(*head, name_in(*parent, node));
      }
    }
    return std::nullopt;
  }
};

ModuleNode::ModuleNode() : tag_(Ref<ModuleTag>::adopt(new ModuleTag)) { tag_->node = this; }
ModuleNode::ModuleNode(const ModuleNode& other) : ModuleNode() { *this = other; }
ModuleNode::ModuleNode(ModuleNode&& other) noexcept : ModuleNode() { take_over(other); }

ModuleNode& ModuleNode::operator=(const ModuleNode& other) {
  if (this == &other) return *this;
  const auto lock = lock_links();
  remove_children();
  for (const Child& child : other.children_) add_child(child.name, *child.node);
  return *this;
}

ModuleNode& ModuleNode::operator=(ModuleNode&& other) noexcept {
  if (this != &other) take_over(other);
  return *this;
}

ModuleNode::~ModuleNode() {
  const auto lock = lock_links();
  if (!tag_->last_path) PathFinder::leave_paths(*this, PathFinder::path_from_root(*this));
  tag_->node = nullptr;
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

void ModuleNode::take_over(ModuleNode& other) {
  const auto lock = lock_links();
  remove_children();
  children_.swap(other.children_);
  std::swap(tag_, other.tag_);
  std::swap(tag_->node, other.tag_->node);
  for (const Child& child : children_) std::ranges::replace(child.node->parents_, &other, this);
}

void ModuleNode::forget_parent(const ModuleNode* parent) {
  parents_.erase(std::ranges::find(parents_, parent));
}

const Ref<ModuleCall>& call_of(const ModuleFrame& frame) {
  if (frame.call) return frame.call;
  // A holder and the forward that it calls may each have a frame for the same call.
  const ModuleFrame* outer = frame.outer;
  if (outer != nullptr && outer->node == frame.node) return call_of(*outer);
  frame.call = Ref<ModuleCall>::adopt(new ModuleCall);
  frame.call->module = frame.node->tag();
  if (outer != nullptr) {
    frame.call->outer = call_of(*outer);
    frame.call->position = outer->position;
  }
  return frame.call;
}

std::string path_of(const ModuleCall* call) {
  const auto lock = lock_links();
  return PathFinder::path_of(call);
}

std::string ModuleTag::path() const {
  const auto lock = lock_links();
  return node != nullptr ? PathFinder::path_from_root(*node) : *last_path;
}

bool ModuleTag::is_registered() const {
  const auto lock = lock_links();
  return node != nullptr && PathFinder::has_parent(*node);
}

}  // namespace detail

std::string current_module_path() {
  if (detail::running_module == nullptr) return {};
  return detail::path_of(detail::call_of(*detail::running_module).get());
}

}  // namespace spoolgrad
