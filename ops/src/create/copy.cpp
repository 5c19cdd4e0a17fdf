#include "ops/src/kernels/copy.h"

#include <spoolgrad/ops/copy.h>

#include "autograd/src/engine/entry.h"
#include "autograd/src/engine/write.h"
#include "ops/src/checks.h"
#include "ops/src/create/factory.h"
#include "ops/src/kernels/backends.h"

namespace spoolgrad {

using detail::Destination;
using detail::Step;
using kernels::LoopPlan;

namespace {

Tensor dense_like(const char* operation, const Tensor& model, ScalarType dtype, Device device) {
  const IntArrayRef sizes = model.sizes();
  if (model.is_contiguous()) return detail::make_tensor(operation, sizes, dtype, device);
  return detail::make_tensor(operation, sizes, detail::dense_strides_like(sizes, model.strides()),
                             dtype, device);
}

// The elements cross as one run of bytes. Gaps are closed before, and all else is done after.
[[gnu::noinline]] void copy_between_devices(const Tensor& to, const Tensor& from) {
  if (from.is_cuda()) detail::note_host_access("copy", from.impl().storage.get());
  Tensor source = from;
  if (!detail::is_dense(from)) {
    source = dense_like("copy", from, from.dtype(), from.device());
    detail::copy_elements(source, from);
  }
  // The copy goes on the destination's stream, which knows nothing of the source's.
  if (to.is_cuda() && from.is_cuda()) cuda::synchronize(from.get_device());
  const bool same_order = (to.is_contiguous() && source.is_contiguous()) ||
                          (to.sizes() == source.sizes() && to.strides() == source.strides());
  const bool direct = same_order && to.numel() == source.numel() && to.dtype() == source.dtype();
  const Tensor landing = direct ? to : dense_like("copy", source, source.dtype(), to.device());
  const kernels::Transfer transfer{static_cast<int64_t>(source.nbytes()), to.device(),
                                   from.device()};
  detail::launch_transfer("copy", to.is_cuda() ? to.device() : from.device(), transfer,
                          {detail::writes(landing), detail::reads(source)});
  if (!direct) detail::copy_elements(to, landing);
}

void launch_fill(const char* operation, const Tensor& to, const Scalar& value, bool initialises) {
  // As in PyTorch, a small negative number wraps around in uint8.
  const bool wraps = to.dtype() == kUInt8 && value.isIntegral(false) && value.toLong() < 0 &&
                     value.toLong() > -256;
  if (!wraps) detail::check_fits(operation, value, to.dtype());
  kernels::Copy copy{to.is_contiguous() ? LoopPlan(to.numel(), 2)
                                        : LoopPlan(to.sizes(), {{to.sizes(), to.strides()}, {}}),
                     to.dtype(), to.dtype(), detail::to_element(value, to.dtype()), initialises};
  copy.plan.strides[0][1] = 0;
  detail::launch("fill", to.device(), copy, {detail::writes(to), {}});
}

}  // namespace

void detail::copy_elements(const Tensor& to, const Tensor& from) {
  if (to.numel() == 0) return;
  if (to.device() != from.device()) return copy_between_devices(to, from);
  const bool flat = to.is_contiguous() && from.is_contiguous() && to.numel() == from.numel();
  const kernels::Copy copy{
      flat ? LoopPlan(to.numel(), 2)
           : LoopPlan(to.sizes(), {{to.sizes(), to.strides()}, {from.sizes(), from.strides()}}),
      to.dtype(),
      from.dtype(),
      {}};
  launch("copy", to.device(), copy, {writes(to), reads(from)});
}

void detail::fill_elements(const char* operation, const Tensor& to, const Scalar& value) {
  launch_fill(operation, to, value, false);
}

void detail::Factory::fill(const Tensor& elements, const Scalar& value) const {
  launch_fill(operation_, elements, value, destination_.kind == Destination::kNew);
}

namespace {

// A new tensor with the elements of `source`. Backward converts the gradient back by itself.
Tensor copy_of(const char* operation, const Tensor& source, ScalarType dtype, Device device,
               bool keep_order) {
  Tensor result = keep_order ? dense_like(operation, source, dtype, device)
                             : detail::make_tensor(operation, source.sizes(), dtype, device);
  detail::copy_elements(result, source);
  detail::record(operation, {source}, result, [](Step& step) { return step.take_grad(); });
  return result;
}

Tensor& overwrite(const char* operation, Tensor& self, const Tensor& source) {
  detail::check_writable(operation, Destination::in_place(self), {source});
  source.impl(operation);
  SPOOLGRAD_REQUIRE(detail::broadcasts_to(source.sizes(), self.sizes()), operation, "a source ",
                    source.sizes(), " does not broadcast to the destination ", self.sizes());
  const bool aliased = detail::may_share_memory(self, source);
  detail::copy_elements(self, aliased ? source.detach().clone() : source);
  detail::note_write(operation, self);
  detail::record(operation, {self, source}, self, [](Step& step) {
    if (step.needs(0)) step.give(0, step.input(0).zeros());
    step.give(1, step.take_grad());
  });
  return self;
}

Tensor& fill(const char* operation, Tensor& self, const Scalar& value) {
  detail::check_writable(operation, Destination::in_place(self), {});
  detail::fill_elements(operation, self, value);
  detail::note_write(operation, self);
  detail::record(operation, {self}, self, [](Step& step) { return step.input().zeros(); });
  return self;
}

}  // namespace

Tensor Tensor::to(Device device, ScalarType dtype, bool /*non_blocking*/, bool copy) const {
  device = detail::resolved("to", device);
  if (impl("to").dtype == dtype && impl_->device == device && !copy) return *this;
  return copy_of("to", *this, dtype, device, true);
}

Tensor Tensor::to(ScalarType dtype, bool non_blocking, bool copy) const {
  return to(impl("to").device, dtype, non_blocking, copy);
}

Tensor Tensor::to(const Tensor& other, bool non_blocking, bool copy) const {
  return to(other.impl("to").device, other.dtype(), non_blocking, copy);
}

Tensor Tensor::to(TensorOptions options, bool non_blocking, bool copy) const {
  SPOOLGRAD_REQUIRE(!options.requires_grad(), "to",
                    "the options cannot set requires_grad; call requires_grad_() on the result");
  return to(options.device_opt().value_or(impl("to").device), options.dtype_opt().value_or(dtype()),
            non_blocking, copy);
}

Tensor Tensor::clone() const {
  const detail::TensorImpl& source = impl("clone");
  return copy_of("clone", *this, source.dtype, source.device, true);
}

Tensor Tensor::contiguous() const {
  if (impl("contiguous").contiguous) return *this;
  return copy_of("contiguous", *this, dtype(), device(), false);
}

Tensor& Tensor::copy_(const Tensor& source, bool /*non_blocking*/) const {
  return overwrite("copy_", self(), source);
}

Tensor& Tensor::fill_(const Tensor& value) const {
  SPOOLGRAD_REQUIRE(value.impl("fill_").sizes.empty(), "fill_",
                    "the value must be a 0-dim tensor, not ", value.sizes(),
                    "; copy_ broadcasts a larger one");
  return overwrite("fill_", self(), value);
}

Tensor& Tensor::fill_(const Scalar& value) const { return fill("fill_", self(), value); }
Tensor& Tensor::zero_() const { return fill("zero_", self(), 0); }

Tensor& Tensor::operator=(const Tensor& source) && { return copy_(source); }
Tensor& Tensor::operator=(const Scalar& value) && { return fill_(value); }

Tensor clone(const Tensor& self) { return self.clone(); }
Tensor& fill_(Tensor& self, const Scalar& value) { return self.fill_(value); }
Tensor& fill_(Tensor& self, const Tensor& value) { return self.fill_(value); }
Tensor& zero_(Tensor& self) { return self.zero_(); }

}  // namespace spoolgrad
