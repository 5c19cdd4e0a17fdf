#include <spoolgrad/nn/data/transforms.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>

#include <algorithm>
#include <cmath>

namespace spoolgrad::detail {

void check_normalize(ArrayRef<double> mean, ArrayRef<double> stddev) {
  const size_t fewer = std::min(mean.size(), stddev.size());
  SPOOLGRAD_REQUIRE(fewer == 1 || (fewer > 1 && mean.size() == stddev.size()), "Normalize", "mean ",
                    mean, " and stddev ", stddev,
                    " need a number for each channel, or one for all");
  const auto is_finite = [](double value) { return std::isfinite(value); };
  const auto is_divisor = [](double value) { return std::isfinite(value) && value != 0; };
  SPOOLGRAD_REQUIRE(std::all_of(mean.begin(), mean.end(), is_finite) &&
                        std::all_of(stddev.begin(), stddev.end(), is_divisor),
                    "Normalize", "mean ", mean, " and stddev ", stddev,
                    " must be finite, and stddev not zero");
}

Tensor per_channel(ArrayRef<double> values) {
  return tensor(values, kFloat32).unsqueeze(1).unsqueeze(2);
}

Tensor normalize_channels(const Tensor& input, const Tensor& mean, const Tensor& stddev) {
  const Device device = input.impl("Normalize").device;
  if (input.dtype() == kUInt8) {
    const auto center = mean.abs().max().item<double>(), spread = stddev.abs().max().item<double>();
    const bool only_converts = center == 0 && spread == 1;
    SPOOLGRAD_REQUIRE(center > 1 || spread > 1 || only_converts, "Normalize",
                      "the image is uint8, from 0 to 255, but the mean and stddev are for values ",
                      "from 0 to 1; put transforms::ToTensor() first");
  }
  return input.sub(mean.to(device)).div(stddev.to(device));
}

}  // namespace spoolgrad::detail

namespace spoolgrad::data::transforms {
namespace {

template <class Item>
Tensor stack_each(std::vector<Item>& examples, Tensor Item::*part) {
  std::vector<Tensor> parts;
  parts.reserve(examples.size());
  for (Item& example : examples) parts.push_back(std::move(example.*part));
  for (const Tensor& each : parts) {
    SPOOLGRAD_REQUIRE(IntArrayRef(each.impl("Stack").sizes) == parts[0].sizes(), "Stack",
                      "a batch has examples of the shapes ", parts[0].sizes(), " and ",
                      each.sizes(), "; resize images to one size first, with Resize({height, ",
                      "width}) or Resize and CenterCrop, and pad sequences in a Collate");
  }
  return stack(parts);
}

}  // namespace

Example<> Stack<Example<>>::apply_batch(std::vector<Example<>> examples) {
  return {stack_each(examples, &Example<>::data), stack_each(examples, &Example<>::target)};
}

TensorExample Stack<TensorExample>::apply_batch(std::vector<TensorExample> examples) {
  return stack_each(examples, &TensorExample::data);
}

}  // namespace spoolgrad::data::transforms
