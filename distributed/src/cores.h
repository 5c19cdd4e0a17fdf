#pragma once

#include <vector>

#include "distributed/src/communicator.h"

namespace spoolgrad::detail::mpi {

/// The threads that a rank can keep busy, at least 1. `mine` is 1 for each processor that it may
/// use, and `ranks` says how many ranks may use each.
int fair_threads(const std::vector<int>& mine, const std::vector<int>& ranks);

/// Left alone, each rank would start a thread for every processor that it may use. This divides
/// those among a machine's ranks, and warns if the launcher's binding leaves processors idle.
void share_cores(const Communicator& ranks);

}  // namespace spoolgrad::detail::mpi
