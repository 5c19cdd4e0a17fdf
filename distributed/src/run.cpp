#include <spoolgrad/distributed/world.h>

#include <cstdio>
#include <exception>
#include <iostream>

#include "distributed/src/agreement.h"
#include "distributed/src/communicator.h"
#include "distributed/src/cores.h"

namespace spoolgrad::distributed {
namespace {

// The other ranks may be waiting for this one, and only MPI can reach them there.
[[noreturn]] void end_job(const detail::mpi::Communicator& ranks, const char* message) {
  std::cout.flush();
  std::fprintf(stderr, "error on rank %d of %d: %s\n", ranks.rank(), ranks.size(), message);
  std::fflush(nullptr);
  ranks.abort();
}

}  // namespace

void run(const std::function<void(World& world)>& body) {
  SPOOLGRAD_CHECK(body, "distributed::run: the function is empty");
  detail::mpi::Communicator ranks;
  try {
    detail::mpi::share_cores(ranks);
    World world(ranks);
    body(world);
    // A rank that returns early meets the others' next call here, and does not leave them waiting.
    detail::mpi::Agreement(ranks, "the end of distributed::run").reach();
  } catch (const std::exception& error) {
    end_job(ranks, error.what());
  } catch (...) {
    end_job(ranks, "something was thrown that is no std::exception");
  }
  ranks.close();
}

}  // namespace spoolgrad::distributed
