#pragma once

#include "nn/src/formats/python/torch_pickle.h"
#include "nn/src/formats/python/zip_archive.h"
#include "nn/src/formats/safetensors.h"

// torch.save, torch.jit.save and libtorch's torch::save all write FOLDER/data.pkl, and each storage
// as FOLDER/data/KEY. These functions return nothing for an archive that is not of this kind.

namespace spoolgrad::detail {

/// The tensors. It is an error if the file holds only other things.
std::optional<Safetensors> read_torch_archive(ZipArchive& archive);

/// The tensors and the plain values.
std::optional<TorchPickle> read_torch_archive_with_values(ZipArchive& archive);

}  // namespace spoolgrad::detail
