#include <spoolgrad/autograd/backward.h>
#include <spoolgrad/ops/compare.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/operators.h>
#include <spoolgrad/ops/random.h>
#include <spoolgrad/ops/softmax.h>

#include <cmath>

#include "tests/support/expect.h"
#include "tests/support/special_values.h"

namespace spoolgrad {
namespace {

// Lengths on both sides of a register and of a tile, with lines adjacent and side by side.
TEST(Softmax, MatchesItsDefinitionAtAwkwardSizes) {
  manual_seed(1);
  for (const ScalarType dtype : {kFloat32, kFloat64}) {
    for (const int64_t length : {1, 2, 3, 7, 10, 16, 17, 32, 33, 48, 101}) {
      for (const int64_t inner : {1, 3, 35}) {
        SCOPED_TRACE(str(dtype, " length ", length, " inner ", inner));
        const Tensor x = randn({19, length, inner}, dtype).requires_grad_();
        const Tensor upstream = randn_like(x);
        const Tensor quotient = x.exp() / x.exp().sum(1, true);
        for (const auto& [fused, composed] :
             {std::pair(x.softmax(1), quotient), std::pair(x.log_softmax(1), quotient.log())}) {
          assert_close(fused, composed);
          const Tensor expected = autograd::grad({composed}, {x}, {upstream}, true)[0];
          for (const bool create_graph : {false, true}) {
            assert_close(autograd::grad({fused}, {x}, {upstream}, true, create_graph)[0], expected);
          }
        }
      }
    }
  }
}

TEST(Softmax, ARowDoesNotDependOnItsNeighbours) {
  manual_seed(2);
  for (const int64_t length : {2, 10, 40, 65, 700}) {
    const Tensor x = randn({21, length});
    x[3][1] = NAN;
    x[4][0] = kInf;
    const Tensor y = x.log_softmax(1);
    EXPECT_TRUE(y.narrow(0, 3, 2).isnan().all().item<bool>());
    for (const int64_t row : {0, 5, 20}) EXPECT_SAME_BITS(y[row], x[row].log_softmax(0));
    const Tensor probabilities = x.softmax(1);
    for (const int64_t row : {0, 5, 20}) EXPECT_SAME_BITS(probabilities[row], x[row].softmax(0));
  }
}

TEST(Softmax, MaskedElementsAreExactlyZero) {
  for (const int64_t repeats : {1, 16}) {
    const Tensor x = tensor({0.0F, -kInf, 1.0F}).repeat({repeats}).requires_grad_();
    const Tensor y = x.softmax(0);
    EXPECT_TRUE((y == 0).equal(x.isinf()));
    EXPECT_TRUE(x.log_softmax(0).isinf().equal(x.isinf()));
    y[0].backward();
    EXPECT_TRUE((x.grad() == 0).equal(x.isinf()));
  }
}

TEST(Softmax, SubtractsTheMaximumOnce) {
  EXPECT_CLOSE(tensor({1.0, 2.0, 3.0}).log_softmax(0), tensor({-2.407606, -1.407606, -0.407606}));
  EXPECT_CLOSE(full({4}, 1e9).log_softmax(0), full({4}, -std::log(4.0)));
  EXPECT_CLOSE(tensor({0.0, -1000.0}).log_softmax(0), tensor({0.0, -1000.0}));
}

TEST(Softmax, AVeryLongLineSumsToOne) {
  manual_seed(3);
  const Tensor x = rand({1'000'003, 2});
  assert_close(x.softmax(0).sum(0), ones({2}));
  assert_close(x.flatten().softmax(0).sum(), ones({}));
}

TEST(Softmax, BadArguments) {
  EXPECT_ERROR(arange(3).softmax(0), "softmax", "int64");
  EXPECT_ERROR(ones({2}).log_softmax(1), "log_softmax", "1");
  EXPECT_ERROR(softmax(Tensor(), 0), "softmax", "undefined");
  EXPECT_CLOSE(zeros({2}, kInt64).softmax(0, kFloat64), full({2}, 0.5, kFloat64));
}

}  // namespace
}  // namespace spoolgrad
