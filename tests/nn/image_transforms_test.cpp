#include <spoolgrad/spoolgrad.h>

#include <string>
#include <vector>

#include "tests/support/devices.h"
#include "tests/support/expect.h"
#include "tests/support/largest_operand.h"

namespace spoolgrad {
namespace {

namespace vision = data::transforms;

/// From tests/nn/tools/write_augmented.py.
Tensor torchvision(const std::string& name) {
  return load_tensors(test::test_dir() + "/nn/files/augmented.safetensors")[name];
}

/// A pixel may fall on the other side of a half, but few do.
void expect_as_torchvision(const std::string& name, const Tensor& ours) {
  const Tensor theirs = torchvision(name);
  ASSERT_EQ(ours.sizes(), theirs.sizes()) << name;
  ASSERT_EQ(ours.dtype(), theirs.dtype()) << name;
  const Tensor error = (ours.cpu().to(kFloat32) - theirs).abs();
  EXPECT_LE(error.max().item<double>(), ours.is_floating_point() ? 1e-5 : 1) << name;
  EXPECT_LE(error.mean().item<double>(), 0.02) << name;
}

TEST(ImageTransforms, ResizeAndCropAsTorchvision) {
  for (const Device device : test::devices()) {
    const Tensor image = torchvision("image").to(device);
    expect_as_torchvision("shorter", vision::Resize(7)(image));
    expect_as_torchvision("shorter", vision::Resize(7)(image.expand({2, 3, 19, 41}))[1]);
    expect_as_torchvision("bicubic", vision::Resize({5, 18}, kBicubic)(image));
    expect_as_torchvision("larger", vision::Resize({35, 6}, kBicubic)(image));
    expect_as_torchvision("floats", vision::Resize(5, kBicubic)(vision::ToTensor()(image)));
    expect_as_torchvision("nearest", vision::Resize({5, 6}, kNearest)(image));
    expect_as_torchvision("nearest_exact", vision::Resize({5, 6}, kNearestExact)(image));
    expect_as_torchvision("center", vision::CenterCrop({4, 6})(image));
    expect_as_torchvision("center_padded", vision::CenterCrop({22, 2})(image));
    EXPECT_EQ(vision::Resize(7)(image[0].t()).sizes(), IntArrayRef({15, 7}));
  }
}

TEST(ImageTransforms, DrawAsTorchvision) {
  using Border = vision::RandomCropOptions;
  for (const Device device : test::devices()) {
    const Tensor image = torchvision("image").to(device);
    const auto expect = [](const std::string& name, auto transform, const Tensor& input) {
      manual_seed(1);
      std::vector<Tensor> results(6);
      for (Tensor& result : results) result = transform(input);
      expect_as_torchvision(name, stack(results));
    };
    expect("crop", vision::RandomCrop({4, 5}, Border(9).fill(7)), image);
    expect("crop_reflect", vision::RandomCrop({20, 2}, Border(3).padding_mode(kReflect)), image);
    expect("crop_needed",
           vision::RandomCrop({21, 2}, Border().pad_if_needed(true).padding_mode(kReplicate)),
           image);
    expect("resized_crop", vision::RandomResizedCrop(4), image);
    const auto tall = vision::RandomResizedCropOptions().scale({0.9, 1}).ratio({0.5, 0.6});
    expect("resized_middle", vision::RandomResizedCrop(4, tall), image / 255.0);
    expect("horizontal", vision::RandomHorizontalFlip(), vision::CenterCrop(2)(image));
    expect("vertical", vision::RandomVerticalFlip(0.3), vision::CenterCrop(2)(image));
    const Tensor floats = vision::ToTensor()(vision::CenterCrop(4)(image));
    expect("jitter", vision::ColorJitter(0.4, 1.2, 0.6, 0.5), floats);
    expect("hue", vision::ColorJitter(0, 0, 0, 0.2), floats);
  }
}

TEST(ImageTransforms, JitterRoundsBytesOnce) {
  const Tensor image = torchvision("image");
  vision::ColorJitter jitter(0.4, 0.4, 0.4, 0.1);
  for (const Tensor& input : {image, image.narrow(0, 0, 1)}) {
    manual_seed(0);
    const Tensor exact = jitter(input / 255.0) * 255;
    manual_seed(0);
    EXPECT_LE((jitter(input) - exact).abs().max().item<double>(), 0.501);
    EXPECT_SAME_BITS(vision::ColorJitter()(input), input);
  }
}

TEST(ImageTransforms, ResizeNeverHoldsAPhotoAsFloats) {
  const Tensor photo = full({3, 600, 800}, 201, kUInt8);
  test::LargestOperand largest;
  const AutocastGuard autocast(kBFloat16);
  EXPECT_SAME_BITS(vision::Resize(96, kBicubic)(photo), full({3, 96, 128}, 201, kUInt8));
  EXPECT_LE(largest.bytes(), photo.nbytes());
}

TEST(ImageTransforms, NormalizeKnowsTheRangeOfBytes) {
  const Tensor white = full({3, 2, 2}, 255, kUInt8);
  EXPECT_ERROR(vision::Normalize(0.5, 0.25)(white), "Normalize", "uint8", "ToTensor");
  EXPECT_CLOSE(vision::Normalize(0.5, 0.25)(vision::ToTensor()(white)), full({3, 2, 2}, 2.0));
  EXPECT_CLOSE(vision::Normalize(127.5, 127.5)(white), ones({3, 2, 2}));
  EXPECT_CLOSE(vision::Normalize(0, 255)(white), ones({3, 2, 2}));
}

TEST(ImageTransforms, RefuseWhatTheyWouldGetWrong) {
  const Tensor image = torchvision("image");
  EXPECT_ERROR(vision::Resize(0)(image), "Resize", "between 1 and");
  EXPECT_ERROR(vision::Resize(INT32_MAX)(image), "Resize", "between 1 and");
  EXPECT_ERROR(vision::Resize(4)(Tensor()), "Resize", "undefined");
  EXPECT_ERROR(vision::Resize(4)(zeros({3, 0, 5})), "Resize", "not empty");
  EXPECT_ERROR(vision::Resize(4)(image.permute({1, 2, 0})), "channels last", "movedim");
  EXPECT_ERROR(vision::CenterCrop(4)(zeros({9, 9, 4})), "channels last");
  EXPECT_ERROR(vision::ToTensor()(image.permute({1, 2, 0})), "channels last");
  EXPECT_ERROR(vision::Resize(4)(image.to(kInt64)), "int64", "uint8");
  EXPECT_ERROR(vision::ToTensor()(image.to(kInt32)), "ToTensor", "int32");
  EXPECT_ERROR(vision::CenterCrop({4, -1})(image), "CenterCrop", "[4, -1]");
  EXPECT_ERROR(vision::RandomCrop(20)(image), "[3, 19, 41]", "pad_if_needed");
  EXPECT_ERROR(vision::RandomCrop(4, -1)(image), "padding", "-1");
  EXPECT_ERROR(vision::RandomCrop(4, vision::RandomCropOptions(1).fill(0.5))(image), "fill", "0.5");
  EXPECT_ERROR(
      vision::RandomResizedCrop(4, vision::RandomResizedCropOptions().scale({8, 100}))(image),
      "scale", "[8, 100]");
  EXPECT_ERROR(vision::RandomHorizontalFlip(50)(image), "RandomHorizontalFlip", "50");
  EXPECT_ERROR(vision::ColorJitter(0, 0, 0, 0.6)(image), "ColorJitter", "0.5 at most");
  EXPECT_ERROR(vision::ColorJitter(0.1)(image.narrow(0, 0, 2)), "1 or 3 channels");
  EXPECT_ERROR(vision::ColorJitter(0.1)(image / 64.0 - 2), "before Normalize");
}

}  // namespace
}  // namespace spoolgrad
