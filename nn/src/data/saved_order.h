#pragma once

#include <spoolgrad/core/generator.h>
#include <spoolgrad/nn/io/archive.h>

#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "nn/src/state_reader.h"

// What batches and samplers read from a saved position in the data.

namespace spoolgrad::detail {

/// A negative argument wraps around to a huge unsigned one.
inline size_t checked_size(const char* sampler, size_t size) {
  SPOOLGRAD_REQUIRE(static_cast<ptrdiff_t>(size) >= 0, sampler,
                    "the size cannot be negative, but it is ", static_cast<ptrdiff_t>(size));
  return size;
}

/// An archive may hold other things beside a sampler.
inline OrderedDict<std::string, Tensor> entries_named(const serialize::InputArchive& archive,
                                                      std::initializer_list<const char*> keys) {
  OrderedDict<std::string, Tensor> entries;
  for (const char* key : keys) {
    if (const Tensor* found = archive.tensors().find(key)) entries.insert(key, *found);
  }
  return entries;
}

/// A position means nothing in data of another size.
inline void read_data_size(StateReader& reader, int64_t size) {
  const int64_t saved = reader.count("size");
  if (saved != size)
    reader.complain("size", str("is ", saved, ", but the data has ", size, " rows"));
}

/// Each index below `size`, once.
inline Tensor read_order(StateReader& reader, const std::string& key, int64_t size) {
  const size_t faults = reader.fault_count();
  Tensor order = reader.copy(key, {size}, kInt64);
  if (reader.fault_count() > faults) return order;
  std::vector<bool> seen(size);
  for (const int64_t index : order.to_vector<int64_t>()) {
    if (index < 0 || index >= size || seen[index]) {
      reader.complain(key, str("holds ", index, " twice or out of range"));
      break;
    }
    seen[index] = true;
  }
  return order;
}

/// Ends the reading: checks the reader, and then restores `generator`, if that is defined.
inline void finish_with_generator(StateReader& reader, Generator generator) {
  if (!generator.defined()) return reader.check();
  const Tensor state = reader.copy("generator", generator.get_state().sizes(), kUInt8);
  reader.check();
  generator.set_state(state);
}

}  // namespace spoolgrad::detail
