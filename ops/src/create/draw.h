#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/core/tensor.h>
#include <spoolgrad/ops/random.h>

#include <mutex>
#include <optional>

#include "core/src/generator_impl.h"
#include "ops/src/create/factory.h"
#include "ops/src/kernels/loop_plan.h"

// What the random operations share.

namespace spoolgrad::detail {

using OptionalGenerator = std::optional<Generator>;

/// Launches a kernel that fills `out` from a generator's stream. As in libtorch, an undefined
/// generator counts as none, and then that of the device is used.
template <class Kernel>
void draw(const char* operation, const Kernel& kernel, const Tensor& out,
          const OptionalGenerator& generator, Operand parameters = {}) {
  const Device device = out.device();
  const Generator chosen =
      generator && generator->defined() ? *generator : default_generator(device);
  GeneratorImpl& source = chosen.impl();
  SPOOLGRAD_REQUIRE(source.device == device, operation, "the generator is for ", source.device,
                    " but the tensor is on ", device,
                    "; make one with make_generator(seed, device)");
  const std::lock_guard lock(source.mutex);
  if constexpr (requires { kernel.words_on_cpu(); }) {
    // Under skip_init the kernel runs later or never. So it gets a copy of the stream, and the
    // generator goes on from where the kernel would have left it.
    if (is_deferred(*out.impl().storage) && kernel.words_on_cpu() > 0 &&
        !any_observer(&Observer::replays_kernels)) {
      launch(operation, device, kernel, {writes(out), reads(source.save())});
      return source.skip(kernel.words_on_cpu());
    }
  }
  launch(operation, device, kernel, {writes(out), source.operand(Access::kReadWrite), parameters});
}

/// A random operation that is one kernel, which fills `out`: the factory's target, or its parts.
template <class Kernel>
Tensor draw(Factory& factory, const Kernel& kernel, const Tensor& out,
            const OptionalGenerator& generator) {
  return factory.generate(kRandom, [&] { draw(factory.operation(), kernel, out, generator); });
}

/// Walks a tensor in the order of its memory.
inline kernels::LoopPlan plan_over(const Tensor& out) {
  if (out.is_contiguous()) return {out.numel(), 1};
  return {out.sizes(), {kernels::LoopPlan::Layout{out.sizes(), out.strides()}}};
}

}  // namespace spoolgrad::detail
