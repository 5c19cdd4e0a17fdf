#include <gtest/gtest.h>
#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

constexpr int kLetters = 5;  // 'a' to 'e'
using Position = std::vector<int64_t>;

/// Where the element that `position` gives each letter lies in a contiguous tensor.
int64_t offset_of(const Tensor& tensor, const std::string& subscripts, const Position& position) {
  int64_t offset = 0;
  for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
    if (tensor.size(dim) > 1) offset += position[subscripts[dim] - 'a'] * tensor.stride(dim);
  }
  return offset;
}

/// A random equation of one to four operands, with repeated letters and broadcast sizes.
struct RandomEquation {
  explicit RandomEquation(std::mt19937& random) {
    const auto operands = 1 + random() % 4;
    for (size_t i = 0; i < operands; ++i) add_operand(random);
    for (char letter = 'a'; letter < 'a' + kLetters; ++letter) {
      if (text.find(letter) != std::string::npos && random() % 2 == 0) output += letter;
    }
    std::shuffle(output.begin(), output.end(), random);
    text += "->" + output;
  }

  void add_operand(std::mt19937& random) {
    const auto broadcast = static_cast<int64_t>(random() % 10);
    std::string subscripts;
    std::vector<int64_t> sizes;
    for (auto rank = random() % 4; rank > 0; --rank) {
      const auto letter = static_cast<int64_t>(random() % kLetters);
      subscripts += static_cast<char>('a' + letter);
      sizes.push_back(letter == broadcast ? 1 : 2 + letter % 2);
      extents[letter] = std::max(extents[letter], sizes.back());
    }
    text += (inputs.empty() ? "" : ",") + subscripts;
    inputs.push_back(subscripts);
    tensors.push_back(randint(-3, 4, sizes));
  }

  /// One product for each value of all the letters, added to its place in the result.
  Tensor by_definition() const {
    std::vector<int64_t> sizes;
    for (const char letter : output) sizes.push_back(extents[letter - 'a']);
    Tensor result = zeros(sizes, kInt64);
    Position position(kLetters, 0);
    for (int carry = 0; carry < kLetters;) {
      int64_t product = 1;
      for (size_t i = 0; i < tensors.size(); ++i) {
        product *= tensors[i].data_ptr<int64_t>()[offset_of(tensors[i], inputs[i], position)];
      }
      result.data_ptr<int64_t>()[offset_of(result, output, position)] += product;
      for (carry = 0; carry < kLetters && ++position[carry] == extents[carry]; ++carry) {
        position[carry] = 0;
      }
    }
    return result;
  }

  std::string text, output;
  std::vector<std::string> inputs;
  std::vector<Tensor> tensors;
  Position extents = Position(kLetters, 1);
};

TEST(Einsum, RandomEquationsMatchTheDefinition) {
  std::mt19937 random(1);
  for (int i = 0; i < 1000; ++i) {
    const RandomEquation equation(random);
    EXPECT_SAME_BITS(einsum(equation.text, equation.tensors), equation.by_definition())
        << equation.text;
  }
}

TEST(Einsum, APathChoosesTheOrderOfTheProducts) {
  // From the left the first product overflows; from the right nothing does.
  const std::vector<Tensor> factors = {full({1, 1}, 1e30), full({1, 1}, 1e30), full({1, 1}, 1e-30)};
  EXPECT_TRUE(isinf(einsum("ij,jk,kl", factors)).item<bool>());
  EXPECT_CLOSE(einsum("ij,jk,kl", factors, {1, 2, 0, 1}), full({1, 1}, 1e30));
  EXPECT_ERROR(einsum("ij,jk,kl", factors, {0, 1}), "einsum", "2 pairs");
  EXPECT_ERROR(einsum("ij,jk,kl", factors, {0, 1, 0, 2}), "einsum", "(0, 2)");
}

TEST(Einsum, ErrorsPointAtTheFault) {
  const Tensor a = ones({2, 3});
  EXPECT_ERROR(einsum("ij,jk", {a}), "einsum", "2 operands", "1 were given");
  EXPECT_ERROR(einsum("", {}), "einsum", "0 were given");
  EXPECT_ERROR(einsum("ijk", {a}), "\"ijk\"", "[2, 3]");
  EXPECT_ERROR(einsum("ij,jk", {a, a}), "subscript 'j'", "3 and 2");
  EXPECT_ERROR(einsum("...,...", {a, a.t()}), "of the ellipsis");
  EXPECT_ERROR(einsum("ii", {a}), "subscript 'i'", "2 and 3");
  EXPECT_ERROR(einsum("ij->k", {a}), "subscript 'k'", "no operand");
  EXPECT_ERROR(einsum("ij->ii", {a}), "subscript 'i'", "more than once");
  EXPECT_ERROR(einsum("i1", {a}), "unexpected '1'");
  EXPECT_ERROR(einsum("i..", {a}), "unexpected '.'");
  EXPECT_ERROR(einsum("...i...", {a}), "more than one ellipsis");
  EXPECT_ERROR(einsum("ij,ij", {a, a.to(kFloat64)}), "einsum", "float32 and float64");
  EXPECT_ERROR(einsum("ij,ij", {a, Tensor()}), "einsum", "undefined");
}

}  // namespace
}  // namespace spoolgrad
