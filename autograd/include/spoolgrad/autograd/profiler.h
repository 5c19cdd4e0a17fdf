#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <vector>

namespace spoolgrad {

/// What one operation or one module has cost.
struct ProfileRow {
  /// The operation, or the module's path.
  std::string name;
  /// How often it ran forward, and how often backward.
  int64_t calls = 0;
  int64_t backward_calls = 0;
  /// The time in its calls, and in its derivatives.
  double forward_seconds = 0;
  double backward_seconds = 0;
  /// The memory of the tensors that it made, in both directions.
  int64_t bytes = 0;
};

/// What a Profiler does with a captured step.
struct ProfilerOptions {
  /// If false, the step runs as a plain call, and each operation has its row. If true, it runs as
  /// it would unmeasured, and each step of a plan has a row: a kernel, a fused run or a CUDA Graph.
  bool plans = false;
};

/// Measures what its thread computes, from its construction until stop() or its end.
class Profiler {
 public:
  Profiler() : Profiler(ProfilerOptions()) {}
  explicit Profiler(ProfilerOptions options);
  Profiler(const Profiler&) = delete;
  Profiler& operator=(const Profiler&) = delete;
  ~Profiler();

  /// Ends the measurement and keeps the results. Call it on the thread that is measured.
  void stop();

  /// A row for each operation, the slowest first.
  std::vector<ProfileRow> by_operation() const;
  /// A row for each module that ran, parents first. A module's row includes its children.
  std::vector<ProfileRow> by_module() const;
  /// How long the measurement has lasted.
  double seconds() const;
  /// The peak memory of the tensors that were made during it.
  int64_t peak_bytes() const;

  /// Writes a timeline for Perfetto or chrome://tracing.
  void write_chrome_trace(const std::string& path) const;

 private:
  class State;
  std::unique_ptr<State> state_;
};

/// Prints the tables by operation and by module.
std::ostream& operator<<(std::ostream& out, const Profiler& profiler);

}  // namespace spoolgrad
