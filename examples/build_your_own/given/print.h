#pragma once

#include <iostream>
#include <string>

#include "../engine/3_array.h"

namespace mini {

/// Prints the shape and the strides, and then the elements, a row on each line.
inline void print(const std::string& name, const Array& a) {
  const auto list = [](const std::vector<int>& numbers) {
    std::string all;
    for (const int number : numbers) all += (all.empty() ? "" : ", ") + std::to_string(number);
    return '[' + all + ']';
  };
  std::cout << name << ": shape " << list(a.shape) << ", strides " << list(a.strides);
  int printed = 0;
  for (const float x : values(a)) {
    std::cout << (a.rank() == 0 || printed++ % a.shape.back() == 0 ? "\n  " : " ") << x + 0.0F;
  }
  std::cout << '\n';
}

}  // namespace mini
