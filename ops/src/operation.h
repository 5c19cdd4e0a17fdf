#pragma once

#include "autograd/src/engine/run.h"
#include "autograd/src/engine/write.h"
#include "core/src/dtypes.h"
#include "core/src/layout.h"
#include "ops/src/checks.h"
#include "ops/src/forms.h"
#include "ops/src/kernels/backends.h"

// What the file of an operation needs: run(), the write path, checks, launch() and the forms.

namespace spoolgrad::detail {

/// The elements in row-major order, for a kernel to read. A copy is not recorded.
inline Tensor row_major(const Tensor& tensor) {
  return !tensor.defined() || tensor.is_contiguous() ? tensor : make_alias(tensor).contiguous();
}

/// The derivative of a result that does not depend on its inputs.
inline void give_zeros(Step& step) {
  for (size_t i = 0; i < step.entry().inputs.size(); ++i) {
    if (step.needs(i)) step.give(i, step.input(i).zeros());
  }
}

}  // namespace spoolgrad::detail

// What the public function of nearly every operation calls.
namespace spoolgrad {
using detail::deliver;
using detail::Destination;
using detail::Dims;
using detail::run;
using detail::wrap_dim;
}  // namespace spoolgrad
