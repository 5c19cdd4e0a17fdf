#include "core/src/output_file.h"
#include "nn/src/extra/tensor_files/writers.h"
#include "nn/src/extra/tensor_files/zip_writer.h"
#include "nn/src/formats/little_endian.h"
#include "nn/src/formats/python/npy.h"

namespace spoolgrad::detail {
namespace {

/// What comes before the row-major elements in a .npy file, byte for byte as NumPy writes it.
/// Throws if the format cannot hold the tensor.
std::string npy_header(const char* operation, const std::string& name, const Tensor& tensor) {
  check_savable(operation, name, tensor);
  const std::string_view code = spell(tensor.dtype(), Spelling::kNumPy);
  SPOOLGRAD_REQUIRE(!code.empty(), operation, excerpt(name), " is ", tensor.dtype(),
                    ", which NumPy lacks; convert it to float32, or save as .safetensors or .pt");

  std::string text = str("{'descr': '", tensor.itemsize() == 1 ? '|' : '<', code,
                         "', 'fortran_order': False, 'shape': (");
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    text += str(dim == 0 ? "" : ", ", tensor.size(dim));
  }
  text += tensor.dim() == 1 ? ",), }" : "), }";
  // NumPy pads so that the first size can grow, and aligns the elements.
  constexpr size_t kGrowthDigits = 21, kHeaderUnit = 64, kBytesBeforeText = 10;
  if (tensor.dim() > 0) text.append(kGrowthDigits - str(tensor.size(0)).size(), ' ');
  text.append(kHeaderUnit - (kBytesBeforeText + text.size() + 1) % kHeaderUnit, ' ');
  text += '\n';
  return str(kNpyMagic, '\1', '\0', little_endian(static_cast<uint16_t>(text.size())), text);
}

}  // namespace

void write_npy(const char* operation, const std::string& path, const NamedTensors& tensors) {
  SPOOLGRAD_REQUIRE(tensors.size() == 1, operation, "'", path, "' can hold one tensor, not ",
                    tensors.size(), "; use .npz or .safetensors");
  const std::string header = npy_header(operation, tensors.front().key(), *tensors.front());
  OutputFile file(operation, path);
  file.write(header);
  file.write(HostBytes(operation, *tensors.front()).view());
  file.commit();
}

void write_npz(const char* operation, const std::string& path, const NamedTensors& tensors) {
  ZipWriter archive(operation, path);
  for (const auto& item : tensors) {
    const std::string header = npy_header(operation, item.key(), *item);
    archive.add(str(item.key(), kNpyEnding), {header, HostBytes(operation, *item).view()});
  }
  archive.commit();
}

}  // namespace spoolgrad::detail
