// The tape of a loop.
#include <iostream>

#include "../given/tape_page.h"

using namespace mini;

int main() {
  const Var<double> x = leaf(3.0, "x");
  Var<double> y = x;
  while (y->value < 50) y = y * y;
  const Var<double> loss = y + x;
  for (const Var<double>& entry : tape_of(loss))
    std::cout << entry->operation << ' ' << entry->value << '\n';
  write_page(loss, "tape.html");
}
