// Three views of six numbers.
#include "../given/print.h"

using namespace mini;

int main() {
  const Array a = array({2, 3}, {0, 1, 2, 3, 4, 5});
  transpose(a).at({0, 1}) = 99;
  print("a", a);
  print("its transpose", transpose(a));
  print("its last two columns", slice(a, 1, 1, 3));
  std::cout << "storages made: " << Storage::made << '\n';
}
