#pragma once

#include <spoolgrad/core/tensor.h>

#include <string_view>

namespace spoolgrad {

/// Products and sums in Einstein's notation: "bij,bjk->bik" is bmm, and "ii" the trace.
///
/// Each letter names a dimension, and "..." stands for any number of them. Letters that the output
/// lacks are summed over. Without "->", the output has the letters that appear once, sorted.
///
/// Operands are multiplied from left to right, unless `path` lists pairs of positions: each pair
/// is taken out of the list of operands, and its product joins the end.
Tensor einsum(std::string_view equation, TensorList tensors,
              OptionalIntArrayRef path = std::nullopt);

}  // namespace spoolgrad
