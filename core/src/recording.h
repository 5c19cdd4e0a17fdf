#pragma once

#include <spoolgrad/core/generator.h>

#include <functional>
#include <memory>
#include <string>

#include "core/src/launch.h"

// What the rest of the library tells capture_static() while it records a step: all that the step's
// kernels depend on, and all that it changes besides elements.
//
//   if (Recording* listener = recording()) listener->on_flag_use(is_training_);

namespace spoolgrad::detail {

struct FlatLoop;
struct Grad;

class Recording {
 public:
  /// Each of these is called before the deed, and may throw to forbid it.
  virtual void on_launch(const KernelCall& call) = 0;
  virtual void on_host_access(const char* operation, Storage* storage) = 0;
  virtual void on_device_use(Device device) = 0;
  virtual void on_tensor_use(TensorImpl& tensor) = 0;
  virtual void on_address_use(TensorImpl& tensor) = 0;
  virtual void on_grad_use(const std::shared_ptr<Grad>& grad) = 0;
  virtual void on_flag_use(const std::shared_ptr<bool>& flag) = 0;
  virtual void on_generator_use(GeneratorImpl& generator) = 0;

  /// The last launch was this one loop over contiguous elements, which a plan can call directly.
  virtual void on_flat_loop(const FlatLoop& loop) = 0;

  virtual void on_birth(Storage& storage) = 0;
  virtual void on_death(const Storage& storage) noexcept = 0;

  /// Whether a kernel of the step has touched `storage` yet.
  virtual bool has_used(const Storage& storage) const = 0;
  /// Calls `prepare` before each replay, which goes ahead only if it returns true.
  virtual void before_each_replay(std::function<bool()> prepare) = 0;
  /// Calls `is_in_doubt` after that. If it returns true, the call is a check and not a replay.
  virtual void check_when(std::function<bool()> is_in_doubt) = 0;
  /// Runs `work` ahead of the kernels still to come, and keeps it out of the plan. It stores a
  /// setting that they read, and `change` says how that has changed.
  virtual void store_setting(std::string change, std::function<void()> work) = 0;
  /// The step has done something that a replay would not: "it steps a scheduler; do that outside".
  virtual void forbid_replay(std::string reason) = 0;

 protected:
  ~Recording() = default;
};

extern constinit thread_local Recording* thread_recording;

/// The calling thread's recording, or null.
inline Recording* recording() { return is_any_thread_watched() ? thread_recording : nullptr; }

/// Makes a recording, or none, the thread's own until the end of the scope.
class RecordingScope {
 public:
  explicit RecordingScope(Recording* listener);
  RecordingScope(const RecordingScope&) = delete;
  RecordingScope& operator=(const RecordingScope&) = delete;
  ~RecordingScope();

 private:
  Recording* outer_;
};

}  // namespace spoolgrad::detail
