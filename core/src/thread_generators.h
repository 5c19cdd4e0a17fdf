#pragma once

#include <spoolgrad/core/generator.h>

#include <cstdint>
#include <vector>

#include "core/src/generator_impl.h"

namespace spoolgrad::detail {

/// While one lives, its thread has default generators of its own, which start from `seed`. So what
/// the thread draws does not depend on what the others do.
class ThreadGenerators {
 public:
  explicit ThreadGenerators(uint64_t seed) : seed_(seed), outer_(innermost) { innermost = this; }
  ThreadGenerators(const ThreadGenerators&) = delete;
  ThreadGenerators& operator=(const ThreadGenerators&) = delete;
  ~ThreadGenerators() { innermost = outer_; }

  Generator on(Device device) {
    device = resolved("default_generator", device);
    for (const Generator& generator : made_) {
      if (generator.device() == device) return generator;
    }
    return made_.emplace_back(make_generator(seed_, device));
  }

  bool were_used() const { return !made_.empty(); }

  static inline constinit thread_local ThreadGenerators* innermost = nullptr;

 private:
  uint64_t seed_;
  ThreadGenerators* outer_;
  std::vector<Generator> made_;
};

}  // namespace spoolgrad::detail
