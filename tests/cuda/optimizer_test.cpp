#include <functional>
#include <utility>
#include <vector>

#include "tests/cuda/gpu_test.h"

namespace spoolgrad::optim {
namespace {

using Tensors = std::vector<Tensor>;

using CudaOptimizer = test::NeedsGpus<>;

Tensor with_grad(const Tensor& values, const Tensor& gradient) {
  values.requires_grad_().mutable_grad() = gradient.to(values.device());
  return values;
}

/// More parameters than one launch takes: empty, odd and large, unaligned, strided, of each dtype.
Tensors assorted_parameters(Device device) {
  const Generator generator = make_generator(1);
  Tensors all;
  const auto add = [&](const Tensor& values) {
    all.push_back(with_grad(values.detach(), randn(values.sizes(), generator, values.dtype())));
  };
  for (int64_t size = 0; size < 18; ++size) add(randn({size}, generator).to(device));
  add(randn({1031}, generator).to(device));
  add(randn({22}, generator).to(device).slice(0, 1));
  add(randn({3, 5}, generator).to(device).t());
  for (const ScalarType dtype : {kFloat64, kComplexFloat, kFloat16}) {
    add(randn({7}, generator, dtype).to(device));
  }
  return all;
}

template <class Fused, class Options>
void expect_as_on_the_cpu(const Options& options) {
  const auto train_on = [&](Device device) {
    const Tensors parameters = assorted_parameters(device);
    Fused optimizer(parameters, options);
    // This one falls a step behind.
    const Tensor late = std::exchange(parameters[5].mutable_grad(), Tensor());
    optimizer.step();
    parameters[5].mutable_grad() = late;
    optimizer.param_groups()[0].options().set_lr(0.25);
    optimizer.step();

    Tensors results = optimizer.state_dict().values();
    results.insert(results.end(), parameters.begin(), parameters.end());
    return results;
  };
  const Tensors expected = train_on(kCPU);
  const Tensors actual = train_on(kCUDA);
  ASSERT_EQ(actual.size(), expected.size());
  for (size_t i = 0; i < actual.size(); ++i) EXPECT_CLOSE(actual[i].cpu(), expected[i]) << i;
}

TEST_F(CudaOptimizer, StepsAsOnTheCpu) {
  expect_as_on_the_cpu<SGD>(SGDOptions(0.1));
  expect_as_on_the_cpu<SGD>(SGDOptions(0.1).momentum(0.9).dampening(0.5).weight_decay(0.1));
  expect_as_on_the_cpu<Adam>(AdamOptions(0.1).amsgrad(true).weight_decay(0.1));
  expect_as_on_the_cpu<AdamW>(AdamWOptions(0.1));
  expect_as_on_the_cpu<RMSprop>(RMSpropOptions(0.1).momentum(0.5).centered(true));
  expect_as_on_the_cpu<Adagrad>(AdagradOptions(0.1).lr_decay(0.5).initial_accumulator_value(2));
}

TEST_F(CudaOptimizer, ParametersThatShareMemoryTakeTurns) {
  const Tensor row = arange(600.0).to(kCUDA);
  const Tensor follower = zeros({600}, kCUDA);
  SGD optimizer(Tensors{with_grad(row.detach(), ones({600})), with_grad(follower, row.detach()),
                        with_grad(row.slice(0, 300).detach(), ones({300}))},
                1.0);
  optimizer.step();
  EXPECT_SAME_BITS(follower.cpu(), 1 - arange(600.0));
  EXPECT_SAME_BITS(row.cpu(), cat({arange(-1.0, 299.0), arange(298.0, 598.0)}));
}

TEST_F(CudaOptimizer, ResumesWhatTheCpuBegan) {
  const Tensor gradient = randn({5});
  const Tensor on_cpu = with_grad(randn({5}), gradient);
  Adam first(Tensors{on_cpu}, 0.1);
  first.step();
  const Tensor on_gpu = with_grad(on_cpu.detach().to(kCUDA), gradient);
  Adam second(Tensors{on_gpu});
  second.load_state_dict(first.state_dict());
  first.step();
  second.step();
  EXPECT_CLOSE(on_gpu.cpu(), on_cpu);
  EXPECT_TRUE(second.state_of(on_gpu)["step"].is_cuda());
}

TEST_F(CudaOptimizer, AStepAfterAFailedCheckLeavesNoTrace) {
  const Tensor weights = with_grad(zeros({3}, kCUDA), ones({3}));
  Adam optimizer(Tensors{weights}, 0.5);
  const distributions::Normal invalid(0, tensor({1.0F, -1.0F}).to(kCUDA));
  optimizer.step();
  EXPECT_ERROR(cuda::synchronize(), "Normal: scale must be positive", "element 1");
  EXPECT_SAME_BITS(weights.cpu(), zeros({3}));

  optimizer.step();
  EXPECT_CLOSE(weights.cpu(), full({3}, -0.5));
  EXPECT_EQ(optimizer.state_of(weights)["step"].item<int64_t>(), 1);
}

#ifdef CUDA_EMULATOR
/// Runs `work` with this much more memory than is in use, and expects it to run out.
void expect_to_run_out(size_t spare_bytes, const std::function<void()>& work) {
  cuda::empty_cache();
  const size_t limit = cuda_emulator::set_memory_limit(cuda::memory_reserved() + spare_bytes);
  EXPECT_ERROR(work(), "out of memory");
  cuda_emulator::set_memory_limit(limit);
}

TEST_F(CudaOptimizer, AStepThatRunsOutOfMemoryChangesNothing) {
  constexpr int64_t kLarge = 1 << 19;
  const Tensor small = with_grad(zeros({3}, kCUDA), ones({3}));
  const Tensor large = with_grad(zeros({kLarge}, kBFloat16).to(kCUDA), ones({kLarge}, kBFloat16));
  SGD optimizer(Tensors{small, large}, SGDOptions(1).momentum(0.5));
  // The momentum, the master weight and the widened gradient each take this much.
  constexpr size_t kBytes = 4 * kLarge;
  for (const size_t that_fit : {0, 1, 2}) {
    expect_to_run_out(that_fit * kBytes + kBytes / 2, [&] { optimizer.step(); });
    EXPECT_TRUE(optimizer.state_of(small).is_empty() && optimizer.state_of(large).is_empty());
  }
  optimizer.step();
  expect_to_run_out(kBytes / 2, [&] { optimizer.step(); });
  EXPECT_SAME_BITS(small.cpu(), -ones({3}));
  EXPECT_EQ(optimizer.state_of(small)["step"].item<int64_t>(), 1);
}

TEST_F(CudaOptimizer, AModelThatDoesNotFitStaysWhereItWas) {
  const nn::Sequential model{nn::Linear(2, 1024), nn::Linear(1024, 1024)};
  expect_to_run_out(1 << 20, [&] { model->to(kCUDA); });
  for (const Tensor& parameter : model->parameters()) EXPECT_TRUE(parameter.is_cpu());
}
#endif

}  // namespace
}  // namespace spoolgrad::optim
