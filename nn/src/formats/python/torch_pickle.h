#pragma once

#include <set>

#include "nn/src/formats/python/pickled_tensors.h"

namespace spoolgrad::detail {

/// Whether to read numbers and texts too, as tensors with the marks of plain_values.h.
enum class PlainValues { kSkip, kKeep };

struct TorchPickle {
  /// Named by the keys, attributes and positions that lead to them.
  NamedTensors tensors;
  /// The names of those that required a gradient when they were saved.
  std::set<std::string> required_grad;
  /// Whether it is an empty container, such as the state of a module with no weights.
  bool is_empty = false;
};

/// Reads a pickle that PyTorch or libtorch wrote, and passes over all that holds no tensor.
/// Errors are those of `source`.
TorchPickle read_torch_pickle(const ByteStream& source, std::string_view bytes,
                              const StorageReader& read_storage,
                              PlainValues plain_values = PlainValues::kSkip);

}  // namespace spoolgrad::detail
