// Moves numbers between tensors and plain vectors, through as little of the library as possible.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "tests/ops/table/row.h"

namespace table {

// A tensor's elements in row-major order; a complex element takes two places.
using Numbers = std::vector<double>;

// The eight dtypes that operations compute in.
const std::vector<ScalarType>& all_dtypes();
// "bool", "u8", "i32", "i64", "f32", "f64", "c64" or "c128".
std::string short_name(ScalarType dtype);

// The kinds of dtype. A tensor can hold results of its own kind and of earlier ones.
enum class Kind { kBool, kInteger, kFloating, kComplex };
Kind kind_of(ScalarType dtype);
// Whether the dtype is floating or complex, and so can have a gradient.
bool is_inexact(ScalarType dtype);
// Whether the dtype is float32 or complex64.
bool is_single(ScalarType dtype);
// How many of Numbers' places one element takes.
int64_t parts_of(ScalarType dtype);

// The number of elements of a shape.
int64_t count_of(const Shape& shape);

// A contiguous tensor of these numbers.
Tensor from_numbers(const Numbers& numbers, const Shape& shape, ScalarType dtype,
                    torch::Device device = torch::kCPU);
// The elements of any tensor.
Numbers numbers_of(const Tensor& tensor);
// A contiguous copy with no history.
Tensor copy_of(const Tensor& tensor);
// A tensor of values that spoil any result computed from them: NaN where the dtype has it.
Tensor poison(const Shape& shape, ScalarType dtype, torch::Device device);

// Ways to lay the same elements out in memory.
enum class Layout { kTransposed, kStepped, kOffset };
std::string name_of(Layout layout);

// A view, and the poisoned buffer that it lies in.
struct Embedded {
  Tensor buffer;
  Tensor view;
};

// A copy of `tensor` with the given layout.
Embedded embed(const Tensor& tensor, Layout layout);
// Such a copy of each tensor.
Tensors with_layout(const Tensors& tensors, Layout layout);

}  // namespace table
