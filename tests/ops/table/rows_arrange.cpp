#include "tests/ops/table/families.h"

namespace table {

void add_arrange_rows(Rows& /*rows*/) {}

}  // namespace table
