#include <spoolgrad/nn/modules/attention.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/join.h>

#include <cmath>
#include <ostream>

#include "nn/src/modules/fixed_options.h"

namespace spoolgrad::nn {
namespace {

auto fixed_options(const PositionalEncodingOptions& options) {
  return std::array{SPOOLGRAD_FIXED(d_model), SPOOLGRAD_FIXED(max_len)};
}

}  // namespace

Tensor functional::positional_encoding(int64_t length, int64_t d_model, TensorOptions options) {
  SPOOLGRAD_REQUIRE(length >= 0 && d_model > 0, "positional_encoding", "there are no ", length,
                    " positions of width ", d_model,
                    "; the length cannot be negative, and the width must be positive");
  SPOOLGRAD_REQUIRE(isFloatingType(options.dtype()), "positional_encoding", options.dtype(),
                    " cannot hold a sine; pass a floating dtype");
  // In float32, an angle of several thousand would be off by 0.0002.
  const TensorOptions exact = TensorOptions(kFloat64).device(options.device());
  const Tensor frequencies = arange(0, d_model, 2, exact).mul(-std::log(10000.0) / d_model).exp();
  const Tensor angles = arange(length, exact).outer(frequencies);
  // An odd width drops the last cosine.
  const Tensor table = stack({angles.sin(), angles.cos()}, 2).flatten(1).narrow(1, 0, d_model);
  return table.to(options.dtype()).contiguous().detach().requires_grad_(options.requires_grad());
}

PositionalEncodingImpl::PositionalEncodingImpl(int64_t d_model, int64_t max_len)
    : PositionalEncodingImpl(PositionalEncodingOptions(d_model).max_len(max_len)) {}

PositionalEncodingImpl::PositionalEncodingImpl(const PositionalEncodingOptions& chosen)
    : options(chosen) {
  PositionalEncodingImpl::reset();
}

Tensor PositionalEncodingImpl::forward(const Tensor& input) {
  return run_forward(input, [&] {
    check_fixed(*this, built_options_, fixed_options(options));
    const IntArrayRef sizes = input.impl("PositionalEncoding").sizes;
    const bool batch_last = sizes.size() == 3 && !options.batch_first();
    SPOOLGRAD_REQUIRE((sizes.size() == 2 || sizes.size() == 3) && sizes.back() == table.size(1),
                      "PositionalEncoding", "the input is ", sizes, " but must be ",
                      options.batch_first() ? "[batch, length, " : "[length, batch, ",
                      table.size(1), "], with or without the batch");
    const int64_t length = input.size(batch_last ? 0 : -2);
    SPOOLGRAD_REQUIRE(length <= table.size(0), "PositionalEncoding", "the input ", sizes, " has ",
                      length, " positions but max_len is ", table.size(0), "; raise max_len");
    const Tensor rows = table.narrow(0, 0, length);
    return input.add(batch_last ? rows.unsqueeze(1) : rows);
  });
}

void PositionalEncodingImpl::reset() {
  table = register_buffer("table",
                          functional::positional_encoding(options.max_len(), options.d_model()),
                          /*persistent=*/false);
  built_options_ = values_of(fixed_options(options));
}

void PositionalEncodingImpl::pretty_print(std::ostream& out) const {
  out << str("PositionalEncoding(d_model=", options.d_model(), ", max_len=", options.max_len(),
             ", batch_first=", std::boolalpha, options.batch_first(), ")");
}

}  // namespace spoolgrad::nn
