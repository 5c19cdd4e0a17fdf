#pragma once

#include <functional>
#include <iosfwd>
#include <string>
#include <vector>

#include "autograd/src/capture/compile/fusion.h"

namespace spoolgrad::detail {

/// As the profiler shows it: "fused: mul, add, tanh".
std::string name_of_run(const Program& program, const Group& run);

/// As in "12 kernels in 5 steps".
std::string count_of(size_t kernels, size_t steps);

/// What became of a program's kernels, for printing.
class Listing {
 public:
  /// The text that follows a kernel's name, from its number among the step's launches.
  using Shapes = std::function<std::string(size_t number)>;

  Listing(const Program& program, const std::vector<Group>& groups);

  size_t kernels() const { return kernels_; }
  size_t steps() const { return steps_; }
  /// The kernels' numbers count on from `first`. Without `shapes`, it shows what sizes it knows.
  void print(std::ostream& out, size_t first, const Shapes& shapes = {}) const;

 private:
  struct Line {
    const char* name;
    uint32_t number;
    Program::Fate fate;
    bool is_fused;
    /// For the first of a run, how many it has.
    size_t run_length;
    int64_t elements;
  };

  std::vector<Line> lines_;
  size_t kernels_ = 0;
  size_t steps_;
};

}  // namespace spoolgrad::detail
