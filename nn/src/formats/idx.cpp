#include "nn/src/formats/idx.h"

#include <spoolgrad/nn/data/sources.h>

#include "nn/src/formats/input_file.h"
#include "nn/src/formats/tensor_bytes.h"

// An IDX file is two zero bytes, a byte for the type, a byte for the number of dimensions, four
// bytes for each size, and then the elements in row-major order. All numbers are big-endian.

namespace spoolgrad {
namespace {

ScalarType dtype_of_code(const detail::ByteStream& file, int code) {
  constexpr std::pair<int, ScalarType> kCodes[] = {{0x08, kUInt8},   {0x09, kInt8},
                                                   {0x0B, kInt16},   {0x0C, kInt32},
                                                   {0x0D, kFloat32}, {0x0E, kFloat64}};
  for (const auto& [known, dtype] : kCodes) {
    if (code == known) return dtype;
  }
  file.reject("is not an IDX file: ", code, " is not one of the format's type codes");
}

}  // namespace

Tensor detail::read_idx(ByteStream& file) {
  uint8_t header[4];
  file.read(header, sizeof(header), "header");
  const auto [zero, second_zero, type_code, rank] = header;
  if (zero != 0 || second_zero != 0) {
    file.reject("is not an IDX file: it does not start with two zero bytes");
  }
  const ScalarType dtype = dtype_of_code(file, type_code);
  Dims sizes;
  for (int dim = 0; dim < rank; ++dim) {
    uint32_t size = 0;
    file.read(&size, sizeof(size), "next size");
    sizes.push_back(__builtin_bswap32(size));
  }
  Tensor result = read_elements(file, sizes, dtype, std::endian::big);
  file.expect_end();
  return result;
}

Tensor data::read_idx(const std::string& path) {
  detail::InputFile file("read_idx", path);
  return detail::read_idx(file);
}

}  // namespace spoolgrad
