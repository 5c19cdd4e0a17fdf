#pragma once

#include "nn/src/formats/input_file.h"
#include "nn/src/formats/tensor_bytes.h"

// A sharded checkpoint is several files of tensors, and beside them an index in JSON:
//
//   {"metadata": {"total_size": 24}, "weight_map": {"bias": "model-00001-of-00002.safetensors"}}

namespace spoolgrad::detail {

/// Whether a file that has not been read yet looks like JSON.
bool starts_like_json(InputFile& file);

/// Each tensor's name and the file name of its shard, which has no folder in it.
OrderedDict<std::string, std::string> read_weight_map(InputFile& index);

/// The tensors of all shards, in the order of the index. Any that it does not list come last.
NamedTensors read_shards(InputFile& index);

}  // namespace spoolgrad::detail
