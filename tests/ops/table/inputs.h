// The values of a case's inputs. They are computed here, from a hash of each element's position, so
// that libtorch and spoolgrad are given the same ones on every machine.
#pragma once

#include <cstdint>

#include "tests/ops/table/case.h"

namespace table {

// Well-mixed bits that depend on both arguments.
uint64_t scramble(uint64_t stream, uint64_t position);

// New, contiguous inputs for a case.
Tensors inputs_of(const Case& c);

// Uneven values in the shape and dtype of `model`, different for each `stream`.
Tensor uneven_like(const Tensor& model, uint64_t stream);

}  // namespace table
