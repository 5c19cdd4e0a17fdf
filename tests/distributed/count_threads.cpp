// Prints the threads that each rank has inside run. An argument is a number to choose beforehand.

#include <spoolgrad/core/process.h>
#include <spoolgrad/distributed/world.h>

#include <cstdio>
#include <string>

#include "core/src/processors.h"

using namespace spoolgrad;

int main(int argc, char** argv) {
  if (argc == 2) set_num_threads(std::stoi(argv[1]));
  distributed::run([](distributed::World& /*world*/) {
    std::printf("%d threads on %d processors\n", get_num_threads(), detail::usable_processors());
  });
}
