#pragma once

#include <spoolgrad/core/detail/ref.h>
#include <spoolgrad/core/device.h>
#include <spoolgrad/core/error.h>

#include <cstdint>

namespace spoolgrad {

class Tensor;
namespace detail {
struct GeneratorImpl;
}

/// A stream of random numbers for one device. On the CPU a seed gives those of PyTorch. Copies
/// share the stream.
class Generator {
 public:
  /// An undefined generator. See make_generator.
  Generator() = default;
  explicit Generator(detail::Ref<detail::GeneratorImpl> impl) : impl_(std::move(impl)) {}

  /// Whether it has a stream.
  bool defined() const { return static_cast<bool>(impl_); }
  /// The device whose tensors it fills.
  Device device() const;

  /// Starts the stream again from `seed`.
  void set_current_seed(uint64_t seed);
  /// The seed that the stream started from.
  uint64_t current_seed() const;
  /// Starts the stream again from an unpredictable seed, and returns that seed.
  uint64_t seed();

  /// The position in the stream as a uint8 tensor on the CPU, for set_state to return to.
  Tensor get_state() const;
  /// Returns to a position that get_state gave.
  void set_state(const Tensor& state);

  /// An independent generator at the same position.
  Generator clone() const;

  /// Whether the two share one stream.
  bool operator==(const Generator& other) const = default;

  /// For the library's own use. Throws if the generator is undefined.
  detail::GeneratorImpl& impl() const;

 private:
  detail::Ref<detail::GeneratorImpl> impl_;
};

namespace no_adl {

/// A separate generator, for the `generator` argument of the random functions.
Generator make_generator(uint64_t seed, Device device = kCPU);

/// The generator that random functions use on `device` when they are given none.
Generator default_generator(Device device = kCPU);

}  // namespace no_adl

/// Seeds the default generators of the CPU and of every GPU.
void manual_seed(uint64_t seed);

}  // namespace spoolgrad
