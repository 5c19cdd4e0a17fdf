// Part of class Tensor: making, converting, viewing, joining and indexing.

/// New tensors that take from this one the options that are not given.
Tensor new_empty(IntArrayRef size, TensorOptions options = {}) const;
Tensor new_zeros(IntArrayRef size, TensorOptions options = {}) const;
Tensor new_ones(IntArrayRef size, TensorOptions options = {}) const;
Tensor new_full(IntArrayRef size, const Scalar& value, TensorOptions options = {}) const;

/// This tensor with another dtype, device or memory format; itself if nothing changes and `copy` is
/// false.
Tensor to(TensorOptions options = {}, bool non_blocking = false, bool copy = false,
          std::optional<MemoryFormat> format = std::nullopt) const;
Tensor to(Device device, ScalarType dtype, bool non_blocking = false, bool copy = false,
          std::optional<MemoryFormat> format = std::nullopt) const;
Tensor to(ScalarType dtype, bool non_blocking = false, bool copy = false,
          std::optional<MemoryFormat> format = std::nullopt) const;
Tensor to(const Tensor& other, bool non_blocking = false, bool copy = false,
          std::optional<MemoryFormat> format = std::nullopt) const;
Tensor toType(ScalarType type) const { return to(type); }
Tensor type_as(const Tensor& other) const { return to(other); }
Tensor cpu() const { return to(kCPU); }
Tensor cuda() const { return to(kCUDA); }
/// This CPU tensor in memory that a GPU can copy from and to while the program goes on; itself if
/// it is there already. Where there is no GPU, a plain copy.
Tensor pin_memory() const;
bool is_pinned() const;
/// A copy of the elements, through which gradients flow.
Tensor clone(std::optional<MemoryFormat> format = std::nullopt) const;
/// This tensor in row-major order, or in that of `format`; itself if it already is.
Tensor contiguous(MemoryFormat format = MemoryFormat::Contiguous) const;
/// Overwrites the elements with those of `source`, broadcast and converted.
Tensor& copy_(const Tensor& source, bool non_blocking = false) const;
/// Sets every element.
Tensor& fill_(const Scalar& value) const;
Tensor& fill_(const Tensor& value) const;
Tensor& zero_() const;
/// Reads the storage under another shape, in row-major order. If that is too small, the tensor
/// moves to memory of its own, whose new part is not initialised.
Tensor& resize_(IntArrayRef size) const;
Tensor& resize_as_(const Tensor& other) const { return resize_(other.sizes()); }

/// The same elements under another shape. Throws if the strides do not allow it; reshape copies
/// then.
Tensor view(IntArrayRef size) const;
/// The same bytes read as another dtype.
Tensor view(ScalarType dtype) const;
/// Changes of shape, and other views: see views.h.
Tensor view_as(const Tensor& other) const { return view(other.sizes()); }
Tensor reshape(IntArrayRef shape) const;
Tensor reshape_as(const Tensor& other) const { return reshape(other.sizes()); }
Tensor flatten(int64_t start_dim = 0, int64_t end_dim = -1) const;
Tensor unflatten(int64_t dim, IntArrayRef sizes) const;
Tensor squeeze() const;
Tensor squeeze(int64_t dim) const;
Tensor squeeze(IntArrayRef dims) const;
Tensor& squeeze_() const;
Tensor& squeeze_(int64_t dim) const;
Tensor& squeeze_(IntArrayRef dims) const;
Tensor unsqueeze(int64_t dim) const;
Tensor& unsqueeze_(int64_t dim) const;
Tensor transpose(int64_t dim0, int64_t dim1) const;
Tensor& transpose_(int64_t dim0, int64_t dim1) const;
Tensor t() const;
Tensor& t_() const;
/// The last two dimensions swapped.
Tensor mT() const;
/// All dimensions reversed.
Tensor numpy_T() const;
/// The dimensions in another order.
Tensor permute(IntArrayRef dims) const;
Tensor movedim(int64_t source, int64_t destination) const;
Tensor swapaxes(int64_t axis0, int64_t axis1) const { return transpose(axis0, axis1); }
/// Dimensions of size 1 repeated without a copy; -1 keeps a size.
Tensor expand(IntArrayRef size) const;
Tensor expand_as(const Tensor& other) const { return expand(other.sizes()); }
Tensor broadcast_to(IntArrayRef size) const { return expand(size); }
/// Views of a part.
Tensor select(int64_t dim, int64_t index) const;
Tensor slice(int64_t dim = 0, std::optional<int64_t> start = std::nullopt,
             std::optional<int64_t> end = std::nullopt, int64_t step = 1) const;
Tensor narrow(int64_t dim, int64_t start, int64_t length) const;
Tensor narrow(int64_t dim, const Tensor& start, int64_t length) const;
Tensor diagonal(int64_t offset = 0, int64_t dim1 = 0, int64_t dim2 = 1) const;
/// Every window of `size` along `dim`, `step` apart, in a new last dimension.
Tensor unfold(int64_t dim, int64_t size, int64_t step) const;
/// Any window on the storage.
Tensor as_strided(IntArrayRef size, IntArrayRef stride,
                  std::optional<int64_t> storage_offset = std::nullopt) const;
Tensor& as_strided_(IntArrayRef size, IntArrayRef stride,
                    std::optional<int64_t> storage_offset = std::nullopt) const;
/// Views of pieces along `dim`.
std::vector<Tensor> split(int64_t split_size, int64_t dim = 0) const;
std::vector<Tensor> split(IntArrayRef split_sizes, int64_t dim = 0) const;
std::vector<Tensor> split_with_sizes(IntArrayRef split_sizes, int64_t dim = 0) const;
std::vector<Tensor> chunk(int64_t chunks, int64_t dim = 0) const;
std::vector<Tensor> unbind(int64_t dim = 0) const;

/// The whole tensor tiled `repeats` times along each dimension.
Tensor repeat(IntArrayRef repeats) const;
Tensor tile(IntArrayRef dims) const;
/// Copies of the elements in another arrangement: see join.h.
Tensor repeat_interleave(int64_t repeats, std::optional<int64_t> dim = std::nullopt,
                         std::optional<int64_t> output_size = std::nullopt) const;
Tensor repeat_interleave(const Tensor& repeats, std::optional<int64_t> dim = std::nullopt,
                         std::optional<int64_t> output_size = std::nullopt) const;
Tensor flip(IntArrayRef dims) const;
Tensor roll(IntArrayRef shifts, IntArrayRef dims = {}) const;
Tensor tril(int64_t diagonal = 0) const;
Tensor& tril_(int64_t diagonal = 0) const;
Tensor triu(int64_t diagonal = 0) const;
Tensor& triu_(int64_t diagonal = 0) const;
Tensor diag(int64_t diagonal = 0) const;

/// A view of one position of the first dimension. A tensor index is a 0-dim integer tensor.
Tensor operator[](int64_t index) const { return select(0, index); }
Tensor operator[](const Tensor& index) const;
/// Python's `x[...]` and `x[...] = value`.
Tensor index(ArrayRef<indexing::TensorIndex> indices) const;
Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& value) const;
Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Scalar& value) const;
/// With `accumulate`, adds `value` instead, once for each time that a position is named.
Tensor& index_put_(ArrayRef<indexing::TensorIndex> indices, const Tensor& value,
                   bool accumulate) const;
Tensor index_put(ArrayRef<indexing::TensorIndex> indices, const Tensor& value,
                 bool accumulate = false) const;
/// Reading and writing by indices or a mask: see indexing.h.
Tensor index_select(int64_t dim, const Tensor& index) const;
Tensor index_add(int64_t dim, const Tensor& index, const Tensor& source,
                 const Scalar& alpha = 1) const;
Tensor& index_add_(int64_t dim, const Tensor& index, const Tensor& source,
                   const Scalar& alpha = 1) const;
Tensor index_fill(int64_t dim, const Tensor& index, const Scalar& value) const;
Tensor& index_fill_(int64_t dim, const Tensor& index, const Scalar& value) const;
Tensor index_copy(int64_t dim, const Tensor& index, const Tensor& source) const;
Tensor& index_copy_(int64_t dim, const Tensor& index, const Tensor& source) const;
Tensor gather(int64_t dim, const Tensor& index, bool sparse_grad = false) const;
Tensor scatter(int64_t dim, const Tensor& index, const Tensor& source) const;
Tensor scatter(int64_t dim, const Tensor& index, const Scalar& value) const;
Tensor& scatter_(int64_t dim, const Tensor& index, const Tensor& source) const;
Tensor& scatter_(int64_t dim, const Tensor& index, const Scalar& value) const;
Tensor scatter_add(int64_t dim, const Tensor& index, const Tensor& source) const;
Tensor& scatter_add_(int64_t dim, const Tensor& index, const Tensor& source) const;
Tensor masked_select(const Tensor& mask) const;
Tensor nonzero() const;
