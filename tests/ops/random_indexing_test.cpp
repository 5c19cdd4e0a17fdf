#include <spoolgrad/spoolgrad.h>

#include <random>

#include "tests/ops/index_reference.h"
#include "tests/support/expect.h"

// Seeded mixes of every kind of index, for reading and writing, against a naive reference. All
// values are small whole numbers, so the comparisons are exact.

namespace spoolgrad::test {
namespace {

using indexing::TensorIndex;

constexpr int kCases = 2000;

Numbers numbers_of(const Tensor& tensor) { return tensor.detach().to_vector<int64_t>(); }

/// first, first + 1, ... in row-major order. Half of the time the strides are reversed, with gaps.
Tensor counting(const Numbers& sizes, int64_t first, std::mt19937& random) {
  Tensor plain = arange(first, first + product(sizes), kFloat64).view(sizes);
  if (random() % 2 == 0) return plain;
  Numbers reversed(sizes.rbegin(), sizes.rend());
  reversed.push_back(2);
  return zeros(reversed, kFloat64).select(-1, 1).numpy_T().copy_(plain);
}

TensorIndex to_index(const PlainIndex& index, std::mt19937& random) {
  const Numbers& values = index.values;
  if (index.kind == PlainIndex::kNone) return indexing::None;
  if (index.kind == PlainIndex::kEllipsis) return indexing::Ellipsis;
  if (index.kind == PlainIndex::kSlice) return indexing::Slice(values[0], values[1], values[2]);

  const bool variant = random() % 3 == 0;
  if (index.kind == PlainIndex::kBool && !variant) return values[0] != 0;
  if (index.kind == PlainIndex::kInteger && !variant) return values[0];
  const bool is_mask = index.kind == PlainIndex::kMask || index.kind == PlainIndex::kBool;
  const Tensor elements = tensor(values, kInt64).view(index.sizes);
  const Tensor strided = variant ? elements.numpy_T().contiguous().numpy_T() : elements;
  return strided.to(is_mask ? kBool : variant ? kInt32 : kInt64);
}

/// Calls `check(x, indices, positions, random)` for each case; x counts from 0.
template <class Check>
void for_each_case(uint32_t seed, const Check& check) {
  std::mt19937 random(seed);
  for (int i = 0; i < kCases && !testing::Test::HasFailure(); ++i) {
    // Waking threads for tiny kernels is slow on a busy machine, so only some cases do.
    const Threads threads(i % 32 == 0 ? 2 : 1);
    const IndexCase subject = random_index_case(random);
    SCOPED_TRACE(subject.python());
    std::vector<TensorIndex> indices;
    indices.reserve(subject.indices.size());
    for (const PlainIndex& index : subject.indices) indices.push_back(to_index(index, random));

    const Tensor x = counting(subject.sizes, 0, random);
    if (const auto positions = selected_positions(subject)) {
      check(x, indices, *positions, random);
    } else {
      EXPECT_ERROR(x.index(indices), "index", "broadcast");
    }
  }
}

TEST(RandomIndexing, Reads) {
  for_each_case(1, [](const Tensor& x, const std::vector<TensorIndex>& indices,
                      const Positions& positions, std::mt19937& random) {
    const Tensor leaf = x.detach().requires_grad_();
    const Tensor picked = leaf.index(indices);
    ASSERT_EQ(picked.sizes().vec(), positions.sizes);
    EXPECT_EQ(numbers_of(picked), positions.values);

    picked.backward(counting(positions.sizes, 1, random));
    Numbers grad(x.numel());
    for (int64_t i = 0; i < picked.numel(); ++i) grad[positions.values[i]] += 1 + i;
    EXPECT_EQ(numbers_of(leaf.grad()), grad);
  });
}

TEST(RandomIndexing, Writes) {
  for_each_case(2, [](const Tensor& x, const std::vector<TensorIndex>& indices,
                      const Positions& positions, std::mt19937& random) {
    const bool accumulate = random() % 2 == 0;
    SCOPED_TRACE(accumulate ? "+=" : "=");
    // The values have the last few dimensions of the selection, and are broadcast over the rest.
    const auto dropped = static_cast<int64_t>(random() % (positions.sizes.size() + 1));
    const Numbers value_sizes(positions.sizes.begin() + dropped, positions.sizes.end());
    const Tensor values = counting(value_sizes, 5000, random).detach().requires_grad_();
    const Tensor old = x.clone().requires_grad_();

    x.copy_(old).index_put_(indices, values, accumulate);
    x.backward(counting(x.sizes().vec(), 1, random));

    // For each element, the values that it ends up with; and its old value's share of the gradient.
    std::vector<Numbers> received(x.numel());
    Numbers expected = numbers_of(old);
    Numbers old_grad(x.numel());
    std::iota(old_grad.begin(), old_grad.end(), 1);
    for (int64_t i = 0; i < std::ssize(positions.values); ++i) {
      const int64_t position = positions.values[i];
      if (!accumulate) {
        received[position].clear();
        expected[position] = old_grad[position] = 0;
      }
      received[position].push_back(i % values.numel());
      expected[position] += 5000 + i % values.numel();
    }
    Numbers values_grad(values.numel());
    for (int64_t position = 0; position < x.numel(); ++position) {
      for (const int64_t value : received[position]) values_grad[value] += 1 + position;
    }

    EXPECT_EQ(numbers_of(x), expected);
    EXPECT_EQ(numbers_of(old.grad()), old_grad);
    EXPECT_EQ(numbers_of(values.grad()), values_grad);
  });
}

}  // namespace
}  // namespace spoolgrad::test
