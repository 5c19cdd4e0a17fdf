#include <spoolgrad/ops/join.h>
#include <spoolgrad/ops/resize.h>

#include <algorithm>

#include "ops/src/autocast.h"
#include "ops/src/layers/spatial.h"

namespace spoolgrad {
namespace detail {
namespace {

using kernels::Slide;
using kernels::Sources;

void check_widths(const char* name, const Tensor& self, IntArrayRef pad) {
  const IntArrayRef sizes = self.impl(name).sizes;
  SPOOLGRAD_REQUIRE(pad.size() % 2 == 0 && pad.size() / 2 <= sizes.size(), name, "the widths ", pad,
                    " must be pairs, at most one for each dimension of ", sizes);
}

struct ConstantPad {
  static constexpr Op op{
      "constant_pad_nd", "x", "y = x with a constant border", "∇x = ∇y without the border", "",
      Op::kFills};
  Dims pad;  // a pair of widths for each dimension from the last; a negative one cuts off
  Scalar value;
  SPOOLGRAD_ATTRIBUTES(pad, value)

  /// `kept` is the shape of x after negative padding has cropped it.
  Tensor forward(const Tensor& x, IntArrayRef kept, Write* write) const {
    const Tensor source = write->unaliased(x);
    const Tensor& y = write->target();
    copy_elements(y, x.new_full({}, value));
    if (checked_numel(op.name, kept) > 0) {
      int64_t from = source.storage_offset(), to = y.storage_offset();
      for (int64_t i = 0, dim = -1; i < std::ssize(pad); i += 2, --dim) {
        from += std::max<int64_t>(-pad[i], 0) * source.stride(dim);
        to += std::max<int64_t>(pad[i], 0) * y.stride(dim);
      }
      copy_elements(make_alias(y, kept, y.strides(), to),
                    make_alias(source, kept, source.strides(), from));
    }
    return write->finish();
  }
  Tensor backward(const Tensor& grad) const {
    Dims opposite = pad;
    for (int64_t& width : opposite) width = -width;
    return constant_pad_nd(grad, opposite);
  }
};

Tensor pad_with_constant(Destination destination, const Tensor& self, IntArrayRef pad,
                         const Scalar& value) {
  const char* name = ConstantPad::op.name;
  check_widths(name, self, pad);
  check_fits(name, value, self.dtype());
  Dims sizes = self.sizes();
  Dims kept = sizes;
  for (size_t i = 0; i < pad.size(); i += 2) {
    const size_t dim = sizes.size() - 1 - i / 2;
    const int64_t before = pad[i], after = pad[i + 1];
    SPOOLGRAD_REQUIRE(std::max({sizes[dim], before, after}) <= kMaxLength, name, "the widths ", pad,
                      " make ", self.sizes(), " too large");
    for (const int64_t width : {before, after})
      kept[dim] += std::clamp<int64_t>(width, -kMaxLength - 1, 0);
    SPOOLGRAD_REQUIRE(kept[dim] >= 0, name, "the widths ", pad,
                      " cut off more than there is in dimension ", dim, " of ", self.sizes());
    sizes[dim] += before + after;
  }
  Write write(name, destination, {self}, sizes, self.dtype(), self.device(), Write::kAnyStrides);
  return run(ConstantPad{pad, value}, self, kept, &write);
}

/// One dimension of `input`, padded with copies of its own elements.
Sources padded_axis(const char* name, Sources::Kind kind, const Tensor& input, int64_t dim,
                    int64_t before, int64_t after) {
  const int64_t size = input.size(dim);
  const auto [narrower, wider] = std::minmax(before, after);
  const int64_t widest = kind == Sources::kReflect    ? size - 1
                         : kind == Sources::kCircular ? size
                                                      : Slide::kLargest;
  SPOOLGRAD_REQUIRE(size > 0 && wider <= widest, name, "dimension ", dim, " of ", input.sizes(),
                    " has too few elements to fill the widths ", before, " and ", after);
  const bool fits = size <= Slide::kLargest && narrower >= -Slide::kLargest;
  const int64_t output = fits ? size + before + after : 0;
  SPOOLGRAD_REQUIRE(output > 0 && output <= Slide::kLargest, name, "with the widths ", before,
                    " and ", after, ", dimension ", dim, " of ", input.sizes(),
                    " would not have a size between 1 and ", Slide::kLargest);
  return {kind, {.input = size, .output = output, .padding = before}};
}

/// Pads the last two dimensions at once, and any others one by one.
Tensor pad_each_axis(const char* name, Sources::Kind kind, Tensor input, Dims widths) {
  const int64_t pairs = std::ssize(widths) / 2;
  for (size_t i = 0; kind == Sources::kCircular && i < widths.size(); ++i) {
    // Circular padding cuts first, so that it never copies what is cut off.
    if (widths[i] >= 0) continue;
    const int64_t dim = -1 - static_cast<int64_t>(i / 2);
    input = i % 2 == 0 ? input.slice(dim, -std::max(widths[i], -input.size(dim)))
                       : input.slice(dim, 0, widths[i]);
    widths[i] = 0;
  }
  Dims sizes = input.sizes();
  const auto axis = [&](int64_t pair) {
    const int64_t dim = input.dim() - 1 - pair;
    const Sources sources =
        padded_axis(name, kind, input, dim, widths[2 * pair], widths[2 * pair + 1]);
    sizes[dim] = sources.slide.output;
    return sources;
  };
  const kernels::Resample map{pairs > 1 ? axis(1) : Sources(), axis(0)};
  Tensor result = resample(name, input, map, sizes);
  for (int64_t pair = 2; pair < pairs; ++pair) {
    const int64_t inner = result.flatten(-pair).size(-1);
    SPOOLGRAD_REQUIRE(inner <= Slide::kLargest, name, result.sizes(), " is too large");
    const Sources unchanged{.slide = {.input = inner, .output = inner}};
    const Sources rows = axis(pair);
    result = resample(name, result, {rows, unchanged}, sizes);
  }
  return result;
}

}  // namespace

Tensor pad_with_copies(const char* operation, Sources::Kind kind, const Tensor& self,
                       IntArrayRef widths) {
  // These are the cases on PyTorch's list.
  const bool widens =
      kind == Sources::kReplicate || (kind == Sources::kReflect && widths.size() <= 4);
  const Autocast cast{widens ? kWidenOnCpu : CastRule()};
  Tensor padded = pad_each_axis(operation, kind, cast(self), widths);
  report_function("pad", {self}, padded, "kind, pad", kind, widths);
  return padded;
}

}  // namespace detail

SPOOLGRAD_FUNCTION_AND_OUT(constant_pad_nd, (IntArrayRef pad, const Scalar& value),
                           detail::pad_with_constant(to, self, pad, value))

Tensor pad(const Tensor& self, IntArrayRef pad, std::string_view mode,
           std::optional<double> value) {
  using kernels::Sources;
  detail::check_widths("pad", self, pad);
  if (mode == "constant") return constant_pad_nd(self, pad, value.value_or(0));
  SPOOLGRAD_REQUIRE(mode == "reflect" || mode == "replicate" || mode == "circular", "pad",
                    "the mode \"", mode, "\" is none of constant, reflect, replicate and circular");
  SPOOLGRAD_REQUIRE(value.value_or(0) == 0, "pad", "the mode \"", mode, "\" takes no value");
  if (pad.empty()) return self.clone();
  const Sources::Kind kind = mode == "reflect"     ? Sources::kReflect
                             : mode == "replicate" ? Sources::kReplicate
                                                   : Sources::kCircular;
  return detail::pad_with_copies("pad", kind, self, pad);
}

}  // namespace spoolgrad
