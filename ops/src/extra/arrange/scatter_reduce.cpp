#include <spoolgrad/ops/binary.h>
#include <spoolgrad/ops/extra/scatter.h>
#include <spoolgrad/ops/ternary.h>

#include "ops/src/extra/statistics/scan.h"
#include "ops/src/extra/statistics/ties.h"
#include "ops/src/index/take_put.h"
#include "ops/src/reduce/reduction.h"

// Sums and means are scatter_add. For the other reductions, sorting the indices brings together the
// values of each position, and a scan that restarts at each new index reduces them.

namespace spoolgrad {
namespace {

using detail::PutMode;
using detail::ScanState;

/// The arguments of one scatter_reduce, checked.
class ScatterReduction {
 public:
  ScatterReduction(const char* name, const Tensor& self, int64_t dim, const Tensor& index,
                   const Tensor& source, bool include_self)
      : name_(name),
        self_(self),
        dim_(wrap_dim(name, dim, self)),
        selection_(detail::select_elements(name, self, dim, index)),
        source_(detail::corner_of(name, source, index)),
        include_self_(include_self) {
    detail::common_device(name, {self, source});
    detail::check_values_dtype(name, source, self);
  }

  Tensor write(Destination to, std::string_view reduce) const {
    if (reduce == "sum" && include_self_) return put(to, self_, source_, PutMode::kAdd);
    if (reduce == "sum") return finish(to, sums(self_, source_));
    if (reduce == "mean") return finish(to, means());
    if (reduce == "prod") return sorted_reduction(to, mul);
    const bool largest = reduce == "amax" || reduce == "max";
    SPOOLGRAD_REQUIRE(largest || reduce == "amin" || reduce == "min", name_,
                      "the reduction must be sum, prod, mean, amax or amin, not '", reduce, "'");
    detail::check_ordered(name_, self_);
    const Rule rule = largest ? maximum : minimum;
    return detail::is_recorded({self_, source_}) ? finish(to, shared_extremes(rule))
                                                 : sorted_reduction(to, rule);
  }

 private:
  using Rule = Tensor (*)(const Tensor&, const Tensor&);

  Tensor put(Destination to, const Tensor& target, const Tensor& values, PutMode how) const {
    return detail::put(name_, to, target, selection_, values, how);
  }

  Tensor finish(Destination to, const Tensor& result) const {
    if (to.kind == Destination::kNew) return result;
    detail::check_writable(name_, to, {self_, source_});
    return self_.copy_(result);
  }

  /// `old` with `values` added. Without include_self, what they are added to is 0.
  Tensor sums(const Tensor& old, const Tensor& values) const {
    if (include_self_) return put({}, old, values, PutMode::kAdd);
    const Tensor cleared = put({}, old, old.new_zeros({}), PutMode::kReplace);
    return put(Destination::in_place(cleared), cleared, values, PutMode::kAdd);
  }

  Tensor means() const {
    SPOOLGRAD_REQUIRE(self_.dtype() != kBool, name_,
                      "bools have no mean; convert with to(kFloat32)");
    const Tensor counts = sums(self_.new_ones(self_.sizes(), kInt64), self_.new_ones({}, kInt64));
    const bool is_integer = !detail::is_differentiable(self_.dtype());
    const ScalarType wide = is_integer ? kInt64 : detail::compute_dtype(self_.dtype());
    const Tensor totals = sums(self_.to(wide), source_.to(wide));
    return (is_integer ? totals.floor_divide(counts) : totals / counts).to(self_.dtype());
  }

  Tensor sorted_reduction(Destination to, Rule rule) const {
    Tensor index = selection_.indices[0];
    if (index.numel() == 0) return put(to, self_, source_, PutMode::kAdd);
    ScanState totals{detail::widened(source_), index};
    if (index.dim() > 0) {
      // What an expanded index repeats is sorted once.
      for (int64_t d = 0; d < index.dim(); ++d) {
        if (d != dim_ && index.stride(d) == 0) index = index.narrow(d, 0, 1);
      }
      const auto [sorted, order] = index.sort(dim_);
      const Tensor values = totals.values.gather(dim_, order.expand_as(source_));
      totals = detail::scan({values, sorted}, dim_, [&](const ScanState& a, const ScanState& b) {
        // Masking both terms keeps another position's infinity or NaN out of the gradient.
        const Tensor same = a.tags == b.tags;
        const Tensor joined = rule(where(same, a.values, 1), where(same, b.values, 1));
        return ScanState{where(same, joined, b.values), b.tags};
      });
    }
    // The last value for a position is its total, and that is the one which put() keeps.
    const detail::Selection places =
        detail::select_elements(name_, self_, dim_, totals.tags.expand_as(source_));
    if (include_self_)
      totals.values = rule(detail::widened(detail::take(name_, {}, self_, places)), totals.values);
    return detail::put(name_, to, self_, places, totals.values.to(self_.dtype()),
                       PutMode::kReplace);
  }

  /// A scan would halve the gradient at each tie, where all of them should get equal shares.
  Tensor shared_extremes(Rule rule) const {
    const Tensor best = detail::widened([&] {
      const NoGradGuard no_grad;
      return sorted_reduction({}, rule);
    }());
    const Tensor theirs = detail::take(name_, {}, best, selection_);
    const Tensor old = detail::widened(self_), values = detail::widened(source_);
    const Tensor old_ties = detail::ties_with(old, best),
                 new_ties = detail::ties_with(values, theirs);
    const Tensor gaps =
        sums(detail::gaps_at(old_ties, old, best), detail::gaps_at(new_ties, values, theirs));
    const Tensor counts = sums(old_ties.to(kInt64), new_ties.to(kInt64));
    return (detail::finite_part(best) - gaps / counts).to(self_.dtype());
  }

  const char* name_;
  Tensor self_;
  int64_t dim_;
  detail::Selection selection_;
  Tensor source_;
  bool include_self_;
};

Tensor index_reduce_to(const char* name, Destination to, const Tensor& self, int64_t dim,
                       const Tensor& index, const Tensor& source, std::string_view reduce,
                       bool include_self) {
  SPOOLGRAD_REQUIRE(reduce != "sum", name, "there is no reduction 'sum'; use index_add");
  const Dims expected = detail::select_along(name, self, dim, index).pattern.sizes;
  SPOOLGRAD_REQUIRE(IntArrayRef(source.impl(name).sizes) == IntArrayRef(expected), name,
                    "the source is ", source.sizes(), " but must be ", IntArrayRef(expected),
                    ", for ", index.numel(), " indices into dimension ", dim, " of ", self.sizes());
  Dims sizes(self.dim(), 1);
  if (self.dim() > 0) sizes[wrap_dim(name, dim, self)] = index.numel();
  const Tensor expanded = detail::as_indices(name, index).reshape(sizes).expand(expected);
  return ScatterReduction(name, self, dim, expanded, source, include_self).write(to, reduce);
}

Tensor scatter_by(const char* name, Destination to, const Tensor& self, int64_t dim,
                  const Tensor& index, const Tensor& source, std::string_view reduce) {
  SPOOLGRAD_REQUIRE(reduce == "add" || reduce == "multiply", name,
                    "the reduction must be add or multiply, not '", reduce,
                    "'; scatter_reduce has more");
  return ScatterReduction(name, self, dim, index, source, true)
      .write(to, reduce == "add" ? "sum" : "prod");
}

Tensor scatter_by(const char* name, Destination to, const Tensor& self, int64_t dim,
                  const Tensor& index, const Scalar& value, std::string_view reduce) {
  const Tensor source = detail::as_values(name, value, self).expand(index.impl(name).sizes);
  return scatter_by(name, to, self, dim, index, source, reduce);
}

}  // namespace

/// f(x, ...), x.f(...) and x.f_(...), from one expression as in forms.h.
#define SPOOLGRAD_SCATTER_FORMS(f, parameters, ...)              \
  Tensor f(const Tensor& self SPOOLGRAD_AFTER_SELF parameters) { \
    SPOOLGRAD_FORM(#f, {});                                      \
    return __VA_ARGS__;                                          \
  }                                                              \
  Tensor Tensor::f parameters const {                            \
    const Tensor& self = *this;                                  \
    SPOOLGRAD_FORM(#f, {});                                      \
    return __VA_ARGS__;                                          \
  }                                                              \
  Tensor& Tensor::f##_ parameters const {                        \
    Tensor& self = this->self();                                 \
    SPOOLGRAD_FORM(#f "_", Destination::in_place(self));         \
    __VA_ARGS__;                                                 \
    return self;                                                 \
  }

SPOOLGRAD_SCATTER_FORMS(
    scatter_reduce,
    (int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce,
     bool include_self),
    ScatterReduction(called, self, dim, index, source, include_self).write(to, reduce))
SPOOLGRAD_SCATTER_FORMS(index_reduce,
                        (int64_t dim, const Tensor& index, const Tensor& source,
                         std::string_view reduce, bool include_self),
                        index_reduce_to(called, to, self, dim, index, source, reduce, include_self))
SPOOLGRAD_SCATTER_FORMS(scatter,
                        (int64_t dim, const Tensor& index, const Tensor& source,
                         std::string_view reduce),
                        scatter_by(called, to, self, dim, index, source, reduce))
SPOOLGRAD_SCATTER_FORMS(scatter,
                        (int64_t dim, const Tensor& index, const Scalar& value,
                         std::string_view reduce),
                        scatter_by(called, to, self, dim, index, value, reduce))
#undef SPOOLGRAD_SCATTER_FORMS

}  // namespace spoolgrad
