// Lesson 8: why capture needs static shapes and buffers. Read docs/course/8_capture.md beside it.
#include "lesson.h"

using namespace spoolgrad;

int main() {
  lesson::heading("A counter that stops");
  int count = 0;
  auto stuck = capture([&](const Tensor& x) { return (x * ++count).sum(); });
  for (int call = 0; call < 4; ++call) SHOW(stuck(ones({10})));
  SHOW(count);

  lesson::heading("What a plan is");
  SHOW(stuck);

  lesson::heading("State lives in a buffer");
  Tensor counter = zeros({});
  auto counting = capture([&](const Tensor& x) { return (x * counter.add_(1)).sum(); });
  for (int call = 0; call < 4; ++call) SHOW(counting(ones({10})));
  SHOW(counting.replays());

  lesson::heading("A plan has one shape");
  for (const int64_t length : {5, 6, 7}) counting(ones({length}));
  SHOW(counting.replays());

  lesson::heading("A shape that depends on values");
  auto picking = capture([](const Tensor& x) { return x.masked_select(x > 0).sum(); });
  SHOW_ERROR(picking(tensor({1.0, -2.0, 3.0})));

  auto masking = capture([](const Tensor& x) { return x.masked_fill(x <= 0, 0).sum(); });
  SHOW(masking(tensor({1.0, -2.0, 3.0})));
}
