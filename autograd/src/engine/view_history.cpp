#include "autograd/src/engine/view_history.h"

#include <algorithm>

#include "core/src/dtypes.h"
#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

// Where a tensor lies in its storage, were that of its compute dtype, in which gradients add up.
struct Window {
  explicit Window(const TensorImpl& tensor)
      : sizes(tensor.sizes), strides(tensor.strides), dtype(compute_dtype(tensor.dtype)) {
    const auto bytes = static_cast<int64_t>(elementSize(dtype));
    begin = tensor.offset * bytes;
    end = begin + span_of("view", sizes, strides) * bytes;
  }

  Dims sizes;
  Dims strides;
  ScalarType dtype;
  int64_t begin, end;  // in bytes
};

// Zeroed memory that stands in for a part of a storage. Writing a gradient through one window and
// reading it through another carries it from a view to its base, whatever views lie between. All
// this is made of recorded operations, so it can be differentiated in turn.
class Mirror {
 public:
  Mirror(const Window& a, const Window& b, Device device) {
    const ScalarType part = toRealValueType(a.dtype);
    const auto bytes = static_cast<int64_t>(elementSize(part));
    origin_ = std::min(a.begin, b.begin) / (2 * bytes) * (2 * bytes);
    const int64_t count = (std::max(a.end, b.end) - origin_) / bytes;
    memory = make_tensor("backward", count, part, device).zero_();
  }

  Tensor through(const Window& window) const {
    const int64_t offset = (window.begin - origin_) / int64_t(elementSize(window.dtype));
    Tensor view = make_alias(memory.impl().storage, window.dtype, memory.device(), window.sizes,
                             window.strides, offset);
    record_strided_view("as_strided", view, memory);
    return view;
  }

  // For each element, how many positions of `window` lie on it.
  Tensor coverage(const Window& window) const {
    Mirror counts = *this;
    counts.memory =
        make_tensor("backward", memory.sizes(), memory.dtype(), memory.device()).zero_();
    const Scalar one = isComplexType(window.dtype) ? Scalar(std::complex(1.0, 1.0)) : Scalar(1);
    const Tensor ones = make_tensor("backward", {}, window.dtype, memory.device()).fill_(one);
    add_through_view(counts.through(window), ones.expand(window.sizes));
    return counts.memory;
  }

  // The gradient of a tensor that lies at `window`. Positions that coincide get equal shares.
  Tensor gradient_of(const Window& window) const {
    if (!overlaps_itself(window.sizes, window.strides)) return through(window);
    Mirror shares = *this;
    shares.memory = memory.div(coverage(window).clamp_min(1));
    return shares.through(window);
  }

  Tensor memory;

 private:
  int64_t origin_;
};

// An entry for a view that reads the elements of `source`.
Edge view_entry(const char* operation, const Tensor& view, const Tensor& source) {
  Edge edge = make_entry(operation, {source},
                         [to = Window(view.impl()), from = Window(source.impl())](Step& step) {
                           const Mirror mirror(to, from, step.grad().device());
                           add_through_view(mirror.through(to), step.grad().to(to.dtype));
                           return mirror.gradient_of(from);
                         });
  entry_of(edge)->outputs.emplace_back(view.impl());
  notify(&Observer::on_output, *entry_of(edge), view);
  return edge;
}

// The same where `source` is a view too. The new one may then reach elements of the base that
// `source` does not have, and their gradient goes straight to the base.
Edge wider_view_entry(const char* operation, const Tensor& view, const Tensor& source) {
  const Tensor base(source.impl().base);
  Window whole(base.impl());
  Window reach(view.impl());
  reach.begin = std::min(reach.begin, whole.begin);
  reach.end = std::max(reach.end, whole.end);
  Edge edge = make_entry(
      operation, {source, base},
      [to = Window(view.impl()), from = Window(source.impl()), whole, reach](Step& step) {
        Mirror mirror(reach, from, step.grad().device());
        add_through_view(mirror.through(to), step.grad().to(to.dtype));
        step.give(0, mirror.gradient_of(from));
        mirror.memory = mirror.memory.masked_fill(mirror.coverage(from).gt(0), 0);
        step.give(1, mirror.gradient_of(whole));
      });
  entry_of(edge)->outputs.emplace_back(view.impl());
  notify(&Observer::on_output, *entry_of(edge), view);
  return edge;
}

}  // namespace

void mark_as_view(const Tensor& view, const Tensor& source) {
  TensorImpl& impl = view.impl();
  TensorImpl& parent = source.impl();
  const bool has_base = parent.base && parent.base->storage == parent.storage;
  impl.base = has_base ? parent.base : Ref<TensorImpl>::share(&parent);
  impl.rewrites = impl.base->rewrites;
  impl.cut_off = parent.cut_off || (source.requires_grad() && !impl.entry);
}

void record_strided_view(const char* operation, const Tensor& view, const Tensor& source) {
  if (is_recorded({source})) {
    relink_if_stale(source);
    set_history(view, (source.is_view() ? wider_view_entry : view_entry)(operation, view, source));
  }
  mark_as_view(view, source);
}

void add_through_view(const Tensor& view, const Tensor& values) {
  if (!overlaps_itself(view)) {
    view.add_(values);
    return;
  }
  // Take the view apart along one dimension, until the pieces no longer overlap.
  int64_t shortest = -1;
  for (int64_t dim = 0; dim < view.dim(); ++dim) {
    if (view.size(dim) == 1) continue;
    if (view.stride(dim) == 0) return add_through_view(view.select(dim, 0), values.sum(dim));
    if (shortest < 0 || view.size(dim) < view.size(shortest)) shortest = dim;
  }
  for (int64_t i = 0; i < view.size(shortest); ++i) {
    add_through_view(view.select(shortest, i), values.select(shortest, i));
  }
}

void relink_if_stale(const Tensor& tensor) {
  TensorImpl& view = tensor.impl();
  // A base that was given other storage has nothing more to do with its old views.
  if (view.base && view.base->storage != view.storage) view.base = nullptr;
  if (!view.is_stale_view()) return;
  const Tensor base(view.base);
  SPOOLGRAD_REQUIRE(!base.requires_grad() || lies_within(tensor, base), "as_strided", "a view ",
                    tensor.sizes(), " reaches outside its base ", base.sizes(),
                    ", whose history has changed; make the view again");
  set_history(tensor, base.requires_grad() ? view_entry("as_strided", tensor, base) : Edge());
  view.rewrites = view.base->rewrites;
}

void record_write_through_view(const Tensor& view, Edge written) {
  const Tensor base(view.impl().base);
  Tensor value = make_alias(view);
  set_history(value, written);
  set_history(view, std::move(written));
  const Edge edge =
      make_entry("write_through_view", {base, value},
                 [part = Window(view.impl()), whole = Window(base.impl())](Step& step) {
                   const Mirror mirror(part, whole, step.grad().device());
                   mirror.through(whole).copy_(step.grad());
                   if (step.needs(1)) step.give(1, mirror.through(part).clone());
                   if (step.needs(0)) {
                     mirror.through(part).zero_();
                     step.give(0, mirror.through(whole));
                   }
                 });
  entry_of(edge)->add_output(base);
}

}  // namespace spoolgrad::detail
