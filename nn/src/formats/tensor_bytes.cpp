#include "nn/src/formats/tensor_bytes.h"

#include <algorithm>
#include <cstring>
#include <span>
#include <utility>
#include <vector>

#include "core/src/launch.h"
#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

/// A row for each ScalarType and a column for each Spelling. Empty where a format has none.
constexpr std::string_view kSpellings[][4] = {
    {"BOOL", "b1", "torch.BoolStorage", "torch.bool"},
    {"U8", "u1", "torch.ByteStorage", "torch.uint8"},
    {"I8", "i1", "torch.CharStorage", "torch.int8"},
    {"I16", "i2", "torch.ShortStorage", "torch.int16"},
    {"I32", "i4", "torch.IntStorage", "torch.int32"},
    {"I64", "i8", "torch.LongStorage", "torch.int64"},
    {"F16", "f2", "torch.HalfStorage", "torch.float16"},
    {"BF16", "", "torch.BFloat16Storage", "torch.bfloat16"},
    {"F32", "f4", "torch.FloatStorage", "torch.float32"},
    {"F64", "f8", "torch.DoubleStorage", "torch.float64"},
    {"C64", "c8", "torch.ComplexFloatStorage", "torch.complex64"},
    {"", "c16", "torch.ComplexDoubleStorage", "torch.complex128"},
};
static_assert(std::size(kSpellings) == std::size(kElementSizes));

void swap_bytes(std::span<std::byte> bytes, size_t number_size) {
  for (size_t i = 0; i < bytes.size(); i += number_size) {
    std::reverse(bytes.data() + i, bytes.data() + i + number_size);
  }
}

constinit thread_local ShareEqualTensors* sharing = nullptr;
constexpr size_t kComparedAtOnce = size_t{1} << 16;

}  // namespace

ShareEqualTensors::ShareEqualTensors() : outer_(std::exchange(sharing, this)) {}
ShareEqualTensors::~ShareEqualTensors() { sharing = outer_; }

// The pages of `fresh` take no memory until they are written, which waits for a difference.
Tensor ShareEqualTensors::read(ByteStream& input, const Tensor& fresh) {
  const size_t total = fresh.nbytes();
  std::vector<char> piece(kComparedAtOnce);
  size_t done = 0;
  const auto read_piece = [&] {
    piece.resize(std::min(kComparedAtOnce, total - done));
    if (input.read_some(piece.data(), piece.size()) < piece.size()) {
      input.reject("is truncated: it lacks some of the ", total, " bytes of its elements");
    }
  };
  read_piece();
  const size_t hash = std::hash<std::string_view>()({piece.data(), piece.size()});
  const auto [entry, is_new] = earlier_.try_emplace({fresh.dtype(), fresh.numel(), hash}, fresh);
  const std::byte* earlier = host_access(input.operation(), entry->second);
  while (!is_new && std::memcmp(earlier + done, piece.data(), piece.size()) == 0) {
    done += piece.size();
    if (done == total) return make_alias(entry->second, fresh.sizes(), fresh.strides(), 0);
    read_piece();
  }
  std::byte* bytes = host_access(input.operation(), fresh);
  std::copy_n(earlier, done, bytes);
  std::memcpy(bytes + done, piece.data(), piece.size());
  done += piece.size();
  input.read(bytes + done, total - done, "remaining elements");
  fresh.impl().storage->discard_from(total);
  return fresh;
}

std::string_view spell(ScalarType dtype, Spelling spelling) {
  return kSpellings[static_cast<int>(dtype)][static_cast<int>(spelling)];
}

std::optional<ScalarType> dtype_spelled(std::string_view name, Spelling spelling) {
  for (size_t row = 0; row < std::size(kSpellings) && !name.empty(); ++row) {
    const auto dtype = static_cast<ScalarType>(row);
    if (spell(dtype, spelling) == name) return dtype;
  }
  return std::nullopt;
}

void reject_dtype(const ByteStream& input, std::string_view name) {
  input.reject("has the dtype ", excerpt(name),
               ", which spoolgrad does not hold; convert it to int64 or float32 and save it again");
}

std::optional<uint64_t> bytes_within(uint64_t limit, IntArrayRef sizes, ScalarType dtype) {
  if (std::find(sizes.begin(), sizes.end(), 0) != sizes.end()) return 0;
  uint64_t bytes = elementSize(dtype);
  for (const int64_t size : sizes) {
    if (size < 0 || __builtin_mul_overflow(bytes, size, &bytes)) return std::nullopt;
  }
  return bytes <= limit ? std::optional(bytes) : std::nullopt;
}

Tensor read_elements(ByteStream& input, IntArrayRef sizes, ScalarType dtype, std::endian order) {
  if (sizes.size() > kMaxDimsInFile) {
    input.reject("has a tensor of ", sizes.size(), " dimensions; the limit is ", kMaxDimsInFile);
  }
  if (!bytes_within(input.max_bytes(), sizes, dtype)) {
    input.reject("is truncated or corrupt: it is too small for the ", sizes, " elements of ", dtype,
                 " that its header claims");
  }
  Tensor result;
  try {
    result = make_tensor(input.operation(), sizes, dtype, kCPU);
  } catch (const Error& error) {
    input.reject("cannot be loaded: ", error.msg());
  }

  const bool is_read_as_is = order == std::endian::native && dtype != kBool;
  if (sharing != nullptr && is_read_as_is && result.nbytes() > kComparedAtOnce) {
    return sharing->read(input, result);
  }
  const std::span bytes(host_access(input.operation(), result), result.nbytes());
  input.read(bytes.data(), bytes.size(), "elements");
  const size_t number_size = elementSize(toRealValueType(dtype));
  if (order != std::endian::native && number_size > 1) swap_bytes(bytes, number_size);
  // NumPy takes any other byte than 0 for true, but in C++ it would be undefined behaviour.
  if (dtype == kBool) {
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(byte != std::byte{0});
  }
  return result;
}

void check_savable(const char* operation, const std::string& name, const Tensor& tensor) {
  SPOOLGRAD_REQUIRE(tensor.defined(), operation, "the tensor ", excerpt(name), " is undefined");
  // The pairs that stand for complex128 in safetensors take a dimension.
  const size_t limit = kMaxDimsInFile - (tensor.dtype() == kComplexDouble ? 1 : 0);
  SPOOLGRAD_REQUIRE(tensor.sizes().size() <= limit, operation, "the tensor ", excerpt(name),
                    " has ", tensor.dim(), " dimensions; the limit in a file is ", limit);
}

HostBytes::HostBytes(const char* operation, const Tensor& tensor)
    : owner_(tensor.detach().to(kCPU).contiguous()),
      bytes_(reinterpret_cast<const char*>(host_access(operation, owner_)), owner_.nbytes()) {}

}  // namespace spoolgrad::detail
