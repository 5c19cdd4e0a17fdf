#include <algorithm>
#include <numeric>

#include "nn/src/extra/onnx/operation.h"
#include "ops/src/kernels/resample.h"

// Convolution, pooling, resizing and padding.

namespace spoolgrad::detail::onnx {
namespace {

using Ints = std::vector<int64_t>;

/// An operation over the last `dims` dimensions. ONNX wants a batch before the channels.
struct Image {
  Image(const Operation& operation, int64_t spatial_dims) : op(operation), dims(spatial_dims) {}

  bool has_batch() const { return op.rank() == dims + 2; }
  Value input() const { return has_batch() ? op.wide() : unsqueeze(op.wide(), 0); }
  Value result(const Value& y) const { return has_batch() ? y : node("Squeeze", {y, op.ints(0)}); }
  const Size& before(int64_t axis) const { return op.shape_of()[op.rank() - dims + axis]; }
  const Size& after(int64_t axis) const { return op.shape[op.rank() - dims + axis]; }

  /// An attribute that has one value for all axes, or ends with one for each.
  Size of_axis(const char* attribute, int64_t axis) const {
    const Shape values = op.sizes(attribute);
    return values.size() == 1 ? values[0] : values[values.size() - dims + axis];
  }
  Ints per_axis(const char* attribute) const {
    Ints values;
    for (int64_t axis = 0; axis < dims; ++axis)
      values.push_back(op.fixed(of_axis(attribute, axis), attribute));
    return values;
  }

  const Operation& op;
  int64_t dims;
};

template <bool kTransposed>
Value lower_convolution(const Operation& op) {
  const Image image(op, op.inputs[1]->rank() - 2);
  const Ints strides = image.per_axis("stride"), dilations = image.per_axis("dilation");
  Ints pads = image.per_axis("padding"), extra;
  for (int64_t axis = 0; axis < image.dims; ++axis) {
    const int64_t reach =
        (op.fixed(op.shape_of(1)[axis + 2], "kernel size") - 1) * dilations[axis] + 1;
    const int64_t pad = pads[axis];
    const Size &before = image.before(axis), &after = image.after(axis);
    if (kTransposed) {
      extra.push_back(
          op.fixed(after - (before - 1) * strides[axis] - reach + 2 * pad, "output_padding"));
      if (extra.back() >= strides[axis]) op.refuse("needs an output_padding below its stride");
    }
    // The padding "same" may have one more at the far end.
    pads.push_back(kTransposed || strides[axis] > 1
                       ? pad
                       : op.fixed(after - before + (reach - 1 - pad), "padding"));
  }
  Values inputs{image.input(), op.wide(1)};
  if (op.has(2)) inputs.push_back(op.wide(2));
  std::vector<NodeAttribute> attributes{{"strides", strides},
                                        {"dilations", dilations},
                                        {"pads", pads},
                                        {"group", op.integer("groups")}};
  if (kTransposed) attributes.push_back({"output_padding", extra});
  return image.result(node(kTransposed ? "ConvTranspose" : "Conv", inputs, attributes));
}

struct Pooling : Image {
  explicit Pooling(const Operation& operation) : Image(operation, operation.integer("dims")) {}

  /// Whether one window is the whole image, whatever its size.
  bool is_global() const {
    return std::ranges::all_of(axes_from(0, dims), [&](int64_t axis) {
      return same(of_axis("kernel_size", axis), before(axis)) &&
             of_axis("padding", axis).max() == 0;
    });
  }
  Value over_image(const char* type) const {
    return reduce(type, op.wide(), axes_from(op.rank() - dims, op.rank()));
  }

  /// Runtimes disagree on ceil_mode, so it becomes padding at the far end: enough for one more
  /// window, which must still begin before that padding.
  Ints pads(bool with_ceil_mode) const {
    Ints widths = per_axis("padding");
    for (int64_t axis = 0; axis < dims; ++axis) {
      const int64_t last_tap = (per_axis("kernel_size")[axis] - 1) * per_axis("dilation")[axis];
      const int64_t spare =
          with_ceil_mode && op.integer("ceil_mode") != 0 ? per_axis("stride")[axis] - 1 : 0;
      widths.push_back(std::min(widths[axis] + spare, last_tap));
      if (widths.back() >= per_axis("kernel_size")[axis]) {
        op.refuse("needs less padding than ceil_mode gives it with this dilation; turn that off");
      }
    }
    return widths;
  }
  std::vector<NodeAttribute> windows(const Ints& widths) const {
    return {{"kernel_shape", per_axis("kernel_size")},
            {"strides", per_axis("stride")},
            {"pads", widths}};
  }
  Value padded(const Value& x, const Ints& widths, double fill) const {
    return node("Pad", {x, op.ints(widths), op.graph().scalar(fill, x.dtype),
                        op.ints(axes_from(2, dims + 2))});
  }
};

Value lower_max_pooling(const Operation& op) {
  const Pooling pool(op);
  const bool wants_indices = op.integer("result") == 1;
  if (pool.is_global() && !wants_indices) return pool.over_image("ReduceMax");
  const Value x = pool.input().to(op.wide().dtype == kFloat32 ? kFloat32 : kFloat64);
  std::vector<NodeAttribute> attributes = pool.windows(pool.pads(true));
  attributes.push_back({"dilations", pool.per_axis("dilation")});
  if (!wants_indices) return pool.result(node("MaxPool", {x}, attributes));

  // ONNX counts positions through all channels.
  Value area = op.scalar(1);
  for (int64_t axis = 0; axis < pool.dims; ++axis) area = area * op.scalar(pool.before(axis));
  return pool.result(op.graph().add("MaxPool", {x}, attributes, {x.dtype, kInt64})[1] % area);
}

Value lower_average_pooling(const Operation& op) {
  const Pooling pool(op);
  const int64_t divisor = op.integer("divisor"), counts_padding = op.integer("counts_padding");
  if (pool.is_global())
    return divisor == 0 ? pool.over_image("ReduceMean") : pool.over_image("ReduceSum") / divisor;
  const Ints plain = pool.pads(false), all = pool.pads(true), taps = pool.per_axis("kernel_size");
  const auto means = [&](const Value& x, const Ints& widths, int64_t with_padding) {
    std::vector<NodeAttribute> attributes = pool.windows(widths);
    attributes.push_back({"count_include_pad", with_padding});
    return pool.result(node("AveragePool", {x}, attributes));
  };
  if (divisor != 0) {
    const int64_t window = std::accumulate(taps.begin(), taps.end(), int64_t{1}, std::multiplies());
    return means(pool.input(), all, 1) *
           (static_cast<double>(window) / static_cast<double>(divisor));
  }
  if (counts_padding == 0 || plain == all) return means(pool.input(), all, counts_padding);
  // The user's padding counts, and that of ceil_mode does not.
  Ints further(all.size());
  std::ranges::transform(all, plain, further.begin(), std::minus());
  return means(pool.padded(pool.input(), plain, 0), further, 0);
}

/// Each axis is multiplied by a matrix whose columns average one window.
Value lower_adaptive_pooling(const Operation& op) {
  const Image image(op, op.integer("dims"));
  Ints taps;
  for (int64_t axis = 0; axis < image.dims; ++axis) {
    const Size &before = image.before(axis), &after = image.after(axis);
    if (is_fixed(before) && is_fixed(after) && after[0] > 0 && before[0] % after[0] == 0)
      taps.push_back(before[0] / after[0]);
  }
  if (std::ssize(taps) == image.dims) {
    return image.result(
        node("AveragePool", {image.input()}, {{"kernel_shape", taps}, {"strides", taps}}));
  }
  Value x = op.wide();
  for (int64_t axis = 0, last = op.rank() - 1; axis < image.dims; ++axis) {
    const Value before = op.scalar(image.before(axis)),
                after = maximum(op.scalar(image.after(axis)), 1);
    const Value output = op.range(image.after(axis)), input = op.range(image.before(axis), 1);
    const Value begin = output * before / after, end = ((output + 1) * before + after - 1) / after;
    const Value shares = ((input >= begin) & (input < end)).to(x.dtype) / (end - begin).to(x.dtype);
    const int64_t dim = op.rank() - image.dims + axis;
    x = transpose(node("MatMul", {transpose(x, op.rank(), dim, last), shares}), op.rank(), dim,
                  last);
  }
  return x;
}

Value resized(const Operation& op, const std::vector<NodeAttribute>& attributes) {
  return node("Resize", {op.wide(), Value(), Value(), op.list(op.shape)}, attributes);
}

Value lower_resize(const Operation& op) {
  const std::string places = op.integer("align_corners") != 0 ? "align_corners" : "half_pixel";
  return resized(op, {{"mode", std::string(op.integer("is_cubic") != 0 ? "cubic" : "linear")},
                      {"coordinate_transformation_mode", places}});
}

Value lower_resize_nearest(const Operation& op) {
  const Image image(op, op.rank() - 2);
  const auto is_same_or_doubled = [&](int64_t axis) {
    return same(image.after(axis), image.before(axis)) ||
           same(image.after(axis), image.before(axis) * 2);
  };
  if (image.dims == 2 && isFloatingType(op.x().dtype) && is_same_or_doubled(0) &&
      is_same_or_doubled(1)) {
    return resized(op, {{"coordinate_transformation_mode", std::string("asymmetric")},
                        {"nearest_mode", std::string("floor")}});
  }
  // Runtimes round other factors in their own ways, so the positions are spelled out.
  Value x = op.x();
  for (int64_t axis = 0; axis < image.dims; ++axis) {
    const double scale = op.real(str("scale", axis).c_str());
    const Value before = op.scalar(image.before(axis));
    const Value step =
        scale == 0 || (image.dims == 2 && is_same_or_doubled(axis))
            ? (before.to(kFloat64) / op.scalar(image.after(axis)).to(kFloat64)).to(kFloat32)
            : Value(1 / scale);
    x = gather(x, axis + 2,
               minimum((op.range(image.after(axis)).to(kFloat32) * step).to(kInt64), before - 1));
  }
  return x;
}

/// With copies of the input's own elements.
Value lower_pad(const Operation& op) {
  using kernels::Sources;
  const Shape pad = op.sizes("pad");
  const int64_t kind = op.integer("kind");
  Value x = op.x();
  for (int64_t pair = 0; pair < std::ssize(pad) / 2; ++pair) {
    const int64_t dim = op.rank() - 1 - pair;
    const Value size = op.scalar(op.shape_of()[dim]), last = size - 1;
    const Value before = op.scalar(pad[2 * pair]), after = op.scalar(pad[2 * pair + 1]);
    const Value place = node("Range", {-before, size + after, op.scalar(1)});
    // Circular padding first cuts what a negative width cuts.
    const Value cut = maximum(-before, 0), kept = size - cut + minimum(after, 0);
    x = gather(x, dim,
               kind == Sources::kReflect     ? last - abs(last - abs(place))
               : kind == Sources::kReplicate ? minimum(maximum(place, 0), last)
                                             : (place - cut) % kept + cut);
  }
  return x;
}

}  // namespace

Lowerings spatial_lowerings() {
  return {{"conv", lower_convolution<false>},           {"conv_transpose", lower_convolution<true>},
          {"max_pooling", lower_max_pooling},           {"average_pooling", lower_average_pooling},
          {"adaptive_pooling", lower_adaptive_pooling}, {"resize", lower_resize},
          {"resize_nearest", lower_resize_nearest},     {"pad", lower_pad}};
}

}  // namespace spoolgrad::detail::onnx
