// Lesson 4: tensors and strides. Read docs/course/4_strides.md beside it.
#include "lesson.h"

using namespace spoolgrad;

int main() {
  lesson::heading("One write changes two tensors");
  Tensor a = arange(6).view({2, 3});
  Tensor b = a.t();
  b[0][1] = 99;
  SHOW(b);
  SHOW(a);

  lesson::heading("Memory has one dimension");
  SHOW(a.strides());
  SHOW(b.strides());

  lesson::heading("More views");
  Tensor column = a.select(/*dim=*/1, /*index=*/2);
  SHOW(column);
  SHOW(column.storage_offset());
  SHOW(column.strides());

  Tensor tall = tensor({7, 8, 9}).expand({1'000'000'000, 3});
  SHOW(tall.strides());
  SHOW(tall[123'456'789]);

  lesson::heading("When a view is impossible");
  SHOW_ERROR(b.view({6}));
  SHOW(b.reshape({6}));
  SHOW(b.reshape({6}).data_ptr() == b.data_ptr());
  SHOW(a.reshape({6}).data_ptr() == a.data_ptr());
}
