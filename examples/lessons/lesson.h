#pragma once

// How the lessons print and compare. Nothing here is needed to use the library.

#include <spoolgrad/spoolgrad.h>

#include <functional>
#include <iostream>
#include <sstream>
#include <string>

/// Prints an expression and its value.
#define SHOW(...) lesson::show(#__VA_ARGS__, spoolgrad::str(std::boolalpha, __VA_ARGS__))

/// Runs a statement that is meant to throw, and prints the error.
#define SHOW_ERROR(...) lesson::show_error([&] { __VA_ARGS__; })

namespace lesson {

inline void heading(const char* text) { std::cout << "\n## " << text << "\n\n"; }

inline void show(const char* expression, const std::string& value) {
  const bool has_lines = value.find('\n') != std::string::npos;
  std::cout << expression << (has_lines ? " =\n" : " = ") << value;
  if (!value.ends_with('\n')) std::cout << '\n';
}

inline void print_wrapped(const std::string& text) {
  constexpr size_t kWidth = 90;
  std::istringstream words(text);
  std::string line;
  words >> line;
  for (std::string word; words >> word; line += ' ' + word) {
    if (line.size() + word.size() < kWidth) continue;
    std::cout << line << '\n';
    line = " ";
  }
  std::cout << line << '\n';
}

inline void show_error(const std::function<void()>& statement) {
  try {
    statement();
    std::cout << "no error\n";
  } catch (const spoolgrad::Error& error) {
    print_wrapped("error: " + error.msg());
  }
}

/// Whether two results, and their gradients by x, are the same but for rounding.
inline bool agree(const spoolgrad::Tensor& ours, const spoolgrad::Tensor& theirs,
                  const spoolgrad::Tensor& x) {
  using namespace spoolgrad;
  const Tensor weights = randn_like(ours);
  const auto gradient = [&](const Tensor& y) { return autograd::grad({y}, {x}, {weights})[0]; };
  return allclose(ours, theirs) && allclose(gradient(ours), gradient(theirs));
}

}  // namespace lesson
