#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>
#include <random>
#include <string>
#include <vector>

// Random subscripts, and what they select by PyTorch's rules, worked out with plain vectors.

namespace spoolgrad::test {

using Numbers = std::vector<int64_t>;

inline int64_t product(const Numbers& sizes) {
  return std::accumulate(sizes.begin(), sizes.end(), int64_t{1}, std::multiplies<>());
}

inline std::string python_list(const Numbers& numbers) {
  std::string text = "[";
  for (const int64_t number : numbers) text += std::to_string(number) + ",";
  return text + "]";
}

/// One index. A slice's values are its start, stop and step; a mask's are 0 and 1.
struct PlainIndex {
  enum Kind : uint8_t { kNone, kEllipsis, kBool, kInteger, kSlice, kMask, kIntegers };

  Kind kind;
  Numbers values = {};
  Numbers sizes = {};

  size_t dims_used() const { return kind == kMask ? sizes.size() : kind >= kInteger ? 1 : 0; }

  std::string python() const {
    if (kind == kNone) return "None";
    if (kind == kEllipsis) return "...";
    if (kind == kBool) return values[0] != 0 ? "True" : "False";
    if (kind == kInteger) return std::to_string(values[0]);
    if (kind == kSlice) return "slice(*" + python_list(values) + ")";
    return "tensor(" + python_list(values) + ").view(" + python_list(sizes) +
           (kind == kMask ? ").bool()" : ").long()");
  }
};

/// A shape and a subscript for it.
struct IndexCase {
  Numbers sizes;
  std::vector<PlainIndex> indices;

  /// The case as a Python expression, to try in PyTorch.
  std::string python() const {
    std::string text = "arange(" + std::to_string(product(sizes)) + ").view(" + python_list(sizes);
    text += ")[(";
    for (const PlainIndex& index : indices) text += index.python() + ",";
    return text + ")]";
  }
};

inline IndexCase random_index_case(std::mt19937& random) {
  const auto between = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random() % (high - low + 1));
  };
  const auto draw = [&](int64_t count, int64_t low, int64_t high) {
    Numbers numbers(count);
    for (int64_t& number : numbers) number = between(low, high);
    return numbers;
  };

  IndexCase result{draw(between(0, 5), 1, 4), {}};
  const auto rank = static_cast<int64_t>(result.sizes.size());
  const Numbers common = draw(2, between(0, 15) == 0 ? 0 : 1, 3);
  bool has_ellipsis = false;
  int64_t dim = 0;
  while (between(0, dim < rank ? 9 : 1) > 0) {
    const int64_t choice = between(0, dim < rank ? 13 : 2);
    const int64_t size = dim < rank ? result.sizes[dim] : 0;
    PlainIndex index{PlainIndex::kNone};
    if (choice == 1 && !has_ellipsis) {
      result.indices.push_back({PlainIndex::kEllipsis});
      has_ellipsis = true;
      dim += between(0, rank - dim);
      continue;
    }
    if (choice == 2) {
      index = {PlainIndex::kBool, {between(0, 7) > 0}};
    } else if (choice == 3 || choice == 4) {
      index = {PlainIndex::kInteger, draw(1, -size, size - 1)};
    } else if (choice >= 5 && choice <= 7) {
      index = {PlainIndex::kSlice, {between(-5, 1), between(-1, 6), between(1, 2)}};
    } else if (choice == 8 || choice == 9) {
      const auto first = result.sizes.begin() + dim;
      const Numbers sizes(first, first + between(1, std::min<int64_t>(rank - dim, 3)));
      index = {PlainIndex::kMask, draw(product(sizes), 0, 1), sizes};
    } else if (choice >= 10) {
      Numbers sizes(common.end() - between(1, 2), common.end());
      for (int64_t& length : sizes) length = between(0, 3) == 0 ? 1 : length;
      index = {PlainIndex::kIntegers, draw(product(sizes), -size, size - 1), sizes};
    }
    dim += static_cast<int64_t>(index.dims_used());
    result.indices.push_back(index);
  }

  // What follows an ellipsis was drawn for particular dimensions; keep it on them.
  if (has_ellipsis) {
    result.indices.insert(result.indices.end(), rank - dim, {PlainIndex::kSlice, {0, 9, 1}});
  }
  return result;
}

/// Row-major positions in a tensor, or parts of them that are to be added up.
struct Positions {
  Numbers sizes;
  Numbers values;
  bool from_tensor = false;
};

/// Every position of `a` plus every position of `b`.
inline Positions outer_sum(const Positions& a, const Positions& b) {
  Positions sum{a.sizes, {}};
  sum.sizes.insert(sum.sizes.end(), b.sizes.begin(), b.sizes.end());
  for (const int64_t x : a.values) {
    for (const int64_t y : b.values) sum.values.push_back(x + y);
  }
  return sum;
}

/// The sum of two arrays of at most two dimensions, if they broadcast.
inline std::optional<Positions> broadcast_sum(const Positions& a, const Positions& b) {
  const auto rows = [](const Positions& p) { return p.sizes.size() == 2 ? p.sizes[0] : 1; };
  const auto columns = [](const Positions& p) { return p.sizes.back(); };
  const auto clash = [](int64_t x, int64_t y) { return x != y && x != 1 && y != 1; };
  if (clash(rows(a), rows(b)) || clash(columns(a), columns(b))) return std::nullopt;

  const int64_t height = rows(a) == 1 ? rows(b) : rows(a);
  const int64_t width = columns(a) == 1 ? columns(b) : columns(a);
  const bool is_matrix = a.sizes.size() == 2 || b.sizes.size() == 2;
  Positions sum{is_matrix ? Numbers{height, width} : Numbers{width}, {}, true};
  for (int64_t i = 0; i < height; ++i) {
    for (int64_t j = 0; j < width; ++j) {
      sum.values.push_back(a.values[i % rows(a) * columns(a) + j % columns(a)] +
                           b.values[i % rows(b) * columns(b) + j % columns(b)]);
    }
  }
  return sum;
}

/// What one index adds to the positions, in a dimension of `size`. `stride` is that of the last
/// dimension that it uses.
inline Positions term_of(const PlainIndex& index, int64_t size, int64_t stride) {
  const auto wrap = [&](int64_t i) { return i < 0 ? i + size : i; };
  Numbers values;
  if (index.kind == PlainIndex::kNone) {
    values = {0};
  } else if (index.kind == PlainIndex::kSlice) {
    const int64_t stop = std::min(wrap(index.values[1]), size);
    for (int64_t i = std::max<int64_t>(wrap(index.values[0]), 0); i < stop; i += index.values[2]) {
      values.push_back(i * stride);
    }
  } else if (index.kind == PlainIndex::kMask || index.kind == PlainIndex::kBool) {
    for (int64_t i = 0; i < std::ssize(index.values); ++i) {
      if (index.values[i] != 0) values.push_back(i * stride);
    }
  } else {
    for (const int64_t i : index.values) values.push_back(wrap(i) * stride);
    return {index.sizes, values, index.kind == PlainIndex::kIntegers};
  }
  const bool is_mask = index.kind == PlainIndex::kMask || index.kind == PlainIndex::kBool;
  return {{std::ssize(values)}, values, is_mask};
}

/// The positions that a case selects; nothing if its index tensors do not broadcast.
inline std::optional<Positions> selected_positions(const IndexCase& subject) {
  // Write out the dimensions that the ellipsis, or the end of the subscript, stands for.
  std::vector<PlainIndex> indices = subject.indices;
  size_t left_over = subject.sizes.size();
  for (const PlainIndex& index : indices) left_over -= index.dims_used();
  auto gap = std::find_if(indices.begin(), indices.end(), [](const PlainIndex& index) {
    return index.kind == PlainIndex::kEllipsis;
  });
  if (gap != indices.end()) gap = indices.erase(gap);
  indices.insert(gap, left_over, {PlainIndex::kSlice, {0, INT64_MAX, 1}});

  // Unlike NumPy, PyTorch applies integers first: they neither join nor part the index tensors.
  Positions result{{}, {0}};
  std::vector<Positions> terms;
  auto size = subject.sizes.begin();
  for (const PlainIndex& index : indices) {
    const int64_t length = index.dims_used() > 0 ? *size : 0;
    size += index.dims_used();
    const Positions term = term_of(index, length, product({size, subject.sizes.end()}));
    if (index.kind == PlainIndex::kInteger) {
      result = outer_sum(result, term);
    } else {
      terms.push_back(term);
    }
  }

  // The index tensors become one term: where they stood if that was together, or else the first.
  const auto from_tensor = [](const Positions& term) { return term.from_tensor; };
  const auto first = std::find_if(terms.begin(), terms.end(), from_tensor);
  if (first != terms.end()) {
    const bool together = std::is_partitioned(first, terms.end(), from_tensor);
    const auto place = together ? first - terms.begin() : 0;
    std::optional<Positions> joint = Positions{{1}, {0}};
    for (const Positions& term : terms) {
      if (joint && term.from_tensor) joint = broadcast_sum(*joint, term);
    }
    if (!joint) return std::nullopt;
    std::erase_if(terms, from_tensor);
    terms.insert(terms.begin() + place, *joint);
  }
  for (const Positions& term : terms) result = outer_sum(result, term);
  return result;
}

}  // namespace spoolgrad::test
