#include <spoolgrad/nn/data/datasets.h>
#include <spoolgrad/nn/data/sources.h>
#include <spoolgrad/ops/join.h>

namespace spoolgrad::data::datasets {
namespace {

/// Unlike an index of a tensor, one of a dataset does not count from the back.
Tensor row_of(const char* dataset, const Tensor& rows, size_t index) {
  SPOOLGRAD_REQUIRE(index < static_cast<size_t>(rows.size(0)), dataset, "index ",
                    static_cast<ptrdiff_t>(index), " is out of range for ", rows.size(0),
                    " examples");
  return rows.select(0, static_cast<ptrdiff_t>(index));
}

}  // namespace

TensorDataset::TensorDataset(Tensor rows) : tensor(std::move(rows)) {
  SPOOLGRAD_REQUIRE(!tensor.impl("TensorDataset").sizes.empty(), "TensorDataset",
                    "a 0-dim tensor has no rows");
}

TensorDataset::TensorDataset(const std::vector<Tensor>& rows) : TensorDataset(stack(rows)) {}

TensorExample TensorDataset::get(size_t index) { return row_of("TensorDataset", tensor, index); }

std::optional<size_t> TensorDataset::size() const { return tensor.size(0); }

Example<> MNIST::get(size_t index) {
  return {row_of("MNIST", images(), index), row_of("MNIST", targets(), index)};
}

std::optional<size_t> MNIST::size() const { return images().size(0); }

}  // namespace spoolgrad::data::datasets
