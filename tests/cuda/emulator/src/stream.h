#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <thread>
#include <vector>

#include "tests/cuda/emulator/src/runtime.h"

// A stream runs nothing until the host waits for it, and then only as much as the host waits for.
// So a missing synchronisation shows as a wrong value, every time.

namespace cuda_emulator::detail {

using Work = std::function<void()>;

/// For each stream of a capture, how many of its nodes are known to come earlier.
using Progress = std::map<cudaStream_t, int64_t>;

struct Capture {
  cudaStream_t origin;
  cudaStreamCaptureMode mode;
  std::thread::id thread = std::this_thread::get_id();
  std::vector<Work> nodes = {};
  /// Of the origin, and of the streams that have joined it by an event.
  std::map<cudaStream_t, Progress> progress = {};
  bool spoiled = false;
  bool ended = false;

  /// Any breach of the rules spoils the capture.
  cudaError_t spoil(cudaError_t error) {
    spoiled = true;
    return error;
  }
};

}  // namespace cuda_emulator::detail

struct CUstream_st {
  /// Stream 0 of a device takes turns with its blocking streams, and ignores the others.
  enum Kind : uint8_t { kBlocking, kNonBlocking, kLegacy };

  int device;
  Kind kind;
  bool destroyed = false;
  std::deque<cuda_emulator::detail::Work> pending = {};
  int64_t started = 0;
  std::shared_ptr<cuda_emulator::detail::Capture> capture = nullptr;

  int64_t enqueued() const { return started + std::ssize(pending); }
  /// Runs work until `count` pieces have run since the stream was made.
  void run_until(int64_t count);
};

namespace cuda_emulator::detail {

/// Every stream that was ever made. They are kept, so that a stale handle can be told.
using Streams = std::deque<CUstream_st>;

/// Whether the handle is a live stream. A null one becomes the current device's stream 0.
bool is_valid(cudaStream_t& stream);

/// Adds work to a stream, or to its capture.
cudaError_t enqueue(cudaStream_t stream, Work work);

/// Runs all that waits on a device.
void finish_device(int device);

/// For calls such as cudaMalloc: an error, if the mode of a capture forbids them now.
cudaError_t check_unsafe_call();

}  // namespace cuda_emulator::detail
