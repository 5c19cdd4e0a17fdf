#include "tests/cuda/emulator/src/block.h"

#include <alloca.h>

#include <algorithm>
#include <bit>
#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cstring>
#include <utility>

#include "tests/cuda/emulator/src/fault.h"
#include "tests/cuda/emulator/src/order.h"

// The threads of a block run on fibers. A fiber runs one thread after another, and only when one
// has to wait does another fiber take over; so a kernel without barriers needs a single one.
//
// The threads that were freed last run first. That drives one warp as far ahead of the others as
// the barriers allow, which is what shows a missing one.

uint3 threadIdx, blockIdx;
dim3 blockDim, gridDim;

namespace cuda_emulator::detail {
namespace {

using boost::context::fiber;

constexpr size_t kStackBytes = 256 << 10;
constexpr uint64_t kUndefined = ~uint64_t{0};

struct Thread {
  uint3 index;
  int rank;
  /// Set while it waits.
  fiber suspended;
  Site site;
  // Its part in a call of its warp.
  WarpCall call;
  unsigned mask;
  int source_lane;
  uint64_t offered;
  uint64_t received;
};

struct Warp {
  unsigned lanes;
  unsigned waiting;
};

int source_lane(WarpCall call, int lane, int argument, int width) {
  const int first = lane & -width;
  int source = lane;
  if (call == WarpCall::kShuffle) source = first + (argument & (width - 1));
  if (call == WarpCall::kShuffleUp && lane - argument >= first) source = lane - argument;
  if (call == WarpCall::kShuffleDown) source = lane + argument;
  if (call == WarpCall::kShuffleXor) source = lane ^ argument;
  return source >= 0 && source < first + width ? source : lane;
}

class Block {
 public:
  void run(const BoundKernel& kernel) {
    kernel_ = &kernel;
    if (std::memcmp(&shape_, &blockDim, sizeof shape_) != 0) take_shape();
    free_all();
    switch_to(take_idle_fiber(), host_);
    for (int rank = 0; rank < size_ && waiting_count_ > 0; ++rank) {
      if (!threads_[rank].suspended) continue;
      fault("a mismatched barrier: %d of %d threads wait at %s:%d or elsewhere for ever",
            waiting_count_, size_, threads_[rank].site.file, threads_[rank].site.line);
    }
  }

  int meet_block(bool vote, Site site) {
    if (arrived_ == 0) barrier_ = site;
    if (site.line != barrier_.line ||
        (site.file != barrier_.file && std::strcmp(site.file, barrier_.file) != 0)) {
      fault("a mismatched barrier: threads wait both at %s:%d and at %s:%d", barrier_.file,
            barrier_.line, site.file, site.line);
    }
    votes_ += vote;
    if (++arrived_ == size_) {
      arrived_ = 0;
      last_votes_ = std::exchange(votes_, 0);
      free_all();
    }
    wait(site);
    return last_votes_;
  }

  uint64_t meet_warp(WarpCall call, unsigned mask, uint64_t value, int argument, int width,
                     Site site) {
    Thread& self = *current_;
    const int lane = self.rank % warpSize;
    Warp& warp = warps_[self.rank / warpSize];
    if ((mask >> lane & 1) == 0 || width > warpSize || !std::has_single_bit<unsigned>(width)) {
      fault("a mismatched warp call at %s:%d: lane %d has the mask %08x and the width %d",
            site.file, site.line, lane, mask, width);
    }
    self.call = call;
    self.mask = mask & warp.lanes;
    self.source_lane = source_lane(call, lane, argument, width);
    self.offered = value;
    warp.waiting |= 1U << lane;
    if ((warp.waiting & self.mask) == self.mask) try_to_free(warp, &self - lane, self);
    wait(site);
    return self.received;
  }

 private:
  void take_shape() {
    shape_ = blockDim;
    size_ = 0;
    for (unsigned z = 0; z < shape_.z; ++z) {
      for (unsigned y = 0; y < shape_.y; ++y) {
        for (unsigned x = 0; x < shape_.x; ++x, ++size_) {
          threads_[size_].index = {x, y, z};
          threads_[size_].rank = size_;
        }
      }
    }
    for (int first = 0; first < size_; first += warpSize) {
      warps_[first / warpSize] = {~0U >> std::max(0, first + warpSize - size_), 0};
    }
  }

  void free_lanes(Thread* lanes, unsigned mask) {
    // Any odd step reaches each lane once.
    const uint64_t chance = chance_.next();
    for (unsigned i = 0, lane = chance >> 32; i < warpSize; ++i, lane += chance | 1) {
      if (mask >> lane % warpSize & 1) ready_[ready_count_++] = lanes + lane % warpSize;
    }
  }

  void free_all() {
    in_any_order((size_ + warpSize - 1) / warpSize, [&](uint64_t warp) {
      free_lanes(threads_ + warp * warpSize, warps_[warp].lanes);
    });
  }

  /// Completes the call that `last` has joined, unless one of its lanes waits in another.
  void try_to_free(Warp& warp, Thread* lanes, const Thread& last) {
    unsigned ballot = 0;
    for (unsigned rest = last.mask; rest != 0; rest &= rest - 1) {
      const Thread& thread = lanes[std::countr_zero(rest)];
      if (thread.mask != last.mask || thread.call != last.call) return;
      if (thread.offered != 0) ballot |= rest & -rest;
    }
    for (unsigned rest = last.mask; rest != 0; rest &= rest - 1) {
      Thread& thread = lanes[std::countr_zero(rest)];
      const bool present = last.mask >> thread.source_lane & 1;
      thread.received = present ? lanes[thread.source_lane].offered : kUndefined;
      if (last.call == WarpCall::kBallot) thread.received = ballot;
    }
    warp.waiting &= ~last.mask;
    free_lanes(lanes, last.mask);
  }

  /// Lets others run, until it is the current thread's turn again.
  void wait(Site site) {
    Thread& self = *current_;
    self.site = site;
    ++waiting_count_;
    if (ready_count_ == 0) {
      switch_to(std::move(host_), self.suspended);
    } else if (Thread* next = ready_[ready_count_ - 1]; next != &self) {
      switch_to(next->suspended ? std::move(next->suspended) : take_idle_fiber(), self.suspended);
    }
    --waiting_count_;
    take_turn();
  }

  void take_turn() {
    current_ = ready_[--ready_count_];
    threadIdx = current_->index;
  }

  /// The life of a fiber.
  [[noreturn]] void work() {
    while (true) {
      while (ready_count_ > 0 && !ready_[ready_count_ - 1]->suspended) {
        take_turn();
        kernel_->run(kernel_->bytes);
      }
      fiber& next = ready_count_ > 0 ? ready_[ready_count_ - 1]->suspended : host_;
      switch_to(std::move(next), idle_[idle_count_++]);
    }
  }

  /// Continues `target`, which puts what runs now into `place`.
  void switch_to(fiber target, fiber& place) {
    place_of_last_ = &place;
    fiber last = std::move(target).resume();
    place_of_last_->swap(last);
  }

  fiber take_idle_fiber() {
    if (idle_count_ > 0) return std::move(idle_[--idle_count_]);
    // Staggered, so that the tops of the stacks do not compete for the same lines of the cache.
    const size_t stagger = fiber_count_++ % 61 * 64;
    return {std::allocator_arg, boost::context::protected_fixedsize_stack(kStackBytes),
            [this, stagger](fiber&& last) -> fiber {
              *static_cast<volatile char*>(alloca(stagger + 1)) = 0;
              place_of_last_->swap(last);
              work();
            }};
  }

  const BoundKernel* kernel_ = nullptr;
  Chance& chance_ = the<Chance>();
  dim3 shape_{0};
  int size_ = 0;
  Thread threads_[kMaxThreadsPerBlock]{};
  Warp warps_[kMaxThreadsPerBlock / warpSize]{};
  Thread* current_ = nullptr;
  /// The last of these runs next.
  Thread* ready_[kMaxThreadsPerBlock]{};
  int ready_count_ = 0;
  int waiting_count_ = 0;

  Site barrier_{};
  int arrived_ = 0;
  int votes_ = 0;
  int last_votes_ = 0;

  fiber host_;
  fiber idle_[kMaxThreadsPerBlock];
  int idle_count_ = 0;
  size_t fiber_count_ = 0;
  fiber* place_of_last_ = nullptr;
};

Block& running_block() {
  if (running_kernel == nullptr) fault("the host called a function that is for kernels");
  return the<Block>();
}

}  // namespace

void run_block(const BoundKernel& kernel) { the<Block>().run(kernel); }

int meet_block(bool vote, Site site) { return running_block().meet_block(vote, site); }

uint64_t meet_warp(WarpCall call, unsigned mask, uint64_t value, int lane_argument, int width,
                   Site site) {
  return running_block().meet_warp(call, mask, value, lane_argument, width, site);
}

}  // namespace cuda_emulator::detail
