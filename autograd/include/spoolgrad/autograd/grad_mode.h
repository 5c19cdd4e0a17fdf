#pragma once

namespace spoolgrad {

/// Whether the calling thread records operations on the tape. It does, unless told otherwise.
struct GradMode {
  /// Reads and sets the mode.
  static bool is_enabled();
  static void set_enabled(bool enabled);
};

/// Turns recording on or off until the end of the scope.
class AutoGradMode {
 public:
  explicit AutoGradMode(bool enabled) : was_enabled_(GradMode::is_enabled()) {
    GradMode::set_enabled(enabled);
  }
  AutoGradMode(const AutoGradMode&) = delete;
  AutoGradMode& operator=(const AutoGradMode&) = delete;
  ~AutoGradMode() { GradMode::set_enabled(was_enabled_); }

 private:
  bool was_enabled_;
};

/// Turns recording off until the end of the scope.
struct NoGradGuard : AutoGradMode {
  NoGradGuard() : AutoGradMode(false) {}
};

/// Like NoGradGuard. Tensors made under it are ordinary ones, and may be used in training later.
class InferenceMode : AutoGradMode {
 public:
  /// With `false`, it turns the mode off for the scope.
  explicit InferenceMode(bool enabled = true);
  InferenceMode(const InferenceMode&) = delete;
  InferenceMode& operator=(const InferenceMode&) = delete;
  ~InferenceMode();

  /// Whether the calling thread is in this mode.
  static bool is_enabled();

 private:
  bool was_inference_;
};

}  // namespace spoolgrad
