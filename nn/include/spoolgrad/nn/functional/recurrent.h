#pragma once

#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <optional>
#include <tuple>

// The recurrent layers as plain functions. As in libtorch, they are not in nn::functional.

namespace spoolgrad {

/// What LSTM computes: the output, the last hidden state and the last cell. `hx` is the first
/// hidden state and cell, and `params` is in the order of LSTM's all_weights().
std::tuple<Tensor, Tensor, Tensor> lstm(const Tensor& input, TensorList hx, TensorList params,
                                        bool has_biases, int64_t num_layers, double dropout,
                                        bool train, bool bidirectional, bool batch_first);

/// What GRU computes: the output and the last hidden state.
std::tuple<Tensor, Tensor> gru(const Tensor& input, const Tensor& hx, TensorList params,
                               bool has_biases, int64_t num_layers, double dropout, bool train,
                               bool bidirectional, bool batch_first);

}  // namespace spoolgrad
