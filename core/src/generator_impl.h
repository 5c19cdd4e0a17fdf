#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <mutex>

#include "core/src/launch.h"
#include "core/src/philox.h"
#include "core/src/storage.h"

namespace spoolgrad::detail {

/// A generator's state is a RandomStream on the CPU and a PhiloxStream on a GPU. It lives in a
/// Storage, like a tensor's elements, and reaches a kernel as an operand. So a replayed kernel call
/// draws fresh numbers. No method reads it on the host.
struct GeneratorImpl : Counted {
  explicit GeneratorImpl(Device where);

  int64_t state_bytes() const;
  Operand operand(Access access);

  void restart(uint64_t seed);
  /// For a generator on a GPU.
  void move_to(PhiloxStream state);
  /// Copies the state to a tensor on the generator's device, and restores it from one.
  Tensor save();
  void restore(const Tensor& state);
  /// For a generator on the CPU: moves past the next words, as if they had been drawn.
  void skip(int64_t words);

  const Device device;
  /// On a GPU it is made at the first draw, and until then the state waits on the host. So seeding
  /// every GPU initialises none of them, which would take time and memory on each.
  Ref<Storage> stream;
  PhiloxStream waiting{0};
  std::recursive_mutex own_mutex;
  /// Held around the methods, and each launch that has the stream among its operands. On a GPU it
  /// is the stream's lock, since a thread that held one and waited for the other could block a
  /// capture.
  std::recursive_mutex& mutex;
};

}  // namespace spoolgrad::detail

namespace spoolgrad::cuda {

/// Held while a thread sends work to the GPU's stream.
std::recursive_mutex& turn_at(Device device);

/// The two kernels that write a stream, their first operand: from the argument, or from the second.
void set_stream(const detail::PhiloxStream& state, detail::Pointers data);
void copy_stream(const int64_t& bytes, detail::Pointers data);

}  // namespace spoolgrad::cuda
