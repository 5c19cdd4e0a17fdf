#pragma once

#include <spoolgrad/core/scalar.h>

#include <optional>
#include <unordered_set>

#include "nn/src/formats/python/pickle.h"

// What the objects of a pickle stand for.

namespace spoolgrad::detail {

inline constexpr size_t kMaxIdentifierBytes = 256;

/// Such as "collections.OrderedDict". It is empty for what is not a class or a function.
std::string name_of(const Pickled& global);

/// Whether this is one of the functions with which PyTorch rebuilds tensors.
bool rebuilds_tensor(const Pickled& global);

/// What `object` was made from, if it is a call that only converts or labels a container.
const Pickled& unwrapped(const Pickled& object);

/// The value of a bool, an int, a float, or a NumPy scalar of these kinds.
std::optional<Scalar> number_of(const Pickled& object);

/// The objects from which a tensor or a storage can be reached.
std::unordered_set<const Pickled*> holders_of_tensors(const std::deque<Pickled>& objects);

}  // namespace spoolgrad::detail
