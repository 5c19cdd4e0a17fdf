#pragma once

#include "nn/src/formats/python/zip_archive.h"
#include "nn/src/formats/safetensors.h"

namespace spoolgrad::detail {

/// torch.save writes FOLDER/data.pkl, and each storage as FOLDER/data/KEY. Returns nothing for an
/// archive that is not of this kind.
std::optional<Safetensors> read_torch_archive(ZipArchive& archive);

}  // namespace spoolgrad::detail
