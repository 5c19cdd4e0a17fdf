#include "nn/src/formats/python/torch_pickle.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "core/src/layout.h"
#include "nn/src/formats/python/pickle.h"

namespace spoolgrad::detail {
namespace {

using Kind = Pickled::Kind;

constexpr size_t kMaxPickleDepth = 64;
constexpr size_t kMaxIdentifierBytes = 256;
/// A tensor may repeat its storage's elements, as after expand, up to this factor or this size.
constexpr uint64_t kMaxRepeats = 1024, kMaxRepeatedBytes = uint64_t{1} << 30;
/// Shared objects are walked, named or copied once for each use. These bound that work: so many
/// steps for each byte of the pickle, so many bytes for each byte of storage, and some to spare.
constexpr uint64_t kStepsPerByte = 64, kSpareSteps = 1 << 20, kStepsPerTensor = 64;
constexpr uint64_t kCopiesPerByte = 4, kSpareCopiedBytes = 1 << 24;

/// Calls whose result is a dict.
constexpr std::string_view kDicts[] = {"collections.OrderedDict", "collections.defaultdict"};
/// Calls whose result holds what their first argument does.
constexpr std::string_view kWrappers[] = {
    "torch._utils._rebuild_parameter", "torch._utils._rebuild_parameter_with_state",
    "collections.Counter", "builtins.set", "builtins.frozenset"};
/// Calls whose result can hold no tensor.
// clang-format off
constexpr std::string_view kPlainValues[] = {
    "torch.Size", "torch.device", "torch.torch_version.TorchVersion",
    "pathlib.PosixPath", "pathlib.WindowsPath",
    "pathlib._local.PosixPath", "pathlib._local.WindowsPath",
    "datetime.datetime", "datetime.date", "datetime.timedelta",
    "builtins.complex", "builtins.bytes", "builtins.bytearray", "_codecs.encode",
    "builtins.range", "builtins.xrange",
    "numpy.dtype", "numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar"};
// clang-format on

class Reader {
 public:
  Reader(const ByteStream& source, size_t pickle_bytes, const StorageReader& read_storage)
      : source_(source),
        read_storage_(read_storage),
        steps_left_(kSpareSteps + kStepsPerByte * pickle_bytes) {}

  NamedTensors read(const Pickled& root) {
    visit(root, 0);
    return std::move(found_);
  }

 private:
  /// One part of a name: a dict's key, or else a position.
  struct Part {
    const Pickled* key;
    size_t position;
  };

  void visit(const Pickled& object, size_t depth) {
    spend(steps_left_, 1);
    if (object.items.empty() || without_tensors_.contains(&object)) return;
    if (depth > kMaxPickleDepth) {
      source_.reject("has an object that contains itself, or nesting over the limit of ",
                     kMaxPickleDepth);
    }
    const size_t found_before = found_.size();
    if (object.kind == Kind::kSequence) {
      for (size_t i = 0; i < object.items.size(); ++i) enter({nullptr, i}, *object.items[i], depth);
    } else if (object.kind == Kind::kDict) {
      visit_pairs(object, 0, depth);
    } else if (object.kind == Kind::kCall) {
      visit_call(object, depth);
    } else if (object.kind == Kind::kPersistent) {
      source_.reject("holds a bare storage; save a tensor instead");
    }
    if (found_.size() == found_before) without_tensors_.insert(&object);
  }

  void enter(Part part, const Pickled& object, size_t depth) {
    path_.push_back(part);
    visit(object, depth + 1);
    path_.pop_back();
  }

  void visit_pairs(const Pickled& dict, size_t first, size_t depth) {
    for (size_t i = first; i + 1 < dict.items.size(); i += 2) {
      enter({dict.items[i], 0}, *dict.items[i + 1], depth);
    }
  }

  void visit_call(const Pickled& call, size_t depth) {
    std::string function = name_of(*call.items[0]);
    const Pickled* arguments = &item(call, 1, Kind::kSequence);
    // A tensor that has attributes of its own: (function, class, arguments, attributes).
    if (function == "torch._tensor._rebuild_from_type_v2") {
      const std::string type = name_of(item(*arguments, 1, Kind::kGlobal));
      function = type == "torch.Tensor" ? name_of(*arguments->items[0]) : type;
      arguments = &item(*arguments, 2, Kind::kSequence);
    }

    const bool has_dtype = function == "torch._utils._rebuild_tensor_v3";
    if (has_dtype || function == "torch._utils._rebuild_tensor_v2") {
      Tensor& tensor = tensors_[&call];
      if (!tensor.defined()) tensor = rebuild_tensor(*arguments, has_dtype);
      add(tensor);
    } else if (std::ranges::count(kDicts, function) > 0) {
      if (function == kDicts[0] && !arguments->items.empty()) malformed();
      visit_pairs(call, 2, depth);
    } else if (function == "collections.deque") {
      for (size_t i = 2; i < call.items.size(); ++i) enter({nullptr, i - 2}, *call.items[i], depth);
    } else if (std::ranges::count(kWrappers, function) > 0) {
      if (!arguments->items.empty()) visit(*arguments->items[0], depth + 1);
    } else if (function.starts_with("torch._utils._rebuild")) {
      source_.reject("holds a tensor that is sparse, quantized or has no elements (",
                     excerpt(function), "); save its to_dense() or dequantize()");
    } else if (std::ranges::count(kPlainValues, function) == 0) {
      source_.reject("holds a pickled Python object, ", excerpt(function),
                     ", such as a whole model, which only Python can rebuild. Save tensors and "
                     "plain values alone: torch.save(model.state_dict(), path)");
    }
  }

  /// From (storage, offset, sizes, strides, requires_grad, hooks, [dtype,] [flags]).
  Tensor rebuild_tensor(const Pickled& arguments, bool has_dtype) {
    const Tensor storage = storage_of(item(arguments, 0, Kind::kPersistent),
                                      has_dtype ? &item(arguments, 6, Kind::kGlobal) : nullptr);
    const int64_t offset = item(arguments, 1, Kind::kInteger).integer;
    const Dims sizes = dims_of(item(arguments, 2, Kind::kSequence));
    const Dims strides = dims_of(item(arguments, 3, Kind::kSequence));
    int64_t span = 0;
    try {
      span = span_of("a tensor", sizes, strides);
    } catch (const Error& error) {
      source_.reject("is corrupt: ", error.what());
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
    return has_flags ? with_flags(tensor, item(arguments, flags, Kind::kDict)) : tensor;
  }

  /// PyTorch conjugates and negates lazily, with a flag. We have no such flag, so this copies.
  Tensor with_flags(Tensor tensor, const Pickled& flags) {
    if (flags.items.size() > 4) malformed();
    for (size_t i = 0; i < flags.items.size(); i += 2) {
      const std::string_view flag = item(flags, i, Kind::kText).text;
      if ((flag != "conj" && flag != "neg") || tensor.dtype() == kBool) malformed();
      if (item(flags, i + 1, Kind::kInteger).integer == 0) continue;
      spend(copied_bytes_left_, tensor.nbytes());
      tensor = flag == "conj" ? tensor.conj() : tensor.neg();
    }
    return tensor;
  }

  /// From ("storage", class, key, device, count). With a `dtype` beside it, it counts bytes.
  Tensor storage_of(const Pickled& persistent, const Pickled* dtype_name) {
    const Pickled& id = item(persistent, 0, Kind::kSequence);
    if (item(id, 0, Kind::kText).text != "storage") malformed();
    const std::string type = name_of(dtype_name ? *dtype_name : item(id, 1, Kind::kGlobal));
    const std::optional<ScalarType> dtype =
        dtype_spelled(type, dtype_name ? Spelling::kTorch : Spelling::kTorchStorage);
    if (!dtype) reject_dtype(source_, type);
    const std::string key(identifier(id, 2));
    int64_t count = item(id, 4, Kind::kInteger).integer;
    if (count < 0) malformed();
    if (dtype_name) count /= static_cast<int64_t>(elementSize(*dtype));

    // Storages with no elements are the only ones that torch.save shares between dtypes.
    if (count == 0) return make_tensor(source_.operation(), IntArrayRef(count), *dtype, kCPU);
    Tensor& storage = storages_[key];
    if (!storage.defined()) {
      storage = read_storage_(key, *dtype, count);
      copied_bytes_left_ += kCopiesPerByte * storage.nbytes();
    }
    if (storage.dtype() != *dtype || storage.numel() != count) {
      source_.reject("is corrupt: it gives the storage ", excerpt(key), " two dtypes or sizes");
    }
    return storage;
  }

  void add(const Tensor& tensor) {
    std::string name = path_.empty() ? kLoneTensorName : "";
    for (const Part& part : path_) {
      if (&part != path_.data()) name += '.';
      const std::string text = text_of(part);
      spend(steps_left_, text.size() + 1);
      name += text;
    }
    spend(steps_left_, kStepsPerTensor);
    if (found_.contains(name)) source_.reject("has two tensors named ", excerpt(name));
    found_.insert(name, tensor);
  }

  std::string text_of(const Part& part) const {
    if (part.key == nullptr) return std::to_string(part.position);
    if (part.key->kind == Kind::kInteger) return std::to_string(part.key->integer);
    if (part.key->kind == Kind::kText) return std::string(part.key->text);
    source_.reject("has a tensor under a key that is neither a string nor an integer");
  }

  void spend(uint64_t& left, uint64_t amount) const {
    if (amount > left) {
      source_.reject("uses the same objects so often that their expansion is over the limit");
    }
    left -= amount;
  }

  [[noreturn]] void malformed() const {
    source_.reject("has a corrupt pickle: a call has other arguments than torch.save gives it");
  }
  const Pickled& item(const Pickled& parent, size_t position, Kind kind) const {
    if (position >= parent.items.size() || parent.items[position]->kind != kind) malformed();
    return *parent.items[position];
  }
  std::string_view identifier(const Pickled& parent, size_t position) const {
    const std::string_view text = item(parent, position, Kind::kText).text;
    if (text.size() > kMaxIdentifierBytes) malformed();
    return text;
  }
  std::string name_of(const Pickled& global) const {
    if (global.kind != Kind::kGlobal) malformed();
    const std::string_view module = identifier(global, 0);
    // Protocol 2 has Python 2's names.
    return std::string(module == "__builtin__" ? "builtins" : module) + '.' +
           std::string(identifier(global, 1));
  }
  Dims dims_of(const Pickled& tuple) const {
    if (tuple.items.size() > kMaxDimsInFile) {
      source_.reject("has a tensor with more dimensions than the limit of ", kMaxDimsInFile);
    }
    Dims dims;
    for (size_t i = 0; i < tuple.items.size(); ++i) {
      dims.push_back(item(tuple, i, Kind::kInteger).integer);
    }
    return dims;
  }

  const ByteStream& source_;
  const StorageReader& read_storage_;
  uint64_t steps_left_;
  uint64_t copied_bytes_left_ = kSpareCopiedBytes;
  std::vector<Part> path_;
  std::map<std::string, Tensor> storages_;
  std::unordered_map<const Pickled*, Tensor> tensors_;
  std::unordered_set<const Pickled*> without_tensors_;
  NamedTensors found_;
};

}  // namespace

NamedTensors read_torch_pickle(const ByteStream& source, std::string_view bytes,
                               const StorageReader& read_storage) {
  std::deque<Pickled> objects;
  return Reader(source, bytes.size(), read_storage).read(unpickle(source, bytes, objects));
}

}  // namespace spoolgrad::detail
