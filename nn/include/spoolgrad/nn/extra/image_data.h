#pragma once

#include <spoolgrad/core/expanding_array.h>
#include <spoolgrad/nn/data/datasets.h>
#include <spoolgrad/nn/data/transforms.h>
#include <spoolgrad/nn/io/image.h>
#include <spoolgrad/nn/options.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

// Folders of images, and the transforms that prepare and augment them, as in torchvision.

namespace spoolgrad::data::datasets {

/// The options of ImageFolder.
struct ImageFolderOptions {
  /// The classes in the order of their labels, in place of the sorted names of the subfolders. Give
  /// a validation set those of the training set. A class may then have no images.
  SPOOLGRAD_ARG(std::vector<std::string>, classes);
  /// The channels of each image.
  SPOOLGRAD_ARG(ImageMode, mode) = ImageMode::kRgb;
};

/// The PNG and JPEG files under a folder that has a subfolder for each class. An example is a uint8
/// image [C, H, W], read when it is asked for, and its int64 label. Hidden files and files that are
/// no images are passed over; an image that would be left out is an error.
class ImageFolder : public Dataset<ImageFolder> {
 public:
  /// See MapDataset.
  static constexpr bool has_large_examples = true;

  /// Lists the files.
  explicit ImageFolder(const std::string& root, const ImageFolderOptions& options = {});

  Example<> get(size_t index) override;
  std::optional<size_t> size() const override;

  /// The name of each label.
  const std::vector<std::string>& classes() const;
  /// The file and the label of each example, sorted by label, folder and name.
  const std::vector<std::string>& paths() const;
  const std::vector<int64_t>& targets() const;

  /// A training set, and a held-out set with this share of each class, taken at even steps. A class
  /// of two or more images has one in each at least.
  std::pair<ImageFolder, ImageFolder> split(double held_out) const;

 private:
  struct Listing;
  /// Shared, since each worker of a loader copies the dataset.
  std::shared_ptr<const Listing> listing_;
  ImageMode mode_;
};

}  // namespace spoolgrad::data::datasets

namespace spoolgrad::data::transforms {

/// How an image is resized. The first two are antialiased; the others suit masks of labels.
using InterpolationMode =
    OneOf<enumtype::kBilinear, enumtype::kBicubic, enumtype::kNearest, enumtype::kNearestExact>;

/// The border that RandomCrop adds first. A padding converts to these options.
struct RandomCropOptions {
  using padding_mode_t = OneOf<enumtype::kConstant, enumtype::kReflect, enumtype::kReplicate>;

  RandomCropOptions(int64_t pixels = 0) : padding_(pixels) {}

  /// Pixels on each of the four sides.
  SPOOLGRAD_ARG(int64_t, padding);
  /// Whether an image that is still too small gets more, or is an error.
  SPOOLGRAD_ARG(bool, pad_if_needed) = false;
  SPOOLGRAD_ARG(padding_mode_t, padding_mode) = kConstant;
  /// The value for kConstant.
  SPOOLGRAD_ARG(double, fill) = 0;
};

/// The parts that RandomResizedCrop chooses from.
struct RandomResizedCropOptions {
  using Range = std::array<double, 2>;

  /// The least and the greatest share of the image's area.
  SPOOLGRAD_ARG(Range, scale) = {0.08, 1};
  /// The least and the greatest width over height.
  SPOOLGRAD_ARG(Range, ratio) = {3.0 / 4, 4.0 / 3};
  SPOOLGRAD_ARG(InterpolationMode, interpolation) = kBilinear;
};

}  // namespace spoolgrad::data::transforms

// What the transforms do, whatever the type of the target.
namespace spoolgrad::detail::images {

using Size = ExpandingArray<2>;

Tensor resize(const Tensor& image, Size size, data::transforms::InterpolationMode mode);
Size size_with_shorter_side(const Tensor& image, int64_t side);
Tensor center_crop(const Tensor& image, Size size);
Tensor random_crop(const Tensor& image, Size size,
                   const data::transforms::RandomCropOptions& options);
Tensor random_resized_crop(const Tensor& image, Size size,
                           const data::transforms::RandomResizedCropOptions& options);
Tensor random_flip(const char* transform, const Tensor& image, int64_t dim, double p);
Tensor color_jitter(const Tensor& image, double brightness, double contrast, double saturation,
                    double hue);
Tensor to_floats(const Tensor& image);

}  // namespace spoolgrad::detail::images

// Each is for map(), or to call on an image [..., H, W] of uint8 or floats, which keeps its dtype
// and device. A size is {height, width}, or one number for a square. One call makes one random
// choice, so an image and its mask, joined along the channels, get the same crop or flip.

namespace spoolgrad::data::transforms {

/// Resizes an image, as Pillow does.
template <class Target = Tensor>
class Resize : public TensorTransform<Target> {
 public:
  /// Keeps its proportions.
  explicit Resize(int64_t shorter_side, InterpolationMode mode = kBilinear)
      : shorter_side_(shorter_side), mode_(mode) {}
  /// To exactly {height, width}.
  explicit Resize(ExpandingArray<2> size, InterpolationMode mode = kBilinear)
      : size_(size), mode_(mode) {}

  Tensor operator()(Tensor image) override {
    return detail::images::resize(
        image, size_ ? *size_ : detail::images::size_with_shorter_side(image, shorter_side_),
        mode_);
  }

 private:
  int64_t shorter_side_ = 0;
  std::optional<ExpandingArray<2>> size_;
  InterpolationMode mode_;
};

/// The middle of an image. One that is too small is padded with zeros.
template <class Target = Tensor>
class CenterCrop : public TensorTransform<Target> {
 public:
  explicit CenterCrop(ExpandingArray<2> size) : size_(size) {}

  Tensor operator()(Tensor image) override { return detail::images::center_crop(image, size_); }

 private:
  ExpandingArray<2> size_;
};

/// A part of an image at a random place. `RandomCrop(32, 4)` first pads it by 4.
template <class Target = Tensor>
class RandomCrop : public TensorTransform<Target> {
 public:
  explicit RandomCrop(ExpandingArray<2> size, const RandomCropOptions& options = {})
      : size_(size), options_(options) {}

  Tensor operator()(Tensor image) override {
    return detail::images::random_crop(image, size_, options_);
  }

 private:
  ExpandingArray<2> size_;
  RandomCropOptions options_;
};

/// A part of random area, proportions and place, resized to `size`.
template <class Target = Tensor>
class RandomResizedCrop : public TensorTransform<Target> {
 public:
  explicit RandomResizedCrop(ExpandingArray<2> size, const RandomResizedCropOptions& options = {})
      : size_(size), options_(options) {}

  Tensor operator()(Tensor image) override {
    return detail::images::random_resized_crop(image, size_, options_);
  }

 private:
  ExpandingArray<2> size_;
  RandomResizedCropOptions options_;
};

/// Swaps left and right, with probability `p`.
template <class Target = Tensor>
class RandomHorizontalFlip : public TensorTransform<Target> {
 public:
  explicit RandomHorizontalFlip(double p = 0.5) : p_(p) {}

  Tensor operator()(Tensor image) override {
    return detail::images::random_flip("RandomHorizontalFlip", image, -1, p_);
  }

 private:
  double p_;
};

/// Swaps top and bottom, with probability `p`.
template <class Target = Tensor>
class RandomVerticalFlip : public TensorTransform<Target> {
 public:
  explicit RandomVerticalFlip(double p = 0.5) : p_(p) {}

  Tensor operator()(Tensor image) override {
    return detail::images::random_flip("RandomVerticalFlip", image, -2, p_);
  }

 private:
  double p_;
};

/// In a random order, scales brightness, contrast and saturation by factors within that much of 1,
/// and shifts the hue by up to that share of a full turn, 0.5 at most. It takes grey or RGB images,
/// of uint8 or from 0 to 1, so it goes before Normalize.
template <class Target = Tensor>
class ColorJitter : public TensorTransform<Target> {
 public:
  explicit ColorJitter(double brightness = 0, double contrast = 0, double saturation = 0,
                       double hue = 0)
      : brightness_(brightness), contrast_(contrast), saturation_(saturation), hue_(hue) {}

  Tensor operator()(Tensor image) override {
    return detail::images::color_jitter(image, brightness_, contrast_, saturation_, hue_);
  }

 private:
  double brightness_, contrast_, saturation_, hue_;
};

/// From uint8 to float32 from 0 to 1. Floats stay as they are.
template <class Target = Tensor>
struct ToTensor : TensorTransform<Target> {
  Tensor operator()(Tensor image) override { return detail::images::to_floats(image); }
};

}  // namespace spoolgrad::data::transforms
