#include <spoolgrad/core/cuda.h>
#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>

#include <memory>
#include <mutex>
#include <random>
#include <vector>

#include "core/src/fork.h"
#include "core/src/generator_impl.h"
#include "core/src/thread_generators.h"

namespace spoolgrad {

using detail::GeneratorImpl;

namespace {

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
    detail::around_fork(nullptr, nullptr, [] { std::construct_at(&made->impl().own_mutex); });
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

uint64_t Generator::seed() {
  const uint64_t chosen = unpredictable_seed();
  set_current_seed(chosen);
  return chosen;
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

Generator no_adl::make_generator(uint64_t seed, Device device) {
  device = detail::resolved("make_generator", device);
  Generator generator(detail::Ref<GeneratorImpl>::adopt(new GeneratorImpl(device)));
  generator.set_current_seed(seed);
  return generator;
}

Generator no_adl::default_generator(Device device) {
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
