#include "tests/ops/table/families.h"

namespace table {

void add_fft_rows(Rows& /*rows*/) {}

}  // namespace table
