#include <spoolgrad/ops/views.h>

#include "ops/src/shape/view.h"

// Views that read the same bytes as another dtype.

namespace spoolgrad {
namespace {

using detail::Step;
using detail::ViewLayout;

// The same bytes as elements of `dtype`. If those are of another size, the last dimension takes
// up the difference.
Tensor reinterpreted(const char* operation, const Tensor& source, ViewLayout layout,
                     ScalarType dtype) {
  const int64_t old_size = source.element_size();
  const auto new_size = static_cast<int64_t>(elementSize(dtype));
  bool fits = true;
  const auto rescale = [&](int64_t& count, bool matters) {
    fits = fits && (!matters || count * old_size % new_size == 0);
    count = count * old_size / new_size;
  };
  if (old_size != new_size) {
    const int64_t last = layout.rank() - 1;
    fits = last >= 0 && (layout.strides[last] == 1 || layout.sizes[last] <= 1);
    for (int64_t dim = 0; dim < last; ++dim) rescale(layout.strides[dim], layout.sizes[dim] > 1);
    if (fits) {
      rescale(layout.sizes[last], true);
      layout.strides[last] = 1;
    }
    rescale(layout.offset, true);
  }
  const auto address = reinterpret_cast<uintptr_t>(source.impl().storage->data());
  SPOOLGRAD_REQUIRE(fits && address % elementSize(toRealValueType(dtype)) == 0, operation, "a ",
                    source.dtype(), " tensor ", source.sizes(), " with strides ", source.strides(),
                    " and offset ", source.storage_offset(), " does not divide into elements of ",
                    dtype, "; its last dimension must be contiguous, and all of it aligned");
  return detail::make_alias(source.impl().storage, dtype, source.device(), layout.sizes,
                            layout.strides, layout.offset);
}

}  // namespace

Tensor Tensor::view(ScalarType dtype) const {
  if (dtype == impl("view").dtype) return view(sizes());
  // Bits have no derivative, so this is a detached alias.
  return reinterpreted("view", *this, ViewLayout("view", *this), dtype);
}

Tensor view_as_real(const Tensor& self) {
  ViewLayout layout("view_as_real", self);
  SPOOLGRAD_REQUIRE(self.is_complex(), "view_as_real", "the tensor is ", self.dtype(),
                    ", not complex");
  layout.insert(layout.rank(), 1, 1);
  Tensor pairs = reinterpreted("view_as_real", self, layout, toRealValueType(self.dtype()));
  return detail::finish_view("view_as_real", self, std::move(pairs), [](Step& step) {
    const Tensor& grad = step.grad();
    return view_as_complex(grad.is_contiguous() ? grad.clone() : grad.contiguous());
  });
}

Tensor view_as_complex(const Tensor& self) {
  const ViewLayout layout("view_as_complex", self);
  SPOOLGRAD_REQUIRE((self.dtype() == kFloat32 || self.dtype() == kFloat64) && self.dim() > 0 &&
                        self.size(-1) == 2,
                    "view_as_complex", "needs float32 or float64 pairs in the last dimension, not ",
                    self.dtype(), ' ', self.sizes());
  const Tensor numbers =
      reinterpreted("view_as_complex", self, layout, promoteTypes(self.dtype(), kComplexFloat));
  return detail::finish_view("view_as_complex", self, numbers.squeeze(-1).detach(),
                             [](Step& step) { return view_as_real(step.grad()); });
}

Tensor real(const Tensor& self) {
  return isComplexType(self.impl("real").dtype) ? view_as_real(self).select(-1, 0) : self;
}

Tensor imag(const Tensor& self) {
  SPOOLGRAD_REQUIRE(isComplexType(self.impl("imag").dtype), "imag", "the tensor is ", self.dtype(),
                    ", not complex");
  return view_as_real(self).select(-1, 1);
}

}  // namespace spoolgrad
