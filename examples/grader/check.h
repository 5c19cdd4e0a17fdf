#pragma once

// What the checks of both tracks share. scripts/course compiles a check together with main.cpp.

#include <cmath>
#include <iostream>
#include <map>
#include <random>
#include <sstream>
#include <stdexcept>
#include <string>

namespace grader {

inline std::map<int, void (*)()> checks;
/// Whether the program is optimised, so that its speed means something.
inline bool is_timed = false;
inline std::mt19937 generator;

/// A check makes itself known by defining one of these.
struct Check {
  Check(int number, void (*run)()) { checks[number] = run; }
};

/// Random numbers. A whole one may be either bound.
inline int whole(int low, int high) {
  return low + static_cast<int>(generator() % (high - low + 1));
}
inline double real(double low, double high) {
  return low + (high - low) * (generator() / 4294967296.0);
}

/// Says what is checked next, so that even a crash shows where it came from.
inline void part(const std::string& name) { std::cout << "- " << name << '\n' << std::flush; }

template <class... Pieces>
std::string text(const Pieces&... pieces) {
  std::ostringstream out;
  (out << ... << pieces);
  return out.str();
}

template <class... Pieces>
void require(bool holds, const Pieces&... complaint) {
  if (!holds) throw std::runtime_error(text(complaint...));
}

inline void require_near(const std::string& what, double actual, double wanted,
                         const std::string& hint = "", double tolerance = 1e-4) {
  require(std::abs(actual - wanted) <= tolerance * (1 + std::abs(wanted)), what, " should be ",
          wanted, " but is ", actual, ".\n", hint);
}

}  // namespace grader
