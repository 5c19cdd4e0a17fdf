#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>

namespace spoolgrad {

/// Whether two tensors have the same shape and the same values. NaN equals nothing.
bool equal(const Tensor& self, const Tensor& other);

/// Where the elements are equal, or finite with |self - other| <= atol + rtol * |other|.
Tensor isclose(const Tensor& self, const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
               bool equal_nan = false);
/// Whether isclose() holds everywhere.
bool allclose(const Tensor& self, const Tensor& other, double rtol = 1e-5, double atol = 1e-8,
              bool equal_nan = false);

namespace no_adl {

/// Throws an Error that says where and by how much, unless the tensors have one shape and dtype and
/// are close everywhere. A tolerance that is left out is torch.testing's for that dtype.
void assert_close(const Tensor& actual, const Tensor& expected,
                  std::optional<double> rtol = std::nullopt,
                  std::optional<double> atol = std::nullopt, bool equal_nan = false);

}  // namespace no_adl
}  // namespace spoolgrad
