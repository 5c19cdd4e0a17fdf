#include <spoolgrad/nn/module.h>

#include <algorithm>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "autograd/src/engine/names.h"
#include "core/src/allocator.h"
#include "core/src/scope.h"

namespace spoolgrad::detail {
namespace {

/// Guards all links: copying a model adds links to its children, and several threads may copy one
/// model. It is never destroyed, as a static module may outlive it.
std::unique_lock<std::recursive_mutex> lock_links() {
  static auto* mutex = new std::recursive_mutex;
  return std::unique_lock(*mutex);
}

std::string dotted(const std::string& head, const std::string& tail) {
  return head.empty() || tail.empty() ? head + tail : head + "." + tail;
}

}  // namespace

/// Where a module is registered. A shared module has several links. One that dies with its parent
/// keeps that link, so that a tape can still name it.
struct ModuleTree::Place final : Scope {
  struct Link {
    const Place& above() const { return static_cast<const Place&>(*parent); }

    Ref<Scope> parent;
    std::string name;
    size_t position;
  };

  bool is_registered() const { return !links.empty() && (!is_alive || links[0].above().is_alive); }

  std::string path() const override {
    const auto lock = lock_links();
    return is_registered() ? dotted(links[0].parent->path(), links[0].name) : "";
  }

  /// The path from `caller` down to here, if this is a part of it.
  std::optional<std::string> route_from(const Place& caller, size_t selected_child) const {
    if (this == &caller) return "";
    const Link* direct = nullptr;
    for (const Link& link : links) {
      if (&link.above() == &caller && (!direct || link.position == selected_child)) direct = &link;
    }
    if (direct != nullptr) return direct->name;
    for (const Link& link : links) {
      const auto head = link.above().route_from(caller, selected_child);
      if (head) return dotted(*head, link.name);
    }
    return std::nullopt;
  }

  std::vector<Link> links;
  bool is_alive = true;
};

/// Not every module has a frame: a list is never called, and nothing sees `mine->forward(x)`. So
/// the links give the path, and the calls only choose among the parents of a shared module.
struct ModuleTree::Call final : Scope, Pooled {
  const Place& place() const { return static_cast<const Place&>(*module); }

  std::string path() const override {
    const auto lock = lock_links();
    for (const Call* inner = this; inner->outer;) {
      const auto* caller = static_cast<const Call*>(inner->outer.get());
      const auto rest = place().route_from(caller->place(), inner->position);
      if (rest) return dotted(caller->path(), *rest);
      inner = caller;
    }
    // A module that is registered nowhere counts as a part of its caller.
    return place().is_registered() ? place().path() : path_of(outer.get());
  }

  Ref<Scope> module;
  size_t position = 0;  // the child that the caller had selected
};

ModuleTree::Place& ModuleTree::place_of(const nn::Module& module) {
  return static_cast<Place&>(*module.children_.place_);
}

ModuleTree::ModuleTree() : place_(Ref<Scope>::adopt(new Place)) {}
ModuleTree::ModuleTree(const ModuleTree& other) : ModuleTree() { *this = other; }
ModuleTree::ModuleTree(ModuleTree&& other) noexcept : ModuleTree() { *this = std::move(other); }

// NOLINTNEXTLINE(bugprone-unhandled-self-assignment): the children are copied first
ModuleTree& ModuleTree::operator=(const ModuleTree& other) {
  const Children copied = other.children_;
  clear();
  for (const auto& child : copied) set(child.key(), *child);
  return *this;
}

// The children and the tensors' names move along, and each module stays where it is registered.
ModuleTree& ModuleTree::operator=(ModuleTree&& other) noexcept {
  if (this == &other) return *this;
  Children old = children_;  // `other` may be one of them
  clear();
  const auto lock = lock_links();
  std::swap(children_, other.children_);
  std::swap(place_, other.place_);
  static_cast<Place&>(*place_).links.swap(static_cast<Place&>(*other.place_).links);
  return *this;
}

ModuleTree::~ModuleTree() {
  const auto lock = lock_links();
  static_cast<Place&>(*place_).is_alive = false;
  const auto is_ours = [&](const Place::Link& link) { return link.parent == place_; };
  for (const auto& child : children_) {
    std::vector<Place::Link>& links = place_of(**child).links;
    if (!std::ranges::all_of(links, is_ours)) std::erase_if(links, is_ours);
  }
}

void ModuleTree::unlink(const std::string& name) {
  const auto lock = lock_links();
  std::erase_if(place_of(*children_[name]).links, [&](const Place::Link& link) {
    return link.parent == place_ && link.name == name;
  });
}

void ModuleTree::set(const std::string& name, std::shared_ptr<nn::Module> child) {
  size_t position = children_.size();
  Place& place = place_of(*child);
  if (children_.contains(name)) {
    unlink(name);
    for (position = 0; children_[position].key() != name;) ++position;
    children_[name].swap(child);
  } else {
    children_.insert(name, std::move(child));
  }
  const auto lock = lock_links();
  if (!place.is_registered()) place.links.clear();
  // Of several names in one parent, the first is the usual one.
  const auto is_later = [&](const Place::Link& link) {
    return link.parent == place_ && link.position > position;
  };
  place.links.insert(std::ranges::find_if(place.links, is_later), {place_, name, position});
}

void ModuleTree::erase(const std::string& name) {
  if (children_.contains(name)) unlink(name);
  children_.erase(name);
}

void ModuleTree::clear() {
  for (const auto& child : children_) unlink(child.key());
  children_.clear();
}

void ModuleTree::claim(const Tensor& tensor, const std::string& name) const {
  if (!tensor.defined()) return;
  if (const Name* old = name_of(tensor.impl()).get()) {
    const auto lock = lock_links();
    const auto* owner = static_cast<const Place*>(old->owner.get());
    if (!owner || old->owner == place_ || (owner->is_alive && owner->is_registered())) return;
  }
  set_name(tensor, {name, place_});
}

// Modules are the only scopes that have frames.

bool ModuleFrame::repeats_outer() const {
  return outer != nullptr && static_cast<ModuleFrame*>(outer)->tree == tree;
}

void ModuleFrame::select_child(size_t position) {
  static_cast<ModuleFrame*>(innermost_frame)->selected_child = position;
}

const Ref<Scope>& ModuleFrame::scope() {
  if (call) return call;
  if (repeats_outer()) return outer->scope();
  auto* made = new ModuleTree::Call;
  call = Ref<Scope>::adopt(made);
  made->module = tree->place_;
  if (outer != nullptr) {
    made->outer = outer->scope();
    made->position = static_cast<ModuleFrame*>(outer)->selected_child;
  }
  return call;
}

}  // namespace spoolgrad::detail
