// The C++ half of log_scalars.py: writes the points that it expects.

#include <spoolgrad/nn/io/summary_writer.h>
#include <spoolgrad/ops/creation.h>

#include <cmath>
#include <iostream>

using namespace spoolgrad;

int main(int argc, char** argv) try {
  SPOOLGRAD_CHECK(argc == 2, "usage: log_scalars FOLDER");
  SummaryWriter writer(argv[1]);
  for (int step = 0; step < 300; ++step) writer.add_scalar("train/loss", step / 4.0, step);
  writer.add_scalar("größe <b>", tensor({7}), int64_t{1} << 40);
  writer.add_scalar(std::string(200, 'x'), 0, -1);
  writer.add_scalar("broken", -HUGE_VAL, 1);
  writer.add_scalar("broken", std::nan(""), 2);
  writer.close();
  // A resumed run.
  SummaryWriter(argv[1]).add_scalar("train/loss", 75, 300);
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
