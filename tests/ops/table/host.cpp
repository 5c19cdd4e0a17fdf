#include "tests/ops/table/host.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <type_traits>

namespace table {
namespace {

// Calls `use` with the tensor's memory as an array of real numbers.
template <class Use>
void visit_memory(const Tensor& tensor, Use use) {
  void* memory = tensor.data_ptr();
  switch (tensor.scalar_type()) {
    case torch::kBool:
      return use(static_cast<bool*>(memory));
    case torch::kUInt8:
      return use(static_cast<uint8_t*>(memory));
    case torch::kInt32:
      return use(static_cast<int32_t*>(memory));
    case torch::kInt64:
      return use(static_cast<int64_t*>(memory));
    case torch::kFloat32:
    case torch::kComplexFloat:
      return use(static_cast<float*>(memory));
    case torch::kFloat64:
    case torch::kComplexDouble:
      return use(static_cast<double*>(memory));
    default:
      throw std::logic_error("the table holds no tensors of this dtype");
  }
}

template <class T>
T narrow_to(double number) {
  if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(number);
  } else {
    return static_cast<T>(std::isfinite(number) ? static_cast<int64_t>(number) : 0);
  }
}

}  // namespace

const std::vector<ScalarType>& all_dtypes() {
  static const std::vector<ScalarType> kAll = {
      torch::kBool,    torch::kUInt8,   torch::kInt32,        torch::kInt64,
      torch::kFloat32, torch::kFloat64, torch::kComplexFloat, torch::kComplexDouble};
  return kAll;
}

std::string short_name(ScalarType dtype) {
  static const std::vector<std::string> kNames = {"bool", "u8",  "i32", "i64",
                                                  "f32",  "f64", "c64", "c128"};
  const auto& dtypes = all_dtypes();
  return kNames.at(std::find(dtypes.begin(), dtypes.end(), dtype) - dtypes.begin());
}

Kind kind_of(ScalarType dtype) {
  if (dtype == torch::kBool) return Kind::kBool;
  if (dtype == torch::kFloat32 || dtype == torch::kFloat64) return Kind::kFloating;
  if (dtype == torch::kComplexFloat || dtype == torch::kComplexDouble) return Kind::kComplex;
  return Kind::kInteger;
}

bool is_inexact(ScalarType dtype) { return kind_of(dtype) >= Kind::kFloating; }
bool is_single(ScalarType dtype) {
  return dtype == torch::kFloat32 || dtype == torch::kComplexFloat;
}
int64_t parts_of(ScalarType dtype) { return kind_of(dtype) == Kind::kComplex ? 2 : 1; }

int64_t count_of(const Shape& shape) {
  int64_t count = 1;
  for (int64_t size : shape) count *= size;
  return count;
}

Tensor from_numbers(const Numbers& numbers, const Shape& shape, ScalarType dtype,
                    torch::Device device) {
  if (std::ssize(numbers) != count_of(shape) * parts_of(dtype)) {
    throw std::logic_error("the values do not fill the shape");
  }
  const Tensor tensor = torch::empty(shape, torch::dtype(dtype));
  visit_memory(tensor, [&]<class T>(T* memory) {
    std::transform(numbers.begin(), numbers.end(), memory, narrow_to<T>);
  });
  return tensor.to(device);
}

Numbers numbers_of(const Tensor& tensor) {
  const Tensor plain = copy_of(tensor).cpu();
  Numbers numbers(plain.numel() * parts_of(plain.scalar_type()));
  visit_memory(plain, [&](const auto* memory) {
    for (size_t i = 0; i < numbers.size(); ++i) numbers[i] = static_cast<double>(memory[i]);
  });
  return numbers;
}

Tensor copy_of(const Tensor& tensor) {
  const Tensor source = tensor.detach();
  return torch::empty(source.sizes(), source.options()).copy_(source);
}

Tensor poison(const Shape& shape, ScalarType dtype, torch::Device device) {
  const Numbers numbers(count_of(shape) * parts_of(dtype), is_inexact(dtype) ? kNan : 77);
  return from_numbers(numbers, shape, dtype, device);
}

std::string name_of(Layout layout) {
  if (layout == Layout::kTransposed) return "transposed";
  return layout == Layout::kStepped ? "stepped" : "offset";
}

Embedded embed(const Tensor& tensor, Layout layout) {
  const Shape shape = tensor.sizes().vec();
  const bool stepped = layout == Layout::kStepped;
  Shape strides(shape.size());
  int64_t extent = stepped ? 2 : 1;
  for (size_t i = 0; i < shape.size(); ++i) {
    const size_t dim = layout == Layout::kTransposed ? i : shape.size() - 1 - i;
    strides[dim] = extent;
    // A gap after each run keeps stepped dimensions from merging into one.
    extent = extent * std::max<int64_t>(shape[dim], 1) + (stepped ? 1 : 0);
  }
  const int64_t margin = layout == Layout::kTransposed ? 0 : 3;
  const Tensor buffer = poison({extent + 2 * margin}, tensor.scalar_type(), tensor.device());
  const Tensor view = buffer.as_strided(shape, strides, margin);
  view.copy_(tensor.detach());
  return {buffer, view};
}

Tensors with_layout(const Tensors& tensors, Layout layout) {
  Tensors views;
  for (const Tensor& tensor : tensors) views.push_back(embed(tensor, layout).view);
  return views;
}

}  // namespace table
