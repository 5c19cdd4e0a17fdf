#include <spoolgrad/nn/data/datasets.h>
#include <spoolgrad/nn/data/sources.h>

#include <filesystem>
#include <system_error>

#include "core/src/paths.h"

namespace spoolgrad::data {
namespace {

std::string find_file(const std::filesystem::path& folder, const std::string& stem,
                      const char* format) {
  for (const char* separator : {"-", "."}) {
    for (const char* extension : {"", ".gz"}) {
      const std::filesystem::path path = folder / str(stem, separator, format, extension);
      std::error_code unreadable;
      if (is_regular_file(path, unreadable)) return detail::to_utf8(path);
    }
  }
  detail::fail_in("MNIST", "cannot find ", stem, "-", format, "[.gz] in '", detail::to_utf8(folder),
                  "'; name the folder that holds the data set's four files");
}

}  // namespace

Example<> read_mnist(const std::string& folder, const std::string& part) {
  const std::string image_file = find_file(detail::to_path(folder), part + "-images", "idx3-ubyte");
  const std::string label_file = find_file(detail::to_path(folder), part + "-labels", "idx1-ubyte");
  const Tensor images = read_idx(image_file);
  const Tensor labels = read_idx(label_file);

  SPOOLGRAD_REQUIRE(images.dtype() == kUInt8 && images.dim() == 3 && images.numel() > 0, "MNIST",
                    "'", image_file, "' holds ", images.dtype(), " ", images.sizes(),
                    ", not uint8 images [N, H, W]");
  SPOOLGRAD_REQUIRE(
      labels.dtype() == kUInt8 && labels.dim() == 1 && labels.size(0) == images.size(0), "MNIST",
      "'", label_file, "' holds ", labels.dtype(), " ", labels.sizes(),
      ", not one uint8 label for each of the ", images.size(0), " images");
  return {images, labels.to(kInt64)};
}

datasets::MNIST::MNIST(const std::string& root, Mode mode)
    : mode_(mode), all_(read_mnist(root, is_train() ? "train" : "t10k")) {
  all_.data = all_.data.unsqueeze(1).to(kFloat32).div_(255);
}

}  // namespace spoolgrad::data
