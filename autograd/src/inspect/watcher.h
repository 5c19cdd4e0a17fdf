#pragma once

#include <atomic>
#include <memory>

#include "autograd/src/engine/entry.h"
#include "core/src/launch.h"
#include "core/src/recording.h"

// The seam for tools that follow a program: the anomaly guard, the profiler, and the guard that
// keeps values. The library reports to them only `if (is_any_thread_watched())`.

namespace spoolgrad::detail {

/// While one lives, it sees the operations and derivatives of its thread. It observes launches too,
/// so a replayed step runs in full.
class Watcher : public LaunchObserver {
 public:
  Watcher();
  ~Watcher() override;

  /// Whether it must see each tensor of an update that would otherwise take many at once.
  virtual bool checks_values() const { return false; }

  /// An operation is about to write to a tensor that exists.
  virtual void on_write(const Tensor& /*destination*/) {}
  /// An operation has its results, and has not been recorded yet. This may throw.
  virtual void on_operation(const char* /*operation*/, Inputs /*inputs*/, TensorList /*results*/,
                            bool /*is_elementwise*/) {}

  /// An entry has been given an input that needs no gradient, or its next output.
  virtual void on_constant(Entry& /*entry*/, size_t /*position*/, Input /*constant*/) {}
  virtual void on_output(Entry& /*entry*/, const Tensor& /*output*/) {}

  /// Backward starts on an entry; its derivative has given its gradients; and backward has passed
  /// those on, or has failed. If another watcher throws, an end may come without a beginning.
  virtual void on_derivative_begin(const Entry& /*entry*/, const Step& /*step*/) {}
  virtual void on_gradients(const Entry& /*entry*/, const Step& /*step*/) {}
  virtual void on_derivative_end(const Entry& /*entry*/) noexcept {}

  void on_launch(const KernelCall& call) override { proceed(call); }
  void on_host_access(const char* /*operation*/) override {}

  /// Whether it belongs to the calling thread.
  bool is_here() const;
  /// Destroys a watcher. One of another thread cannot be unlinked from here, and is only silenced.
  static void dismiss(std::unique_ptr<Watcher> watcher);

 protected:
  bool is_listening() const;

 private:
  friend struct Watchers;
  Watcher* next_;
  std::atomic<bool> is_silenced_ = false;
};

/// Until the end of the scope, what the thread computes is a tool's own work: it is not recorded,
/// and no watcher or capture sees it.
class Unwatched {
 public:
  Unwatched();
  Unwatched(const Unwatched&) = delete;
  Unwatched& operator=(const Unwatched&) = delete;
  ~Unwatched();

 private:
  NoGradGuard no_grad_;
  RecordingScope no_capture_{nullptr};
  bool was_on_;
};

/// Whether a watcher of this thread checks values.
bool are_values_checked();

/// Each of these calls the method of that name on the thread's watchers. See also tape.h.
void report_write(const Tensor& destination);
void report_constant(Entry& entry, size_t position, Input constant);
void report_output(Entry& entry, const Tensor& output);

/// Until the end of the scope, operations are steps of a larger one, and only its result counts.
class InnerSteps {
 public:
  InnerSteps();
  InnerSteps(const InnerSteps&) = delete;
  InnerSteps& operator=(const InnerSteps&) = delete;
  ~InnerSteps();

  static bool are_running();
};

/// Runs a composed operation whose steps may pass through infinity on purpose.
template <class Steps>
Tensor as_one_operation(const char* operation, TensorRefs inputs, const Steps& steps) {
  Tensor result;
  {
    const InnerSteps inner;
    result = steps();
  }
  if (is_any_thread_watched()) report_operation(operation, inputs, result);
  return result;
}

/// Reports the playing of one entry.
class WatchedDerivative {
 public:
  WatchedDerivative(const Entry& entry, const Step& step)
      : entry_(is_any_thread_watched() ? &entry : nullptr) {
    if (entry_ != nullptr) begin(entry, step);
  }
  WatchedDerivative(const WatchedDerivative&) = delete;
  WatchedDerivative& operator=(const WatchedDerivative&) = delete;
  ~WatchedDerivative() {
    if (entry_ != nullptr) end(*entry_);
  }

  void report_gradients(const Step& step) const {
    if (entry_ != nullptr) show_gradients(*entry_, step);
  }

 private:
  [[gnu::cold]] static void begin(const Entry& entry, const Step& step);
  [[gnu::cold]] static void show_gradients(const Entry& entry, const Step& step);
  [[gnu::cold]] static void end(const Entry& entry) noexcept;

  const Entry* entry_;
};

}  // namespace spoolgrad::detail
