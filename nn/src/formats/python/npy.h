#pragma once

#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::detail {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";
/// An .npz is a ZIP archive that has each array as NAME.npy.
inline constexpr std::string_view kNpyEnding = ".npy";

/// The array in a .npy file. One in Fortran order keeps that layout, as strides.
Tensor read_npy(ByteStream& input);

}  // namespace spoolgrad::detail
