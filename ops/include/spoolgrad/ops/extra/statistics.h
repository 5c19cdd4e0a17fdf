#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>
#include <string_view>
#include <tuple>

// The rarer reductions and scans. `dim`, `keepdim` and `dtype` are as in reduce.h.

namespace spoolgrad {

/// var() and mean() together.
std::tuple<Tensor, Tensor> var_mean(const Tensor& self, OptionalIntArrayRef dim = std::nullopt,
                                    const std::optional<Scalar>& correction = std::nullopt,
                                    bool keepdim = false);
std::tuple<Tensor, Tensor> var_mean(const Tensor& self, OptionalIntArrayRef dim, bool unbiased,
                                    bool keepdim = false);
std::tuple<Tensor, Tensor> var_mean(const Tensor& self, bool unbiased);
/// std() and mean() together.
std::tuple<Tensor, Tensor> std_mean(const Tensor& self, OptionalIntArrayRef dim = std::nullopt,
                                    const std::optional<Scalar>& correction = std::nullopt,
                                    bool keepdim = false);
std::tuple<Tensor, Tensor> std_mean(const Tensor& self, OptionalIntArrayRef dim, bool unbiased,
                                    bool keepdim = false);
std::tuple<Tensor, Tensor> std_mean(const Tensor& self, bool unbiased);

/// The sum and the mean of the elements that are not NaN.
Tensor nansum(const Tensor& self, OptionalIntArrayRef dim = std::nullopt, bool keepdim = false,
              std::optional<ScalarType> dtype = std::nullopt);
Tensor nanmean(const Tensor& self, OptionalIntArrayRef dim = std::nullopt, bool keepdim = false,
               std::optional<ScalarType> dtype = std::nullopt);

/// amin() and amax() together.
std::tuple<Tensor, Tensor> aminmax(const Tensor& self, std::optional<int64_t> dim = std::nullopt,
                                   bool keepdim = false);

/// The covariance matrix, with a variable in each row and an observation in each column. `fweights`
/// counts how often each observation was made, and `aweights` says how much it matters.
Tensor cov(const Tensor& self, int64_t correction = 1, const std::optional<Tensor>& fweights = {},
           const std::optional<Tensor>& aweights = {});
/// Pearson's correlation of each row with each other.
Tensor corrcoef(const Tensor& self);

/// The p-norm of `self - other`.
Tensor dist(const Tensor& self, const Tensor& other, const Scalar& p = 2);
/// Each position of `dim` scaled down, if need be, to a p-norm of `maxnorm`.
Tensor renorm(const Tensor& self, const Scalar& p, int64_t dim, const Scalar& maxnorm);

/// The largest or smallest element so far along `dim`, and its position. NaN wins, and so does the
/// last of a tie.
std::tuple<Tensor, Tensor> cummax(const Tensor& self, int64_t dim);
std::tuple<Tensor, Tensor> cummin(const Tensor& self, int64_t dim);
/// log(cumsum(exp(self))), without overflow or underflow.
Tensor logcumsumexp(const Tensor& self, int64_t dim);

/// Each element less the one before it along `dim`, `n` times over. `prepend` and `append` are
/// joined to the ends first.
Tensor diff(const Tensor& self, int64_t n = 1, int64_t dim = -1,
            const std::optional<Tensor>& prepend = {}, const std::optional<Tensor>& append = {});

/// The integral along `dim` by the trapezoidal rule, for samples taken at `x`, or `dx` apart.
Tensor trapezoid(const Tensor& y, const Tensor& x, int64_t dim = -1);
Tensor trapezoid(const Tensor& y, const Scalar& dx = 1, int64_t dim = -1);
/// Another name for trapezoid.
Tensor trapz(const Tensor& y, const Tensor& x, int64_t dim = -1);
Tensor trapz(const Tensor& y, double dx = 1, int64_t dim = -1);
/// That integral up to each sample but the first.
Tensor cumulative_trapezoid(const Tensor& y, const Tensor& x, int64_t dim = -1);
Tensor cumulative_trapezoid(const Tensor& y, const Scalar& dx = 1, int64_t dim = -1);

/// The value that a fraction `q` of the elements lie below; NaN wins. A vector `q` adds a first
/// dimension. Between two elements, `interpolation` is "linear", "lower", "higher", "nearest" or
/// "midpoint".
Tensor quantile(const Tensor& self, const Tensor& q, std::optional<int64_t> dim = std::nullopt,
                bool keepdim = false, std::string_view interpolation = "linear");
Tensor quantile(const Tensor& self, double q, std::optional<int64_t> dim = std::nullopt,
                bool keepdim = false, std::string_view interpolation = "linear");
/// quantile() and median() of the elements that are not NaN.
Tensor nanquantile(const Tensor& self, const Tensor& q, std::optional<int64_t> dim = std::nullopt,
                   bool keepdim = false, std::string_view interpolation = "linear");
Tensor nanquantile(const Tensor& self, double q, std::optional<int64_t> dim = std::nullopt,
                   bool keepdim = false, std::string_view interpolation = "linear");
Tensor nanmedian(const Tensor& self);
std::tuple<Tensor, Tensor> nanmedian(const Tensor& self, int64_t dim, bool keepdim = false);

/// The k-th smallest element along `dim`, counting from 1, and its position.
std::tuple<Tensor, Tensor> kthvalue(const Tensor& self, int64_t k, int64_t dim = -1,
                                    bool keepdim = false);
/// The most frequent value along `dim`, or the smallest of those, and its last position.
std::tuple<Tensor, Tensor> mode(const Tensor& self, int64_t dim = -1, bool keepdim = false);
/// The elements in order along the first dimension.
Tensor msort(const Tensor& self);

/// How many elements fall in each of `bins` equal parts of the range from `min` to `max`. If those
/// are equal, the range is that of the elements.
Tensor histc(const Tensor& self, int64_t bins = 100, const Scalar& min = 0, const Scalar& max = 0);

}  // namespace spoolgrad
