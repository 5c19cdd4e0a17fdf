// Any bytes give an Error or a table that holds together. The input's length picks the options.

#include <spoolgrad/nn/data/csv.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

namespace {

using namespace spoolgrad;

data::CsvOptions options_for(size_t choice) {
  data::CsvOptions options;
  if (choice % 3 == 1) options.separator(",; \t"[choice / 3 % 4]);
  if (choice % 5 == 1) options.decimal(".,"[choice / 5 % 2]);
  if (choice % 7 < 2) options.header(choice % 7 == 0);
  if (choice % 11 < 3) options.skip_rows(choice % 11);
  if (choice % 13 == 1) options.text_columns({"column_1"});
  if (choice % 17 == 1) options.missing(std::vector<std::string>{"0", "x"});
  if (choice % 19 < 2) options.encoding(choice % 19 == 0 ? "UTF-16" : "windows-1251");
  if (choice % 23 < 2) options.dtype(choice % 23 == 0 ? kFloat32 : kFloat64);
  return options;
}

bool holds_together(const data::Table& table, size_t bytes) {
  const size_t width = table.columns.size();
  const auto count = static_cast<size_t>(table.values.numel());
  if (width == 0 || table.labels.size() != width || count > bytes) return false;
  if (static_cast<size_t>(table.values.size(1)) != width) return false;
  const std::vector<double> values = table.values.to_vector<double>();
  for (size_t i = 0; i < count; ++i) {
    const auto labels = static_cast<double>(table.labels[i % width].size());
    if (labels > 0 && !std::isnan(values[i]) && (values[i] < 0 || values[i] >= labels))
      return false;
  }
  return std::all_of(table.labels.begin(), table.labels.end(), [](const auto& labels) {
    return std::is_sorted(labels.begin(), labels.end());
  });
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t count) {
  data::Table table;
  try {
    table = data::parse_csv({reinterpret_cast<const char*>(bytes), count}, options_for(count));
  } catch (const Error&) {
    return 0;
  }
  if (!holds_together(table, count)) std::abort();
  return 0;
}
