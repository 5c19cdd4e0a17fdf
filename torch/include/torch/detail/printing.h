// What libtorch lets its users print.
#pragma once

#include <torch/detail/namespaces.h>

#include <iostream>
#include <map>
#include <set>

namespace spoolgrad {

inline std::ostream& operator<<(std::ostream& out, Layout /*the_only_one*/) {
  return out << "Strided";
}

namespace detail {
template <class Container>
std::ostream& print_elements(std::ostream& out, const Container& elements,
                             std::string_view between = " ") {
  std::string_view gap;
  for (const auto& element : elements) out << std::exchange(gap, between) << element;
  return out;
}
}  // namespace detail

}  // namespace spoolgrad

// In any other namespace, an operator<< of the program's would hide these, and the messages of
// TORCH_CHECK would not find them. They take packs, so that the program's own win over them.
namespace std {

template <class... Types>
ostream& operator<<(ostream& out, const vector<Types...>& elements) {
  return spoolgrad::detail::print_elements(out, elements);
}
template <class... Types>
ostream& operator<<(ostream& out, const set<Types...>& elements) {
  return spoolgrad::detail::print_elements(out, elements);
}
template <class... Types>
ostream& operator<<(ostream& out, const map<Types...>& elements) {
  return spoolgrad::detail::print_elements(out, elements);
}
template <class... Types>
ostream& operator<<(ostream& out, const pair<Types...>& both) {
  return out << '(' << both.first << ", " << both.second << ')';
}

}  // namespace std

namespace c10 {

/// The elements as text, with `between` between them.
template <class Container>
std::string Join(const std::string& between, const Container& elements) {
  std::ostringstream text;
  spoolgrad::detail::print_elements(text, elements, between);
  return text.str();
}

/// Prints a tensor to std::cout. It is a template so that a program's own print() wins over it.
template <class = void>
void print(const Tensor& tensor) {
  std::cout << tensor;
}

}  // namespace c10
