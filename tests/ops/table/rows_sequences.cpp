#include "tests/ops/table/families.h"

namespace table {

void add_sequences_rows(Rows& /*rows*/) {}

}  // namespace table
