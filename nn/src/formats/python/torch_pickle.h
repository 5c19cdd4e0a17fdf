#pragma once

#include <functional>

#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::detail {

/// Gives the storage of a key, as `count` elements in one dimension. It is asked once for each key.
using StorageReader =
    std::function<Tensor(const std::string& key, ScalarType dtype, int64_t count)>;

/// The tensors in a pickle that Python's torch.save wrote, named by the keys and positions that
/// lead to them. Plain values are skipped, and any other object is an error of `source`.
NamedTensors read_torch_pickle(const ByteStream& source, std::string_view bytes,
                               const StorageReader& read_storage);

}  // namespace spoolgrad::detail
