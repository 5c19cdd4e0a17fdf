#pragma once

#include <spoolgrad/core/tensor.h>

// Running totals under any associative rule, composed of whole-tensor operations.

namespace spoolgrad::detail {

/// Two tensors of one length along the scanned dimension: values, and what the rule needs besides.
struct ScanState {
  Tensor values, tags;
};

/// Combines each position along `dim` with all before it, by `combine(earlier, later)`. It takes
/// linear time and memory, in 2 log n calls. A length below 2 returns the tensors themselves.
ScanState scan(const ScanState& terms, int64_t dim,
               const std::function<ScanState(const ScanState&, const ScanState&)>& combine);

}  // namespace spoolgrad::detail
