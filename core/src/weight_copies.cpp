#include "core/src/weight_copies.h"

#include <unordered_map>

#include "core/src/autocast_state.h"
#include "core/src/layout.h"
#include "core/src/observer.h"
#include "core/src/per_thread.h"
#include "core/src/storage.h"

namespace spoolgrad::detail {
namespace {

/// A tensor's elements, and their version at some time.
struct Stamped {
  explicit Stamped(const Tensor& tensor)
      : elements(make_alias(tensor)), version(storage().version()) {}

  const Storage& storage() const { return *elements.impl().storage; }
  bool is_unchanged() const { return storage().version() == version && !storage().is_exposed(); }

  Tensor elements;
  uint64_t version;
};

struct WeightCopy {
  /// The entry is the leaf's own, so once nothing else holds it, the program has dropped the leaf.
  bool is_of_use() const {
    return entry.owners() > 1 && weight.is_unchanged() && weight.storage().owners() > 1;
  }

  Ref<autograd::Node> entry;
  Stamped weight;
  Stamped copy;
};

struct WeightCopies {
  /// A key is only a hint, since the tensor at that address may have given way to another.
  std::unordered_map<const TensorImpl*, WeightCopy> by_weight;
  /// Since the useless ones were last dropped.
  int64_t work = 0;
};

constinit thread_local int open_regions = 0;

}  // namespace

int open_autocast_region() { return ++open_regions; }

int close_autocast_region() {
  if (--open_regions <= 0) forget_weight_copies();
  return open_regions;
}

void forget_weight_copies() { per_thread<WeightCopies>().by_weight.clear(); }

bool& keeps_weight_copies() {
  static constinit thread_local bool keeps = true;
  return keeps;
}

// A write through a pointer raises no version. And an observer must see each conversion: a plan has
// to repeat it, and a checkpoint turns versions back.
bool may_keep_copy_of(const Tensor& tensor) {
  const TensorImpl& impl = tensor.impl();
  const bool is_weight = impl.leaf && impl.entry && impl.dtype == kFloat32;
  return is_weight && open_regions > 0 && keeps_weight_copies() && !impl.storage->is_exposed() &&
         !impl.storage->is_borrowed() && Observer::first() == nullptr;
}

Tensor kept_copy_of(const Tensor& weight, ScalarType dtype) {
  const auto& copies = per_thread<WeightCopies>().by_weight;
  const auto found = copies.find(&weight.impl());
  if (found == copies.end()) return {};
  const auto& [entry, source, copy] = found->second;
  const bool serves = same_elements(source.elements, weight) && source.is_unchanged() &&
                      copy.elements.dtype() == dtype && copy.is_unchanged();
  return serves ? make_alias(copy.elements) : Tensor();
}

void keep_copy_of(const Tensor& weight, const Tensor& copy) {
  WeightCopies& copies = per_thread<WeightCopies>();
  // A loop may make a new leaf in each round, and those must not pile up. Looking at one copy costs
  // about as much as converting this many elements.
  constexpr int64_t kElementsPerLook = 64;
  copies.work += 2 + weight.numel() / kElementsPerLook;
  if (copies.work >= std::ssize(copies.by_weight)) {
    copies.work = 0;
    std::erase_if(copies.by_weight, [](const auto& it) { return !it.second.is_of_use(); });
  }
  copies.by_weight.insert_or_assign(
      &weight.impl(), WeightCopy{weight.impl().entry, Stamped(weight), Stamped(copy)});
}

}  // namespace spoolgrad::detail
