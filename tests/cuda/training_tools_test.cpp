#include <vector>

#include "tests/cuda/gpu_test.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

using Tensors = std::vector<Tensor>;

using CudaTrainingTools = test::NeedsGpus<>;

/// `compute` must leave its results on the device that it is given.
void expect_as_on_the_cpu(Tensors (*compute)(Device device)) {
  manual_seed(0);
  const Tensors expected = compute(kCPU);
  manual_seed(0);
  const Tensors actual = compute(kCUDA);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) {
    EXPECT_TRUE(actual[i].is_cuda()) << i;
    EXPECT_CLOSE(actual[i].cpu(), expected[i]) << i;
  }
}

TEST_F(CudaTrainingTools, BatchesComeInTheCpusOrder) {
  expect_as_on_the_cpu([](Device device) {
    Tensors all;
    for (auto [x, y] : data::batches(randn({7, 2}).to(device), arange(7), 3)) {
      EXPECT_TRUE(y.is_cpu());
      all.insert(all.end(), {x, y.to(device)});
    }
    return all;
  });
}

TEST_F(CudaTrainingTools, WorkersLoadFromTheGpu) {
  expect_as_on_the_cpu([](Device device) {
    const auto images = data::datasets::TensorDataset(randn({5, 2, 1, 3}).to(device))
                            .map(data::transforms::Normalize<data::example::NoTarget>({1, 2}, 3))
                            .map(data::transforms::Stack<data::TensorExample>());
    const auto loader = data::make_data_loader(images, data::DataLoaderOptions(2).workers(2));
    Tensors all;
    for (auto& batch : *loader) all.push_back(batch.data);
    return all;
  });
}

TEST_F(CudaTrainingTools, ClipGradients) {
  expect_as_on_the_cpu([](Device device) {
    const Tensors parameters = {ones({5}, device), ones({2}), ones({3}, device)};
    for (const Tensor& each : parameters)
      each.mutable_grad() = randn(each.sizes()).to(each.device());
    const Tensor norm = nn::utils::clip_grad_norm_async_(parameters, 1);
    nn::utils::clip_grad_value_(parameters, 0.3);
    return Tensors{norm, parameters[0].grad(), parameters[1].grad().to(device)};
  });
}

TEST_F(CudaTrainingTools, Distributions) {
  expect_as_on_the_cpu([](Device device) {
    const Tensor values = (rand({2, 3}) + 0.5).to(device);
    const distributions::Normal normal(values, 2);
    const distributions::Categorical choice(values);
    const distributions::Categorical certain(eye(3).to(device));
    return Tensors{normal.log_prob(values.t()[0][0]),
                   normal.rsample({2}).isfinite(),
                   choice.log_prob(choice.mode()),
                   choice.entropy(),
                   certain.sample(),
                   certain.sample({2})};
  });
}

TEST_F(CudaTrainingTools, SaveAnImage) {
  const test::TempFolder folder;
  const Tensor images = rand({2, 3, 4, 4});
  save_image(images, folder / "cpu.png");
  save_image(images.to(kCUDA), folder / "gpu.png");
  EXPECT_EQ(folder.read("gpu.png"), folder.read("cpu.png"));
}

}  // namespace
}  // namespace spoolgrad
