#include <functional>
#include <thread>

#include "tests/cuda/emulator/tests/support.h"

namespace cuda_emulator::test {
namespace {

using ::testing::ElementsAre;

constexpr auto kGlobal = cudaStreamCaptureModeGlobal;
constexpr auto kThreadLocal = cudaStreamCaptureModeThreadLocal;
constexpr auto kRelaxed = cudaStreamCaptureModeRelaxed;

class Graphs : public OnStream {
 protected:
  Graphs() { EXPECT_OK(cudaEventCreate(&event)); }
  ~Graphs() override { EXPECT_OK(cudaEventDestroy(event)); }

  /// Ends the capture, and launches its graph so many times.
  void end_and_replay(size_t nodes, int times) {
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t executable = nullptr;
    size_t count = 0;
    ASSERT_OK(cudaStreamEndCapture(stream, &graph));
    ASSERT_OK(cudaGraphGetNodes(graph, nullptr, &count));
    EXPECT_EQ(count, nodes);
    ASSERT_OK(cudaGraphInstantiate(&executable, graph));
    ASSERT_OK(cudaGraphDestroy(graph));
    for (int i = 0; i < times; ++i) ASSERT_OK(cudaGraphLaunch(executable, stream));
    ASSERT_OK(cudaGraphExecDestroy(executable));
  }

  /// What `action` returns during a capture. An error must spoil the capture, and nothing more.
  cudaError_t in_capture(cudaStreamCaptureMode mode, const std::function<cudaError_t()>& action) {
    int* value = upload({0});
    EXPECT_OK(cudaStreamBeginCapture(stream, mode));
    const cudaError_t status = action();
    const bool spoiled = status != cudaSuccess;
    const cudaError_t later = spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
    cudaStreamCaptureStatus state{};
    EXPECT_OK(cudaStreamIsCapturing(stream, &state));
    EXPECT_EQ(state, spoiled ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive);
    EXPECT_EQ(launch(add, 1, 1, value, 0, 10), later);
    cudaGraph_t graph = nullptr;
    EXPECT_EQ(cudaStreamEndCapture(stream, &graph), later);
    EXPECT_EQ(cudaGraphDestroy(graph), spoiled ? cudaErrorInvalidValue : cudaSuccess);
    run(add, 1, 1, value, 0, 1);
    EXPECT_THAT(download(value, 1), ElementsAre(1));
    return status;
  }

  cudaEvent_t event = nullptr;
};

cudaError_t allocate_and_free() {
  void* pointer = nullptr;
  const cudaError_t status = cudaMalloc(&pointer, 8);
  return status != cudaSuccess ? status : cudaFree(pointer);
}

std::function<cudaError_t()> on_another_thread(const std::function<cudaError_t()>& action) {
  return [action] {
    cudaError_t status = cudaSuccess;
    std::thread([&] { status = action(); }).join();
    return status;
  };
}

TEST_F(Graphs, WorkRunsAtEachLaunchAndNotAtCapture) {
  int* values = upload({0, 0});
  int on_host = 1;
  ASSERT_OK(cudaStreamBeginCapture(stream, kGlobal));
  ASSERT_OK(launch(add, 1, 1, values, 0, on_host));
  ASSERT_OK(cudaMemcpyAsync(values + 1, &on_host, sizeof(int), cudaMemcpyHostToDevice, stream));
  // A kernel's argument is frozen, but a copy keeps the address.
  on_host = 7;
  end_and_replay(2, 3);
  EXPECT_THAT(download(values, 2), ElementsAre(3, 7));
}

TEST_F(Graphs, WaitingForTheCaptureIsRefused) {
  constexpr cudaError_t kUnsupported = cudaErrorStreamCaptureUnsupported;
  EXPECT_EQ(in_capture(kRelaxed, [&] { return cudaStreamSynchronize(stream); }), kUnsupported);
  EXPECT_EQ(in_capture(kRelaxed, [&] { return cudaStreamQuery(stream); }), kUnsupported);
  EXPECT_EQ(in_capture(kRelaxed, cudaDeviceSynchronize), kUnsupported);
  for (const auto wait : {cudaEventSynchronize, cudaEventQuery}) {
    const auto record_and_wait = [&] {
      EXPECT_OK(cudaEventRecord(event, stream));
      return wait(event);
    };
    EXPECT_EQ(in_capture(kRelaxed, record_and_wait), cudaErrorCapturedEvent);
  }
}

TEST_F(Graphs, TheModeDecidesWhoMayAllocate) {
  constexpr cudaError_t kUnsupported = cudaErrorStreamCaptureUnsupported;
  EXPECT_EQ(in_capture(kGlobal, allocate_and_free), kUnsupported);
  EXPECT_EQ(in_capture(kThreadLocal, allocate_and_free), kUnsupported);
  EXPECT_OK(in_capture(kRelaxed, allocate_and_free));
  EXPECT_EQ(in_capture(kGlobal, on_another_thread(allocate_and_free)), kUnsupported);
  EXPECT_OK(in_capture(kThreadLocal, on_another_thread(allocate_and_free)));
  EXPECT_OK(in_capture(kGlobal, [] {
    cudaStreamCaptureMode mode = kRelaxed;
    EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&mode));
    const cudaError_t status = allocate_and_free();
    EXPECT_OK(cudaThreadExchangeStreamCaptureMode(&mode));
    return status;
  }));
}

TEST_F(Graphs, ACaptureDependsOnNothingOutsideIt) {
  cudaStream_t other = new_stream();
  const auto wait = [&] { return cudaStreamWaitEvent(stream, event); };
  ASSERT_OK(cudaEventRecord(event, other));
  EXPECT_EQ(in_capture(kRelaxed, wait), cudaErrorStreamCaptureIsolation);

  ASSERT_OK(cudaStreamBeginCapture(other, kRelaxed));
  ASSERT_OK(cudaEventRecord(event, other));
  EXPECT_EQ(in_capture(kRelaxed, wait), cudaErrorStreamCaptureMerge);
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(other, &graph), cudaErrorStreamCaptureInvalidated);
}

TEST_F(Graphs, AForkMustBeJoined) {
  int* value = upload({1});
  cudaStream_t side = new_stream();
  const auto begin_and_fork = [&] {
    ASSERT_OK(cudaStreamBeginCapture(stream, kGlobal));
    ASSERT_OK(cudaEventRecord(event, stream));
    ASSERT_OK(cudaStreamWaitEvent(side, event));
    ASSERT_OK(cudaMemsetAsync(value, 0, sizeof(int), side));
  };
  begin_and_fork();
  cudaGraph_t graph = nullptr;
  EXPECT_EQ(cudaStreamEndCapture(stream, &graph), cudaErrorStreamCaptureUnjoined);

  begin_and_fork();
  ASSERT_OK(cudaEventRecord(event, side));
  ASSERT_OK(cudaStreamWaitEvent(stream, event));
  ASSERT_OK(launch(add, 1, 1, value, 0, 5));
  end_and_replay(2, 2);
  EXPECT_THAT(download(value, 1), ElementsAre(5));
}

TEST_F(Graphs, ACaptureEndsWhereItBegan) {
  cudaGraph_t graph = nullptr;
  const auto end = [&] { return cudaStreamEndCapture(stream, &graph); };
  EXPECT_EQ(end(), cudaErrorIllegalState);
  EXPECT_EQ(cudaStreamBeginCapture(nullptr, kGlobal), cudaErrorStreamCaptureUnsupported);
  EXPECT_EQ(in_capture(kGlobal, on_another_thread(end)), cudaErrorStreamCaptureWrongThread);
  cudaStream_t side = new_stream();
  const auto end_on_side = [&] {
    EXPECT_OK(cudaEventRecord(event, stream));
    EXPECT_OK(cudaStreamWaitEvent(side, event));
    return cudaStreamEndCapture(side, &graph);
  };
  EXPECT_EQ(in_capture(kGlobal, end_on_side), cudaErrorStreamCaptureUnmatched);
}

}  // namespace
}  // namespace cuda_emulator::test
