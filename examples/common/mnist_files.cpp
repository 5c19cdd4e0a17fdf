#include "common/mnist_files.h"

#include <spoolgrad/nn/data/sources.h>

namespace examples {

spoolgrad::data::Example<> read_mnist(const std::string& folder, const std::string& part) {
  constexpr int64_t kSide = 28;
  constexpr int64_t kClasses = 10;

  const auto [images, labels] = spoolgrad::data::read_mnist(folder, part);
  SPOOLGRAD_CHECK(images.size(1) == kSide && images.size(2) == kSide, "'", folder, "' holds ", part,
                  " images ", images.sizes(), ", not [N, ", kSide, ", ", kSide, "]");
  const auto largest = labels.max().item<int64_t>();
  SPOOLGRAD_CHECK(largest < kClasses, "'", folder, "' holds the ", part, " label ", largest,
                  ", which is out of range for ", kClasses, " classes");
  return {images, labels};
}

spoolgrad::data::Example<> read_mnist(const Flags& flags, const std::string& part) {
  const auto [images, labels] = read_mnist(flags.data, part);
  const int64_t count = flags.quick ? (labels.size(0) + 9) / 10 : labels.size(0);
  return {images.slice(0, 0, count).to(flags.device), labels.slice(0, 0, count).to(flags.device)};
}

spoolgrad::Tensor as_pictures(const spoolgrad::Tensor& images) {
  return images.unsqueeze(1).div(255);
}

}  // namespace examples
