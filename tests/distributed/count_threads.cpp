// Prints the threads that each rank has inside run. An argument is a number to choose beforehand,
// or "single" for an MPI that grants no threads.

#include <mpi.h>
#include <spoolgrad/core/process.h>
#include <spoolgrad/distributed/world.h>

#include <cstdio>
#include <string>

#include "core/src/processors.h"

using namespace spoolgrad;

static bool grants_no_threads = false;

// MPI lets a program stand in for any of its functions.
int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  return PMPI_Init_thread(argc, argv, grants_no_threads ? MPI_THREAD_SINGLE : required, provided);
}

int main(int argc, char** argv) {
  grants_no_threads = argc == 2 && std::string(argv[1]) == "single";
  if (argc == 2 && !grants_no_threads) set_num_threads(std::stoi(argv[1]));
  distributed::run([](distributed::World& /*world*/) {
    std::printf("%d threads on %d processors\n", get_num_threads(), detail::usable_processors());
  });
}
