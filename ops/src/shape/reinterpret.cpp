#include <spoolgrad/ops/views.h>

#include "ops/src/autocast.h"
#include "ops/src/shape/view.h"

// Views that read the same bytes as another dtype.

namespace spoolgrad {
namespace detail {
namespace {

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
  return make_alias(source.impl().storage, dtype, source.device(), layout.sizes, layout.strides,
                    layout.offset);
}

struct ViewAsReal {
  static constexpr Op op{
      "view_as_real", "x",      "y = (real x, imag x)", "∇x = view_as_complex(∇y)",
      kViewNote,      Op::kView};

  Tensor forward(const Tensor& x) const {
    ViewLayout layout(op.name, x);
    layout.insert(layout.rank(), 1, 1);
    return reinterpreted(op.name, x, layout, toRealValueType(x.dtype()));
  }
  Tensor backward(const Tensor& grad) const {
    return view_as_complex(grad.is_contiguous() ? grad.clone() : grad.contiguous());
  }
};

struct ViewAsComplex {
  static constexpr Op op{"view_as_complex",       "x",       "y = x[…, 0] + x[…, 1] · i",
                         "∇x = view_as_real(∇y)", kViewNote, Op::kView};

  Tensor forward(const Tensor& x) const {
    const ScalarType dtype = promoteTypes(x.dtype(), kComplexFloat);
    return reinterpreted(op.name, x, {op.name, x}, dtype).squeeze(-1).detach();
  }
  Tensor backward(const Tensor& grad) const { return view_as_real(grad); }
};

}  // namespace
}  // namespace detail

Tensor Tensor::view(ScalarType dtype) const {
  if (dtype == impl("view").dtype) return view(sizes());
  // Bits have no derivative, so this is a detached alias.
  return detail::reinterpreted("view", *this, {"view", *this}, dtype);
}

Tensor view_as_real(const Tensor& self) {
  SPOOLGRAD_REQUIRE(isComplexType(self.impl("view_as_real").dtype), "view_as_real",
                    "the tensor is ", self.dtype(), ", not complex");
  return run(detail::ViewAsReal{}, self);
}

Tensor view_as_complex(const Tensor& self) {
  if (const Autocast cast{kWidenOnCpu}) return view_as_complex(cast(self));
  const ScalarType dtype = self.impl("view_as_complex").dtype;
  SPOOLGRAD_REQUIRE(
      (dtype == kFloat32 || dtype == kFloat64) && self.dim() > 0 && self.size(-1) == 2,
      "view_as_complex", "needs float32 or float64 pairs in the last dimension, not ", dtype, ' ',
      self.sizes());
  return run(detail::ViewAsComplex{}, self);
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
