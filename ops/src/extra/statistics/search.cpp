#include <spoolgrad/ops/extra/search.h>
#include <spoolgrad/ops/operators.h>

#include "ops/src/index/take_put.h"
#include "ops/src/reduce/reduction.h"

namespace spoolgrad {
namespace {

/// The dtype in which two tensors are compared. As in `a == b`, a single number is rounded to the
/// dtype of a floating tensor; but it is never made to wrap around.
ScalarType comparison_dtype(const Tensor& a, const Tensor& b) {
  if (a.is_floating_point() && a.dim() > 0 && b.dim() == 0) return a.dtype();
  if (b.is_floating_point() && b.dim() > 0 && a.dim() == 0) return b.dtype();
  return promoteTypes(a.dtype(), b.dtype());
}

/// A number as a 0-dim tensor on the device of `model`.
Tensor number_beside(const char* name, const Scalar& number, const Tensor& model) {
  detail::common_device(name, {model});
  return model.new_full({}, number, number.type());
}

/// How many elements of its line of `sorted` come before each value, with or without its equals.
/// All the binary searches advance together, so their length does not depend on the values.
Tensor count_before(const Tensor& sorted, const Tensor& values, bool with_equals) {
  const Tensor missing = values.isnan();
  Tensor counts = values.new_zeros(values.sizes(), kInt64);
  const auto advance = [&](int64_t offset, int64_t step) {
    const Tensor probes = sorted.slice(-1, offset).gather(-1, counts).to(values.dtype());
    const Tensor before = with_equals ? (probes <= values) | missing
                                      : (probes < values) | (missing & (probes == probes));
    counts.add_(before, step);
  };
  for (int64_t left = sorted.size(-1); left > 1; left -= left / 2) advance(left / 2, left / 2);
  if (sorted.size(-1) > 0) advance(0, 1);
  return counts;
}

Tensor insertion_points(const char* name, const Tensor& sequence, const Tensor& values,
                        bool out_int32, bool right, const Tensor& sorter = {}) {
  detail::common_device(name, {sequence, values});
  for (const Tensor& each : {sequence, values}) detail::check_ordered(name, each);
  const int64_t rank = sequence.dim();
  SPOOLGRAD_REQUIRE(rank > 0, name, "the sequence is 0-dim; unsqueeze it first");
  const auto batch_of = [&](const Tensor& each) { return each.sizes().slice(0, rank - 1); };
  SPOOLGRAD_REQUIRE(rank == 1 || (values.dim() == rank && batch_of(values) == batch_of(sequence)),
                    name, "the sequences ", sequence.sizes(), " and the values ", values.sizes(),
                    " may differ only in the last dimension");
  SPOOLGRAD_REQUIRE(!out_int32 || sequence.size(-1) <= INT32_MAX, name, "int32 cannot count to ",
                    sequence.size(-1), "; leave out_int32 false");

  const detail::InnerSteps inner;
  Tensor sorted = sequence.detach();
  if (sorter.defined()) {
    SPOOLGRAD_REQUIRE(sorter.sizes() == sequence.sizes(), name, "the sorter is ", sorter.sizes(),
                      " but the sequence is ", sequence.sizes(), "; give its argsort");
    sorted = detail::take(name, {}, sorted, detail::select_elements(name, sorted, -1, sorter));
  }
  const Tensor keys = values.detach().to(comparison_dtype(sequence, values));
  return count_before(sorted, rank == 1 ? keys.flatten() : keys, right)
      .view(values.sizes())
      .to(out_int32 ? kInt32 : kInt64);
}

}  // namespace

Tensor searchsorted(const Tensor& sorted_sequence, const Tensor& self, bool out_int32, bool right,
                    std::optional<std::string_view> side, const std::optional<Tensor>& sorter) {
  const char* name = "searchsorted";
  SPOOLGRAD_REQUIRE(!side || side == "left" || side == "right", name,
                    "the side must be left or right, not '", *side, "'");
  SPOOLGRAD_REQUIRE(!right || side != "left", name,
                    "right is true but the side is left; give only one of them");
  return insertion_points(name, sorted_sequence, self, out_int32, right || side == "right",
                          sorter.value_or(Tensor()));
}
Tensor searchsorted(const Tensor& sorted_sequence, const Scalar& self, bool out_int32, bool right,
                    std::optional<std::string_view> side, const std::optional<Tensor>& sorter) {
  return searchsorted(sorted_sequence, number_beside("searchsorted", self, sorted_sequence),
                      out_int32, right, side, sorter);
}

Tensor bucketize(const Tensor& self, const Tensor& boundaries, bool out_int32, bool right) {
  SPOOLGRAD_REQUIRE(boundaries.impl("bucketize").sizes.size() == 1, "bucketize",
                    "the boundaries must be a vector, not ", boundaries.sizes());
  return insertion_points("bucketize", boundaries, self, out_int32, right);
}
Tensor bucketize(const Scalar& self, const Tensor& boundaries, bool out_int32, bool right) {
  return bucketize(number_beside("bucketize", self, boundaries), boundaries, out_int32, right);
}

Tensor isin(const Tensor& elements, const Tensor& test_elements, bool /*assume_unique*/,
            bool invert) {
  detail::common_device("isin", {elements, test_elements});
  for (const Tensor& each : {elements, test_elements}) detail::check_ordered("isin", each);
  if (test_elements.numel() == 0) return elements.new_full(elements.sizes(), invert, kBool);

  const detail::InnerSteps inner;
  const ScalarType dtype = comparison_dtype(elements, test_elements);
  const Tensor keys = elements.detach().to(dtype).flatten();
  const Tensor tests = test_elements.detach().to(dtype).flatten();
  Tensor found;
  if (keys.numel() == 1) {
    found = (tests == keys).any();
  } else {
    const Tensor sorted = std::get<0>(tests.sort());
    // Without the last element, every count is a position.
    found = sorted.gather(0, count_before(sorted.slice(0, 0, -1), keys, false)) == keys;
  }
  return (invert ? found.logical_not() : found).view(elements.sizes());
}
Tensor isin(const Tensor& elements, const Scalar& test_element, bool assume_unique, bool invert) {
  return isin(elements, number_beside("isin", test_element, elements), assume_unique, invert);
}
Tensor isin(const Scalar& element, const Tensor& test_elements, bool assume_unique, bool invert) {
  return isin(number_beside("isin", element, test_elements), test_elements, assume_unique, invert);
}

Tensor argwhere(const Tensor& self) { return detail::find_nonzero("argwhere", {}, self); }
SPOOLGRAD_METHOD(argwhere, (), ())

}  // namespace spoolgrad
