#include "ops/src/kernels/fused_run.h"
#include "ops/src/kernels/softmax.h"

namespace spoolgrad::cpu {
namespace {

/// A softmax of the lines [begin, end) alone, and its first `count` operands from there on.
struct Lines {
  Lines(const kernels::Softmax& whole, Pointers data, size_t count, int64_t begin, int64_t end)
      : kernel(whole) {
    kernel.axis.outer = end - begin;
    const size_t skipped = begin * whole.axis.length * elementSize(whole.dtype);
    for (size_t k = 0; k < count; ++k) operands[k] = detail::Operand::at(data.get(k) + skipped);
  }

  kernels::Softmax kernel;
  detail::Operand operands[3];
};

}  // namespace

template <>
void run_part(const kernels::Softmax& kernel, Pointers data, int64_t begin, int64_t end) {
  const Lines lines(kernel, data, 2, begin, end);
  run(lines.kernel, Pointers(lines.operands));
}

template <>
void run_part(const kernels::SoftmaxBackward& kernel, Pointers data, int64_t begin, int64_t end) {
  const Lines lines(kernel.forward, data, 3, begin, end);
  run(kernels::SoftmaxBackward{lines.kernel}, Pointers(lines.operands));
}

}  // namespace spoolgrad::cpu
