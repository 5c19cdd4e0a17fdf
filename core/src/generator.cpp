#include <pthread.h>
#include <spoolgrad/core/cuda.h>
#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <cstring>
#include <memory>
#include <mutex>
#include <random>
#include <vector>

#include "core/src/generator_impl.h"
#include "core/src/layout.h"
#include "core/src/random_stream.h"
#include "core/src/thread_generators.h"

namespace spoolgrad {

using detail::GeneratorImpl;
using detail::PhiloxStream;
using detail::RandomStream;

namespace {

/// The stream that a state on the CPU holds.
template <class Stream>
Stream read_state(const char* operation, const Tensor& state) {
  Stream stream{0};
  std::memcpy(&stream, detail::host_access(operation, state), sizeof(stream));
  return stream;
}

uint64_t unpredictable_seed() {
  std::random_device source;
  return std::uniform_int_distribution<uint64_t>()(source);
}

Generator make_default(Device device) { return make_generator(unpredictable_seed(), device); }

// The default generators are never destroyed, so that the destructors of static objects can draw.
const Generator& cpu_default() {
  static const Generator* const generator = [] {
    // The child of a fork lacks the thread that may have been drawing, and so holding the lock.
    static const Generator* const made = new Generator(make_default(kCPU));
    pthread_atfork(nullptr, nullptr, [] { std::construct_at(&made->impl().own_mutex); });
    return made;
  }();
  return *generator;
}

std::vector<Generator>& gpu_defaults() {
  static auto* const generators = [] {
    auto* made = new std::vector<Generator>;
    for (int index = 0; index < cuda::device_count(); ++index) {
      made->push_back(make_default({kCUDA, index}));
    }
    return made;
  }();
  return *generators;
}

}  // namespace

GeneratorImpl& Generator::impl() const {
  SPOOLGRAD_CHECK(defined(), "the generator is undefined; make one with make_generator(seed)");
  return *impl_;
}

Device Generator::device() const { return impl().device; }

void Generator::set_current_seed(uint64_t seed) {
  const std::lock_guard lock(impl().mutex);
  impl_->restart(seed);
}

uint64_t Generator::current_seed() const {
  const Tensor state = get_state();
  return device().is_cpu() ? read_state<RandomStream>("current_seed", state).seed
                           : read_state<PhiloxStream>("current_seed", state).seed;
}

uint64_t Generator::seed() {
  const uint64_t chosen = unpredictable_seed();
  set_current_seed(chosen);
  return chosen;
}

Tensor Generator::get_state() const {
  const std::lock_guard lock(impl().mutex);
  if (impl_->stream) return impl_->save().cpu();
  Tensor state = detail::make_tensor("get_state", {impl_->state_bytes()}, kUInt8, kCPU);
  std::memcpy(detail::host_access("get_state", state), &impl_->waiting, sizeof(PhiloxStream));
  return state;
}

void Generator::set_state(const Tensor& state) {
  const int64_t size = impl().state_bytes();
  SPOOLGRAD_REQUIRE(state.impl("set_state").dtype == kUInt8 && state.numel() == size, "set_state",
                    "the state of a generator on ", device(), " is ", size,
                    " bytes of uint8, but this is ", state.sizes(), " of ", state.dtype(),
                    "; pass what get_state() returned");
  const Tensor bytes = state.cpu().contiguous();
  const std::lock_guard lock(impl_->mutex);
  if (device().is_cuda()) return impl_->move_to(read_state<PhiloxStream>("set_state", bytes));
  SPOOLGRAD_REQUIRE(read_state<RandomStream>("set_state", bytes).is_valid(), "set_state",
                    "the state is corrupt; pass what get_state() returned");
  impl_->restore(bytes);
}

Generator Generator::clone() const {
  Generator copy = make_generator(0, device());
  const std::lock_guard lock(impl_->mutex);
  if (impl_->stream) {
    copy.impl_->restore(impl_->save());
  } else {
    copy.impl_->move_to(impl_->waiting);
  }
  return copy;
}

Generator make_generator(uint64_t seed, Device device) {
  device = detail::resolved("make_generator", device);
  Generator generator(detail::Ref<GeneratorImpl>::adopt(new GeneratorImpl(device)));
  generator.set_current_seed(seed);
  return generator;
}

Generator default_generator(Device device) {
  if (auto* own = detail::ThreadGenerators::innermost) return own->on(device);
  if (device.is_cuda()) return gpu_defaults()[cuda::resolve("default_generator", device).index()];
  return cpu_default();
}

void manual_seed(uint64_t seed) {
  default_generator().set_current_seed(seed);
  cuda::manual_seed_all(seed);
}

void cuda::manual_seed(uint64_t seed) {
  if (is_available()) default_generator(kCUDA).set_current_seed(seed);
}

void cuda::manual_seed_all(uint64_t seed) {
  for (int index = 0; index < device_count(); ++index) {
    default_generator({kCUDA, index}).set_current_seed(seed);
  }
}

}  // namespace spoolgrad
