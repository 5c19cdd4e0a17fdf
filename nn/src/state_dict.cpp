#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/ops/compare.h>

#include <algorithm>
#include <map>
#include <utility>

#include "autograd/src/engine/mistakes.h"
#include "autograd/src/engine/write.h"
#include "core/src/layout.h"
#include "core/src/log.h"
#include "nn/src/deferred_init.h"
#include "nn/src/module_conversion.h"
#include "nn/src/state_copy.h"
#include "nn/src/state_keys.h"
#include "nn/src/tied_elements.h"

namespace spoolgrad::nn {
namespace {

using detail::KeyCopy;

constexpr const char* kLoad = "load_state_dict";

/// Answers in logarithmic time whether a tensor's memory overlaps that of any in a state.
class MemoryRanges {
 public:
  explicit MemoryRanges(const StateDict& state) {
    for (const auto& entry : state) ranges_.push_back(range_of(*entry));
    std::ranges::sort(ranges_);
    for (size_t i = 1; i < ranges_.size(); ++i) {
      ranges_[i].second = std::max(ranges_[i].second, ranges_[i - 1].second);
    }
  }

  bool overlap(const Tensor& tensor) const {
    const auto [begin, end] = range_of(tensor);
    const auto beyond = std::ranges::lower_bound(ranges_, end, {}, &Range::first);
    return beyond != ranges_.begin() && std::prev(beyond)->second > begin;
  }

 private:
  using Range = std::pair<uintptr_t, uintptr_t>;

  static Range range_of(const Tensor& tensor) {
    const detail::Storage& storage = *tensor.impl().storage;
    const auto begin = reinterpret_cast<uintptr_t>(storage.data());
    return {begin, begin + storage.bytes()};
  }

  /// Sorted by their starts. Each end is the furthest so far.
  std::vector<Range> ranges_;
};

/// Tied weights have several keys, and the last would win. Returns a copy for the first alone.
std::vector<KeyCopy> without_ties(const std::vector<KeyCopy>& copies) {
  std::map<detail::ElementsKey, const KeyCopy*> firsts;
  std::vector<KeyCopy> distinct;
  for (const KeyCopy& copy : copies) {
    const auto [entry, is_new] = firsts.try_emplace(detail::elements_key(copy.target), &copy);
    const KeyCopy& first = *entry->second;
    if (is_new || !detail::same_elements(first.target, copy.target)) {
      distinct.push_back(copy);
    } else if (!detail::same_elements(first.source, copy.source)) {
      const auto loaded = [&](const Tensor& it) { return it.to(kCPU, copy.target.dtype()); };
      SPOOLGRAD_REQUIRE(
          allclose(loaded(first.source), loaded(copy.source), 0, 0, /*equal_nan=*/true), kLoad, "'",
          first.key, "' and '", copy.key, "' are tied in the module, but the state ",
          "has different values for them; erase one, or do not tie them");
    }
  }
  return distinct;
}

/// Says if forward will not read what was loaded, since a member has been given another tensor.
void warn_of_assigned(const std::vector<std::string>& keys, const StateDict& loaded,
                      const StateDict& in_use) {
  for (const std::string& key : keys) {
    const Tensor& used = in_use[key];
    const Tensor& target = loaded[key];
    if (used.is_alias_of(target) || used.to(target.options()).equal(target)) continue;
    detail::warn(str(kLoad, ": '", key, "' is loaded, but the member was assigned another ",
                     "tensor, which forward reads; use set_data, not an assignment"));
  }
}

/// `source` in a form that no write to the module's state can change, and that can be copied to
/// `target` with no further memory.
Tensor staged(const Tensor& source, const Tensor& target, const MemoryRanges& written) {
  Tensor safe = written.overlap(source) ? source.clone() : source;
  if (safe.device() == target.device()) return safe;
  return target.is_contiguous() ? safe.to(target.dtype()).contiguous() : safe.to(target.options());
}

/// Sets aside the initial values that skip_init has deferred, where the copies overwrite them all.
void skip_initial_values(const std::vector<KeyCopy>& copies, detail::SkippedInit& skipped) {
  for (const KeyCopy& copy : copies) detail::run_deferred_kernels(*copy.source.impl().storage);
  for (const KeyCopy& copy : copies) {
    detail::Storage& storage = *copy.target.impl().storage;
    if (detail::is_dense(copy.target) && copy.target.nbytes() == storage.bytes()) {
      skipped.add(storage);
    }
  }
}

}  // namespace

const Tensor* Module::assignable_member(const std::string& /*name*/) const { return nullptr; }

// A member that is not a leaf is computed from parameters, as under weight normalisation.
const Tensor* Module::assigned_in_place_of(const std::string& name, const Tensor& parameter) const {
  const Tensor* member = assignable_member(name);
  const bool is_assigned = member != nullptr && member->defined() && parameter.defined() &&
                           !member->is_same(parameter) && member->is_leaf() &&
                           member->is_same_size(parameter);
  return is_assigned ? member : nullptr;
}

StateDict Module::state_dict() const { return collect_state(/*as_assigned=*/true); }

StateDict Module::collect_state(bool as_assigned) const {
  StateDict state;
  apply([&](const std::string& path, const Module& module) {
    const auto add = [&](const std::string& name, const Tensor& tensor) {
      detail::note_known(tensor);
      if (tensor.defined()) state.insert(path.empty() ? name : path + "." + name, tensor.detach());
    };
    for (const auto& parameter : module.parameters_) {
      const Tensor* assigned =
          as_assigned ? module.assigned_in_place_of(parameter.key(), *parameter) : nullptr;
      add(parameter.key(), assigned != nullptr ? *assigned : *parameter);
    }
    const_cast<Module&>(module).update_buffers();
    for (const auto& buffer : module.buffers_) {
      if (!module.unsaved_buffers_.contains(buffer.key())) add(buffer.key(), *buffer);
    }
  });
  return state;
}

IncompatibleKeys Module::load_state_dict(const StateDict& state, bool strict) {
  return load_state_dict(StateDict(state), LoadOptions().strict(strict));
}
IncompatibleKeys Module::load_state_dict(const StateDict& state, const LoadOptions& options) {
  return load_state_dict(StateDict(state), options);
}
IncompatibleKeys Module::load_state_dict(StateDict&& state, bool strict) {
  return load_state_dict(std::move(state), LoadOptions().strict(strict));
}

IncompatibleKeys Module::load_state_dict(StateDict&& state, const LoadOptions& options) {
  // A tensor that was assigned to a member is the program's, or is loaded under its own key.
  StateDict own = collect_state(/*as_assigned=*/false);
  detail::KeyMatch match = detail::match_keys(name(), own, state, options);
  const NoGradGuard no_grad;
  std::vector<KeyCopy> copies = without_ties(match.copies);
  std::vector<std::string> loaded_keys;
  for (const KeyCopy& copy : std::exchange(match.copies, {})) loaded_keys.push_back(copy.key);

  // All that can fail comes before the first write.
  detail::SkippedInit skipped;
  skip_initial_values(copies, skipped);
  detail::convert_all_or_none([&] {
    if (options.device()) {
      to(*options.device());
      own = collect_state(/*as_assigned=*/false);
    }
    const MemoryRanges written(own);
    for (KeyCopy& copy : copies) {
      copy.target = own[copy.key];
      detail::check_writable(kLoad, detail::Destination::in_place(copy.target), {});
      detail::run_deferred_kernels(*copy.target.impl().storage);
      copy.source = staged(copy.source, copy.target, written);
    }
    if (!match.misfits.empty()) {
      detail::warn(str(kLoad, ": these keys are not loaded:", match.misfits));
    }
    detail::copy_and_free(std::move(copies), std::move(state));
  });
  skipped.commit();
  warn_of_assigned(loaded_keys, own, state_dict());
  return std::move(match.skipped);
}

}  // namespace spoolgrad::nn
