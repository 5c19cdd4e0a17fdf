#pragma once

#include <spoolgrad/core/tensor.h>

#include <string>

#include "distributed/src/communicator.h"

namespace spoolgrad::detail::mpi {

/// MPI hangs, or mixes up data, when ranks make different calls. So every call of ours starts with
/// the same exchange, in which the ranks compare what they are about to do.
class Agreement {
 public:
  /// Throws if the call comes from another thread, or from a step under capture_static.
  Agreement(const Communicator& ranks, const char* operation);

  /// Adds something that must be the same on all ranks.
  Agreement& on(const std::string& fact);
  /// Adds a tensor's name, dtype and shape. Throws if it is undefined.
  Agreement& on(const std::string& name, const Tensor& tensor);

  /// Waits for the other ranks. If any differs, all throw the same Error.
  void reach() const;

 private:
  const Communicator& ranks_;
  const char* operation_;
  /// One to a line.
  std::string facts_;
};

}  // namespace spoolgrad::detail::mpi
