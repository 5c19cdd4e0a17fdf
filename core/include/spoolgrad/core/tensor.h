#pragma once

#include <spoolgrad/core/accessor.h>
#include <spoolgrad/core/array_ref.h>
#include <spoolgrad/core/detail/tensor_impl.h>
#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/scalar.h>
#include <spoolgrad/core/tensor_options.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <sstream>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

namespace spoolgrad {

class Tensor;
class TensorType;
class UntypedStorage;
/// A borrowed list of tensors: a vector, an array or braces.
using TensorList = ArrayRef<Tensor>;

namespace indexing {
class TensorIndex;
}

namespace detail {
[[noreturn]] void fail_undefined(const char* operation);
[[noreturn]] void fail_dimension(const char* operation, int64_t dim, int64_t rank);

/// A dimension counted from the front, given one that may count from the back.
inline int64_t wrap_dim(const char* operation, int64_t dim, int64_t rank) {
  if (dim < -rank || dim >= rank) fail_dimension(operation, dim, rank);
  return dim < 0 ? dim + rank : dim;
}
}  // namespace detail

/// A handle to an n-dimensional array. Copying the handle shares the elements; clone() copies them.
/// As in libtorch, `const` applies to the handle: a method that ends in `_` writes in place.
class Tensor {
 public:
  /// An undefined tensor, which stands for "none".
  Tensor() = default;
  explicit Tensor(detail::Ref<detail::TensorImpl> impl) : impl_(std::move(impl)) {}
  Tensor(const Tensor&) = default;
  Tensor(Tensor&&) = default;
  ~Tensor() = default;

  /// Assigning to a variable rebinds the handle; assigning to a temporary, as in `x[0] = y`,
  /// copies.
  Tensor& operator=(const Tensor&) & = default;
  Tensor& operator=(Tensor&&) & = default;
  Tensor& operator=(const Tensor& source) &&;
  Tensor& operator=(const Scalar& value) &&;

  /// Whether the handle points to a tensor; reset() makes it undefined.
  bool defined() const { return static_cast<bool>(impl_); }
  void reset() { impl_ = nullptr; }

  /// The shape, and where the elements lie in the storage, counted in elements.
  IntArrayRef sizes() const { return impl("sizes").sizes; }
  IntArrayRef strides() const { return impl("strides").strides; }
  int64_t size(int64_t d) const { return sizes().data()[detail::wrap_dim("size", d, dim())]; }
  int64_t stride(int64_t d) const { return strides().data()[detail::wrap_dim("stride", d, dim())]; }
  int64_t dim() const { return static_cast<int64_t>(impl("dim").sizes.size()); }
  int64_t ndimension() const { return dim(); }
  int64_t numel() const { return defined() ? impl_->numel : 0; }
  int64_t storage_offset() const { return impl("storage_offset").offset; }
  bool is_contiguous() const { return impl("is_contiguous").contiguous; }
  bool is_contiguous(MemoryFormat format) const;
  /// The format that orders the dimensions as the strides do; Contiguous if none does.
  MemoryFormat suggest_memory_format() const;
  bool is_same_size(const Tensor& other) const { return sizes() == other.sizes(); }

  /// What the elements are, how many bytes they take, and where they live.
  ScalarType scalar_type() const { return impl("scalar_type").dtype; }
  ScalarType dtype() const { return impl("dtype").dtype; }
  Device device() const { return impl("device").device; }
  TensorOptions options() const { return TensorOptions(impl("options").dtype).device(device()); }
  Layout layout() const { return kStrided; }
  int64_t get_device() const { return device().index(); }
  int64_t element_size() const { return static_cast<int64_t>(elementSize(dtype())); }
  size_t itemsize() const { return elementSize(dtype()); }
  size_t nbytes() const { return numel() * itemsize(); }
  bool is_floating_point() const { return isFloatingType(dtype()); }
  bool is_complex() const { return isComplexType(dtype()); }
  bool is_signed() const { return dtype() != kBool && dtype() != kUInt8; }
  bool is_cpu() const { return device().is_cpu(); }
  bool is_cuda() const { return device().is_cuda(); }

  /// What is shared: the tensor itself, its storage, a base; and how many handles it has.
  bool is_same(const Tensor& other) const { return impl_ == other.impl_; }
  bool is_alias_of(const Tensor& other) const {
    return impl("is_alias_of").storage == other.impl("is_alias_of").storage;
  }
  bool is_view() const { return static_cast<bool>(impl("is_view").base); }
  size_t use_count() const { return defined() ? impl_->owners() : 0; }
  /// How many times the storage has been written since it was made.
  int64_t _version() const;

  /// What the tape and reports of anomalies call this tensor. A parameter or buffer has its path.
  std::string name() const;
  /// Gives it a name, and returns it.
  Tensor set_name(std::string name) const;

  /// The value of a tensor of one element.
  Scalar item() const { return only_element("item"); }
  template <class T>
  T item() const {
    return item().to<T>();
  }
  /// Whether that value is not zero.
  bool is_nonzero() const { return only_element("is_nonzero").toBool(); }

  /// The address of the first element. T must match the dtype; mind the strides.
  void* data_ptr() const;
  void* mutable_data_ptr() const { return data_ptr(); }
  const void* const_data_ptr() const;
  template <class T>
  T* data_ptr() const {
    check_dtype("data_ptr", detail::dtype_of<T>());
    return static_cast<T*>(data_ptr());
  }
  template <class T>
  T* mutable_data_ptr() const {
    return data_ptr<T>();
  }
  template <class T>
  const T* const_data_ptr() const {
    check_dtype("const_data_ptr", detail::dtype_of<T>());
    return static_cast<const T*>(const_data_ptr());
  }
  /// The older name of data_ptr<T>().
  template <class T>
  T* data() const {
    return data_ptr<T>();
  }

  /// Element access as `a[i][j]`. T must match the dtype, and N the number of dimensions.
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() const& {
    check_dtype("accessor", detail::dtype_of<T>());
    SPOOLGRAD_REQUIRE(is_cpu(), "accessor", "the tensor is on ", device(),
                      "; bring it over with cpu() first");
    SPOOLGRAD_REQUIRE(dim() == N, "accessor", "asked for ", N, " dimensions of a tensor ", sizes());
    return {data_ptr<T>(), sizes().data(), strides().data()};
  }
  template <class T, size_t N>
  TensorAccessor<T, N> accessor() && = delete;

  /// A copy of the elements in row-major order, converted to T.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor flat = host_copy("to_vector", detail::dtype_of<T>());
    const T* first = flat.const_data_ptr<T>();
    return std::vector<T>(first, first + flat.numel());
  }

  // The other methods, by family. Each is defined beside its operation, and documented with the
  // function of the same name.
#include <spoolgrad/core/methods/autograd.inc>
#include <spoolgrad/core/methods/elementwise.inc>
#include <spoolgrad/core/methods/extra/aliases.inc>
#include <spoolgrad/core/methods/extra/arrange.inc>
#include <spoolgrad/core/methods/extra/fft.inc>
#include <spoolgrad/core/methods/extra/linalg.inc>
#include <spoolgrad/core/methods/extra/special.inc>
#include <spoolgrad/core/methods/extra/statistics.inc>
#include <spoolgrad/core/methods/extra/storage.inc>
#include <spoolgrad/core/methods/layout.inc>
#include <spoolgrad/core/methods/math.inc>

  /// What all handles to one tensor have in common: the key of an optimizer's state().
  detail::TensorImpl* unsafeGetTensorImpl() const { return impl_.get(); }

  /// For the library's own use. Throws, naming `operation`, if the tensor is undefined.
  detail::TensorImpl& impl(const char* operation = "tensor") const {
    if (!impl_) detail::fail_undefined(operation);
    return *impl_;
  }

 private:
  Scalar only_element(const char* operation) const;
  void check_dtype(const char* operation, ScalarType expected) const;
  Tensor host_copy(const char* operation, ScalarType type) const;

  /// Lets a const method that writes in place return `Tensor&`, as libtorch's do.
  Tensor& self() const { return const_cast<Tensor&>(*this); }

  detail::Ref<detail::TensorImpl> impl_;
};

/// The methods of these names, as functions.
inline Tensor detach(const Tensor& self) { return self.detach(); }
inline int64_t numel(const Tensor& self) { return self.numel(); }
inline int64_t size(const Tensor& self, int64_t dim) { return self.size(dim); }
inline int64_t stride(const Tensor& self, int64_t dim) { return self.stride(dim); }
inline bool is_floating_point(const Tensor& self) { return self.is_floating_point(); }
inline bool is_complex(const Tensor& self) { return self.is_complex(); }
inline bool is_signed(const Tensor& self) { return self.is_signed(); }
inline bool is_nonzero(const Tensor& self) { return self.is_nonzero(); }
inline bool is_same_size(const Tensor& self, const Tensor& other) {
  return self.is_same_size(other);
}

/// Prints as Python does: `tensor([0.5000, 0.3333, 0.2500])`.
std::ostream& operator<<(std::ostream& out, const Tensor& tensor);

namespace detail {
template <class T>
inline constexpr bool kIsTensors = std::is_same_v<T, std::vector<Tensor>>;
template <class... Rest>
inline constexpr bool kIsTensors<std::tuple<Tensor, Rest...>> = true;

struct PrintedTensors;
}  // namespace detail

/// Prints a tuple or vector of results, such as those of `x.max(1)` or `x.split(2)`. It takes them
/// through a conversion, so that any operator of your own is preferred.
inline std::ostream& operator<<(std::ostream& out, const detail::PrintedTensors& tensors);

struct detail::PrintedTensors {
  template <class Tensors>
  requires kIsTensors<Tensors> PrintedTensors(const Tensors& tensors) {
    const auto add = [&](const auto& each) {
      std::ostringstream out;
      out << (text.empty() ? "" : ",\n") << each;
      text += out.str();
    };
    if constexpr (requires { tensors.size(); }) {
      for (const Tensor& each : tensors) add(each);
    } else {
      std::apply([&](const auto&... each) { (add(each), ...); }, tensors);
    }
  }
  std::string text;
};

inline std::ostream& operator<<(std::ostream& out, const detail::PrintedTensors& tensors) {
  return out << '(' << tensors.text << ')';
}

}  // namespace spoolgrad
