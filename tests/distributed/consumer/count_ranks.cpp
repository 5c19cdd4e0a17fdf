#include <spoolgrad/distributed/world.h>
#include <spoolgrad/ops/creation.h>

#ifdef MPI_VERSION
#error "the component's header must not include mpi.h"
#endif

int main() {
  spoolgrad::distributed::run([](spoolgrad::distributed::World& world) {
    const int ranks = world.sum(spoolgrad::ones({})).item<int>();
    SPOOLGRAD_CHECK(ranks == 2, "counted ", ranks, " ranks");
  });
}
