#pragma once

#include <functional>
#include <map>
#include <unordered_map>

#include "nn/src/formats/python/pickled_objects.h"
#include "nn/src/formats/tensor_bytes.h"

namespace spoolgrad::detail {

/// Gives the storage of a key, as `count` elements in one dimension. It is asked once for each key.
using StorageReader =
    std::function<Tensor(const std::string& key, ScalarType dtype, int64_t count)>;

/// Shared objects are walked, named or copied once for each use. This bounds such work.
struct ExpansionBudget {
  void spend(uint64_t amount) {
    if (amount > left) {
      source.reject("uses the same objects so often that their expansion is over the limit");
    }
    left -= amount;
  }

  const ByteStream& source;
  uint64_t left;
};

/// Does what the functions torch._utils._rebuild_* would.
class PickledTensors {
 public:
  struct Rebuilt {
    /// It needs no gradient.
    Tensor tensor;
    /// Whether the saved one did.
    bool requires_grad = false;
  };

  PickledTensors(const ByteStream& source, const StorageReader& read_storage);

  /// The result of a call of such a function. A kind of tensor that we lack is an error.
  Rebuilt rebuild(const Pickled& call);

 private:
  using Kind = Pickled::Kind;

  Tensor rebuild_tensor(const Pickled& arguments, bool has_dtype);
  Tensor with_flags(Tensor tensor, const Pickled& flags);
  Tensor storage_of(const Pickled& persistent, const Pickled* dtype_name);
  [[noreturn]] void malformed() const;
  const Pickled& item(const Pickled& parent, size_t position, Kind kind) const;
  Dims dims_of(const Pickled& tuple) const;

  const ByteStream& source_;
  const StorageReader& read_storage_;
  ExpansionBudget copied_bytes_;
  std::map<std::string, Tensor> storages_;
  std::unordered_map<const Pickled*, Rebuilt> rebuilt_;
};

}  // namespace spoolgrad::detail
