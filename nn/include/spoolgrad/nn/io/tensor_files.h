#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>

#include <cstddef>
#include <string>

namespace spoolgrad {

namespace no_adl {

/// The tensors in a file, on the CPU: `model->load_state_dict(load_tensors("model.pt"))`.
/// The content tells the format: safetensors, Python's torch.save, .npz, .npy or IDX. Nested dicts
/// and lists give dotted names, and a tensor with no name is called "tensor". Nothing is run.
/// For a sharded checkpoint, pass its index, such as model.safetensors.index.json.
OrderedDict<std::string, Tensor> load_tensors(const std::string& path);

/// The same for a file's bytes in memory, which are not needed afterwards. An index needs a path.
OrderedDict<std::string, Tensor> load_tensors(const void* bytes, size_t count);

/// Writes tensors of any layout and device as .safetensors, .pt or .pth (a dict for Python's
/// torch.load), .npz or (just one) .npy, by the path's extension. If it fails, the old file stays
/// whole.
void save_tensors(const OrderedDict<std::string, Tensor>& tensors, const std::string& path);

}  // namespace no_adl
}  // namespace spoolgrad
