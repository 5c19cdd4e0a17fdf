#include "tests/cuda/emulator/src/stream.h"

#include <utility>

#include "tests/cuda/emulator/src/fault.h"
#include "tests/cuda/emulator/src/memory.h"

using namespace cuda_emulator::detail;

void CUstream_st::run_until(int64_t count) {
  if (started >= count) return;
  const DeviceAccess access(device);
  while (started < count) {
    const Work work = std::move(pending.front());
    pending.pop_front();
    ++started;
    work();
  }
}

namespace cuda_emulator::detail {
namespace {

/// Work for stream 0 runs at once, after all that the blocking streams have been given.
cudaError_t run_in_turn(int device, const Work& work) {
  for (CUstream_st& stream : the<Streams>()) {
    if (stream.device != device || stream.kind != CUstream_st::kBlocking) continue;
    if (stream.capture) return stream.capture->spoil(cudaErrorStreamCaptureImplicit);
    stream.run_until(stream.enqueued());
  }
  const DeviceAccess access(device);
  work();
  return cudaSuccess;
}

}  // namespace

bool is_valid(cudaStream_t& stream) {
  static cudaStream_t legacy[kMaxDevices] = {};
  if (stream == nullptr) {
    cudaStream_t& own = legacy[current_device()];
    if (own == nullptr) own = new CUstream_st{current_device(), CUstream_st::kLegacy};
    stream = own;
  }
  return !stream->destroyed;
}

cudaError_t enqueue(cudaStream_t stream, Work work) {
  if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
  if (stream->kind == CUstream_st::kLegacy) return run_in_turn(stream->device, work);
  if (Capture* capture = stream->capture.get()) {
    if (capture->spoiled) return cudaErrorStreamCaptureInvalidated;
    capture->nodes.push_back(std::move(work));
    ++capture->progress[stream][stream];
    return cudaSuccess;
  }
  // A real queue is bounded too.
  constexpr int64_t kMaxPending = 2048;
  if (std::ssize(stream->pending) >= kMaxPending) {
    stream->run_until(stream->started + kMaxPending / 2);
  }
  stream->pending.push_back(std::move(work));
  return cudaSuccess;
}

void finish_device(int device) {
  ++the<Counts>().synchronizations;
  for (CUstream_st& stream : the<Streams>()) {
    if (stream.device == device) stream.run_until(stream.enqueued());
  }
}

}  // namespace cuda_emulator::detail

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return api_call([&] {
    const bool blocks = flags != cudaStreamNonBlocking;
    the<Streams>().push_back(
        {current_device(), blocks ? CUstream_st::kBlocking : CUstream_st::kNonBlocking});
    *stream = &the<Streams>().back();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return api_call([&] {
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    if (stream->capture) fault("a stream was destroyed before cudaStreamEndCapture");
    stream->destroyed = true;
    return cudaSuccess;
  });
}

// A query answers for the moment before it, then lets the work run, so that polling ends.
cudaError_t cudaStreamQuery(cudaStream_t stream) {
  return api_call([&] {
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    if (stream->capture) return stream->capture->spoil(cudaErrorStreamCaptureUnsupported);
    const bool idle = stream->pending.empty();
    stream->run_until(stream->enqueued());
    return idle ? cudaSuccess : cudaErrorNotReady;
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return api_call([&] {
    if (!is_valid(stream)) return cudaErrorInvalidResourceHandle;
    if (stream->capture) return stream->capture->spoil(cudaErrorStreamCaptureUnsupported);
    ++the<cuda_emulator::Counts>().synchronizations;
    if (stream->kind == CUstream_st::kLegacy) return run_in_turn(stream->device, [] {});
    stream->run_until(stream->enqueued());
    return cudaSuccess;
  });
}

cudaError_t cudaDeviceSynchronize() {
  return api_call([] {
    for (const CUstream_st& stream : the<Streams>()) {
      if (stream.capture && stream.device == current_device()) {
        return stream.capture->spoil(cudaErrorStreamCaptureUnsupported);
      }
    }
    finish_device(current_device());
    return cudaSuccess;
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void* data) {
  return api_call([&] {
    return enqueue(stream, [=] {
      const DeviceAccess closed(kNoDevice);
      in_host_function = true;
      function(data);
      in_host_function = false;
    });
  });
}
