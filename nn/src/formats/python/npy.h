#pragma once

#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::detail {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

/// The array in a .npy file. One in Fortran order keeps that layout, as strides.
Tensor read_npy(ByteStream& input);

/// What comes before the row-major elements in a .npy file, byte for byte as NumPy writes it.
/// Throws if the format cannot hold the tensor.
std::string npy_header(const char* operation, const std::string& name, const Tensor& tensor);

}  // namespace spoolgrad::detail
