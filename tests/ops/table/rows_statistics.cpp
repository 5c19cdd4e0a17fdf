#include "tests/ops/table/families.h"

namespace table {

void add_statistics_rows(Rows& /*rows*/) {}

}  // namespace table
