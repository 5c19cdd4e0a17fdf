#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "cuda/src/block.cuh"
#include "cuda/src/walk.cuh"
#include "ops/src/kernels/axis.h"

// How threads share out lines of any number and length. Each line gets a team: one thread for a
// very short line, part of a warp for a longer one, and so on up to a block.
//
// Memory is fast only when neighbouring threads touch neighbouring elements. So the members of a
// team are neighbours if its line is a row; and if it is a column, neighbours are in different
// teams. These are the threads that read each element:
//
//   rows, teams of 4       0 1 2 3 0 1 2 3       columns, teams of 2       0 1 2 3
//                          4 5 6 7 4 5 6 7                                 4 5 6 7
//                                                                          0 1 2 3

namespace spoolgrad::cuda {

/// `count` lines of `length` elements.
struct Lines {
  static Lines of(const kernels::Axis& axis) { return {axis.lines(), axis.length, axis.inner}; }

  int64_t count;
  int64_t length;
  /// How many lines lie side by side in memory; 1 for rows.
  int64_t neighbours = 1;
};

/// What a thread works on: it is one member of the team for [begin, end) of a line. All threads of
/// a block have the same part. The last block may have teams to spare, which are idle.
struct Share {
  int64_t line;
  int64_t part;
  int64_t begin;
  int64_t end;
  int member;
  bool is_idle;
};

/// A division of lines among teams. It depends on the shape alone, and so does each rounding.
class Split {
 public:
  struct Limits {
    /// A team grows until this many elements are left for each member.
    int batch = 8;
    int largest_block = kBlockSize;
    /// A line is cut into parts, so that no member gets more batches than this; 0 for no limit.
    /// Parts keep the GPU busy when lines are few, and keep running totals short, and so accurate.
    int max_batches = 8;
    /// For lines that share a launch with others.
    int smallest_block = kWarpSize;
  };

  explicit Split(const Lines& lines) : Split(lines, Limits()) {}
  Split(const Lines& lines, Limits limits) : count_(lines.count), length_(lines.length) {
    team_.spacing = power_of_two(lines.neighbours, kWarpSize);
    team_.size =
        power_of_two(divide_up(length_, limits.batch), limits.largest_block / team_.spacing);
    spacing_bits_ = std::countr_zero(static_cast<unsigned>(team_.spacing));
    size_bits_ = std::countr_zero(static_cast<unsigned>(team_.size));
    threads_ = std::max({limits.smallest_block, team_.size * team_.spacing,
                         power_of_two(count_ * team_.size, kBlockSize)});

    const int64_t longest = int64_t{team_.size} * limits.batch * limits.max_batches;
    part_length_ = longest > 0 ? longest : std::max<int64_t>(length_, 1);
    parts_ = std::max<int64_t>(divide_up(length_, part_length_), 1);
    const int64_t blocks_per_part = divide_up(count_, threads_ / team_.size);
    blocks_per_part_ = Divider(blocks_per_part);
    tasks_ = blocks_per_part * parts_;
  }

  constexpr Team team() const { return team_; }
  constexpr int64_t parts() const { return parts_; }
  /// A task is the work of one block. Walk them with block_stride.
  constexpr int64_t tasks() const { return tasks_; }
  Grid grid() const { return {blocks_for(tasks_), threads_}; }

  /// From low to high, the bits of a thread's number are its column, its member number, and which
  /// set of columns it is in.
  __device__ Share share(int64_t task) const {
    const Division<int64_t> place = blocks_per_part_.divide(task);
    const int thread = threadIdx.x;
    const int column = thread & (team_.spacing - 1);
    const int member = (thread >> spacing_bits_) & (team_.size - 1);
    const int team = (thread >> spacing_bits_ >> size_bits_ << spacing_bits_) + column;
    const int64_t line = place.remainder * (threads_ >> size_bits_) + team;
    const int64_t begin = place.quotient * part_length_;
    const int64_t end = begin + part_length_ < length_ ? begin + part_length_ : length_;
    const bool is_idle = line >= count_;
    return {is_idle ? 0 : line, place.quotient, begin, end, member, is_idle};
  }

 private:
  static int power_of_two(int64_t wanted, int limit) {
    return static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min<int64_t>(wanted, limit))));
  }

  int64_t count_;
  int64_t length_;
  Team team_{};
  int spacing_bits_;
  int size_bits_;
  int threads_;
  int64_t part_length_;
  int64_t parts_;
  Divider blocks_per_part_;
  int64_t tasks_;
};

}  // namespace spoolgrad::cuda
