#pragma once

#include <spoolgrad/core/device.h>

#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>

namespace spoolgrad::detail {

/// Work for a GPU that is collected once and launched many times: a CUDA Graph.
class DeviceGraph {
 public:
  /// Until end(), what this thread sends to `device` is collected and does not run, and the memory
  /// that it asks for comes from a pool that belongs to the graph. Other threads that use the GPU
  /// block until then.
  static std::unique_ptr<DeviceGraph> begin(Device device);

  /// Called when a GPU is out of memory, to destroy those of its graphs that the program can do
  /// without. Each form of capture sets its own.
  enum Owner : uint8_t { kOfCapture, kOfCaptureStatic, kOwners };
  static inline std::atomic<void (*)(Device full)> on_shortage[kOwners] = {};

  virtual ~DeviceGraph() = default;

  /// Makes the stream usable again. If the work could not be collected, launch() says why.
  virtual void end() noexcept = 0;
  virtual void launch() = 0;
  virtual Device device() const = 0;
  /// The size of the pool.
  virtual size_t bytes() const = 0;
};

/// A CUDA Graph of the library's own kernels, on tensors that exist. Recording it involves neither
/// the GPU's stream nor stream 0. The caller holds the GPU's turn.
class KernelGraph {
 public:
  static std::unique_ptr<KernelGraph> make(Device device);
  virtual ~KernelGraph() = default;

  /// Collects what `launches` sends to the GPU, in place of what it had. That is quick if only
  /// addresses and numbers differ.
  virtual void record(const std::function<void()>& launches) = 0;
  virtual void launch() = 0;
};

}  // namespace spoolgrad::detail
