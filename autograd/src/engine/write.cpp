#include "autograd/src/engine/write.h"

#include <spoolgrad/core/cuda.h>

#include "autograd/src/engine/leaf.h"
#include "autograd/src/engine/recording.h"
#include "autograd/src/engine/view_history.h"
#include "core/src/layout.h"
#include "core/src/log.h"

namespace spoolgrad::detail {
namespace {

void check_not_leaf(const char* operation, const TensorImpl& tensor, const char* what) {
  SPOOLGRAD_REQUIRE(!tensor.entry || !tensor.leaf, operation, "cannot write in place to ", what,
                    " that requires grad; write to a clone(), or update it under NoGradGuard");
}

void check_view_is_writable(const char* operation, const Tensor& view, TensorRefs inputs) {
  const TensorImpl& impl = view.impl();
  const Tensor base(impl.base);
  check_not_leaf(operation, *impl.base, "a view of a leaf");
  if (!base.requires_grad() && !is_recorded(inputs)) return;
  SPOOLGRAD_REQUIRE(!impl.cut_off, operation, "this view was made under NoGradGuard but is ",
                    "written outside it; do both inside or both outside");
  SPOOLGRAD_REQUIRE(!overlaps_itself(base) && lies_within(view, base), operation,
                    "cannot record a write to a view whose base ", base.sizes(),
                    " overlaps itself or does not contain it; clone() the base first");
}

}  // namespace

void check_writable(const char* operation, Destination destination, TensorRefs inputs) {
  const Tensor& tensor = *destination.tensor;
  const TensorImpl& impl = tensor.impl(operation);
  SPOOLGRAD_REQUIRE(!overlaps_itself(tensor), operation,
                    "cannot write to a tensor whose positions ", "share memory (shape ",
                    tensor.sizes(), ", strides ", tensor.strides(), "); clone() it first");
  notify(&Observer::on_write, tensor);
  if (!is_recording) return;

  SPOOLGRAD_REQUIRE(
      destination.kind != Destination::kOut || !(tensor.requires_grad() || is_recorded(inputs)),
      operation, "the out= form is not recorded, but an argument requires grad; use the form ",
      "that returns a new tensor, or NoGradGuard");
  relink_if_stale(tensor);
  if (impl.base) check_view_is_writable(operation, tensor, inputs);
  check_not_leaf(operation, impl, "a leaf");
}

void note_write(const char* operation, const Tensor& tensor) {
  TensorImpl& impl = tensor.impl();
  impl.storage->note_write(operation);
  outdate_views(impl);
}

// A base that was detached may have views with a history, which the write has made untrue.
void outdate_views(TensorImpl& tensor) {
  TensorImpl& base = tensor.base ? *tensor.base : tensor;
  if (!base.entry) ++base.rewrites;
}

void copy_to_same_layout(const Tensor& to, const Tensor& from) {
  if (from.is_contiguous() || !overlaps_itself(from)) return copy_elements(to, from);
  const int64_t span = span_of("copy", from.sizes(), from.strides());
  copy_elements(make_alias(to, {span}, {1}, to.storage_offset()),
                make_alias(from, {span}, {1}, from.storage_offset()));
}

Tensor& become_view(const char* operation, Tensor& tensor, const Tensor& view) {
  notify(&Observer::on_write, tensor);
  if (view.requires_grad()) {
    check_not_leaf(operation, tensor.impl(), "a leaf");
    adopt_elements(tensor.impl(), view.impl());
    set_history(tensor, history_of(view));
  } else {
    replace_elements(operation, tensor, view);
  }
  note_write(operation, tensor);
  return tensor;
}

Write::Write(const char* operation, Destination destination, TensorRefs inputs, IntArrayRef sizes,
             ScalarType dtype, Device device, Ability ability, IntArrayRef strides)
    : operation_(operation), destination_(destination) {
  if (destination.kind != Destination::kNew) {
    check_writable(operation, destination, inputs);
    const Tensor& tensor = *destination.tensor;
    SPOOLGRAD_REQUIRE(tensor.device() == device, operation, "the result is on ", device,
                      " but the destination on ", tensor.device());
    SPOOLGRAD_REQUIRE(canCast(dtype, tensor.dtype()), operation, "the result is ", dtype,
                      ", which a destination of ", tensor.dtype(), " cannot hold");
    if (tensor.sizes() != sizes) {
      check_resizable(sizes);
    } else if (ability == kAnyStridesAndDtype ||
               (tensor.dtype() == dtype && (ability == kAnyStrides || tensor.is_contiguous()))) {
      return;
    }
  }
  fresh_ = strides.empty() ? make_tensor(operation, sizes, dtype, device)
                           : make_tensor(operation, sizes, strides, dtype, device);
}

void Write::check_resizable(IntArrayRef sizes) const {
  const Tensor& tensor = *destination_.tensor;
  SPOOLGRAD_REQUIRE(destination_.kind == Destination::kOut, operation_, "a result of shape ", sizes,
                    " cannot be written in place to a tensor of shape ", tensor.sizes());
  if (tensor.numel() == 0) return;
  // It gets new storage, so nothing else may see the old; a base that only it holds does not count.
  const TensorImpl& impl = tensor.impl();
  const uint32_t own_holders = impl.base && impl.base->owners() == 1 ? 2 : 1;
  SPOOLGRAD_REQUIRE(impl.storage->owners() == own_holders &&
                        impl.storage->bytes() == tensor.nbytes() && !impl.storage->is_borrowed(),
                    operation_, "the result has shape ", sizes, " but out has ", tensor.sizes(),
                    ", and cannot be resized since it is a view or shares its memory with one");
  warn(str(operation_, ": out is resized from ", tensor.sizes(), " to ", sizes,
           "; pass one of the right shape, or an empty one"));
}

bool Write::overwrites(const Tensor& input) const {
  return destination_.kind != Destination::kNew && may_share_memory(*destination_.tensor, input);
}

Tensor Write::unaliased(const Tensor& input) const {
  return overwrites(input) ? input.detach().clone() : input;
}

Tensor Write::finish() {
  if (destination_.kind == Destination::kNew) return std::move(fresh_);
  const Tensor& tensor = *destination_.tensor;
  if (!is_direct()) {
    if (tensor.sizes() == fresh_.sizes()) {
      copy_elements(tensor, fresh_);
    } else {
      // The old elements are about to go, so a check that has failed on the GPU must throw first.
      if (tensor.is_cuda() && tensor.numel() > 0) cuda::synchronize(tensor.get_device());
      replace_elements(operation_, tensor, fresh_.to(tensor.dtype()));
    }
  }
  note_write(operation_, tensor);
  return tensor;
}

namespace {

Write write_for(const char* operation, const Tensor& out, const Tensor& result) {
  return {operation,       Destination::out(out),     {result}, result.sizes(), result.dtype(),
          result.device(), Write::kAnyStridesAndDtype};
}

void complete(Write& write, const Tensor& result) {
  copy_elements(write.target(), write.unaliased(result));
  write.finish();
}

}  // namespace

Tensor& deliver(const char* operation, Tensor& out, const Tensor& result) {
  Write write = write_for(operation, out, result);
  complete(write, result);
  return out;
}

std::tuple<Tensor&, Tensor&> deliver(const char* operation, Tensor& first, Tensor& second,
                                     const std::tuple<Tensor, Tensor>& results) {
  Write first_write = write_for(operation, first, std::get<0>(results));
  Write second_write = write_for(operation, second, std::get<1>(results));
  complete(first_write, std::get<0>(results));
  complete(second_write, std::get<1>(results));
  return {first, second};
}

}  // namespace spoolgrad::detail
