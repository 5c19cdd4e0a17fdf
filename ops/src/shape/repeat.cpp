#include <spoolgrad/ops/join.h>

#include "ops/src/index/take_put.h"
#include "ops/src/kernels/join.h"
#include "ops/src/operation.h"

namespace spoolgrad {
namespace detail {
namespace {

/// A copy of an expanded view, with its dimensions merged.
struct Repeat {
  static constexpr Op op{"repeat", "x", "y = x, written out in full", "∇x = ∇y in the shape of x",
                         "x is an expanded view, and its entry sums over the repeats."};
  const char* name;

  Tensor forward(const Tensor& x, Write* write) const {
    const Tensor& y = write->target();
    copy_elements(make_alias(y, x.sizes(), contiguous_strides(x.sizes()), y.storage_offset()),
                  write->unaliased(x));
    return write->finish();
  }
  Tensor backward(Step& step) const { return step.grad().reshape(step.input().sizes); }
};

Tensor copy_expanded(const char* operation, Destination destination, const Tensor& x,
                     IntArrayRef sizes) {
  Write write(operation, destination, {x}, sizes, x.dtype(), x.device());
  return run(Repeat{operation}, x, &write);
}

Tensor repeat_to(Destination destination, const Tensor& self, IntArrayRef repeats) {
  const char* operation = "repeat";
  Dims own = self.impl(operation).sizes;
  SPOOLGRAD_REQUIRE(repeats.size() >= own.size(), "repeat", "the repeats ", repeats,
                    " must have a number for each dimension of ", self.sizes());
  while (own.size() < repeats.size()) own.insert_at(0, 1);

  // [a, b] is viewed as [1, a, 1, b], expanded to [m, a, n, b], and written out as [m * a, n * b].
  Dims spaced;
  Dims expanded;
  Dims sizes;
  for (size_t d = 0; d < own.size(); ++d) {
    SPOOLGRAD_REQUIRE(repeats[d] >= 0, "repeat", "the repeats ", repeats, " must not be negative");
    spaced.append(Dims{1, own[d]});
    expanded.append(Dims{repeats[d], own[d]});
    sizes.push_back(checked_numel(operation, {repeats[d], own[d]}));
  }
  checked_numel(operation, sizes);
  return copy_expanded(operation, destination, self.view(spaced).expand(expanded), sizes);
}

constexpr const char* kInterleave = "repeat_interleave";

/// The tensor and the dimension that repeat_interleave works on.
std::pair<Tensor, int64_t> choose_dim(const Tensor& self, std::optional<int64_t> dim) {
  const auto rank = static_cast<int64_t>(self.impl(kInterleave).sizes.size());
  if (!dim) return {self.flatten(), 0};
  return {self, wrap_dim(kInterleave, *dim, rank)};
}

/// Each number i, `repeats[i]` times, as int64.
struct RepeatIndices {
  static constexpr Op op{kInterleave, "repeats", "y = each number i, repeats[i] times"};

  Tensor forward(const Tensor& repeats, std::optional<int64_t> output_size) const {
    const Tensor counts = repeats.to(kInt64).contiguous();
    const Device device = counts.device();

    const Tensor total = make_tensor(kInterleave, {}, kInt64, device);
    const Tensor ends = make_tensor(kInterleave, counts.sizes(), kInt64, device);
    const int64_t expected = output_size.value_or(kernels::TotalRepeats::kAnyTotal);
    launch(kInterleave, device, kernels::TotalRepeats{counts.numel(), expected},
           {writes(total), writes(ends), reads(counts)});
    const int64_t length = output_size ? *output_size : read_count(kInterleave, total);

    Tensor numbers = make_tensor(kInterleave, {length}, kInt64, device);
    launch(kInterleave, device, kernels::ListRepeats{counts.numel(), length},
           {writes(numbers), reads(ends)});
    return numbers;
  }
};

Tensor list_repeats(const Tensor& repeats, std::optional<int64_t> output_size) {
  const ScalarType dtype = repeats.impl(kInterleave).dtype;
  SPOOLGRAD_REQUIRE(repeats.dim() == 1 && (dtype == kInt64 || dtype == kInt32), kInterleave,
                    "repeats must be a vector of int64 or int32, not ", dtype, " ",
                    repeats.sizes());
  SPOOLGRAD_REQUIRE(output_size.value_or(0) >= 0, kInterleave, "output_size is ", *output_size,
                    "; it must not be negative");
  return run(RepeatIndices{}, repeats, output_size);
}

}  // namespace
}  // namespace detail

using detail::kInterleave;

Tensor Tensor::repeat(IntArrayRef repeats) const { return detail::repeat_to({}, *this, repeats); }
Tensor& repeat_out(Tensor& out, const Tensor& self, IntArrayRef repeats) {
  return out = detail::repeat_to(Destination::out(out), self, repeats);
}

Tensor repeat_interleave(const Tensor& self, int64_t repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  const auto [source, along] = detail::choose_dim(self, dim);
  SPOOLGRAD_REQUIRE(repeats >= 0, kInterleave, "repeats is ", repeats, "; it must not be negative");
  Dims sizes = source.sizes();
  sizes[along] = detail::checked_numel(kInterleave, {sizes[along], repeats});
  detail::checked_numel(kInterleave, sizes);
  if (output_size && *output_size != sizes[along]) {
    kernels::BadRepeats{kernels::BadRepeats::kOtherTotal, sizes[along], 0, *output_size}.fail();
  }

  Dims expanded = source.sizes();
  expanded.insert_at(along + 1, repeats);
  return detail::copy_expanded(kInterleave, {}, source.unsqueeze(along + 1).expand(expanded),
                               sizes);
}

Tensor repeat_interleave(const Tensor& self, const Tensor& repeats, std::optional<int64_t> dim,
                         std::optional<int64_t> output_size) {
  detail::common_device(kInterleave, {self, repeats});
  const auto [source, along] = detail::choose_dim(self, dim);
  const int64_t length = source.size(along);
  SPOOLGRAD_REQUIRE(detail::broadcasts_to(repeats.sizes(), {length}), kInterleave, "repeats is ",
                    repeats.sizes(), " but must have one count, or one for each of the ", length,
                    " positions");
  const Tensor index = detail::list_repeats(repeats.expand({length}), output_size);
  return detail::take(kInterleave, {}, source,
                      detail::select_along(kInterleave, source, along, index));
}

Tensor repeat_interleave(const Tensor& self, std::optional<int64_t> output_size) {
  return detail::list_repeats(self, output_size).to(self.dtype());
}

Tensor tile(const Tensor& self, IntArrayRef dims) {
  std::vector<int64_t> repeats = dims.vec();
  while (repeats.size() < self.impl("tile").sizes.size()) repeats.insert(repeats.begin(), 1);
  return self.repeat(repeats);
}

SPOOLGRAD_METHOD(tile, (IntArrayRef dims), (dims))
SPOOLGRAD_METHOD(repeat_interleave,
                 (int64_t repeats, optional<int64_t> dim, optional<int64_t> output_size),
                 (repeats, dim, output_size))
SPOOLGRAD_METHOD(repeat_interleave,
                 (const Tensor& repeats, optional<int64_t> dim, optional<int64_t> output_size),
                 (repeats, dim, output_size))
SPOOLGRAD_OUT(repeat_interleave, (optional<int64_t> output_size), (output_size))

}  // namespace spoolgrad
