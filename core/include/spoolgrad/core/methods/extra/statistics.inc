// Part of class Tensor: the rarer reductions and scans.

/// See extra/statistics.h.
Tensor nansum(OptionalIntArrayRef dim = std::nullopt, bool keepdim = false,
              std::optional<ScalarType> dtype = std::nullopt) const;
Tensor nanmean(OptionalIntArrayRef dim = std::nullopt, bool keepdim = false,
               std::optional<ScalarType> dtype = std::nullopt) const;
std::tuple<Tensor, Tensor> aminmax(std::optional<int64_t> dim = std::nullopt,
                                   bool keepdim = false) const;
Tensor cov(int64_t correction = 1, const std::optional<Tensor>& fweights = {},
           const std::optional<Tensor>& aweights = {}) const;
Tensor corrcoef() const;
Tensor dist(const Tensor& other, const Scalar& p = 2) const;
Tensor renorm(const Scalar& p, int64_t dim, const Scalar& maxnorm) const;
Tensor& renorm_(const Scalar& p, int64_t dim, const Scalar& maxnorm) const;
std::tuple<Tensor, Tensor> cummax(int64_t dim) const;
std::tuple<Tensor, Tensor> cummin(int64_t dim) const;
Tensor logcumsumexp(int64_t dim) const;
Tensor diff(int64_t n = 1, int64_t dim = -1, const std::optional<Tensor>& prepend = {},
            const std::optional<Tensor>& append = {}) const;
Tensor quantile(const Tensor& q, std::optional<int64_t> dim = std::nullopt, bool keepdim = false,
                std::string_view interpolation = "linear") const;
Tensor quantile(double q, std::optional<int64_t> dim = std::nullopt, bool keepdim = false,
                std::string_view interpolation = "linear") const;
Tensor nanquantile(const Tensor& q, std::optional<int64_t> dim = std::nullopt, bool keepdim = false,
                   std::string_view interpolation = "linear") const;
Tensor nanquantile(double q, std::optional<int64_t> dim = std::nullopt, bool keepdim = false,
                   std::string_view interpolation = "linear") const;
Tensor nanmedian() const;
std::tuple<Tensor, Tensor> nanmedian(int64_t dim, bool keepdim = false) const;
std::tuple<Tensor, Tensor> kthvalue(int64_t k, int64_t dim = -1, bool keepdim = false) const;
std::tuple<Tensor, Tensor> mode(int64_t dim = -1, bool keepdim = false) const;
Tensor msort() const;
Tensor histc(int64_t bins = 100, const Scalar& min = 0, const Scalar& max = 0) const;

/// Another name for nonzero.
Tensor argwhere() const;
