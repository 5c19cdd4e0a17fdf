#pragma once

#include <spoolgrad/nn/data/csv.h>

#include <string_view>

#include "nn/src/io/csv_rows.h"
#include "nn/src/io/csv_text.h"

namespace spoolgrad::detail::csv {

/// Where the table is in a text, and how it is divided.
struct Layout {
  /// The table's first row.
  Row first;
  bool has_header;
  /// The rows of values. With no header, they start with `first`.
  Rows body;
};

/// Works out the separator, the title and the header from the first rows of decoded text.
Layout find_layout(std::string_view text, const data::CsvOptions& options, const Source& source);

}  // namespace spoolgrad::detail::csv
