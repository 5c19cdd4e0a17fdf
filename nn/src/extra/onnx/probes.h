#pragma once

#include "nn/src/extra/onnx/trace.h"

namespace spoolgrad::detail::onnx {

/// For each input, the name of each of its dimensions; "" if that is fixed.
using DimNames = std::vector<std::vector<std::string>>;

struct Probes {
  /// The first is at the sizes of the examples.
  std::vector<Trace> traces;
  /// The sizes of each: "batch = 3".
  std::vector<std::string> labels;
};

/// The first dimensions that are as large as the first input's. They share a name if they must.
DimNames default_dims(const OnnxForward& forward, const std::vector<Tensor>& examples);

/// Traces `forward` on the examples, and at other sizes of each dynamic dimension.
Probes trace_at_many_sizes(const OnnxForward& forward, const std::vector<Tensor>& examples,
                           const DimNames& dims, const WeightNames& names);

}  // namespace spoolgrad::detail::onnx
