#include "nn/src/formats/python/pickled_tensors.h"

#include <algorithm>

#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

/// A tensor may repeat its storage's elements, as after expand, up to this factor or this size.
constexpr uint64_t kMaxRepeats = 1024, kMaxRepeatedBytes = uint64_t{1} << 30;
/// The limit on copies: so many bytes for each byte of storage, and some to spare.
constexpr uint64_t kCopiesPerByte = 4, kSpareCopiedBytes = 1 << 24;

}  // namespace

PickledTensors::PickledTensors(const ByteStream& source, const StorageReader& read_storage)
    : source_(source), read_storage_(read_storage), copied_bytes_{source, kSpareCopiedBytes} {}

PickledTensors::Rebuilt PickledTensors::rebuild(const Pickled& call) {
  Rebuilt& rebuilt = rebuilt_[&call];
  if (rebuilt.tensor.defined()) return rebuilt;
  std::string function = name_of(*call.items[0]);
  const Pickled* arguments = &item(call, 1, Kind::kSequence);

  // A parameter: (tensor, requires_grad, hooks, [attributes]).
  const Pickled* requires_grad = nullptr;
  if (function.starts_with("torch._utils._rebuild_parameter")) {
    requires_grad = &item(*arguments, 1, Kind::kBool);
    const Pickled& data = item(*arguments, 0, Kind::kCall);
    function = name_of(*data.items[0]);
    arguments = &item(data, 1, Kind::kSequence);
  }
  // A tensor that has attributes or a class of its own: (function, class, arguments, attributes).
  if (function == "torch._tensor._rebuild_from_type_v2") {
    const std::string type = name_of(item(*arguments, 1, Kind::kGlobal));
    if (type != "torch.Tensor") {
      source_.reject("holds a tensor of the subclass ", excerpt(type),
                     ", whose meaning only Python knows; save its as_subclass(torch.Tensor)");
    }
    function = name_of(*arguments->items[0]);
    arguments = &item(*arguments, 2, Kind::kSequence);
  }

  const bool has_dtype = function == "torch._utils._rebuild_tensor_v3";
  if (!has_dtype && function != "torch._utils._rebuild_tensor_v2") {
    source_.reject("holds a tensor that is sparse, quantized or has no elements (",
                   excerpt(function), "); save its to_dense() or dequantize()");
  }
  if (requires_grad == nullptr) requires_grad = &item(*arguments, 4, Kind::kBool);
  return rebuilt = {rebuild_tensor(*arguments, has_dtype), requires_grad->integer != 0};
}

/// From (storage, offset, sizes, strides, requires_grad, hooks, [dtype,] [flags]).
Tensor PickledTensors::rebuild_tensor(const Pickled& arguments, bool has_dtype) {
  const Tensor storage = storage_of(item(arguments, 0, Kind::kPersistent),
                                    has_dtype ? &item(arguments, 6, Kind::kGlobal) : nullptr);
  const int64_t offset = item(arguments, 1, Kind::kInteger).integer;
  const Dims sizes = dims_of(item(arguments, 2, Kind::kSequence));
  const Dims strides = dims_of(item(arguments, 3, Kind::kSequence));
  int64_t span = 0;
  try {
    span = span_of("a tensor", sizes, strides);
  } catch (const Error& error) {
    source_.reject("is corrupt: ", error.msg());
  }
  if (offset < 0 || (span > 0 && offset > storage.numel() - span)) {
    source_.reject("is corrupt: the shape ", IntArrayRef(sizes), " with strides ",
                   IntArrayRef(strides), " at offset ", offset, " does not fit in a storage of ",
                   storage.numel(), " elements");
  }
  const uint64_t limit = std::max(kMaxRepeatedBytes, kMaxRepeats * storage.nbytes());
  if (!bytes_within(limit, sizes, storage.dtype())) {
    source_.reject("expands ", storage.numel(), " elements to the shape ", IntArrayRef(sizes),
                   ", which is over the limit of ", limit, " bytes; save it before expanding");
  }

  const Tensor tensor = make_alias(storage, sizes, strides, span > 0 ? offset : 0);
  const size_t flags = has_dtype ? 7 : 6;
  const bool has_flags =
      arguments.items.size() > flags && arguments.items[flags]->kind != Kind::kOther;
  return has_flags ? with_flags(tensor, unwrapped(*arguments.items[flags])) : tensor;
}

/// PyTorch conjugates and negates lazily, with a flag. We have no such flag, so this copies.
Tensor PickledTensors::with_flags(Tensor tensor, const Pickled& flags) {
  if (flags.kind != Kind::kDict || flags.items.size() > 4) malformed();
  for (size_t i = 0; i < flags.items.size(); i += 2) {
    const std::string_view flag = item(flags, i, Kind::kText).text;
    if ((flag != "conj" && flag != "neg") || tensor.dtype() == kBool) malformed();
    if (item(flags, i + 1, Kind::kBool).integer == 0) continue;
    copied_bytes_.spend(tensor.nbytes());
    tensor = flag == "conj" ? tensor.conj() : tensor.neg();
  }
  return tensor;
}

/// From ("storage", class, key, device, count). With a `dtype` beside it, it counts bytes.
Tensor PickledTensors::storage_of(const Pickled& persistent, const Pickled* dtype_name) {
  const Pickled& id = item(persistent, 0, Kind::kSequence);
  if (item(id, 0, Kind::kText).text != "storage") malformed();
  const std::string type = name_of(dtype_name ? *dtype_name : item(id, 1, Kind::kGlobal));
  const std::optional<ScalarType> dtype =
      dtype_spelled(type, dtype_name ? Spelling::kTorch : Spelling::kTorchStorage);
  if (!dtype) reject_dtype(source_, type);
  const std::string key(item(id, 2, Kind::kText).text);
  int64_t count = item(id, 4, Kind::kInteger).integer;
  if (count < 0 || key.size() > kMaxIdentifierBytes) malformed();
  if (dtype_name) count /= static_cast<int64_t>(elementSize(*dtype));

  // Storages with no elements are the only ones that torch.save shares between dtypes.
  if (count == 0) return make_tensor(source_.operation(), IntArrayRef(count), *dtype, kCPU);
  Tensor& storage = storages_[key];
  if (!storage.defined()) {
    storage = read_storage_(key, *dtype, count);
    copied_bytes_.left += kCopiesPerByte * storage.nbytes();
  }
  if (storage.dtype() != *dtype || storage.numel() != count) {
    source_.reject("is corrupt: it gives the storage ", excerpt(key), " two dtypes or sizes");
  }
  return storage;
}

void PickledTensors::malformed() const {
  source_.reject("has a corrupt pickle: a call has other arguments than torch.save gives it");
}

const Pickled& PickledTensors::item(const Pickled& parent, size_t position, Kind kind) const {
  if (position >= parent.items.size() || parent.items[position]->kind != kind) malformed();
  return *parent.items[position];
}

Dims PickledTensors::dims_of(const Pickled& tuple) const {
  if (tuple.items.size() > kMaxDimsInFile) {
    source_.reject("has a tensor with more dimensions than the limit of ", kMaxDimsInFile);
  }
  Dims dims;
  for (size_t i = 0; i < tuple.items.size(); ++i) {
    dims.push_back(item(tuple, i, Kind::kInteger).integer);
  }
  return dims;
}

}  // namespace spoolgrad::detail
