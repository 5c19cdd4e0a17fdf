#include "nn/src/module_conversion.h"

#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/utils.h>

#include <optional>
#include <utility>
#include <vector>

#include "core/src/cuda_backend.h"
#include "core/src/dtypes.h"
#include "core/src/held_kernels.h"
#include "nn/src/tied_elements.h"

// Module::to. It calls itself on the children, which may have overridden it, so the calls of a
// thread share one list of what they have changed.

namespace spoolgrad {
namespace {

struct Conversion {
  struct Change {
    Tensor tensor, old_elements, old_gradient;
  };

  std::vector<Change> changes;
  detail::TiedCopies copies;
};

constinit thread_local Conversion* conversion = nullptr;

/// Converts a tensor under all its handles, so that members and optimizers see the change.
void convert_in_place(const Tensor& tensor, TensorOptions options) {
  if (!tensor.defined()) return;
  const Device device = detail::resolved("to", options.device_opt().value_or(tensor.device()));
  ScalarType dtype = tensor.dtype();
  if (detail::is_differentiable(dtype)) dtype = options.dtype_opt().value_or(dtype);
  if (device == tensor.device() && dtype == tensor.dtype()) return;

  Conversion::Change change{tensor, tensor.detach(), tensor.grad()};
  Tensor gradient = tensor.grad().defined() ? tensor.grad().to(device, dtype) : Tensor();
  std::optional<detail::DeferredInit> deferred;  // what skip_init has put off stays put off
  if (detail::is_deferred(*tensor.impl().storage)) deferred.emplace();
  tensor.set_data(conversion->copies.copy(tensor, device, dtype));
  tensor.mutable_grad() = std::move(gradient);
  conversion->changes.push_back(std::move(change));
}

}  // namespace

void detail::convert_all_or_none(const std::function<void()>& work) {
  if (conversion != nullptr) return work();
  Conversion outermost;
  conversion = &outermost;
  try {
    work();
    conversion = nullptr;
  } catch (...) {
    conversion = nullptr;
    for (auto& changes = outermost.changes; !changes.empty(); changes.pop_back()) {
      changes.back().tensor.set_data(changes.back().old_elements);
      changes.back().tensor.mutable_grad() = changes.back().old_gradient;
    }
    throw;
  }
}

namespace nn {

ScalarType Module::buffer_dtype(ScalarType dtype) const { return dtype; }

void Module::convert_own_tensors(TensorOptions options) {
  SPOOLGRAD_REQUIRE(detail::is_differentiable(options.dtype()), "to",
                    "a module cannot be converted to ", options.dtype(),
                    "; choose a floating or complex dtype");
  const NoGradGuard no_grad;
  for (const auto& parameter : parameters_) convert_in_place(*parameter, options);
  if (options.dtype_opt()) options = options.dtype(buffer_dtype(options.dtype()));
  update_buffers();
  for (const auto& buffer : buffers_) convert_in_place(*buffer, options);
}

void Module::to(Device device, ScalarType dtype, bool non_blocking) {
  detail::convert_all_or_none([&] {
    convert_own_tensors(TensorOptions(device).dtype(dtype));
    for (const auto& child : *children_) (*child)->to(device, dtype, non_blocking);
  });
}

void Module::to(ScalarType dtype, bool non_blocking) {
  detail::convert_all_or_none([&] {
    convert_own_tensors(dtype);
    for (const auto& child : *children_) (*child)->to(dtype, non_blocking);
  });
}

void Module::to(Device device, bool non_blocking) {
  detail::convert_all_or_none([&] {
    convert_own_tensors(device);
    for (const auto& child : *children_) (*child)->to(device, non_blocking);
  });
}

}  // namespace nn
}  // namespace spoolgrad
