// Operations on random shapes, strides, dtypes and broadcasts, against plain loops.
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/ops/naive_array.h"

namespace naive {
namespace {

using table::Kind;
using table::kind_of;
using table::Mismatch;

constexpr uint64_t kSeeds = 300;

// Tries a property with many seeds, and reports the first that breaks it.
void for_all(const std::function<Mismatch(Chooser&)>& property) {
  for (uint64_t seed = 0; seed < kSeeds; ++seed) {
    Chooser choose(seed);
    Mismatch mismatch;
    try {
      mismatch = property(choose);
    } catch (const std::exception& error) {
      mismatch = std::string("threw: ") + error.what();
    }
    ASSERT_TRUE(mismatch.empty()) << mismatch << "\nseed " << seed << ", operands:\n"
                                  << choose.story();
  }
}

Mismatch labelled(const char* operation, const Mismatch& mismatch) {
  return mismatch.empty() ? "" : std::string(operation) + ": " + mismatch + "\n";
}

int64_t whole(Value value) { return static_cast<int64_t>(value.real()); }

Index replaced(Index index, int64_t dim, int64_t position) {
  index[dim] = position;
  return index;
}

// Elementwise operations.

ScalarType promote(ScalarType a, ScalarType b) {
  const auto& order = table::all_dtypes();
  if (std::ranges::find(order, a) > std::ranges::find(order, b)) std::swap(a, b);
  return a == torch::kFloat64 && b == torch::kComplexFloat ? torch::kComplexDouble : b;
}

// A 0-dim operand counts only if it is of a higher kind, and then a floating one keeps its width.
ScalarType common_dtype(const Array& a, const Array& b) {
  if (a.shape.empty() == b.shape.empty()) return promote(a.dtype, b.dtype);
  if (a.shape.empty()) return common_dtype(b, a);
  if (kind_of(b.dtype) <= kind_of(a.dtype)) return a.dtype;
  return kind_of(a.dtype) == Kind::kFloating ? promote(a.dtype, torch::kComplexFloat) : b.dtype;
}

Array zip(const Array& a, const Array& b, ScalarType dtype,
          const std::function<Value(Value, Value)>& combine) {
  return tabulate(broadcast(a.shape, b.shape), dtype,
                  [&](const Index& i) { return combine(a[i], b[i]); });
}

TEST(Property, ArithmeticBroadcastsAndPromotes) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(0, 4);
    const Shape a_shape = choose.broadcastable_to(shape);
    const Shape b_shape = choose.broadcastable_to(shape);
    const Operand a = choose.operand(a_shape, choose.dtype());
    const Operand b = choose.operand(b_shape, choose.dtype());
    const ScalarType dtype = common_dtype(a.array, b.array);
    const auto check = [&](const char* name, const Tensor& result, ScalarType type,
                           const std::function<Value(Value, Value)>& combine) {
      return labelled(name, compare(result, zip(a.array, b.array, type, combine)));
    };
    Mismatch mismatch = check("add", a.tensor + b.tensor, dtype, std::plus<>());
    mismatch += check("mul", a.tensor * b.tensor, dtype, std::multiplies<>());
    mismatch += check("eq", a.tensor == b.tensor, torch::kBool,
                      [](Value x, Value y) { return x == y ? 1 : 0; });
    if (kind_of(dtype) == Kind::kComplex) return mismatch;
    mismatch += check("lt", a.tensor < b.tensor, torch::kBool,
                      [](Value x, Value y) { return x.real() < y.real() ? 1 : 0; });
    return mismatch + check("maximum", torch::maximum(a.tensor, b.tensor), dtype,
                            [](Value x, Value y) { return std::max(x.real(), y.real()); });
  });
}

TEST(Property, FunctionsOfOneElementFollowTheStrides) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(0, 4);
    const Operand x = choose.operand(shape, choose.dtype());
    const ScalarType dtype = table::is_inexact(x.array.dtype) ? x.array.dtype : torch::kFloat32;
    const Array exps = tabulate(shape, dtype, [&](const Index& i) { return std::exp(x.array[i]); });
    return compare(x.tensor.exp(), exps, /*exact=*/false);
  });
}

TEST(Property, WhereBroadcastsThreeWays) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(0, 4);
    const ScalarType dtype = choose.dtype();
    const Operand mask = choose.operand(choose.broadcastable_to(shape), torch::kBool);
    const Operand a = choose.operand(choose.broadcastable_to(shape), dtype);
    const Operand b = choose.operand(choose.broadcastable_to(shape), dtype);
    const Shape all = broadcast(mask.array.shape, broadcast(a.array.shape, b.array.shape));
    const auto pick = [&](const Index& i) {
      return mask.array[i] != 0.0 ? a.array[i] : b.array[i];
    };
    return compare(torch::where(mask.tensor, a.tensor, b.tensor), tabulate(all, dtype, pick));
  });
}

// Checks that `write` leaves `expected` in the operand, and the rest of its storage as it was.
Mismatch check_write(const Operand& x, const Array& expected, const std::function<void()>& write) {
  const table::Numbers before = table::numbers_of(x.storage);
  const int64_t parts = table::parts_of(x.array.dtype);
  Array memory = tabulate({x.storage.numel()}, x.array.dtype, [&](const Index& i) {
    return Value(before[i[0] * parts], parts == 2 ? before[i[0] * parts + 1] : 0);
  });
  for_each_index(expected.shape, [&](const Index& i) {
    memory.values[whole(x.places[i])] = cast(expected[i], memory.dtype);
  });
  write();
  return compare(x.storage, memory);
}

TEST(Property, InPlaceWritesTheViewAndNothingElse) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(0, 4);
    const Operand x = choose.operand(shape, choose.dtype(), /*may_overlap=*/false);
    const Shape y_shape = choose.broadcastable_to(shape);
    const Operand y = choose.operand(y_shape, choose.dtype(Kind::kBool, kind_of(x.array.dtype)));
    const Array products = zip(x.array, y.array, x.array.dtype, std::multiplies<>());
    return check_write(x, products, [&] { x.tensor.mul_(y.tensor); });
  });
}

TEST(Property, GradientsUndoBroadcasting) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(0, 4);
    const ScalarType dtype = choose.dtype(Kind::kFloating);
    const Operand a = choose.operand(choose.broadcastable_to(shape), dtype);
    const Operand b = choose.operand(shape, dtype);
    const Operand upstream = choose.operand(shape, dtype);
    Array expected = tabulate(a.array.shape, dtype, [](const Index&) { return 0; });
    for_each_index(shape, [&](const Index& i) {
      expected.values[expected.position(i)] += upstream.array[i] * std::conj(b.array[i]);
    });
    const Tensor leaf = a.tensor.detach().requires_grad_(true);
    (leaf * b.tensor).backward(upstream.tensor);
    return compare(leaf.grad(), expected);
  });
}

// Reductions.

ScalarType sum_dtype(ScalarType dtype) { return table::is_inexact(dtype) ? dtype : torch::kInt64; }

// Folds the dimensions in `dims`, starting from `first`.
Array fold(const Array& x, const std::vector<int64_t>& dims, bool keepdim, ScalarType dtype,
           Value first, const std::function<Value(Value, Value)>& combine) {
  Array folded{x.shape, dtype, {}};
  for (const int64_t dim : dims) folded.shape[dim] = 1;
  folded.values.assign(table::count_of(folded.shape), first);
  for_each_index(x.shape, [&](const Index& i) {
    folded.values[folded.position(i)] = combine(folded[i], x[i]);
  });
  for (int64_t dim = std::ssize(x.shape) - 1; dim >= 0 && !keepdim; --dim) {
    if (std::ranges::count(dims, dim) > 0) folded.shape.erase(folded.shape.begin() + dim);
  }
  return folded;
}

TEST(Property, ReductionsOverAnyDimensions) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(1, 5);
    const Operand x = choose.operand(shape, choose.dtype());
    const ScalarType dtype = x.array.dtype;
    std::vector<int64_t> dims = choose.permutation(std::ssize(shape));
    dims.resize(choose.between(1, std::ssize(shape)));
    const bool keepdim = choose.one_in(2);
    const Array sums = fold(x.array, dims, keepdim, sum_dtype(dtype), 0, std::plus<>());
    Mismatch mismatch = labelled("sum", compare(x.tensor.sum(dims, keepdim), sums));
    if (kind_of(dtype) == Kind::kComplex || x.array.values.empty()) return mismatch;
    const Array largest = fold(x.array, dims, keepdim, dtype, -table::kInf,
                               [](Value a, Value b) { return std::max(a.real(), b.real()); });
    return mismatch + labelled("amax", compare(x.tensor.amax(dims, keepdim), largest));
  });
}

TEST(Property, ScansAlongOneDimension) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(1, 4);
    const Operand x = choose.operand(shape, choose.dtype(Kind::kInteger, Kind::kFloating));
    const int64_t dim = choose.between(0, std::ssize(shape) - 1);
    const auto along = [&](const Index& i, int64_t k) {
      return x.array[replaced(i, dim, k)].real();
    };
    const Array sums = tabulate(shape, sum_dtype(x.array.dtype), [&](const Index& i) {
      double sum = 0;
      for (int64_t k = 0; k <= i[dim]; ++k) sum += along(i, k);
      return sum;
    });
    Mismatch mismatch = labelled("cumsum", compare(x.tensor.cumsum(dim), sums));
    if (shape[dim] == 0) return mismatch;
    const Array firsts = tabulate(replaced(shape, dim, 1), torch::kInt64, [&](const Index& i) {
      int64_t best = 0;
      for (int64_t k = 1; k < shape[dim]; ++k) best = along(i, k) < along(i, best) ? k : best;
      return static_cast<double>(best);
    });
    return mismatch + labelled("argmin", compare(x.tensor.argmin(dim, true), firsts));
  });
}

// Products.

TEST(Property, MatmulBroadcastsItsBatches) {
  for_all([](Chooser& choose) {
    Shape batch(choose.between(0, 2));
    for (int64_t& size : batch) size = choose.between(1, 2);
    const auto side = [&] {
      return choose.one_in(2) ? choose.between(1, 36) : choose.between(0, 6);
    };
    const int64_t rows = side();
    const int64_t inner = side();
    const int64_t columns = side();
    Shape a_shape = choose.broadcastable_to(batch);
    Shape b_shape = choose.broadcastable_to(batch);
    Shape shape = broadcast(a_shape, b_shape);
    a_shape.insert(a_shape.end(), {rows, inner});
    b_shape.insert(b_shape.end(), {inner, columns});
    shape.insert(shape.end(), {rows, columns});
    const ScalarType dtype = choose.dtype(Kind::kInteger);
    const Operand a = choose.operand(a_shape, dtype);
    const Operand b = choose.operand(b_shape, dtype);
    const int64_t last = std::ssize(shape) - 1;
    const Array product = tabulate(shape, dtype, [&](const Index& i) {
      const size_t row = a.array.position(replaced(i, last, 0));
      const size_t column = b.array.position(replaced(i, last - 1, 0));
      Value sum = 0;
      for (int64_t k = 0; k < inner; ++k)
        sum += a.array.values[row + k] * b.array.values[column + k * columns];
      return sum;
    });
    return compare(torch::matmul(a.tensor, b.tensor), product);
  });
}

// Views and copies.

// Applies one random view or rearrangement to both the tensor and the array.
void rearrange(Chooser& choose, Tensor& tensor, Array& array) {
  const Array old = array;
  const int64_t rank = std::ssize(old.shape);
  const int64_t dim = choose.between(0, rank - 1);
  const int64_t size = old.shape[dim];
  const auto pick_along = [&](int64_t length, const std::function<int64_t(int64_t)>& source) {
    array = tabulate(replaced(old.shape, dim, length), old.dtype,
                     [&](const Index& i) { return old[replaced(i, dim, source(i[dim]))]; });
  };
  const int64_t choice = choose.between(0, 4);
  if (choice == 0) {
    const int64_t other = choose.between(0, rank - 1);
    const auto swapped = [&](const Index& i) {
      return replaced(replaced(i, dim, i[other]), other, i[dim]);
    };
    tensor = tensor.transpose(dim, other - rank);
    array =
        tabulate(swapped(old.shape), old.dtype, [&](const Index& i) { return old[swapped(i)]; });
  } else if (choice == 1) {
    const int64_t start = choose.between(0, size / 2);
    const int64_t step = choose.between(1, 3);
    tensor = tensor.slice(dim, start, size, step);
    pick_along((size - start + step - 1) / step, [&](int64_t k) { return start + k * step; });
  } else if (choice == 2) {
    tensor = tensor.flip({dim});
    pick_along(size, [&](int64_t k) { return size - 1 - k; });
  } else if (choice == 3) {
    tensor = torch::cat({tensor, tensor}, dim);
    pick_along(2 * size, [&](int64_t k) { return k % size; });
  } else {
    // Move a dimension's whole size onto another: a view if the strides allow, or else a copy.
    array.shape[dim] = 1;
    array.shape[choose.between(0, rank - 1)] *= size;
    tensor = tensor.reshape(array.shape);
  }
}

TEST(Property, ChainsOfViewsKeepTheirElements) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(1, 4);
    Operand x = choose.operand(shape, choose.dtype());
    for (int step = 0; step < 4; ++step) rearrange(choose, x.tensor, x.array);
    return compare(x.tensor.contiguous(), x.array);
  });
}

TEST(Property, CopyConvertsBetweenAnyLayouts) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(0, 4);
    const Operand x = choose.operand(shape, choose.dtype(), /*may_overlap=*/false);
    // What a negative float becomes in uint8 is unspecified.
    const Kind highest = x.array.dtype == torch::kUInt8
                             ? Kind::kInteger
                             : std::max(kind_of(x.array.dtype), Kind::kFloating);
    const Shape source_shape = choose.broadcastable_to(shape);
    const Operand source = choose.operand(source_shape, choose.dtype(Kind::kBool, highest));
    const Array copied =
        tabulate(shape, x.array.dtype, [&](const Index& i) { return source.array[i]; });
    return check_write(x, copied, [&] { x.tensor.copy_(source.tensor); });
  });
}

// Indexing.

Shape shape_without_zeros(Chooser& choose, int64_t lowest_rank) {
  Shape shape = choose.shape(lowest_rank, 4);
  std::ranges::replace(shape, 0, 1);
  return shape;
}

TEST(Property, GatherAndScatterAddFollowTheirIndices) {
  for_all([](Chooser& choose) {
    const Shape shape = shape_without_zeros(choose, 1);
    const int64_t dim = choose.between(0, std::ssize(shape) - 1);
    const Shape index_shape = replaced(shape, dim, choose.between(1, 6));
    const Operand x = choose.operand(shape, choose.dtype(), /*may_overlap=*/false);
    const Operand source = choose.operand(index_shape, x.array.dtype);
    const Operand index = choose.indices(index_shape, 0, shape[dim] - 1);
    const auto target = [&](const Index& i) { return replaced(i, dim, whole(index.array[i])); };

    const Array gathered =
        tabulate(index_shape, x.array.dtype, [&](const Index& i) { return x.array[target(i)]; });
    const Mismatch mismatch =
        labelled("gather", compare(x.tensor.gather(dim, index.tensor), gathered));
    Array sums = x.array;
    for_each_index(index_shape, [&](const Index& i) {
      sums.values[sums.position(target(i))] += source.array[i];
    });
    return mismatch + labelled("scatter_add_", check_write(x, sums, [&] {
                                 x.tensor.scatter_add_(dim, index.tensor, source.tensor);
                               }));
  });
}

TEST(Property, MasksReadAndWriteInRowMajorOrder) {
  for_all([](Chooser& choose) {
    const Shape shape = choose.shape(1, 4);
    Operand x = choose.operand(shape, choose.dtype(), /*may_overlap=*/false);
    const Operand mask = choose.operand(shape, torch::kBool);
    Array chosen{{0}, x.array.dtype, {}};
    for_each_index(shape, [&](const Index& i) {
      if (mask.array[i] != 0.0) chosen.values.push_back(x.array[i]);
    });
    chosen.shape[0] = std::ssize(chosen.values);
    const Mismatch mismatch = labelled("index", compare(x.tensor.index({mask.tensor}), chosen));
    const Array filled = zip(x.array, mask.array, x.array.dtype,
                             [](Value old, Value hit) { return hit != 0.0 ? Value(1) : old; });
    return mismatch + labelled("index_put_", check_write(x, filled, [&] {
                                 x.tensor.index_put_({mask.tensor}, 1);
                               }));
  });
}

// As in NumPy, the index tensors' broadcast shape takes their place if they are neighbours, and
// otherwise comes first.
TEST(Property, IndexTensorsMixWithSlices) {
  for_all([](Chooser& choose) {
    const Shape shape = shape_without_zeros(choose, 2);
    const int64_t rank = std::ssize(shape);
    const int64_t first = choose.between(0, rank - 2);
    const int64_t second = choose.between(first + 1, rank - 1);
    const Operand x = choose.operand(shape, choose.dtype());
    const Shape picks = {choose.between(1, 3), choose.between(0, 4)};
    const Operand a = choose.indices(picks, -shape[first], shape[first] - 1);
    const Operand b = choose.indices({picks[1]}, -shape[second], shape[second] - 1);
    std::vector<torch::indexing::TensorIndex> indices(rank, torch::indexing::Slice());
    indices[first] = a.tensor;
    indices[second] = b.tensor;

    const int64_t place = second == first + 1 ? first : 0;
    Shape result_shape = shape;
    result_shape.erase(result_shape.begin() + second);
    result_shape.erase(result_shape.begin() + first);
    result_shape.insert(result_shape.begin() + place, picks.begin(), picks.end());
    const Array expected = tabulate(result_shape, x.array.dtype, [&](Index i) {
      const Index pick = {i[place], i[place + 1]};
      i.erase(i.begin() + place, i.begin() + place + 2);
      i.insert(i.begin() + first, (whole(a.array[pick]) + shape[first]) % shape[first]);
      i.insert(i.begin() + second, (whole(b.array[pick]) + shape[second]) % shape[second]);
      return x.array[i];
    });
    return compare(x.tensor.index(indices), expected);
  });
}

}  // namespace
}  // namespace naive
