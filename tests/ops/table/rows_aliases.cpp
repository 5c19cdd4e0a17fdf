#include "tests/ops/table/families.h"

namespace table {

void add_aliases_rows(Rows& /*rows*/) {}

}  // namespace table
