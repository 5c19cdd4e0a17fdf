// Part of class Tensor: its storage, and libtorch's older descriptions of it.

/// All the memory that this tensor is a window on.
UntypedStorage storage() const;
bool has_storage() const { return defined(); }
/// Makes this tensor show other elements of its dtype and device: those of `source`, a window on a
/// storage (row-major if there are no strides), or none. Nothing is recorded.
Tensor& set_(const Tensor& source) const;
Tensor& set_(const UntypedStorage& source) const;
Tensor& set_(const UntypedStorage& source, int64_t storage_offset, IntArrayRef size,
             IntArrayRef stride = {}) const;
Tensor& set_() const;

/// The device and the dtype together, and their name, such as "CPUFloatType".
TensorType type() const;
std::string toString() const;
/// Writes that name and the shape to std::cerr.
void print() const;

/// Kinds of tensor that spoolgrad does not have. One made under InferenceMode is an ordinary one.
bool is_sparse() const { return false; }
bool is_quantized() const { return false; }
bool is_meta() const { return false; }
bool is_mps() const { return false; }
bool is_inference() const { return false; }
