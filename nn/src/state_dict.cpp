#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/ops/compare.h>

#include <algorithm>
#include <map>
#include <utility>

#include "autograd/src/engine/write.h"
#include "core/src/layout.h"
#include "core/src/log.h"
#include "nn/src/tied_elements.h"

namespace spoolgrad::nn {
namespace {

constexpr const char* kLoad = "load_state_dict";

/// Why `source` cannot be loaded into `target`, or nothing.
std::string misfit(const Tensor& source, const Tensor& target) {
  if (!source.defined()) return "is an undefined tensor";
  if (source.sizes() != target.sizes()) {
    return str("is ", source.sizes(), " but the module has ", target.sizes());
  }
  if (source.is_complex() && !target.is_complex()) {
    return str("is ", source.dtype(), " but the module has ", target.dtype());
  }
  return {};
}

std::string report_line(const char* title, const std::vector<std::string>& keys) {
  std::string line;
  for (const std::string& key : keys) {
    line += line.empty() ? str("\n  ", title, ": '", key, "'") : str(", '", key, "'");
  }
  return line;
}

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

/// One key to load.
struct KeyCopy {
  std::string key;
  Tensor target, source;
};

/// Tied weights have several keys, and the last would win.
void check_ties(const std::vector<KeyCopy>& copies) {
  std::map<detail::ElementsKey, const KeyCopy*> firsts;
  for (const KeyCopy& copy : copies) {
    const auto [entry, is_new] = firsts.try_emplace(detail::elements_key(copy.target), &copy);
    const KeyCopy& first = *entry->second;
    if (is_new || !detail::same_elements(first.target, copy.target)) continue;
    const auto loaded = [&](const Tensor& source) { return source.to(kCPU, copy.target.dtype()); };
    SPOOLGRAD_REQUIRE(allclose(loaded(first.source), loaded(copy.source), 0, 0, /*equal_nan=*/true),
                      kLoad, "'", first.key, "' and '", copy.key, "' are tied in the module, but ",
                      "the state has different values for them; erase one and pass strict = false");
  }
}

/// Says if forward will not read what was loaded, since a member has been given another tensor.
void warn_of_assigned(const std::vector<KeyCopy>& copies, const StateDict& in_use) {
  for (const KeyCopy& copy : copies) {
    const Tensor& used = in_use[copy.key];
    if (used.is_alias_of(copy.target) || used.to(copy.target.options()).equal(copy.target))
      continue;
    detail::warn(str(kLoad, ": '", copy.key, "' is loaded, but the member was assigned another ",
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
  // A tensor that was assigned to a member is the program's, or is loaded under its own key.
  const StateDict own = collect_state(/*as_assigned=*/false);
  IncompatibleKeys keys;
  std::string misfits;
  std::vector<KeyCopy> copies;
  for (const auto& target : own) {
    const Tensor* source = state.find(target.key());
    if (source == nullptr) {
      keys.missing_keys.push_back(target.key());
    } else if (const std::string reason = misfit(*source, *target); !reason.empty()) {
      keys.misshapen_keys.push_back(target.key());
      misfits += str("\n  '", target.key(), "' ", reason);
    } else {
      copies.push_back({target.key(), *target, *source});
    }
  }
  for (const auto& source : state) {
    if (!own.contains(source.key())) keys.unexpected_keys.push_back(source.key());
  }
  const bool all_fit = copies.size() == std::max(own.size(), state.size());
  SPOOLGRAD_REQUIRE(all_fit || (!strict && !copies.empty()), kLoad, "the state does not fit ",
                    name(), ", so nothing was loaded; ",
                    copies.empty() ? "no key fits, so compare the names and their prefixes"
                                   : "pass strict = false to load the keys that fit",
                    report_line("missing", keys.missing_keys),
                    report_line("unexpected", keys.unexpected_keys), misfits);

  // All that can fail comes before the first write.
  const NoGradGuard no_grad;
  check_ties(copies);
  const MemoryRanges written(own);
  for (KeyCopy& copy : copies) {
    detail::check_writable(kLoad, detail::Destination::in_place(copy.target), {});
    copy.source = staged(copy.source, copy.target, written);
  }
  if (!misfits.empty()) detail::warn(str(kLoad, ": these keys are not loaded:", misfits));
  for (const KeyCopy& copy : copies) copy.target.copy_(copy.source);
  warn_of_assigned(copies, state_dict());
  return keys;
}

}  // namespace spoolgrad::nn
