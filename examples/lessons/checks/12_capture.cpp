#include "tensors.h"

namespace course {
namespace {

void check_capture() {
  seed_tensors();
  auto step = capture_static(running_mean());
  double total = 0;
  for (int call = 1; call <= 12; ++call) {
    const double number = whole(1, 99);
    total += number;
    part(text("given ", number));
    expect("The mean", step(tensor(number)), tensor(total / call),
           "A replay runs no C++. Is every number that changes kept in a tensor?");
    require(call < 6 || step.replays() > 0,
            "The means are right, but capture_static could not replay the step:\n", step);
  }
  expect("The first mean of a second step", running_mean()(tensor(7.0)), tensor(7.0),
         "Each step needs tensors of its own.");
}

const Check kCapture(12, check_capture);

}  // namespace
}  // namespace course
