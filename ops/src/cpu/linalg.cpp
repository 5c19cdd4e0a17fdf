#include "ops/src/kernels/linalg.h"

// Brings in Eigen's core without GCC's false warnings.
#include "ops/src/cpu/simd/packet.h"
// The rest of Eigen must follow it.
#include <Eigen/LU>
#include <complex>
#include <cstdint>

#include "core/src/dtypes.h"
#include "core/src/parallel.h"
#include "ops/src/cpu/loop.h"
#include "ops/src/kernels/run.h"

namespace spoolgrad::cpu {
namespace {

template <class T>
using Dense = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic>;

// The work of setting Eigen up for one matrix, in the units of parallel_for.
constexpr int64_t kSetUpCost = 1000;

template <class T>
void factor(const kernels::LuFactor& kernel, Pointers data) {
  const int64_t n = kernel.n;
  parallel_for_each(kernel.count, kSetUpCost + n * n * n, [&](int64_t item) {
    Eigen::Map<Dense<T>> matrix(data.get<T>(0) + item * n * n, n, n);
    // Given a Ref, Eigen factors in place.
    const Eigen::PartialPivLU<Eigen::Ref<Dense<T>>> lu(matrix);
    for (int64_t i = 0; i < n; ++i) {
      SPOOLGRAD_REQUIRE(matrix(i, i) != T(0), "linalg_solve",
                        kernel.count > 1 ? str("matrix ", item, " of A") : "A",
                        " is singular (pivot ", i, " is zero), so there is no unique solution");
      data.get<int32_t>(1)[item * n + i] = lu.permutationP().indices()[i];
    }
  });
}

template <class T>
void solve_one(int64_t n, int64_t columns, T* solution, const T* factors, const int32_t* rows,
               const T* right_side) {
  Eigen::Map<Dense<T>> x(solution, n, columns);
  const Eigen::Map<const Dense<T>> lu(factors, n, n);
  for (int64_t j = 0; j < columns; ++j) {
    for (int64_t i = 0; i < n; ++i) x(rows[i], j) = right_side[j * n + i];
  }
  lu.template triangularView<Eigen::UnitLower>().solveInPlace(x);
  lu.template triangularView<Eigen::Upper>().solveInPlace(x);
}

template <class T>
void solve(const kernels::LuSolve& kernel, Pointers data) {
  const LoopPlan& batch = kernel.batch;
  const int64_t cost = kSetUpCost + kernel.n * kernel.n * kernel.columns;
  detail::parallel_for(batch.numel, cost, [&](int64_t begin, int64_t end) {
    for_each_item(batch, begin, end, [&](const auto& offset) {
      solve_one(kernel.n, kernel.columns, data.get<T>(0) + offset(0), data.get<T>(1) + offset(1),
                data.get<int32_t>(2) + offset(2), data.get<T>(3) + offset(3));
    });
  });
}

}  // namespace

template <>
void run(const kernels::LuFactor& kernel, Pointers data) {
  detail::dispatch<double, std::complex<double>>(
      "linalg_solve", kernel.dtype,
      [&]<class T>(std::type_identity<T>) { factor<T>(kernel, data); });
}

template <>
void run(const kernels::LuSolve& kernel, Pointers data) {
  detail::dispatch<double, std::complex<double>>(
      "linalg_solve", kernel.dtype,
      [&]<class T>(std::type_identity<T>) { solve<T>(kernel, data); });
}

}  // namespace spoolgrad::cpu
