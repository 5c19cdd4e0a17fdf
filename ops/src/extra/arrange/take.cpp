#include <spoolgrad/ops/detail/require.h>
#include <spoolgrad/ops/extra/scatter.h>
#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/ternary.h>

#include "ops/src/extra/overwrite.h"
#include "ops/src/index/take_put.h"
#include "ops/src/operation.h"

// Reading and writing a tensor in row-major order, whatever its shape.

namespace spoolgrad {
namespace {

Tensor flattened(const char* name, const Tensor& x) { return x.reshape({x.impl(name).numel}); }

/// The positions of the vector `flat` that `index` lists. Negative ones count from the end.
detail::Selection select_flat(const char* name, const Tensor& flat, const Tensor& index) {
  detail::Selection selection = detail::select_along(name, flat, 0, flattened(name, index));
  selection.pattern.counts_from_end = true;
  return selection;
}

Tensor put_flat(const char* name, Destination to, const Tensor& flat, const Tensor& index,
                const Tensor& source, bool accumulate) {
  const detail::Selection selection = select_flat(name, flat, index);
  SPOOLGRAD_REQUIRE(source.impl(name).numel == index.numel(), name, "the source ", source.sizes(),
                    " must have as many elements as the index ", index.sizes());
  return detail::put(name, to, flat, selection, flattened(name, source),
                     accumulate ? detail::PutMode::kAdd : detail::PutMode::kReplace);
}

/// Each true position of the mask reads the element of `source` that a running count names, so the
/// host need not know how many there are.
Tensor scattered_by_mask(const char* name, const Tensor& self, const Tensor& mask,
                         const Tensor& source) {
  detail::common_device(name, {self, mask, source});
  SPOOLGRAD_REQUIRE(mask.dtype() == kBool, name, "the mask must be bool, not ", mask.dtype());
  detail::check_values_dtype(name, source, self);
  const Dims sizes = detail::broadcast_sizes(name, self.sizes(), mask.sizes());
  const Tensor counts = mask.expand(sizes).flatten().cumsum(0);
  detail::require(name, counts.le(source.numel()),
                  "the source needs an element for each true one of the mask");
  Tensor values = source.flatten();
  if (values.numel() == 0) values = constant_pad_nd(values, {0, 1});
  return where(mask, values.gather(0, counts.sub(1).clamp(0, values.numel() - 1)).view(sizes),
               self);
}

}  // namespace

Tensor take(const Tensor& self, const Tensor& index) {
  const Tensor flat = flattened("take", self);
  return detail::take("take", {}, flat, select_flat("take", flat, index)).view(index.sizes());
}

Tensor put(const Tensor& self, const Tensor& index, const Tensor& source, bool accumulate) {
  return put_flat("put", {}, flattened("put", self), index, source, accumulate).view(self.sizes());
}
Tensor& Tensor::put_(const Tensor& index, const Tensor& source, bool accumulate) const {
  detail::common_device("put_", {*this, index, source});
  detail::check_writable("put_", Destination::in_place(*this), {*this, source});
  const Tensor flat = flatten();
  if (!flat.is_alias_of(*this))
    return copy_(put_flat("put_", {}, flat, index, source, accumulate).view(sizes()));
  put_flat("put_", Destination::in_place(flat), flat, index, source, accumulate);
  return self();
}

Tensor take_along_dim(const Tensor& self, const Tensor& indices, std::optional<int64_t> dim) {
  const char* name = "take_along_dim";
  detail::common_device(name, {self, indices});
  if (!dim) {
    const Tensor flat = self.flatten();
    return detail::take(name, {}, flat, select_flat(name, flat, indices));
  }
  SPOOLGRAD_REQUIRE(self.dim() == indices.dim(), name, "the indices ", indices.sizes(),
                    " must have as many dimensions as the tensor ", self.sizes());
  const int64_t along = wrap_dim(name, *dim, self.dim());
  Dims sizes = self.sizes();
  sizes[along] = indices.size(along);
  sizes = detail::broadcast_sizes(name, sizes, indices.sizes());
  const Tensor index = indices.expand(sizes);
  sizes[along] = self.size(along);
  const Tensor x = self.expand(sizes);
  detail::Selection selection = detail::select_elements(name, x, along, index);
  selection.pattern.counts_from_end = true;
  return detail::take(name, {}, x, selection);
}

Tensor masked_scatter(const Tensor& self, const Tensor& mask, const Tensor& source) {
  return scattered_by_mask("masked_scatter", self, mask, source);
}
Tensor& Tensor::masked_scatter_(const Tensor& mask, const Tensor& source) const {
  const auto function = [](const auto&... inputs) {
    return scattered_by_mask("masked_scatter_", inputs...);
  };
  return detail::overwrite("masked_scatter_", self(), function, mask, source);
}

SPOOLGRAD_METHOD(take, (const Tensor& index), (index))
SPOOLGRAD_METHOD(put, (const Tensor& index, const Tensor& source, bool accumulate),
                 (index, source, accumulate))
SPOOLGRAD_METHOD(take_along_dim, (const Tensor& indices, std::optional<int64_t> dim),
                 (indices, dim))
SPOOLGRAD_METHOD(masked_scatter, (const Tensor& mask, const Tensor& source), (mask, source))

}  // namespace spoolgrad
