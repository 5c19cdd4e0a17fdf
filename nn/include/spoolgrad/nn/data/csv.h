#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/options.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace spoolgrad::data {

/// Settles what a CSV file leaves open. What is not set is worked out from the file.
struct CsvOptions {
  /// The encoding of the bytes, by its name in iconv, such as "windows-1251" or "UTF-16".
  SPOOLGRAD_ARG(std::string, encoding) = "UTF-8";
  /// What stands between cells. ',', ';', '\t' and '|' are found; ' ' means any run of spaces.
  SPOOLGRAD_ARG(std::optional<char>, separator);
  /// '.' or ','. The other one may group thousands.
  SPOOLGRAD_ARG(std::optional<char>, decimal);
  /// Whether the first row names the columns.
  SPOOLGRAD_ARG(std::optional<bool>, header);
  /// How many lines of the file stand above the table, blank ones included.
  SPOOLGRAD_ARG(std::optional<int64_t>, skip_rows);
  /// The names of columns to read as text, even where they hold numbers.
  SPOOLGRAD_ARG(std::vector<std::string>, text_columns);
  /// What stands for a missing value in any column, besides an empty cell. If not set, NA, NULL and
  /// the like do, among numbers alone.
  SPOOLGRAD_ARG(std::optional<std::vector<std::string>>, missing);
  /// The dtype of the values: kFloat32 or kFloat64. Numbers are then rounded to it.
  SPOOLGRAD_ARG(std::optional<ScalarType>, dtype);
};

/// The content of a CSV file. All its text is UTF-8.
struct Table {
  /// The names. A third column that has none is called "column_3".
  std::vector<std::string> columns;
  /// [rows, columns] of float32, or of float64 if float32 would merge ids or times. A missing
  /// value is NaN, and a text is its position in `labels`.
  Tensor values;
  /// For each column its different texts, sorted. A column of numbers has none.
  std::vector<std::vector<std::string>> labels;

  /// The position of the column of this name, in another letter case if need be. If there is none,
  /// the Error lists the names.
  int64_t index_of(std::string_view name) const;
};

/// Reads a table as people and spreadsheets save it, whatever the locale. What is ambiguous or
/// malformed throws an Error with the line, the column and the remedy.
Table read_csv(const std::string& path, const CsvOptions& options = {});

/// The same, for the bytes of a file that are already in memory.
Table parse_csv(std::string_view bytes, const CsvOptions& options = {});

}  // namespace spoolgrad::data
