// Reads the rows twice: to learn what each column holds, and then to fill the tensor.

#include <spoolgrad/nn/data/csv.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <array>
#include <limits>
#include <unordered_map>

#include "nn/src/io/csv_cell.h"
#include "nn/src/io/csv_layout.h"
#include "nn/src/io/input_file.h"

namespace spoolgrad::detail::csv {
namespace {

using data::CsvOptions;
using data::Table;

/// float32 holds every whole number up to this.
constexpr size_t kMostLabels = 1 << 24;
constexpr const char* kReadAsText = "name the column in the option text_columns";

struct Column {
  size_t position = 0;
  std::string name;
  /// Amounts count as numbers.
  int64_t numbers = 0;
  int64_t texts = 0;
  /// The first cell of each Kind. Its text is empty if there is none.
  std::array<Cell, static_cast<size_t>(Kind::kWithEither) + 1> firsts;

  bool declared_text = false;
  bool is_text = false;
  char decimal = '.';
  /// The labels, numbered as they come.
  std::unordered_map<std::string, size_t> codes;

  const Cell& first(Kind kind) const { return firsts[static_cast<size_t>(kind)]; }
  bool has(Kind kind) const { return !first(kind).text.empty(); }

  void count(const Cell& cell, Kind kind) {
    if (!has(kind)) firsts[static_cast<size_t>(kind)] = cell;
    numbers += is_number(kind) || kind == Kind::kAmount ? 1 : 0;
    texts += kind == Kind::kText ? 1 : 0;
  }
};

std::string listed(const std::vector<std::string>& names) {
  constexpr size_t kMostNames = 100;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMostNames); ++i) {
    list += (i > 0 ? ", " : "") + excerpt(names[i]);
  }
  return names.size() > kMostNames ? str(list, " and ", names.size() - kMostNames, " more") : list;
}

class Reader {
 public:
  Reader(std::string_view text, const CsvOptions& options, const Source& source)
      : options_(options), source_(source), layout_(find_layout(text, options, source)) {}

  Table read() {
    survey();
    Table table;
    table.columns = name_columns();
    for (Column& column : columns_) choose_type(column);
    choose_decimal_marks();
    table.values = empty({rows_, static_cast<int64_t>(columns_.size())}, kFloat32);
    auto* const values = table.values.data_ptr<float>();
    fill(values);
    for (size_t i = 0; i < columns_.size(); ++i) {
      table.labels.push_back(sort_labels(columns_[i], values, i));
    }
    return table;
  }

 private:
  template <class... Pieces>
  [[noreturn]] void reject(const Column& column, const Cell& cell, const Pieces&... pieces) const {
    source_.reject_at(cell.line, column.position, excerpt(cell.text), " in ", excerpt(column.name),
                      " ", pieces...);
  }

  [[noreturn]] void reject_ragged(int64_t line, size_t cells, size_t expected) const {
    source_.reject_at(line, std::min(cells, expected), "this row has ", cells,
                      " cells, and the table has ", expected, " columns; ",
                      cells < expected ? "add the missing cells or remove the row"
                                       : "put quotes around a cell that holds the separator",
                      ", or set the option separator or skip_rows");
  }

  [[noreturn]] void reject_word(const Column& column) const {
    reject(column, column.first(Kind::kText), "is not a number, as others in its column are; ",
           "correct it, add it to the option missing, or ", kReadAsText);
  }

  /// Counts the rows and the kinds of cells, and checks that the table is a rectangle.
  void survey() {
    const Row& first = layout_.first;
    columns_.resize(first.filled);
    size_t fewest_cells = first.cells.size();
    int64_t line_of_fewest = first.line();
    Row row;
    for (Rows rows = layout_.body; rows.next(row); ++rows_) {
      if (row.fault != nullptr) source_.reject_at(row.cells.back().line, row.filled - 1, row.fault);
      if (row.filled > first.cells.size()) reject_ragged(row.line(), row.filled, columns_.size());
      if (row.filled > columns_.size()) columns_.resize(row.filled);
      if (row.cells.size() < fewest_cells) {
        fewest_cells = row.cells.size();
        line_of_fewest = row.line();
      }
      if (fewest_cells < columns_.size()) {
        reject_ragged(line_of_fewest, fewest_cells, columns_.size());
      }
      for (size_t i = 0; i < row.filled; ++i) {
        columns_[i].count(row.cells[i], kind_of(row.cells[i].text, options_));
      }
    }
  }

  /// Also drops the empty columns to the left of the table.
  std::vector<std::string> name_columns() {
    for (size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].position = i;
      if (layout_.has_header) columns_[i].name = layout_.first.cells[i].unescaped();
    }
    const auto is_used = [](const Column& column) {
      return !column.name.empty() ||
             std::ranges::any_of(column.firsts, [](const Cell& c) { return !c.text.empty(); });
    };
    columns_.erase(columns_.begin(), std::ranges::find_if(columns_, is_used));

    std::vector<std::string> names;
    for (Column& column : columns_) {
      if (column.name.empty()) column.name = "column_" + std::to_string(names.size() + 1);
      column.declared_text = std::ranges::count(options_.text_columns(), column.name) > 0;
      names.push_back(column.name);
    }
    for (const std::string& name : options_.text_columns()) {
      if (std::ranges::count(names, name) > 0) continue;
      source_.reject("has no column ", excerpt(name),
                     ", which the option text_columns names; it has ", listed(names));
    }
    return names;
  }

  void choose_type(Column& column) const {
    column.is_text = column.declared_text || column.texts > 0;
    if (column.declared_text) return;
    if (!column.is_text) {
      if (!options_.separator()) {
        check_is_one_cell(column, column.first(Kind::kWhole));
        check_is_one_cell(column, column.first(Kind::kWithPoint));
      }
      if (!column.has(Kind::kAmount)) return;
      reject(column, column.first(Kind::kAmount),
             "is not a plain number; save it without its sign or unit, or ", kReadAsText);
    }
    if (column.numbers >= column.texts) reject_word(column);
    check_is_one_cell(column, column.first(Kind::kText));
  }

  /// A lone column may be a table with spaces between its cells: "170 120" need not be 170,120.
  void check_is_one_cell(const Column& column, const Cell& cell) const {
    if (columns_.size() == 1 && !cell.quoted && cell.text.find(' ') != std::string_view::npos &&
        cell.text.find_first_not_of("0123456789.+-eE ") == std::string_view::npos) {
      reject(column, cell, "looks like several numbers; set the option separator to a space, or ",
             column.is_text ? kReadAsText : "to ';' if it is one number");
    }
  }

  /// A column's own numbers tell its mark. Where they do not, those of the other columns may.
  void choose_decimal_marks() {
    const auto any_has = [&](Kind kind) {
      return std::ranges::any_of(columns_,
                                 [&](const Column& c) { return !c.is_text && c.has(kind); });
    };
    const bool has_points = any_has(Kind::kWithPoint);
    const bool has_commas = any_has(Kind::kWithComma);
    const bool comma_separates = layout_.body.separator() == ',';
    for (Column& column : columns_) {
      if (column.is_text) continue;
      const Cell& point = column.first(Kind::kWithPoint);
      const Cell& comma = column.first(Kind::kWithComma);
      const Cell& either = column.first(Kind::kWithEither);
      if (const std::optional<char> given = options_.decimal()) {
        column.decimal = *given;
        const Cell& other = *given == '.' ? comma : point;
        if (other.text.empty()) continue;
        reject(column, other, "is not a number with the decimal mark '", *given,
               "'; correct it, or change the option decimal");
      } else if (!point.text.empty() && !comma.text.empty()) {
        const auto [earlier, later] = point.line < comma.line ? std::pair(point, comma)  //
                                                              : std::pair(comma, point);
        reject(column, later, "has another decimal mark than ", excerpt(earlier.text), " on line ",
               earlier.line, "; write both alike, or ", kReadAsText);
      } else if (!point.text.empty() || !comma.text.empty() || either.text.empty()) {
        column.decimal = comma.text.empty() ? '.' : ',';
      } else {
        // Between commas, a bare 1.234 is what it seems.
        const bool for_point =
            has_points || (comma_separates && either.text.find('.') != std::string_view::npos);
        if (for_point == has_commas) {
          reject(column, either,
                 "could have decimals or thousands; set the option decimal to '.' or ','");
        }
        column.decimal = for_point ? '.' : ',';
      }
    }
  }

  float value_of(Column& column, const Cell& cell) const {
    // Most columns hold nothing but numbers, and need no second look at each.
    const bool is_plain = !column.is_text && !cell.text.empty() && !column.has(Kind::kMissing) &&
                          !column.has(Kind::kPlaceholder);
    const Kind kind = is_plain ? Kind::kWhole : kind_of(cell.text, options_);
    if (kind == Kind::kMissing || (kind == Kind::kPlaceholder && !column.is_text)) {
      return std::numeric_limits<float>::quiet_NaN();
    }
    if (column.is_text) {
      const size_t code =
          column.codes.try_emplace(cell.unescaped(), column.codes.size()).first->second;
      if (code >= kMostLabels) reject(column, cell, "is one label more than float32 can number");
      return static_cast<float>(code);
    }
    const std::optional<float> value = to_float(cell.text, column.decimal);
    if (value) return *value;
    reject(column, cell, "is beyond float32, which holds sizes from 1e-45 to 3e38; rescale it, or ",
           kReadAsText);
  }

  /// The sums under a table would pass for one more example.
  void check_is_no_total(const Row& last) const {
    const Column& column = columns_[0];
    const Cell& cell = last.cells[column.position];
    if (rows_ < 3 || column.declared_text || !names_a_total(cell.text)) return;
    if (column.codes.contains(cell.unescaped())) return;
    reject(column, cell, "looks like a row of totals; remove the row, or ", kReadAsText);
  }

  void fill(float* values) {
    Row row;
    Rows rows = layout_.body;
    for (int64_t left = rows_; rows.next(row); --left) {
      if (left == 1) check_is_no_total(row);
      for (Column& column : columns_) *values++ = value_of(column, row.cells[column.position]);
    }
  }

  /// Renumbers a column's labels in sorted order, so that the order of the rows does not matter.
  std::vector<std::string> sort_labels(const Column& column, float* values, size_t index) const {
    if (!column.is_text) return {};
    std::vector<std::pair<std::string_view, size_t>> sorted(column.codes.begin(),
                                                            column.codes.end());
    std::ranges::sort(sorted);
    std::vector<std::string> labels;
    std::vector<float> new_codes(sorted.size());
    size_t numbers = 0;
    for (const auto& [label, code] : sorted) {
      new_codes[code] = static_cast<float>(labels.size());
      labels.emplace_back(label);
      numbers += is_number(kind_of(label, options_)) ? 1 : 0;
    }
    // One word in most rows, such as "unknown", does not make the numbers among it labels.
    if (!column.declared_text && 2 * numbers >= labels.size()) reject_word(column);
    for (int64_t row = 0; row < rows_; ++row) {
      float& value = values[row * columns_.size() + index];
      if (value >= 0) value = new_codes[static_cast<size_t>(value)];
    }
    return labels;
  }

  const CsvOptions& options_;
  const Source& source_;
  Layout layout_;
  std::vector<Column> columns_;
  int64_t rows_ = 0;
};

std::string content_of(const std::string& path) {
  InputFile file("read_csv", path);
  std::string bytes;
  std::array<char, 1 << 14> block;
  while (const size_t count = file.read_some(block.data(), block.size())) {
    bytes.append(block.data(), count);
  }
  return bytes;
}

void check(const char* operation, const CsvOptions& options) {
  const char separator = options.separator().value_or(',');
  SPOOLGRAD_CHECK(separator == '\t' || (separator >= ' ' && separator <= '~' && separator != '"'),
                  operation, ": separator must be a tab or printable ASCII other than a quote");
  const char decimal = options.decimal().value_or('.');
  SPOOLGRAD_CHECK(decimal == '.' || decimal == ',', operation, ": decimal must be '.' or ','");
  const int64_t skip_rows = options.skip_rows().value_or(0);
  SPOOLGRAD_CHECK(skip_rows >= 0, operation, ": skip_rows must not be negative, but is ",
                  skip_rows);
}

}  // namespace
}  // namespace spoolgrad::detail::csv

namespace spoolgrad::data {

namespace csv = detail::csv;

int64_t Table::index_of(std::string_view name) const {
  const auto count = std::ranges::count(columns, name);
  SPOOLGRAD_CHECK(count > 0, "the table has no column ", detail::excerpt(name),
                  "; its columns are ", csv::listed(columns));
  SPOOLGRAD_CHECK(count == 1, "the table has ", count, " columns called ", detail::excerpt(name),
                  "; give them different names");
  return std::ranges::find(columns, name) - columns.begin();
}

Table read_csv(const std::string& path, const CsvOptions& options) {
  csv::check("read_csv", options);
  const csv::Source source{"read_csv: '" + path + "'"};
  const std::string text = csv::decode(csv::content_of(path), source);
  return csv::Reader(text, options, source).read();
}

Table parse_csv(std::string_view bytes, const CsvOptions& options) {
  csv::check("parse_csv", options);
  const csv::Source source{"parse_csv: the text"};
  const std::string text = csv::decode(bytes, source);
  return csv::Reader(text, options, source).read();
}

}  // namespace spoolgrad::data
