// Choosing devices, and tensors that are on different ones.
#include <atomic>
#include <fstream>
#include <sstream>
#include <thread>
#include <vector>

#include "cuda/src/runtime.h"
#include "tests/cuda/gpu_test.h"

namespace spoolgrad {
namespace {

using OneGpu = test::NeedsGpus<1>;
using TwoGpus = test::NeedsGpus<2>;

TEST(NoGpu, TheProgramRunsAndSaysWhy) {
  if (cuda::is_available()) GTEST_SKIP() << "there is a GPU";
  EXPECT_EQ(cuda::device_count(), 0);
  int driver = 0;
  ASSERT_EQ(cudaDriverGetVersion(&driver), cudaSuccess);
  const char* why = driver == 0 ? "no NVIDIA driver is installed" : "driver";
  EXPECT_ERROR(ones({2}).to(kCUDA), "to: cannot use the device cuda", why);
  EXPECT_ERROR(zeros({0}, kCUDA), "zeros: cannot use the device cuda", why);
  EXPECT_ERROR(cuda::synchronize(), why);
  EXPECT_ERROR(cuda::device_name(), why);
  EXPECT_ERROR(cuda::current_stream(), why);
  EXPECT_SAME_BITS(ones({2}).pin_memory(), ones({2}, TensorOptions().pinned_memory(true)));
  cuda::empty_cache();
  EXPECT_EQ(cuda::memory_allocated(), 0);
  EXPECT_EQ((ones({2}) * 2).sum().item<float>(), 4);
}

TEST_F(OneGpu, DescribesItself) {
  EXPECT_FALSE(cuda::device_name().empty());
  EXPECT_NE(build_info().find(", CUDA "), std::string::npos);
  EXPECT_EQ(str(tensor({1, 2}, kCUDA)), "tensor([1, 2], device='cuda:0')");
  const int past_the_last = +cuda::device_count();
  EXPECT_ERROR(ones({1}, Device(kCUDA, past_the_last)), str("cuda:", past_the_last), "last GPU");
  EXPECT_ERROR(cuda::synchronize(-2), "synchronize", "cuda:-2");
}

TEST(AnotherGpu, ABuildWithNoCodeForItSaysWhatToDo) {
  EXPECT_ERROR(cuda::check(cudaErrorNoKernelImageForDevice, "launch"),
               "cudaErrorNoKernelImageForDevice", "-DCMAKE_CUDA_ARCHITECTURES=native");
}

TEST_F(OneGpu, CudaWithNoIndexIsTheCurrentGpu) {
  const Tensor x = ones({2}, kCUDA);
  EXPECT_EQ(x.device(), Device("cuda:0"));
  EXPECT_TRUE(x.to(kCUDA).is_same(x));
  EXPECT_TRUE(x.cuda().is_same(x));
  for (const Tensor& made : {zeros_like(x), x.new_ones({3}), rand_like(x), full_like(x, 2),
                             empty({0}, kCUDA), x.sum(), x.slice(0, 0, 0).sum(), x.nonzero()}) {
    EXPECT_EQ(made.device(), x.device());
  }
}

TEST_F(OneGpu, MixedDevicesAreNamed) {
  const Tensor on_gpu = ones({2}, kCUDA);
  Tensor on_cpu = ones({2});
  EXPECT_ERROR((on_gpu.accessor<float, 1>()), "accessor", "cuda:0", "cpu()");
  EXPECT_ERROR(on_gpu + on_cpu, "add", "cuda:0", "cpu");
  EXPECT_ERROR(on_cpu * on_gpu.sum(), "mul", "cuda:0", "cpu");
  EXPECT_ERROR(exp_out(on_cpu, on_gpu), "exp", "cuda:0", "cpu");
  EXPECT_ERROR(on_cpu.index({on_gpu > 0}), "index", "cuda:0", "cpu");
  EXPECT_ERROR(tensor(1.0).add_(on_gpu.sum()), "add", "cuda:0", "cpu");
  EXPECT_ERROR((on_gpu.clone().requires_grad_() * 2).backward(on_cpu), "cuda:0", "cpu");
  EXPECT_ERROR(assert_close(on_gpu, on_cpu), "cuda:0", "cpu");
  EXPECT_SAME_BITS(on_cpu, ones({2}));
}

TEST_F(OneGpu, NumbersAndIndicesMayBeOnTheCpu) {
  const Tensor x = tensor({1.0, 2.0, 3.0}, kCUDA);
  const Tensor scale = tensor(2.0, dtype(kFloat64).requires_grad(true));
  const Tensor y = scale * x;
  EXPECT_TRUE(y.is_cuda());
  EXPECT_SAME_BITS(y, tensor({2.0, 4.0, 6.0}));
  y.sum().backward();
  EXPECT_TRUE(scale.grad().is_cpu());
  EXPECT_EQ(scale.grad().item<double>(), 6);

  EXPECT_SAME_BITS(where(x > 1, tensor(0.0), tensor(5.0)), tensor({5.0, 0.0, 0.0}));
  EXPECT_SAME_BITS(x.index({tensor({2, 0})}), tensor({3.0, 1.0}));
  EXPECT_SAME_BITS(x.index({tensor({true, false, true})}), tensor({1.0, 3.0}));
  x.index_put_({tensor({0, 1})}, tensor(7.0));
  EXPECT_SAME_BITS(x, tensor({7.0, 7.0, 3.0}));
}

TEST_F(OneGpu, BackwardCrossesDevices) {
  const Tensor x = tensor({1.0, 2.0}, dtype(kFloat64).requires_grad(true));
  const auto there_and_back = [](const autograd::tensor_list& in) {
    return in[0].cuda().square().cpu() * in[0];
  };
  there_and_back({x}).sum().backward();
  EXPECT_TRUE(x.grad().is_cpu());
  EXPECT_SAME_BITS(x.grad(), tensor({3.0, 12.0}, kFloat64));
  EXPECT_TRUE(autograd::gradgradcheck(there_and_back, {x}));
  EXPECT_TRUE(autograd::gradcheck([](const autograd::tensor_list& in) { return in[0].tanh(); },
                                  {x.cuda()}));
}

TEST_F(OneGpu, ComparisonsWorkThere) {
  const Tensor x = tensor({1.0, 2.0}, kCUDA);
  EXPECT_TRUE(equal(x, x.clone()));
  EXPECT_FALSE(allclose(x, x + 0.1));
  EXPECT_ERROR(assert_close(x, x * x), "1 of 2", "[1]: 2", "where 4");
}

TEST_F(OneGpu, ThreadsShareIt) {
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (int number = 0; number < 4; ++number) {
    threads.emplace_back([&right, number] {
      Tensor x = full({300}, number, dtype(kInt64).device(kCUDA));
      for (int step = 0; step < 50; ++step) x = x + 1;
      if (x.to_vector<int64_t>() == std::vector<int64_t>(300, number + 50)) ++right;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(right, 4);
}

TEST_F(TwoGpus, EachHasItsOwnTensorsAndStream) {
  const Tensor first = arange(1000.0, Device("cuda:0"));
  const Tensor second = (first * 2).to("cuda:1") + 1;
  EXPECT_EQ(second.device(), Device("cuda:1"));
  EXPECT_SAME_BITS(second, arange(1000.0) * 2 + 1);
  EXPECT_NE(cuda::current_stream(0), cuda::current_stream(1));
  EXPECT_ERROR(first + second, "cuda:0", "cuda:1");
  EXPECT_ERROR(first + second.sum(), "cuda:0", "cuda:1");
}

TEST_F(TwoGpus, TheProgramChoosesTheCurrentOne) {
  int current = -1;
  ones({2}, Device("cuda:1")).exp().cpu();
  ASSERT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 0);

  ASSERT_EQ(cudaSetDevice(1), cudaSuccess);
  EXPECT_EQ(ones({2}, kCUDA).device(), Device("cuda:1"));
  EXPECT_ERROR((ones({2}, dtype(kInt64).device("cuda:0")) % zeros({2}, kInt64).to("cuda:0")).cpu(),
               "division by zero");
  EXPECT_EQ(cudaGetDevice(&current), cudaSuccess);
  EXPECT_EQ(current, 1);
  ASSERT_EQ(cudaSetDevice(0), cudaSuccess);
}

#ifdef CUDA_EMULATOR
TEST_F(TwoGpus, AProgramThatUsesTheSecondMakesNoContextOnTheFirst) {
  test::expect_in_new_process([] {
    manual_seed(1);
    const Device second(kCUDA, 1);
    nn::Linear model(100, 100);
    model->to(second);
    optim::Adam optimizer(model->parameters());
    auto step = capture_static([&](const Tensor& x) {
      optimizer.zero_grad();
      dropout(model(x), 0.5, true).sum().backward();
      optimizer.step();
    });
    for (int i = 0; i < 5; ++i) {
      Tensor batch;
      std::thread([&] { batch = ones({50, 100}).pin_memory(); }).join();
      step(batch.to(second, kFloat32, /*non_blocking=*/true));
    }
    from_blob(model->bias.data_ptr(), {1}, second).item();
    cuda::empty_cache();
    return cuda_emulator::has_context(1) && !cuda_emulator::has_context(0);
  });
}
#else
TEST_F(OneGpu, BlasIsLoadedByTheFirstLargeProduct) {
  test::expect_in_new_process([] {
    const auto has_blas_after = [](int64_t side) {
      ones({side, side}, kCUDA).mm(ones({side, side}, kCUDA)).cpu();
      std::ostringstream maps;
      maps << std::ifstream("/proc/self/maps").rdbuf();
      return maps.str().find("libcublas") != std::string::npos;
    };
    return !has_blas_after(8) && has_blas_after(1024);
  });
}
#endif

}  // namespace
}  // namespace spoolgrad
