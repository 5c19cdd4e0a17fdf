#pragma once

#include <memory>
#include <utility>
#include <vector>

#include "core/src/held_kernels.h"

// skip_init. While a module is built, the kernels that would fill its new storages are recorded
// instead of run, and memory that nobody has written takes no pages. The first use of such a
// storage runs its kernels (held_kernels.h), unless a load has overwritten it before.

namespace spoolgrad::detail {

struct DeferredCall;

/// Takes the deferred kernels from storages that are about to be overwritten, and gives them back
/// unless commit() is called.
class SkippedInit {
 public:
  SkippedInit() = default;
  SkippedInit(const SkippedInit&) = delete;
  SkippedInit& operator=(const SkippedInit&) = delete;
  ~SkippedInit();

  void add(Storage& storage);
  void commit() { taken_.clear(); }

 private:
  std::vector<std::pair<Ref<Storage>, std::shared_ptr<const DeferredCall>>> taken_;
};

}  // namespace spoolgrad::detail
