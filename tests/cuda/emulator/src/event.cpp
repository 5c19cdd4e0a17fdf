#include <algorithm>
#include <chrono>
#include <memory>

#include "tests/cuda/emulator/src/stream.h"

using namespace cuda_emulator::detail;
using Clock = std::chrono::steady_clock;

/// A place in a stream, or in a capture.
struct CUevent_st {
  int device;
  bool timed;
  cudaStream_t stream = nullptr;
  int64_t position = 0;
  std::shared_ptr<Clock::time_point> time = nullptr;
  std::shared_ptr<Capture> capture = nullptr;
  Progress progress = {};

  bool has_happened() const { return stream == nullptr || stream->started >= position; }
  void happen() const {
    if (stream != nullptr) stream->run_until(position);
  }
};

namespace {

cudaError_t join_capture(cudaStream_t stream, const CUevent_st& event) {
  Capture& capture = *event.capture;
  if (capture.ended) return cudaErrorInvalidValue;
  if (stream->capture && stream->capture != event.capture) {
    stream->capture->spoiled = true;
    return capture.spoil(cudaErrorStreamCaptureMerge);
  }
  stream->capture = event.capture;
  Progress& known = capture.progress[stream];
  for (const auto& [other, count] : event.progress) known[other] = std::max(known[other], count);
  return cudaSuccess;
}

}  // namespace

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return api_call([&] {
    *event = new CUevent_st{current_device(), (flags & cudaEventDisableTiming) == 0};
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreate(cudaEvent_t* event) {
  return cudaEventCreateWithFlags(event, cudaEventDefault);
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api_call([&] {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    delete event;
    return cudaSuccess;
  });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return api_call([&] {
    if (event == nullptr || !is_valid(stream) || event->device != stream->device) {
      return cudaErrorInvalidResourceHandle;
    }
    event->capture = stream->capture;
    if (Capture* capture = stream->capture.get()) {
      event->progress = capture->progress[stream];
      return capture->spoiled ? cudaErrorStreamCaptureInvalidated : cudaSuccess;
    }
    event->time = std::make_shared<Clock::time_point>();
    event->stream = stream;
    event->position = stream->enqueued() + 1;
    return enqueue(stream, [time = event->time] { *time = Clock::now(); });
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return api_call([&] {
    if (event == nullptr || !is_valid(stream)) return cudaErrorInvalidResourceHandle;
    if (flags != 0) return cudaErrorInvalidValue;
    if (event->capture) return join_capture(stream, *event);
    if (stream->capture) return stream->capture->spoil(cudaErrorStreamCaptureIsolation);
    return enqueue(stream, [as_it_is_now = *event] { as_it_is_now.happen(); });
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api_call([&] {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    if (event->capture) return event->capture->spoil(cudaErrorCapturedEvent);
    if (const cudaError_t error = check_unsafe_call()) return error;
    ++the<cuda_emulator::Counts>().synchronizations;
    event->happen();
    return cudaSuccess;
  });
}

// Like cudaStreamQuery, it answers for the moment before it.
cudaError_t cudaEventQuery(cudaEvent_t event) {
  return api_call([&] {
    if (event == nullptr) return cudaErrorInvalidResourceHandle;
    if (event->capture) return event->capture->spoil(cudaErrorCapturedEvent);
    if (const cudaError_t error = check_unsafe_call()) return error;
    const bool happened = event->has_happened();
    event->happen();
    return happened ? cudaSuccess : cudaErrorNotReady;
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return api_call([&] {
    for (const CUevent_st* event : {start, end}) {
      if (event == nullptr) return cudaErrorInvalidResourceHandle;
      if (event->capture) return cudaErrorCapturedEvent;
      if (!event->timed || event->stream == nullptr) return cudaErrorInvalidResourceHandle;
      if (!event->has_happened()) return cudaErrorNotReady;
    }
    *milliseconds = std::chrono::duration<float, std::milli>(*end->time - *start->time).count();
    return cudaSuccess;
  });
}
