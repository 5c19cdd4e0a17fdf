#include "ops/src/kernels/copy.h"

#include <spoolgrad/ops/copy.h>

#include "ops/src/create/factory.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::LoopPlan;

Tensor dense_like(const char* operation, const Tensor& model, ScalarType dtype, Device device) {
  const IntArrayRef sizes = model.sizes();
  if (model.is_contiguous()) return make_tensor(operation, sizes, dtype, device);
  return make_tensor(operation, sizes, dense_strides_like(sizes, model.strides()), dtype, device);
}

/// Whether the two have the same elements in the same order in memory.
bool is_like(const Tensor& a, const Tensor& b) {
  const bool same_order = (a.is_contiguous() && b.is_contiguous()) ||
                          (a.sizes() == b.sizes() && a.strides() == b.strides());
  return same_order && a.numel() == b.numel() && a.dtype() == b.dtype();
}

struct CopyMode {
  bool non_blocking = false;
  bool is_to_new_tensor = false;
};

// The transfer moves one block of bytes. So a source with gaps is packed first, and the elements
// are reordered or converted on the destination's device.
[[gnu::noinline]] void copy_between_devices(const Tensor& to, const Tensor& from, CopyMode mode) {
  if (from.is_cuda()) note_host_access("copy", from.impl().storage.get());
  Tensor source = from;
  if (mode.non_blocking && to.is_pinned() && is_dense(to) && !is_like(to, from)) {
    // The CPU could do none of that before the bytes have arrived.
    source = dense_like("copy", to, to.dtype(), from.device());
    copy_elements(source, from);
  } else if (!is_dense(from)) {
    source = dense_like("copy", from, from.dtype(), from.device());
    copy_elements(source, from);
  }
  // The copy goes on the destination's stream, which knows nothing of the source's.
  if (to.is_cuda() && from.is_cuda()) cuda::synchronize(from.get_device());
  const bool direct = is_like(to, source);
  const Tensor landing = direct ? to : dense_like("copy", source, source.dtype(), to.device());
  const Storage& on_host = *(to.is_cpu() ? landing : source).impl().storage;
  // Nobody could be made to wait before they touch borrowed memory, which may be pinned too.
  const bool may_go_on = on_host.is_pinned() || (from.is_cpu() && !on_host.is_borrowed());
  const kernels::Transfer transfer{.bytes = static_cast<int64_t>(source.nbytes()),
                                   .to = to.device(),
                                   .from = from.device(),
                                   .overwrites = direct && !mode.is_to_new_tensor,
                                   .is_pinned = on_host.is_pinned(),
                                   .non_blocking = mode.non_blocking && may_go_on};
  launch_on_gpu("copy", to.is_cuda() ? to.device() : from.device(), transfer,
                {writes(landing), reads(source)}, /*transfers=*/true);
  if (!direct) copy_elements(to, landing);
}

void copy_in_mode(const Tensor& to, const Tensor& from, CopyMode mode) {
  if (to.device() == from.device() || to.numel() == 0) return copy_elements(to, from);
  copy_between_devices(to, from, mode);
}

void launch_fill(const char* operation, const Tensor& to, const Scalar& value, bool initialises) {
  // As in PyTorch, a small negative number wraps around in uint8.
  const bool wraps = to.dtype() == kUInt8 && value.isIntegral(false) && value.toLong() < 0 &&
                     value.toLong() > -256;
  if (!wraps) check_fits(operation, value, to.dtype());
  kernels::Copy copy{to.dtype(), to.dtype(), to_element(value, to.dtype()), initialises,
                     to.is_contiguous() ? LoopPlan(to.numel(), 2)
                                        : LoopPlan(to.sizes(), {{to.sizes(), to.strides()}, {}})};
  copy.plan.strides[0][1] = 0;
  launch("fill", to.device(), copy, {writes(to), {}});
}

struct Copy {
  static constexpr Op op{
      "clone",    "x", "y = x, copied", "∇x = ∇y", "The gradient takes the dtype and device of x.",
      Op::kCopies};
  const char* name;
  bool non_blocking = false;

  Tensor forward(const Tensor& x, ScalarType dtype, Device device, MemoryFormat format) const {
    Tensor y = format == MemoryFormat::Preserve
                   ? dense_like(name, x, dtype, device)
                   : make_tensor(name, x.sizes(), strides_in_format(name, x.sizes(), format), dtype,
                                 device);
    if (non_blocking && x.is_cuda() && y.is_cpu()) pin_new_tensor(name, y);
    copy_in_mode(y, x, {non_blocking, /*is_to_new_tensor=*/true});
    return y;
  }
  // The engine converts any gradient to the dtype and device of its input.
  Tensor backward(Tensor grad) const { return grad; }
};

struct Pin {
  static constexpr Op op{"pin_memory", "x", "y = x, copied", "∇x = ∇y", "", Op::kCopies};

  Tensor forward(const Tensor& x) const {
    Tensor y = dense_like(op.name, x, x.dtype(), kCPU);
    pin_new_tensor(op.name, y);
    copy_elements(y, x);
    return y;
  }
  Tensor backward(Tensor grad) const { return grad; }
};

constexpr const char* kGone = "What x held is gone.";
constexpr Op kCopyInPlace{"copy_", "x v", "y = v", "∇x = 0\n∇v = ∇y", kGone};
constexpr Op kFillWithTensor{"fill_", "x v",     "y = v everywhere", "∇x = 0\n∇v = Σ ∇y",
                             kGone,   Op::kFills};

/// What was overwritten has a gradient of zeros, which would add nothing to a sum.
void give_zeros_if_first(Step& step) {
  if (step.needs(0) && !step.sum_so_far().defined()) step.give(0, step.input().zeros());
}

struct Overwrite {
  const Op& op;
  bool non_blocking;

  Tensor forward(const Tensor& x, const Tensor& v) const {
    copy_in_mode(x, may_share_memory(x, v) ? v.detach().clone() : v, {non_blocking});
    note_write(op.name, x);
    return x;
  }
  void backward(Step& step) const {
    give_zeros_if_first(step);
    step.give(1, step.take_grad());
  }
};

Tensor& overwrite(const Op& op, Tensor& self, const Tensor& source, bool non_blocking = false) {
  check_writable(op.name, Destination::in_place(self), {source});
  SPOOLGRAD_REQUIRE(broadcasts_to(source.impl(op.name).sizes, self.sizes()), op.name, "a source ",
                    source.sizes(), " does not broadcast to the destination ", self.sizes());
  run(Overwrite{op, non_blocking}, self, source);
  return self;
}

struct Fill {
  static constexpr Op op{"fill_", "x", "y = one number everywhere", "∇x = 0", kGone, Op::kFills};
  const char* name;
  Scalar value;
  SPOOLGRAD_ATTRIBUTES(value)

  Tensor forward(const Tensor& x) const {
    fill_elements(name, x, value);
    note_write(name, x);
    return x;
  }
  void backward(Step& step) const { give_zeros_if_first(step); }
};

Tensor& fill(const char* name, Tensor& self, const Scalar& value) {
  check_writable(name, Destination::in_place(self), {});
  run(Fill{name, value}, self);
  return self;
}

}  // namespace

void copy_elements(const Tensor& to, const Tensor& from) {
  if (to.numel() == 0) return;
  if (to.device() != from.device()) return copy_between_devices(to, from, {});
  const bool flat = to.is_contiguous() && from.is_contiguous() && to.numel() == from.numel();
  const kernels::Copy copy{
      to.dtype(),
      from.dtype(),
      {},
      false,
      flat ? LoopPlan(to.numel(), 2)
           : LoopPlan(to.sizes(), {{to.sizes(), to.strides()}, {from.sizes(), from.strides()}})};
  launch("copy", to.device(), copy, {writes(to), reads(from)});
}

void pin_new_tensor(const char* operation, const Tensor& tensor) {
  check_pinnable(operation, tensor.device());
  Ref<Storage>& storage = tensor.impl().storage;
  if (cuda::is_available()) storage = Storage::make_pinned(storage->bytes());
}

void fill_elements(const char* operation, const Tensor& to, const Scalar& value) {
  launch_fill(operation, to, value, false);
}

void Factory::fill(const Tensor& elements, const Scalar& value) const {
  launch_fill(operation_, elements, value, destination_.kind == Destination::kNew);
}

}  // namespace detail

Tensor Tensor::to(Device device, ScalarType dtype, bool non_blocking, bool copy,
                  std::optional<MemoryFormat> format) const {
  device = detail::resolved("to", device);
  const MemoryFormat order = format.value_or(MemoryFormat::Preserve);
  if (impl("to").dtype == dtype && impl_->device == device && !copy) {
    if (order == MemoryFormat::Preserve) return *this;
    if (order == suggest_memory_format() && is_contiguous(order)) return *this;
  }
  return run(detail::Copy{"to", non_blocking}, *this, dtype, device, order);
}

Tensor Tensor::to(ScalarType dtype, bool non_blocking, bool copy,
                  std::optional<MemoryFormat> format) const {
  return to(impl("to").device, dtype, non_blocking, copy, format);
}

Tensor Tensor::to(const Tensor& other, bool non_blocking, bool copy,
                  std::optional<MemoryFormat> format) const {
  return to(other.impl("to").device, other.dtype(), non_blocking, copy, format);
}

Tensor Tensor::to(TensorOptions options, bool non_blocking, bool copy,
                  std::optional<MemoryFormat> format) const {
  SPOOLGRAD_REQUIRE(!options.requires_grad(), "to",
                    "the options cannot set requires_grad; call requires_grad_() on the result");
  const Tensor moved =
      to(options.device_opt().value_or(impl("to").device), options.dtype_opt().value_or(dtype()),
         non_blocking, copy, format ? format : options.memory_format_opt());
  return options.pinned_memory() ? moved.pin_memory() : moved;
}

bool Tensor::is_pinned() const { return impl("is_pinned").storage->is_pinned(); }

Tensor Tensor::pin_memory() const {
  detail::check_pinnable("pin_memory", impl("pin_memory").device);
  return is_pinned() ? *this : run(detail::Pin{}, *this);
}

Tensor Tensor::clone(std::optional<MemoryFormat> format) const {
  const detail::TensorImpl& source = impl("clone");
  return run(detail::Copy{"clone"}, *this, source.dtype, source.device,
             format.value_or(MemoryFormat::Preserve));
}

Tensor Tensor::contiguous(MemoryFormat format) const {
  const bool is_row_major = impl("contiguous").contiguous;
  if (format == MemoryFormat::Contiguous ? is_row_major : is_contiguous(format)) return *this;
  SPOOLGRAD_REQUIRE(format != MemoryFormat::Preserve, "contiguous",
                    "the memory format Preserve names no order here; choose another");
  return run(detail::Copy{"contiguous"}, *this, dtype(), device(), format);
}

Tensor& Tensor::copy_(const Tensor& source, bool non_blocking) const {
  return detail::overwrite(detail::kCopyInPlace, self(), source, non_blocking);
}

Tensor& Tensor::fill_(const Tensor& value) const {
  SPOOLGRAD_REQUIRE(value.impl("fill_").sizes.empty(), "fill_",
                    "the value must be a 0-dim tensor, not ", value.sizes(),
                    "; copy_ broadcasts a larger one");
  return detail::overwrite(detail::kFillWithTensor, self(), value);
}

Tensor& Tensor::fill_(const Scalar& value) const { return detail::fill("fill_", self(), value); }
Tensor& Tensor::zero_() const { return detail::fill("zero_", self(), 0); }

Tensor& Tensor::operator=(const Tensor& source) && { return copy_(source); }
Tensor& Tensor::operator=(const Scalar& value) && { return fill_(value); }

SPOOLGRAD_FREE_FUNCTION(clone, (std::optional<MemoryFormat> format), (format))
Tensor& fill_(Tensor& self, const Scalar& value) { return self.fill_(value); }
Tensor& fill_(Tensor& self, const Tensor& value) { return self.fill_(value); }
Tensor& zero_(Tensor& self) { return self.zero_(); }

}  // namespace spoolgrad
