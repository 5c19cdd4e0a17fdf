// Part of class Tensor: reductions, ordering, matrices and random numbers.

/// The sum of all elements, or along `dim`.
Tensor sum(std::optional<ScalarType> dtype = std::nullopt) const;
Tensor sum(OptionalIntArrayRef dim, bool keepdim = false,
           std::optional<ScalarType> dtype = std::nullopt) const;
/// Undoes broadcasting: sums over the dimensions that `size` lacks or has as 1.
Tensor sum_to_size(IntArrayRef size) const;
/// More reductions: see reduce.h.
Tensor mean(std::optional<ScalarType> dtype = std::nullopt) const;
Tensor mean(OptionalIntArrayRef dim, bool keepdim = false,
            std::optional<ScalarType> dtype = std::nullopt) const;
Tensor prod(std::optional<ScalarType> dtype = std::nullopt) const;
Tensor prod(int64_t dim, bool keepdim = false,
            std::optional<ScalarType> dtype = std::nullopt) const;
Tensor var(bool unbiased) const;
Tensor var(int dim) const { return var(IntArrayRef{dim}); }
Tensor var(OptionalIntArrayRef dim, bool unbiased, bool keepdim = false) const;
Tensor var(OptionalIntArrayRef dim = std::nullopt,
           const std::optional<Scalar>& correction = std::nullopt, bool keepdim = false) const;
Tensor std(bool unbiased) const;
Tensor std(int dim) const { return std(IntArrayRef{dim}); }
Tensor std(OptionalIntArrayRef dim, bool unbiased, bool keepdim = false) const;
Tensor std(OptionalIntArrayRef dim = std::nullopt,
           const std::optional<Scalar>& correction = std::nullopt, bool keepdim = false) const;
Tensor norm(const Scalar& p = 2) const;
Tensor norm(const std::optional<Scalar>& p, ScalarType dtype) const;
Tensor norm(const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim = false) const;
Tensor norm(const std::optional<Scalar>& p, IntArrayRef dim, bool keepdim, ScalarType dtype) const;
Tensor max() const;
Tensor min() const;
std::tuple<Tensor, Tensor> max(int64_t dim, bool keepdim = false) const;
std::tuple<Tensor, Tensor> min(int64_t dim, bool keepdim = false) const;
Tensor amax(IntArrayRef dim = {}, bool keepdim = false) const;
Tensor amin(IntArrayRef dim = {}, bool keepdim = false) const;
Tensor argmax(std::optional<int64_t> dim = std::nullopt, bool keepdim = false) const;
Tensor argmin(std::optional<int64_t> dim = std::nullopt, bool keepdim = false) const;
Tensor all() const;
Tensor all(int64_t dim, bool keepdim = false) const;
Tensor all(OptionalIntArrayRef dim, bool keepdim = false) const;
Tensor any() const;
Tensor any(int64_t dim, bool keepdim = false) const;
Tensor any(OptionalIntArrayRef dim, bool keepdim = false) const;
Tensor logsumexp(IntArrayRef dim, bool keepdim = false) const;
Tensor cumsum(int64_t dim, std::optional<ScalarType> dtype = std::nullopt) const;
Tensor& cumsum_(int64_t dim, std::optional<ScalarType> dtype = std::nullopt) const;
Tensor cumprod(int64_t dim, std::optional<ScalarType> dtype = std::nullopt) const;
Tensor count_nonzero(std::optional<int64_t> dim = std::nullopt) const;
Tensor bincount(const std::optional<Tensor>& weights = {}, int64_t minlength = 0) const;
/// Scores as probabilities along `dim`, or their logarithms.
Tensor softmax(int64_t dim, std::optional<ScalarType> dtype = std::nullopt) const;
Tensor log_softmax(int64_t dim, std::optional<ScalarType> dtype = std::nullopt) const;

/// Comparisons: see compare.h.
bool equal(const Tensor& other) const;
bool allclose(const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
              bool equal_nan = false) const;
Tensor isclose(const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
               bool equal_nan = false) const;

/// Ordering: see sort.h.
std::tuple<Tensor, Tensor> sort(int64_t dim = -1, bool descending = false) const;
std::tuple<Tensor, Tensor> sort(std::optional<bool> stable, int64_t dim = -1,
                                bool descending = false) const;
Tensor argsort(int64_t dim = -1, bool descending = false) const;
Tensor argsort(bool stable, int64_t dim = -1, bool descending = false) const;
std::tuple<Tensor, Tensor> topk(int64_t k, int64_t dim = -1, bool largest = true,
                                bool sorted = true) const;
Tensor median() const;
std::tuple<Tensor, Tensor> median(int64_t dim, bool keepdim = false) const;

/// Products: see matrix.h.
Tensor matmul(const Tensor& other) const;
Tensor mm(const Tensor& mat2) const;
Tensor bmm(const Tensor& mat2) const;
Tensor mv(const Tensor& vec) const;
Tensor dot(const Tensor& other) const;
Tensor outer(const Tensor& vec2) const;
Tensor addmm(const Tensor& mat1, const Tensor& mat2, const Scalar& beta = 1,
             const Scalar& alpha = 1) const;
Tensor& addmm_(const Tensor& mat1, const Tensor& mat2, const Scalar& beta = 1,
               const Scalar& alpha = 1) const;
Tensor baddbmm(const Tensor& batch1, const Tensor& batch2, const Scalar& beta = 1,
               const Scalar& alpha = 1) const;
Tensor inverse() const;
Tensor trace() const;
Tensor cross(const Tensor& other, std::optional<int64_t> dim = std::nullopt) const;

/// Overwrites the elements with draws: uniform, normal, or whole numbers below `to`.
Tensor& uniform_(double from = 0, double to = 1,
                 const std::optional<Generator>& generator = std::nullopt) const;
Tensor& normal_(double mean = 0, double std = 1,
                const std::optional<Generator>& generator = std::nullopt) const;
Tensor& random_(int64_t from, std::optional<int64_t> to,
                const std::optional<Generator>& generator = std::nullopt) const;
Tensor& random_(int64_t to, const std::optional<Generator>& generator = std::nullopt) const;
Tensor& random_(const std::optional<Generator>& generator = std::nullopt) const;
/// Draws with given probabilities: see random.h.
Tensor bernoulli(const std::optional<Generator>& generator = std::nullopt) const;
Tensor bernoulli(double p, const std::optional<Generator>& generator = std::nullopt) const;
Tensor& bernoulli_(double p = 0.5, const std::optional<Generator>& generator = std::nullopt) const;
Tensor& bernoulli_(const Tensor& p, const std::optional<Generator>& generator = std::nullopt) const;
Tensor multinomial(int64_t num_samples, bool replacement = false,
                   const std::optional<Generator>& generator = std::nullopt) const;
