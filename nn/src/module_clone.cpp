#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/detail/clone_scope.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/src/cuda_backend.h"
#include "nn/src/tied_elements.h"

// A clone starts as a plain copy, whose reset() then points its members at new tensors and
// children. Only what a registration returns can reach those members, so ties are made there.

namespace spoolgrad {
namespace detail {

/// The clone of each original. It keeps the originals alive, so that their addresses are not
/// reused.
struct CloneMemo {
  template <class Handle>
  struct Entry {
    Handle original, clone;
  };

  /// Gives `target` the values of `source`.
  void fill(const Tensor& target, const Tensor& source, const std::optional<Device>& device) {
    target.set_data(
        elements.copy(source, resolved("clone", device.value_or(source.device())), source.dtype()));
    target.requires_grad_(source.requires_grad() && source.is_leaf());
  }

  std::unordered_map<const TensorImpl*, Entry<Tensor>> tensors;
  std::unordered_map<const nn::Module*, Entry<std::shared_ptr<nn::Module>>> modules;
  TiedCopies elements;
};

}  // namespace detail

namespace {

struct Rerun;
constinit thread_local detail::CloneMemo* clone_memo = nullptr;
constinit thread_local Rerun* rerun = nullptr;

/// A clone's reset() in progress. Modules that reset() itself clones do not go into the memo.
struct Rerun {
  Rerun(const nn::Module& made, const nn::Module& model)
      : copy(made),
        original(model),
        memo(*std::exchange(clone_memo, nullptr)),
        outer(std::exchange(rerun, this)) {}
  Rerun(const Rerun&) = delete;
  Rerun& operator=(const Rerun&) = delete;
  ~Rerun() {
    clone_memo = &memo;
    rerun = outer;
  }

  /// Schedules a check that reset() stores `used`, which is registered in place of `given`.
  /// `others` counts the references to `used` that already exist and will remain.
  template <class Handle>
  void note_substitute(const std::string& name, const Handle& given, const Handle& used,
                       size_t others) {
    // Two more holders will be this check and the module's list. Any further one is a member.
    const size_t holders = others + 2;
    checks.emplace_back([this, name, given, used, holders] {
      SPOOLGRAD_REQUIRE(std::cmp_greater(used.use_count(), holders) || given.use_count() == 1,
                        "clone", "'", name, "' of ", original.name(),
                        " is shared, so reset() must keep what its ",
                        "registration returns, as in `weight = register_parameter(...)`");
    });
  }

  const nn::Module& copy;
  const nn::Module& original;
  detail::CloneMemo& memo;
  Rerun* outer;
  std::vector<std::function<void()>> checks;
};

template <class Dict>
void check_same_names(const nn::Module& original, const Dict& expected, const Dict& actual) {
  const auto names = expected.keys();
  const auto has_name = [&](const std::string& name) { return actual.contains(name); };
  SPOOLGRAD_REQUIRE(
      actual.size() == names.size() && std::all_of(names.begin(), names.end(), has_name), "clone",
      original.name(), " has ", ArrayRef<std::string>(names), ", but its reset() registers ",
      ArrayRef<std::string>(actual.keys()),
      "; register everything in reset(), and call that from the constructor");
}

void copy_tensors(const nn::StateDict& to, const nn::StateDict& from,
                  const std::optional<Device>& device) {
  for (const auto& source : from) {
    const Tensor& target = to[source.key()];
    SPOOLGRAD_REQUIRE(source->defined() == target.defined(), "clone", "'", source.key(),
                      "' is defined in only one of the original and the result of its reset()");
    if (target.defined()) clone_memo->fill(target, *source, device);
  }
}

}  // namespace

namespace detail {

CloneScope::CloneScope()
    : own_(clone_memo == nullptr ? std::make_unique<CloneMemo>() : nullptr),
      memo_(own_ ? own_.get() : clone_memo) {
  clone_memo = memo_;
}

CloneScope::~CloneScope() {
  if (own_) clone_memo = nullptr;
}

std::shared_ptr<nn::Module> CloneScope::clone(const nn::Module& original,
                                              const std::optional<Device>& device) const {
  auto& entry = memo_->modules[&original];
  if (!entry.clone) {
    entry = {const_cast<nn::Module&>(original).weak_from_this().lock(), original.clone(device)};
  }
  return entry.clone;
}

void CloneScope::clone_member(Tensor& member, const Tensor& original,
                              const std::optional<Device>& device) const {
  if (!original.defined()) return member.reset();
  if (!original.is_leaf()) {
    SPOOLGRAD_REQUIRE(!original.is_view() || member.is_view(), "clone", "a weight ",
                      original.sizes(),
                      " was assigned a view of another; tie them with set_data, not an assignment");
    return;  // reset() or forward computes it anew
  }
  auto& entry = memo_->tensors[&original.impl()];
  if (!entry.clone.defined()) {
    entry = {original, original.detach()};
    memo_->fill(entry.clone, original, device);
  }
  member = entry.clone;
}

}  // namespace detail

namespace nn {

std::shared_ptr<Module> Module::clone(const std::optional<Device>& /*device*/) const {
  detail::fail_in("clone", name(), " cannot be cloned; derive it from nn::Cloneable");
}

void Module::overwrite_with(const Module& /*other*/) {
  detail::fail_in("clone", "the submodule ", name(),
                  " cannot be cloned; derive it from nn::Cloneable");
}

void Module::check_holds_only_children(size_t count) const {
  SPOOLGRAD_REQUIRE(children_->size() == count && parameters_.is_empty() && buffers_.is_empty(),
                    "clone", name(), " holds more than its list of modules; override clone()");
}

void Module::rerun_reset(const Module& original, void (*reset)(Module&)) {
  parameters_.clear();
  buffers_.clear();
  unsaved_buffers_.clear();
  children_.clear();
  hooks_.clear();

  const_cast<Module&>(original).update_buffers();
  Rerun scope(*this, original);
  reset(*this);
  for (const auto& check : scope.checks) check();
  built_options_ = original.built_options_;
}

Tensor Module::tensor_to_register(StateDict Module::*kind, const std::string& name,
                                  Tensor given) const {
  if (rerun == nullptr || &rerun->copy != this || !given.defined()) return given;
  const Tensor* source = (rerun->original.*kind).find(name);
  if (source == nullptr || !source->defined()) return given;

  // reset() may write to it, so until copy_state it must not share memory with the original.
  Tensor own = given.is_same(*source) ? given.detach().clone() : given;
  auto& entry = rerun->memo.tensors[&source->impl()];
  if (!entry.clone.defined()) {
    entry = {*source, own};
  } else if (!entry.clone.is_same(own)) {
    entry.clone.set_data(own);
  }
  own.reset();
  if (!entry.clone.is_same(given)) {
    rerun->note_substitute(name, given, entry.clone, entry.clone.use_count());
  }
  return entry.clone;
}

std::shared_ptr<Module> Module::child_to_register(const std::string& name,
                                                  std::shared_ptr<Module> given) const {
  if (rerun == nullptr || &rerun->copy != this) return given;
  const std::shared_ptr<Module>* source = rerun->original.children_->find(name);
  if (source == nullptr || *source != given) return given;
  // It is the original's own child, which copy_state must not overwrite.
  std::shared_ptr<Module> own = given->clone();
  rerun->note_substitute(name, given, own, 0);
  return own;
}

void Module::copy_state(const Module& original, const std::optional<Device>& device) {
  check_same_names(original, original.parameters_, parameters_);
  check_same_names(original, original.buffers_, buffers_);
  check_same_names(original, *original.children_, *children_);

  const detail::CloneScope scope;
  const NoGradGuard no_grad;
  copy_tensors(parameters_, original.parameters_, device);
  copy_tensors(buffers_, original.buffers_, device);
  for (const auto& child : *original.children_) {
    // The members point to this object already, so it is overwritten and not replaced.
    const std::shared_ptr<Module>& own = (*children_)[child.key()];
    const bool is_first = !clone_memo->modules.contains(child->get());
    const std::shared_ptr<Module> cloned = scope.clone(**child, device);
    if (cloned != own) own->overwrite_with(*cloned);
    if (is_first) clone_memo->modules[child->get()].clone = own;
    own->claim_tensors();
  }
}

}  // namespace nn
}  // namespace spoolgrad
