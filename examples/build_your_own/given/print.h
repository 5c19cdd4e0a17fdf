#pragma once

#include <iostream>
#include <string>

#include "../engine/3_array.h"

namespace mini {

/// Such as "[2, 3]".
inline std::string show(const std::vector<int>& numbers) {
  std::string all;
  for (const int number : numbers) all += (all.empty() ? "" : ", ") + std::to_string(number);
  return '[' + all + ']';
}

/// Prints the shape and the strides, and then the elements, a row on each line.
inline void print(const std::string& name, const Array& a) {
  std::cout << name << ": shape " << show(a.shape) << ", strides " << show(a.strides);
  int printed = 0;
  for (const float x : values(a)) {
    std::cout << (a.rank() == 0 || printed++ % a.shape.back() == 0 ? "\n  " : " ") << x + 0.0F;
  }
  std::cout << '\n';
}

}  // namespace mini
