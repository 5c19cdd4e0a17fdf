#pragma once

#include <spoolgrad/core/tensor.h>

#include <optional>

namespace spoolgrad {

/// exp(self), scaled to sum to 1 along `dim`. An element of -inf gives exactly 0.
Tensor softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype = std::nullopt);
Tensor& softmax_out(Tensor& out, const Tensor& self, int64_t dim,
                    std::optional<ScalarType> dtype = std::nullopt);

/// log(softmax(self)), finite even where the softmax rounds to 0.
Tensor log_softmax(const Tensor& self, int64_t dim, std::optional<ScalarType> dtype = std::nullopt);
Tensor& log_softmax_out(Tensor& out, const Tensor& self, int64_t dim,
                        std::optional<ScalarType> dtype = std::nullopt);

}  // namespace spoolgrad
