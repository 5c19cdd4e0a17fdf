#include "tests/ops/table/families.h"

namespace table {

void add_warping_rows(Rows& /*rows*/) {}

}  // namespace table
