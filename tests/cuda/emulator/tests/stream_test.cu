#include <cstdlib>

#include "tests/cuda/emulator/tests/support.h"

namespace cuda_emulator::test {
namespace {

using ::testing::ElementsAre;
using Streams = OnStream;

TEST_F(Streams, AMissingSynchronisationLeavesTheOldValue) {
  int* value = upload({1});
  int result = 0;
  ASSERT_OK(launch(add, 1, 1, value, 0, 1));
  ASSERT_OK(cudaMemcpyAsync(&result, value, sizeof(int), cudaMemcpyDeviceToHost, stream));
  EXPECT_EQ(result, 0);
  ASSERT_OK(cudaStreamSynchronize(new_stream()));
  EXPECT_EQ(result, 0);
  ASSERT_OK(cudaDeviceSynchronize());
  EXPECT_EQ(result, 2);
}

TEST_F(Streams, OnlyAnEventOrdersTwoStreams) {
  int* value = upload({1});
  ASSERT_OK(cudaStreamSynchronize(stream));
  cudaEvent_t added = nullptr;
  ASSERT_OK(cudaEventCreateWithFlags(&added, cudaEventDisableTiming));
  ASSERT_OK(launch(add, 1, 1, value, 0, 10));
  ASSERT_OK(cudaEventRecord(added, stream));
  ASSERT_OK(launch(add, 1, 1, value, 0, 100));

  stream = new_stream();
  EXPECT_THAT(download(value, 1), ElementsAre(1));
  ASSERT_OK(cudaStreamWaitEvent(stream, added));
  ASSERT_OK(cudaEventDestroy(added));
  EXPECT_THAT(download(value, 1), ElementsAre(11));
}

TEST_F(Streams, PollingEndsAndEventsTellTheTime) {
  cudaEvent_t start = nullptr, end = nullptr;
  ASSERT_OK(cudaEventCreate(&start));
  ASSERT_OK(cudaEventCreate(&end));
  ASSERT_OK(cudaEventRecord(start, stream));
  ASSERT_OK(launch(add, 4, 256, upload({0}), 0, 1));
  ASSERT_OK(cudaEventRecord(end, stream));
  float milliseconds = 0;
  EXPECT_EQ(cudaEventElapsedTime(&milliseconds, start, end), cudaErrorNotReady);
  EXPECT_EQ(cudaEventQuery(end), cudaErrorNotReady);
  EXPECT_OK(cudaEventQuery(end));
  EXPECT_OK(cudaStreamQuery(stream));
  EXPECT_OK(cudaEventElapsedTime(&milliseconds, start, end));
  EXPECT_GT(milliseconds, 0);
  EXPECT_OK(cudaEventDestroy(start));
  EXPECT_OK(cudaEventDestroy(end));
}

TEST_F(Streams, ALongQueueKeepsItsOrder) {
  int* value = upload({0});
  for (int i = 0; i < 5000; ++i) ASSERT_OK(launch(add, 1, 1, value, 0, 1));
  EXPECT_THAT(download(value, 1), ElementsAre(5000));
}

TEST_F(Streams, AHostFunctionMayNotCallCuda) {
  cudaError_t status = cudaSuccess;
  const auto call = [](void* out) { *static_cast<cudaError_t*>(out) = cudaDeviceSynchronize(); };
  ASSERT_OK(cudaLaunchHostFunc(stream, call, &status));
  ASSERT_OK(cudaStreamSynchronize(stream));
  EXPECT_EQ(status, cudaErrorNotPermitted);
}

TEST_F(Streams, ADestroyedOneIsAnError) {
  ASSERT_OK(cudaStreamDestroy(stream));
  EXPECT_EQ(launch(add, 1, 1, allocate(1), 0, 1), cudaErrorInvalidResourceHandle);
}

TEST_F(Streams, StreamZeroWaitsForBlockingStreamsAlone) {
  int* value = upload({0});
  ASSERT_OK(cudaStreamSynchronize(stream));
  ASSERT_OK(launch(add, 1, 1, value, 0, 1));
  ASSERT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
  ASSERT_OK(launch(add, 1, 1, value, 0, 10));
  int seen = -1;
  ASSERT_OK(cudaMemcpy(&seen, value, sizeof(int), cudaMemcpyDeviceToHost));
  EXPECT_EQ(seen, 10);
}

TEST_F(Streams, StreamZeroSpoilsTheCaptureOfABlockingStream) {
  int* value = allocate(1);
  cudaGraph_t graph = nullptr;
  ASSERT_OK(cudaStreamCreateWithFlags(&stream, cudaStreamDefault));
  ASSERT_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed));
  EXPECT_FAULT(cudaFree(value), "would wait for a stream that captures");
  EXPECT_EQ(cudaMemsetAsync(value, 0, 4, nullptr), cudaErrorStreamCaptureImplicit);
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureInvalidated);
}

/// Exits with a digit for each step: whether device 0 has a context after it.
void exit_with_contexts() {
  int device = 0;
  int digits = 0;
  const auto look = [&](cudaError_t /*status*/) { digits = 10 * digits + has_context(0); };
  look(cudaGetDevice(&device));
  look(cudaSetDevice(1));
  look(cudaSetDevice(0));
  std::exit(digits);
}

TEST(Contexts, ChoosingADeviceMakesOne) {
  ::testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(exit_with_contexts(), ::testing::ExitedWithCode(1), "");
}

/// Exits with the error that a machine with those devices gives, if it gives it consistently.
void exit_with_start_error(const char* devices, int driver_version) {
  setenv("CUDA_EMULATOR_DEVICES", devices, 1);
  int count = -1, version = -1;
  const cudaError_t error = cudaGetDeviceCount(&count);
  const bool consistent =
      count == -1 && cudaGetLastError() == error && cudaGetLastError() == error &&
      cudaDriverGetVersion(&version) == cudaSuccess && version == driver_version;
  std::exit(consistent ? error : 0);
}

TEST(Driver, CanBeMissingOrHaveNoDevice) {
  // The variable is read once, so each case needs a new process.
  ::testing::GTEST_FLAG(death_test_style) = "threadsafe";
  EXPECT_EXIT(exit_with_start_error("none", 0), ::testing::ExitedWithCode(35), "");
  EXPECT_EXIT(exit_with_start_error("0", CUDART_VERSION), ::testing::ExitedWithCode(100), "");
}

}  // namespace
}  // namespace cuda_emulator::test
