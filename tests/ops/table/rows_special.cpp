#include "tests/ops/table/families.h"

namespace table {

void add_special_rows(Rows& /*rows*/) {}

}  // namespace table
