// Part of class Tensor: other names and rarer forms of operations. See ops/extra/aliases.h.

/// multiply, less, negative and the other second names in the list.
#define SPOOLGRAD_UNARY_ALIAS(f, first) \
  Tensor f() const;                     \
  Tensor& f##_() const;
#define SPOOLGRAD_BINARY_ALIAS(f, in_place, first) \
  Tensor f(const Tensor& other) const;             \
  Tensor f(const Scalar& other) const;             \
  Tensor& in_place(const Tensor& other) const;     \
  Tensor& in_place(const Scalar& other) const;
#include <spoolgrad/core/methods/extra/alias_list.inc>

/// More of sub, div and clamp.
Tensor subtract(const Tensor& other, const Scalar& alpha = 1) const;
Tensor subtract(const Scalar& other, const Scalar& alpha = 1) const;
Tensor& subtract_(const Tensor& other, const Scalar& alpha = 1) const;
Tensor& subtract_(const Scalar& other, const Scalar& alpha = 1) const;
Tensor divide(const Tensor& other, std::optional<std::string_view> rounding_mode) const;
Tensor divide(const Scalar& other, std::optional<std::string_view> rounding_mode) const;
Tensor& divide_(const Tensor& other, std::optional<std::string_view> rounding_mode) const;
Tensor& divide_(const Scalar& other, std::optional<std::string_view> rounding_mode) const;
Tensor& floor_divide_(const Tensor& other) const;
Tensor& floor_divide_(const Scalar& other) const;
Tensor clip(const std::optional<Tensor>& min = {}, const std::optional<Tensor>& max = {}) const;
Tensor& clip_(const std::optional<Tensor>& min = {}, const std::optional<Tensor>& max = {}) const;
Tensor positive() const;
Tensor hardshrink(const Scalar& lambd = 0.5) const;

/// Shifts of bits.
Tensor bitwise_left_shift(const Tensor& other) const;
Tensor bitwise_left_shift(const Scalar& other) const;
Tensor& bitwise_left_shift_(const Tensor& other) const;
Tensor& bitwise_left_shift_(const Scalar& other) const;
Tensor bitwise_right_shift(const Tensor& other) const;
Tensor bitwise_right_shift(const Scalar& other) const;
Tensor& bitwise_right_shift_(const Tensor& other) const;
Tensor& bitwise_right_shift_(const Scalar& other) const;

/// Conjugates. None is put off until later, so there is never one to resolve.
Tensor conj_physical() const;
Tensor& conj_physical_() const;
Tensor resolve_conj() const;
Tensor resolve_neg() const;
bool is_conj() const { return false; }
bool is_neg() const { return false; }

/// More products.
Tensor ger(const Tensor& vec2) const;
Tensor inner(const Tensor& other) const;
Tensor vdot(const Tensor& other) const;
Tensor addmv(const Tensor& mat, const Tensor& vec, const Scalar& beta = 1,
             const Scalar& alpha = 1) const;
Tensor& addmv_(const Tensor& mat, const Tensor& vec, const Scalar& beta = 1,
               const Scalar& alpha = 1) const;
Tensor addr(const Tensor& vec1, const Tensor& vec2, const Scalar& beta = 1,
            const Scalar& alpha = 1) const;
Tensor& addr_(const Tensor& vec1, const Tensor& vec2, const Scalar& beta = 1,
              const Scalar& alpha = 1) const;
Tensor addbmm(const Tensor& batch1, const Tensor& batch2, const Scalar& beta = 1,
              const Scalar& alpha = 1) const;
Tensor& addbmm_(const Tensor& batch1, const Tensor& batch2, const Scalar& beta = 1,
                const Scalar& alpha = 1) const;
Tensor& baddbmm_(const Tensor& batch1, const Tensor& batch2, const Scalar& beta = 1,
                 const Scalar& alpha = 1) const;
Tensor& cumprod_(int64_t dim, std::optional<ScalarType> dtype = std::nullopt) const;

/// Along several dimensions. As a template, it leaves a single one to the other overload.
template <class = void>
Tensor count_nonzero(IntArrayRef dim) const {
  return ne(0).sum(dim);
}

/// More of making and viewing. `implicit` only matters to libtorch's tracer.
Tensor new_empty_strided(IntArrayRef size, IntArrayRef stride, TensorOptions options = {}) const;
Tensor expand(IntArrayRef size, bool implicit) const;
Tensor alias() const;
Tensor& swapaxes_(int64_t axis0, int64_t axis1) const;
/// Whether the elements fill their memory with no gap and no overlap, in any order.
bool is_non_overlapping_and_dense() const;

/// More of indexing.
Tensor operator[](const Scalar& index) const;
Tensor index_fill(int64_t dim, const Tensor& index, const Tensor& value) const;
Tensor& index_fill_(int64_t dim, const Tensor& index, const Tensor& value) const;
std::vector<Tensor> nonzero_numpy() const;

/// Indexing by a container of `optional<Tensor>`, in which nullopt is Python's `:`.
template <detail::ContainerOf<std::optional<Tensor>> Container>
Tensor index(const Container& indices) const {
  return index(subscript_of(indices));
}
template <detail::ContainerOf<std::optional<Tensor>> Container>
Tensor index_put(const Container& indices, const Tensor& value, bool accumulate = false) const {
  return index_put(subscript_of(indices), value, accumulate);
}
template <detail::ContainerOf<std::optional<Tensor>> Container>
Tensor& index_put_(const Container& indices, const Tensor& value, bool accumulate = false) const {
  return index_put_(subscript_of(indices), value, accumulate);
}

/// An accessor to pass to a CUDA kernel, with indices of 32 or 64 bits. The tensor may be on any
/// device. T must match the dtype, and N the number of dimensions.
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
PackedTensorAccessor32<T, N, PtrTraits> packed_accessor32() const& {
  check_packable("packed_accessor32", detail::dtype_of<T>(), N, INT32_MAX);
  return {data_ptr<T>(), sizes().data(), strides().data()};
}
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
PackedTensorAccessor64<T, N, PtrTraits> packed_accessor64() const& {
  check_packable("packed_accessor64", detail::dtype_of<T>(), N, INT64_MAX);
  return {data_ptr<T>(), sizes().data(), strides().data()};
}
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
void packed_accessor32() && = delete;
template <class T, size_t N, template <class> class PtrTraits = DefaultPtrTraits>
void packed_accessor64() && = delete;

private:
static void append_index(std::vector<indexing::TensorIndex>& subscript,
                         const std::optional<Tensor>& index);
// Index is a parameter so that only programs which call this instantiate the vector.
template <class Container, class Index = indexing::TensorIndex>
static std::vector<Index> subscript_of(const Container& indices) {
  std::vector<Index> subscript;
  for (const auto& each : indices) append_index(subscript, each);
  return subscript;
}
void check_packable(const char* operation, ScalarType type, size_t rank, int64_t largest) const;

public:
