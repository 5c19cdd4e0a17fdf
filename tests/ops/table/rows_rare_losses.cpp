#include "tests/ops/table/families.h"

namespace table {

void add_rare_losses_rows(Rows& /*rows*/) {}

}  // namespace table
