#include "tests/ops/table/families.h"

namespace table {

void add_volumes_rows(Rows& /*rows*/) {}

}  // namespace table
