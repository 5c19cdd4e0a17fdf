#pragma once

#include <spoolgrad/nn/data/csv.h>

#include "nn/src/formats/csv/csv_text.h"

namespace spoolgrad::detail::csv {

/// Where the table is in a text, and how it is divided.
struct Layout {
  char separator;
  Row first;
  bool has_header;
  /// The rows of values. With no header, they start with `first`.
  std::string_view body;
};

Layout find_layout(const Source& source, const data::CsvOptions& options);

}  // namespace spoolgrad::detail::csv
