#include "tests/ops/table/families.h"

namespace table {

void add_sampling_rows(Rows& /*rows*/) {}

}  // namespace table
