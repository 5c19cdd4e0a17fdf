// The functions of the namespace cpu that are no templates, and that other code calls.

#include "ops/src/kernels/chosen_set.h"

#include "ops/src/cpu/convert.h"
#include "ops/src/kernels/convolution.h"
#include "ops/src/kernels/fused_run.h"
#include "ops/src/kernels/matrix.h"

SPOOLGRAD_CALLS_CHOSEN_SET(cpu::ConvertRun converter(ScalarType to, ScalarType from),
                           converter(to, from))
SPOOLGRAD_CALLS_CHOSEN_SET(std::optional<kernels::FlatLoop> as_flat_loop(const kernels::Map& map),
                           as_flat_loop(map))
SPOOLGRAD_CALLS_CHOSEN_SET(std::optional<kernels::FlatLoop> as_flat_loop(const kernels::Copy& copy),
                           as_flat_loop(copy))
SPOOLGRAD_CALLS_CHOSEN_SET(int64_t element_cost(const kernels::Map& map), element_cost(map))
SPOOLGRAD_CALLS_CHOSEN_SET(int64_t scratch_size(const kernels::Convolution& convolution),
                           scratch_size(convolution))
SPOOLGRAD_CALLS_CHOSEN_SET(bool transposes_b(const kernels::MatrixProduct& product,
                                             bool has_addend),
                           transposes_b(product, has_addend))
SPOOLGRAD_CALLS_CHOSEN_SET(bool reduces_rows(const kernels::Reduce& reduce), reduces_rows(reduce))
SPOOLGRAD_CALLS_CHOSEN_SET(bool sums_everything(const kernels::Reduce& reduce),
                           sums_everything(reduce))
SPOOLGRAD_CALLS_CHOSEN_SET(void sum_of_run(const kernels::Reduce& reduce, detail::Pointers data,
                                           const kernels::FusedRun& run,
                                           kernels::FusedRun::Place terms),
                           sum_of_run(reduce, data, run, terms))
