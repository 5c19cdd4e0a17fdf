#pragma once

#include <cstdint>
#include <numeric>
#include <unordered_map>

#include "autograd/src/capture/compile/slab.h"

namespace spoolgrad::detail {

/// The memory that some calls touch, and into how many rows that lets them be cut.
class Footprint {
 public:
  explicit Footprint(const Program& program) : program_(&program) {}

  /// Whether `call` must stay on its side of these calls.
  bool conflicts_with(const Program::Call& call) const;
  /// The largest number of rows, if `call` were one of them. Any divisor of it would do too.
  int64_t rows_with(const Program::Call& call, const Tileable& tileable) const;
  /// Without `tileable`, there is only one row from now on.
  void add(const Program::Call& call, const Tileable* tileable = nullptr);

  int64_t rows() const { return rows_; }

 private:
  struct Use {
    void join(const Use& other) {
      slabs.join(other.slabs);
      is_written |= other.is_written;
    }

    Slabs slabs;
    bool is_written;
  };

  Use use_of(const Program::Call& call, const Tileable* tileable, size_t operand) const;

  const Program* program_;
  std::unordered_map<uint32_t, Use> uses_;
  int64_t rows_ = 0;
};

}  // namespace spoolgrad::detail
