// Rank 1 fails in the way that the argument names, while the others wait for it.

#include <mpi.h>
#include <spoolgrad/distributed/world.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

using namespace spoolgrad;

static std::string_view way;

// MPI lets a program stand in for any of its functions.
int MPI_Init_thread(int* argc, char*** argv, int required, int* provided) {
  const int status = PMPI_Init_thread(argc, argv, required, provided);
  if (way == "is_granted_no_threads") *provided = MPI_THREAD_SINGLE;
  return status;
}

int main(int argc, char** argv) {
  way = argc == 2 ? argv[1] : "";
  int level = 0;
  if (way == "throws_in_host") MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &level);
  if (way == "asks_for_no_threads") MPI_Init_thread(&argc, &argv, MPI_THREAD_SINGLE, &level);
  if (way == "runs_twice") distributed::run([](distributed::World& /*world*/) {});

  distributed::run([&](distributed::World& world) {
    if (world.rank() == 1) {
      if (way.starts_with("throws")) throw std::runtime_error("the disk is full");
      if (way == "returns") return;
      if (way == "exits") std::exit(3);
      if (way == "is_killed") std::raise(SIGKILL);
    }
    if (way == "throws_in_host") MPI_Barrier(MPI_COMM_WORLD);
    world.barrier();
  });
}
