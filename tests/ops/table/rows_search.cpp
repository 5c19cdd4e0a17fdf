#include "tests/ops/table/families.h"

namespace table {

void add_search_rows(Rows& /*rows*/) {}

}  // namespace table
