#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>

#include <bit>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>

#include "nn/src/formats/byte_stream.h"

// What all formats share: the step between a tensor and its bytes in a file.

namespace spoolgrad::detail {

static_assert(std::endian::native == std::endian::little, "files need a little-endian machine");

using NamedTensors = OrderedDict<std::string, Tensor>;

/// The limit on the dimensions of a tensor in a file, which is NumPy's too.
inline constexpr size_t kMaxDimsInFile = 64;
/// The limit on the bytes of a safetensors header or a pickle.
inline constexpr uint64_t kMaxHeaderBytes = 100'000'000;
/// The name of a tensor that is alone in its file and has none.
inline constexpr const char* kLoneTensorName = "tensor";

/// The ways to spell a dtype, and the dtype that one spells.
enum class Spelling { kSafetensors, kNumPy, kTorchStorage, kTorch };
std::string_view spell(ScalarType dtype, Spelling spelling);
std::optional<ScalarType> dtype_spelled(std::string_view name, Spelling spelling);
[[noreturn]] void reject_dtype(const ByteStream& input, std::string_view name);

/// The bytes that a shape takes, or nothing if they are more than `limit`.
std::optional<uint64_t> bytes_within(uint64_t limit, IntArrayRef sizes, ScalarType dtype);

/// Reads a row-major tensor, once it is sure that the input is large enough to hold it.
Tensor read_elements(ByteStream& input, IntArrayRef sizes, ScalarType dtype, std::endian order);

/// Until the end of the scope, large tensors that the thread reads share their memory if they are
/// equal, as tied weights are in a format that writes them twice. Nobody may write to them.
class ShareEqualTensors {
 public:
  ShareEqualTensors();
  ShareEqualTensors(const ShareEqualTensors&) = delete;
  ShareEqualTensors& operator=(const ShareEqualTensors&) = delete;
  ~ShareEqualTensors();

  /// Fills `fresh` from the input and returns it, or else returns an earlier tensor's elements.
  Tensor read(ByteStream& input, const Tensor& fresh);

 private:
  ShareEqualTensors* outer_;
  /// By dtype, number of elements and a hash of the first bytes.
  std::map<std::tuple<ScalarType, int64_t, size_t>, Tensor> earlier_;
};

/// Throws unless a file can hold this tensor.
void check_savable(const char* operation, const std::string& name, const Tensor& tensor);

/// A tensor's elements on the host in row-major order. They are copied only if they must be.
class HostBytes {
 public:
  HostBytes(const char* operation, const Tensor& tensor);
  std::string_view view() const { return bytes_; }

 private:
  Tensor owner_;
  std::string_view bytes_;
};

}  // namespace spoolgrad::detail
