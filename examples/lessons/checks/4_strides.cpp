#include "tensors.h"

namespace course {
namespace {

void check_strides() {
  seed_tensors();
  const int length = whole(5, 8), width = whole(2, 4);
  const Tensor signal = randperm(length);
  expect(str("The windows of ", width, " over ", signal), windows(signal, width),
         signal.unfold(0, width, 1),
         "How far apart in memory are two neighbours in a row? And the starts of two rows?");
  const Tensor column = randperm(length * 5).view({length, 5}).select(1, whole(1, 4));
  expect(str("The windows of 2 over ", column), windows(column, 2), column.unfold(0, 2, 1),
         "This signal is a column of a matrix: its own stride is not 1.");
  for (const Tensor& each : {signal, column}) {
    require(windows(each, width).data_ptr() == each.data_ptr(),
            "The numbers are right, but they are a copy. Return a view of the signal.");
  }
}

const Check kStrides(4, check_strides);

}  // namespace
}  // namespace course
