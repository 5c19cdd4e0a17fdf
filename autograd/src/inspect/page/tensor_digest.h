#pragma once

#include <spoolgrad/core/tensor.h>

#include <nlohmann/json.hpp>

namespace spoolgrad::detail {

/// A summary of a tensor for the page, of bounded size. Numbers are text, which can say "nan" and
/// "inf"; statistics of complex numbers are of their magnitudes.
///
/// Every tensor gets its "norm", and counts of its "nans" and "infinities" if it has any. A small
/// one gets its elements, as "real" and "imaginary". A large one gets the "min", "max", "mean" and
/// "std" of its finite elements, and a "heat" map of at most `side` rows and `side` columns;
/// or, if it holds images, such a map for each of its first channels, as "tiles".
nlohmann::json digest_of(const Tensor& tensor, int64_t side);

}  // namespace spoolgrad::detail
