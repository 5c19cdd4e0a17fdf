#include "tests/ops/table/families.h"

namespace table {

void add_linalg_rows(Rows& /*rows*/) {}

}  // namespace table
