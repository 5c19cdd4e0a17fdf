#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/module.h>

#include <algorithm>
#include <utility>

#include "autograd/src/write.h"
#include "core/src/layout.h"
#include "core/src/log.h"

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

/// `source` in a form that no write to the module's state can change, and that can be copied to
/// `target` with no further memory.
Tensor staged(const Tensor& source, const Tensor& target, const StateDict& state) {
  const bool aliased = std::any_of(state.begin(), state.end(), [&](const auto& each) {
    return detail::may_share_memory(source, *each);
  });
  Tensor safe = aliased ? source.clone() : source;
  if (safe.device() == target.device()) return safe;
  return target.is_contiguous() ? safe.to(target.dtype()).contiguous() : safe.to(target.options());
}

}  // namespace

StateDict Module::state_dict() const {
  StateDict state;
  apply([&](const std::string& path, const Module& module) {
    const auto add = [&](const std::string& name, const Tensor& tensor) {
      if (tensor.defined()) state.insert(path.empty() ? name : path + "." + name, tensor.detach());
    };
    for (const auto& parameter : module.parameters_) add(parameter.key(), *parameter);
    for (const auto& buffer : module.buffers_) {
      if (std::ranges::count(module.unsaved_buffers_, buffer.key()) == 0) {
        add(buffer.key(), *buffer);
      }
    }
  });
  return state;
}

IncompatibleKeys Module::load_state_dict(const StateDict& state, bool strict) {
  const StateDict own = state_dict();
  IncompatibleKeys keys;
  std::string misfits;
  std::vector<std::pair<Tensor, Tensor>> copies;
  for (const auto& target : own) {
    const Tensor* source = state.find(target.key());
    if (source == nullptr) {
      keys.missing_keys.push_back(target.key());
    } else if (const std::string reason = misfit(*source, *target); !reason.empty()) {
      keys.misshapen_keys.push_back(target.key());
      misfits += str("\n  '", target.key(), "' ", reason);
    } else {
      copies.emplace_back(*target, *source);
    }
  }
  for (const auto& source : state) {
    if (!own.contains(source.key())) keys.unexpected_keys.push_back(source.key());
  }
  SPOOLGRAD_CHECK(!strict || copies.size() == std::max(own.size(), state.size()), kLoad,
                  ": the state does not fit ", name(),
                  ", so nothing was loaded; pass strict = false to load the keys that fit",
                  report_line("missing", keys.missing_keys),
                  report_line("unexpected", keys.unexpected_keys), misfits);
  if (!misfits.empty()) detail::warn(str(kLoad, ": these keys are not loaded:", misfits));

  // All that can fail comes before the first write.
  const NoGradGuard no_grad;
  for (auto& [target, source] : copies) {
    detail::check_writable(kLoad, detail::Destination::in_place(target), {});
    source = staged(source, target, own);
  }
  for (const auto& [target, source] : copies) target.copy_(source);
  return keys;
}

}  // namespace spoolgrad::nn
