#include <spoolgrad/nn/io/tensor_files.h>

#include <algorithm>

#include "nn/src/extra/tensor_files/writers.h"
#include "nn/src/formats/safetensors.h"

namespace spoolgrad::no_adl {

void save_tensors(const detail::NamedTensors& tensors, const std::string& path) {
  constexpr const char* kSave = "save_tensors";
  const std::string ending =
      detail::lower_case(path.substr(std::min(path.rfind('.'), path.size())));
  if (ending == ".pt" || ending == ".pth") return detail::write_pt(kSave, path, tensors);
  if (ending == ".npz") return detail::write_npz(kSave, path, tensors);
  if (ending == ".npy") return detail::write_npy(kSave, path, tensors);
  SPOOLGRAD_REQUIRE(
      ending == ".safetensors", kSave, "'", path,
      "' must end in .safetensors, .pt, .pth, .npz or .npy, which chooses the format");
  // Some loaders in Python insist on this entry.
  detail::write_safetensors(kSave, path, {tensors, {{"format", "pt"}}});
}

}  // namespace spoolgrad::no_adl
