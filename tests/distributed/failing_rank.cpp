// Rank 1 fails in the way that the argument names, while the others wait for it.

#include <mpi.h>
#include <spoolgrad/distributed/world.h>

#include <csignal>
#include <cstdlib>
#include <stdexcept>
#include <string_view>

using namespace spoolgrad;

int main(int argc, char** argv) {
  const std::string_view way = argc == 2 ? argv[1] : "";
  if (way == "throws_in_host") MPI_Init(&argc, &argv);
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
