// A column times a row, and their gradients.
#include "../engine/4_broadcast.h"

#include "../given/print.h"
#include "../given/tape_page.h"

using namespace mini;

int main() {
  const Tensor column = leaf(array({2, 1}, {1, 2}), "column");
  const Tensor row = leaf(array({3}, {10, 20, 30}), "row");
  const Tensor table = column * row, loss = sum(table);
  backward(loss);
  print("table", table->value);
  print("the gradient of column", column->grad.value_or(scalar(0)));
  print("the gradient of row", row->grad.value_or(scalar(0)));
  write_page(loss, "tape.html");
}
