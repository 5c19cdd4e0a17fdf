#include <spoolgrad/eigen/eigen.h>

#include <complex>
#include <utility>

#include "tests/support/expect.h"

namespace spoolgrad {
namespace {

template <class Dense>
constexpr bool kAccepted = requires {
  from_eigen(std::declval<Dense>());
};

static_assert(kAccepted<Eigen::MatrixXf&> && kAccepted<const Eigen::MatrixXf&>);
static_assert(kAccepted<Eigen::Map<Eigen::MatrixXf>> && kAccepted<Eigen::Block<Eigen::MatrixXf>>);
static_assert(!kAccepted<Eigen::MatrixXf> && !kAccepted<const Eigen::Array33d>);
static_assert(!kAccepted<Eigen::Ref<const Eigen::MatrixXf>>);
static_assert(!kAccepted<decltype(Eigen::MatrixXf() + Eigen::MatrixXf())>);

TEST(AsEigen, SharesTheElements) {
  const Tensor x = arange(6.0).view({2, 3});
  auto map = as_eigen<float>(x);
  ASSERT_EQ(map.rows(), 2);
  ASSERT_EQ(map.cols(), 3);
  map.row(1) *= 10;
  EXPECT_CLOSE(x, tensor({{0.0, 1.0, 2.0}, {30.0, 40.0, 50.0}}));
}

TEST(AsEigen, FollowsAnyStrides) {
  const Tensor base = arange(24.0).view({4, 6});
  for (const Tensor& x : {base.t(), base.slice(0, 1, 4, 2).slice(1, 1, 6, 2),
                          base[1].expand({3, 6}), base.slice(1, 2, 3).expand({4, 2})}) {
    detail::EigenRows<float> copy = as_eigen<const float>(x);
    EXPECT_CLOSE(from_eigen(copy), x);
  }
}

TEST(AsEigen, ShowsAVectorAsAColumn) {
  const Tensor base = arange(6).view({3, 2});
  const auto column = as_eigen<int64_t>(base.select(1, 1));
  ASSERT_EQ(column.rows(), 3);
  ASSERT_EQ(column.cols(), 1);
  EXPECT_EQ(column(2, 0), 5);
  EXPECT_EQ(column.sum(), 9);
}

TEST(AsEigen, RefusesWhatEigenCannotShow) {
  EXPECT_ERROR(as_eigen<float>(Tensor()), "as_eigen", "undefined");
  EXPECT_ERROR(as_eigen<float>(zeros({2, 3, 4})), "as_eigen", "[2, 3, 4]");
  EXPECT_ERROR(as_eigen<double>(zeros({2})), "as_eigen", "float64", "float32");
}

TEST(FromEigen, SharesAColumnMajorMatrix) {
  Eigen::MatrixXd matrix(2, 3);
  matrix << 1, 2, 3, 4, 5, 6;
  const Tensor x = from_eigen(matrix);
  EXPECT_CLOSE(x, tensor({{1, 2, 3}, {4, 5, 6}}, kFloat64));
  x[0].fill_(9);
  EXPECT_EQ(matrix(0, 2), 9);
  EXPECT_EQ(matrix(1, 0), 4);
}

TEST(FromEigen, TakesBlocksRowsAndTransposes) {
  Eigen::Matrix3i matrix;
  matrix << 1, 2, 3, 4, 5, 6, 7, 8, 9;
  EXPECT_CLOSE(from_eigen(matrix.block(1, 1, 2, 2)), tensor({{5, 6}, {8, 9}}, kInt32));
  EXPECT_CLOSE(from_eigen(matrix.row(1)), tensor({4, 5, 6}, kInt32));
  EXPECT_CLOSE(from_eigen(matrix.col(1)), tensor({2, 5, 8}, kInt32));
  EXPECT_CLOSE(from_eigen(matrix.diagonal()), tensor({1, 5, 9}, kInt32));
  EXPECT_CLOSE(from_eigen(matrix.transpose()), from_eigen(matrix).t());
}

TEST(FromEigen, TakesComplexAndEmptyMatrices) {
  Eigen::Vector2cf numbers(std::complex<float>(1, 2), std::complex<float>(3, 4));
  EXPECT_CLOSE(from_eigen(numbers), complex(tensor({1.0, 3.0}), tensor({2.0, 4.0})));
  Eigen::MatrixXf nothing(0, 3);
  EXPECT_CLOSE(from_eigen(nothing), empty({0, 3}));
}

TEST(FromEigen, UndoesAsEigen) {
  const Tensor x = arange(12.0).view({3, 4}).slice(1, 1, 4, 2).t();
  const Tensor back = from_eigen(as_eigen<float>(x));
  EXPECT_EQ(back.data_ptr(), x.data_ptr());
  EXPECT_EQ(back.sizes(), x.sizes());
  EXPECT_EQ(back.strides(), x.strides());
}

}  // namespace
}  // namespace spoolgrad
