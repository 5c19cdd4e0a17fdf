// Lesson 12: why a replay needs static shapes and buffers. Read docs/course/12_capture.md beside
// it.
#include "lesson.h"

using namespace spoolgrad;

int main() {
  lesson::heading("What a plan is");
  auto doubled = capture_static([](const Tensor& x) { return (x * 2).sum(); });
  for (int call = 0; call < 2; ++call) doubled(ones({10}));
  SHOW(doubled);

  lesson::heading("A step that changes");
  int count = 0;
  const auto step = [&](const Tensor& x) { return (x * ++count).sum(); };
  auto stuck = capture_static(step);
  for (int call = 0; call < 2; ++call) SHOW(stuck(ones({10})));
  SHOW_ERROR(stuck(ones({10})));

  auto safe = capture(step);
  for (int call = 0; call < 3; ++call) SHOW(safe(ones({10})));

  lesson::heading("State lives in a buffer");
  Tensor counter = zeros({});
  auto counting = capture_static([&](const Tensor& x) { return (x * counter.add_(1)).sum(); });
  for (int call = 0; call < 6; ++call) counting(ones({10}));
  SHOW(counting(ones({10})));
  SHOW(counting.replays());

  lesson::heading("A plan has one shape");
  for (const int64_t length : {5, 6, 7}) counting(ones({length}));
  SHOW(counting.replays());

  lesson::heading("A shape that depends on values");
  auto picking = capture_static([](const Tensor& x) { return x.masked_select(x > 0).sum(); });
  SHOW_ERROR(picking(tensor({1.0, -2.0, 3.0})));

  auto masking = capture_static([](const Tensor& x) { return x.masked_fill(x <= 0, 0).sum(); });
  SHOW(masking(tensor({1.0, -2.0, 3.0})));
}
