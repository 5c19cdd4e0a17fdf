#pragma once

#include <spoolgrad/core/array_ref.h>
#include <spoolgrad/core/detail/ref.h>
#include <spoolgrad/core/detail/small_vector.h>
#include <spoolgrad/core/device.h>
#include <spoolgrad/core/scalar_type.h>

#include <cstddef>
#include <cstdint>

namespace spoolgrad::autograd {
class Node;
}

namespace spoolgrad::detail {

class Storage;
class GradSlot;

/// What a Tensor points to: a strided window on shared storage, and its place on the tape.
/// Element (i, j) lives at `offset + i * strides[0] + j * strides[1]`, counted in elements.
struct TensorImpl : Counted {
  TensorImpl(Ref<Storage> memory, ScalarType type, Device where) noexcept
      : dtype(type), device(where), storage(std::move(memory)) {}

  ScalarType dtype;
  Device device;
  bool contiguous = true;
  Ref<Storage> storage;
  int64_t offset = 0;
  int64_t numel = 1;
  Dims sizes;
  Dims strides;

  /// The entry that takes this tensor's gradient, and which of its outputs the tensor is. It is
  /// null unless the tensor requires grad.
  Ref<autograd::Node> entry;
  uint32_t output = 0;
  bool leaf = true;

  /// For a view, the tensor at the root of its chain of views. A change to the base's history
  /// increments its `rewrites`; a view with a lower count must rebuild its grad_fn.
  Ref<TensorImpl> base;
  uint64_t rewrites = 0;
  /// A view of a tracked tensor that was made while recording was off. It reads as a constant.
  bool cut_off = false;

  /// Where .grad() is kept; made when first needed.
  Ref<GradSlot> grad;

  bool is_stale_view() const { return base && base->rewrites != rewrites && !cut_off; }
};

}  // namespace spoolgrad::detail
