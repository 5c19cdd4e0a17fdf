// Part of class Tensor: the rarer ways to reshape, split and index.

/// See extra/arrange.h.
Tensor diag_embed(int64_t offset = 0, int64_t dim1 = -2, int64_t dim2 = -1) const;
Tensor diagflat(int64_t offset = 0) const;
Tensor kron(const Tensor& other) const;
std::vector<Tensor> tensor_split(int64_t sections, int64_t dim = 0) const;
std::vector<Tensor> tensor_split(IntArrayRef indices, int64_t dim = 0) const;
std::vector<Tensor> tensor_split(const Tensor& indices_or_sections, int64_t dim = 0) const;
std::vector<Tensor> vsplit(int64_t sections) const;
std::vector<Tensor> vsplit(IntArrayRef indices) const;
std::vector<Tensor> hsplit(int64_t sections) const;
std::vector<Tensor> hsplit(IntArrayRef indices) const;
std::vector<Tensor> dsplit(int64_t sections) const;
std::vector<Tensor> dsplit(IntArrayRef indices) const;
Tensor rot90(int64_t k = 1, IntArrayRef dims = {0, 1}) const;
Tensor fliplr() const;
Tensor flipud() const;
Tensor ravel() const;
Tensor movedim(IntArrayRef source, IntArrayRef destination) const;
Tensor moveaxis(IntArrayRef source, IntArrayRef destination) const;
Tensor moveaxis(int64_t source, int64_t destination) const;
Tensor swapdims(int64_t dim0, int64_t dim1) const;
Tensor& swapdims_(int64_t dim0, int64_t dim1) const;

/// Sets the elements whose coordinates are all equal. With `wrap`, the diagonal of a tall matrix
/// skips a row and starts again.
Tensor& fill_diagonal_(const Scalar& value, bool wrap = false) const;

/// See extra/scatter.h.
Tensor take(const Tensor& index) const;
Tensor put(const Tensor& index, const Tensor& source, bool accumulate = false) const;
Tensor& put_(const Tensor& index, const Tensor& source, bool accumulate = false) const;
Tensor take_along_dim(const Tensor& indices, std::optional<int64_t> dim = std::nullopt) const;
Tensor masked_scatter(const Tensor& mask, const Tensor& source) const;
Tensor& masked_scatter_(const Tensor& mask, const Tensor& source) const;
Tensor scatter_reduce(int64_t dim, const Tensor& index, const Tensor& source,
                      std::string_view reduce, bool include_self = true) const;
Tensor& scatter_reduce_(int64_t dim, const Tensor& index, const Tensor& source,
                        std::string_view reduce, bool include_self = true) const;
Tensor index_reduce(int64_t dim, const Tensor& index, const Tensor& source, std::string_view reduce,
                    bool include_self = true) const;
Tensor& index_reduce_(int64_t dim, const Tensor& index, const Tensor& source,
                      std::string_view reduce, bool include_self = true) const;
Tensor scatter(int64_t dim, const Tensor& index, const Tensor& source,
               std::string_view reduce) const;
Tensor scatter(int64_t dim, const Tensor& index, const Scalar& value,
               std::string_view reduce) const;
Tensor& scatter_(int64_t dim, const Tensor& index, const Tensor& source,
                 std::string_view reduce) const;
Tensor& scatter_(int64_t dim, const Tensor& index, const Scalar& value,
                 std::string_view reduce) const;
