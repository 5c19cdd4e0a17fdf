#pragma once

// Assignment 2: backward.

#include "1_tape.h"

namespace mini {

// For a number these do next to nothing. Assignment 4 has their forms for arrays.
inline double ones_like(double /*value*/) { return 1; }
inline double fitted(double gradient, double /*value*/) { return gradient; }

/// Adds `fitted(gradient, entry->value)` to the entry's grad, which may be empty so far.
template <class T>
void add_gradient(const Var<T>& entry, const T& gradient) {
  // BEGIN SOLUTION
  const T share = fitted(gradient, entry->value);
  entry->grad = entry->grad ? *entry->grad + share : share;
  // END SOLUTION
}

/// Sends `gradient` from `root` back through its tape. Each leaf adds what reaches it to the grad
/// that it has. Any other entry ends with the gradient of this call alone.
template <class T>
void backward(const Var<T>& root, const T& gradient) {
  // BEGIN SOLUTION
  const std::vector<Var<T>> tape = tape_of(root);
  for (const Var<T>& entry : tape) {
    if (entry->derivative) entry->grad.reset();
  }
  add_gradient(root, gradient);
  for (size_t i = tape.size(); i-- > 0;) {
    const Entry<T>& entry = *tape[i];
    if (!entry.derivative || !entry.grad) continue;
    const std::vector<T> shares = entry.derivative(*entry.grad);
    for (size_t k = 0; k < shares.size(); ++k) add_gradient(entry.inputs[k], shares[k]);
  }
  // END SOLUTION
}

template <class T>
void backward(const Var<T>& root) {
  backward(root, ones_like(root->value));
}

}  // namespace mini
