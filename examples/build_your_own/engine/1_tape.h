#pragma once

// Assignment 1: a tape. T is double for now, and will later be your Array.

#include <algorithm>
#include <cmath>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <unordered_set>
#include <vector>

#include "../given/todo.h"

namespace mini {

template <class T>
struct Entry;
template <class T>
using Var = std::shared_ptr<Entry<T>>;

/// A value, and how it was made.
template <class T>
struct Entry {
  /// From the gradient of the value to one gradient for each input.
  using Derivative = std::function<std::vector<T>(const T& grad)>;

  long number = 0;  // a later entry has a higher one
  std::string operation;
  T value{};
  std::vector<Var<T>> inputs;
  Derivative derivative;
  std::optional<T> grad;
  std::string name;
};

inline long entries_made = 0;

/// Makes an entry, and gives it the next number.
template <class T>
Var<T> record(const std::string& operation, const T& value, const std::vector<Var<T>>& inputs,
              const typename Entry<T>::Derivative& derivative) {
  // BEGIN SOLUTION
  return std::make_shared<Entry<T>>(
      Entry<T>{++entries_made, operation, value, inputs, derivative, {}, {}});
  // END SOLUTION
}

/// A value that is given, not computed.
template <class T>
Var<T> leaf(const T& value, const std::string& name = "") {
  Var<T> entry = record("leaf", value, {}, nullptr);
  entry->name = name;
  return entry;
}

// What a T can do, besides + - * and /.
using std::exp;
using std::log;
inline double is_positive(double x) { return x > 0 ? 1 : 0; }

template <class T>
Var<T> operator+(const Var<T>& a, const Var<T>& b) {
  return record("add", a->value + b->value, {a, b}, [](const T& grad) {
    return std::vector{grad, grad};
  });
}

template <class T>
Var<T> operator-(const Var<T>& a, const Var<T>& b) {
  // BEGIN SOLUTION
  return record("sub", a->value - b->value, {a, b}, [](const T& grad) {
    return std::vector{grad, -grad};
  });
  // END SOLUTION
}

template <class T>
Var<T> operator*(const Var<T>& a, const Var<T>& b) {
  // BEGIN SOLUTION
  const T x = a->value, y = b->value;
  return record("mul", x * y, {a, b}, [x, y](const T& grad) {
    return std::vector{grad * y, grad * x};
  });
  // END SOLUTION
}

template <class T>
Var<T> operator/(const Var<T>& a, const Var<T>& b) {
  // BEGIN SOLUTION
  const T divisor = b->value, y = a->value / divisor;
  return record("div", y, {a, b}, [divisor, y](const T& grad) {
    return std::vector{grad / divisor, -grad * y / divisor};
  });
  // END SOLUTION
}

template <class T>
Var<T> exp(const Var<T>& a) {
  // BEGIN SOLUTION
  const T y = exp(a->value);
  return record("exp", y, {a}, [y](const T& grad) { return std::vector{grad * y}; });
  // END SOLUTION
}

template <class T>
Var<T> log(const Var<T>& a) {
  // BEGIN SOLUTION
  const T x = a->value;
  return record("log", log(x), {a}, [x](const T& grad) { return std::vector{grad / x}; });
  // END SOLUTION
}

/// max(a, 0)
template <class T>
Var<T> relu(const Var<T>& a) {
  // BEGIN SOLUTION
  const T slope = is_positive(a->value);
  return record("relu", a->value * slope, {a},
                [slope](const T& grad) { return std::vector{grad * slope}; });
  // END SOLUTION
}

/// `root` and all the entries that it was made from: each once, and the oldest first.
template <class T>
std::vector<Var<T>> tape_of(const Var<T>& root) {
  // BEGIN SOLUTION
  std::vector<Var<T>> tape{root};
  std::unordered_set<Var<T>> seen{root};
  for (size_t next = 0; next < tape.size(); ++next) {
    for (const Var<T>& input : tape[next]->inputs) {
      if (seen.insert(input).second) tape.push_back(input);
    }
  }
  std::sort(tape.begin(), tape.end(), [](auto& a, auto& b) { return a->number < b->number; });
  return tape;
  // END SOLUTION
}

}  // namespace mini
