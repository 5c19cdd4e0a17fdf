// Reads the rows twice: to learn what each column holds, and then to fill the tensor.

#include <spoolgrad/nn/data/csv.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <unordered_map>

#include "core/src/launch.h"
#include "nn/src/formats/csv/csv_cell.h"
#include "nn/src/formats/csv/csv_layout.h"
#include "nn/src/formats/input_file.h"

namespace spoolgrad::detail::csv {
namespace {

using data::CsvOptions;
using data::Table;

/// float32 and float64 hold every whole number below these.
constexpr double kFloat32Exact = 0x1p24;
constexpr double kFloat64Exact = 0x1p53;
constexpr const char* kReadAsText = "name the column in the option text_columns";

/// The cells of one kind, or with one text: the first of them, and how many there are.
struct Tally {
  Cell first;
  int64_t count = 0;

  void add(const Cell& cell) {
    if (count++ == 0) first = cell;
  }
  explicit operator bool() const { return count > 0; }
};

struct Label : Tally {
  int64_t code = 0;
};

struct Column {
  size_t position = 0;
  std::string name;
  std::array<Tally, kWithEither + 1> kinds;
  bool declared_text = false;
  char decimal = '.';
  std::unordered_map<std::string, Label> labels;

  bool is_text() const { return declared_text || kinds[kText]; }
};

/// The steps from row to row of a column that float32 would round away, as in fractional times.
struct Ticks {
  /// How many there have been, with the step to `value`. Noise in float64's last digits is no step.
  int64_t count_lost(double value) {
    const double before = std::exchange(last, value);
    const bool is_step = std::abs(value - before) > 1e-13 * std::abs(value);
    return lost += is_step && static_cast<float>(value) == static_cast<float>(before) ? 1 : 0;
  }

  double last = NAN;
  int64_t lost = 0;
};

std::string listed(const std::vector<std::string>& names) {
  constexpr size_t kMaxNames = 100;
  std::string list;
  for (size_t i = 0; i < std::min(names.size(), kMaxNames); ++i) {
    list += (i > 0 ? ", " : "") + excerpt(names[i]);
  }
  return names.size() > kMaxNames ? list + ", and more" : list;
}

/// The columns called `name`, in another letter case if need be. An error lists the names.
std::vector<size_t> find_columns(const std::vector<std::string>& names, std::string_view name,
                                 const char* asker) {
  const std::string lower = lower_case(name);
  std::vector<size_t> exact, in_any_case;
  for (size_t i = 0; i < names.size(); ++i) {
    if (names[i] == name) exact.push_back(i);
    if (lower_case(names[i]) == lower) in_any_case.push_back(i);
  }
  SPOOLGRAD_REQUIRE(!in_any_case.empty(), asker, "the table has no column ", excerpt(name),
                    "; its columns are ", listed(names));
  return exact.empty() ? in_any_case : exact;
}

class Reader {
 public:
  Reader(const Source& source, const CsvOptions& options)
      : source_(source), options_(options), layout_(find_layout(source, options)) {}

  Table read() {
    survey();
    Table table;
    for (Column& column : columns_) {
      if (column.name.empty()) column.name = str("column_", table.columns.size() + 1);
      table.columns.push_back(column.name);
    }
    for (const std::string& name : options_.text_columns()) {
      for (const size_t i : find_columns(table.columns, name, "the CSV option text_columns")) {
        columns_[i].declared_text = true;
      }
    }
    if (std::ranges::any_of(columns_, &Column::is_text)) gather_labels();
    for (Column& column : columns_) {
      if (!column.declared_text) check_kinds(column);
      table.labels.push_back(number_labels(column));
    }
    choose_decimal_marks();

    if (options_.dtype() != kFloat64) table.values = fill<float>();
    if (!table.values.defined()) table.values = fill<double>();
    return table;
  }

 private:
  template <class... Pieces>
  [[noreturn]] void reject(const Column& column, const Cell& cell, const Pieces&... pieces) const {
    source_.reject_at(cell, column.position, excerpt(cell.text), " in ", excerpt(column.name), " ",
                      pieces...);
  }

  [[noreturn]] void reject_ragged(const Row& row, size_t cells, size_t expected) const {
    source_.reject_at(row.cells[0], std::min(cells, expected), "this row has ", cells,
                      " cells, and the table has ", expected, " columns; ",
                      cells < expected ? "add the missing cells or remove the row"
                                       : "put quotes around a cell that holds the separator",
                      ", or set the option separator or skip_rows");
  }

  /// Counts the rows and the kinds of cells, and checks that the table is a rectangle.
  void survey() {
    const Row& first = layout_.first;
    columns_.resize(std::max<size_t>(first.filled, 1));
    int64_t rows_with_gaps = 0;
    Row row, shortest = first;
    std::string_view text = layout_.body;
    for (int64_t seen = 1; take_row(text, layout_.separator, row); ++seen) {
      source_.check_fault(row);
      if (!row.is_blank()) rows_with_gaps = seen;
      if (row.filled == 0) continue;
      if (row.filled > first.cells.size()) reject_ragged(row, row.filled, columns_.size());
      if (row.filled > columns_.size()) columns_.resize(row.filled);
      if (row.cells.size() < shortest.cells.size()) shortest = row;
      if (shortest.cells.size() < columns_.size()) {
        reject_ragged(shortest, shortest.cells.size(), columns_.size());
      }
      for (size_t i = 0; i < row.filled; ++i) {
        const Cell& cell = row.cells[i];
        if (!cell.text.empty()) columns_[i].kinds[kind_of(cell.text, options_)].add(cell);
      }
      ++rows_;
    }
    for (size_t i = 0; i < columns_.size(); ++i) {
      columns_[i].position = i;
      if (layout_.has_header) columns_[i].name = first.cells[i].unescaped();
    }
    // A spreadsheet's table may start to the right of empty columns.
    const auto is_used = [](const Column& column) {
      return !column.name.empty() || std::ranges::any_of(column.kinds, &Tally::count);
    };
    columns_.erase(columns_.begin(), std::find_if(columns_.begin(), columns_.end() - 1, is_used));
    if (columns_.size() == 1) rows_ = rows_with_gaps;
  }

  /// Calls `visit(column, cell)` in row-major order, for as long as it returns true.
  bool visit_cells(const auto& visit) {
    Row row;
    std::string_view text = layout_.body;
    for (int64_t left = rows_; left > 0 && take_row(text, layout_.separator, row);) {
      if (row.filled == 0 && columns_.size() > 1) continue;
      for (Column& column : columns_) {
        if (!visit(column, row.cells[row.filled > 0 ? column.position : 0])) return false;
      }
      --left;
    }
    return true;
  }

  bool is_missing(const Column& column, const Cell& cell) const {
    // Most columns have no word for a missing value, and need no second look at each cell.
    const bool has_placeholders = column.kinds[kPlaceholder] && !column.is_text();
    if (!column.kinds[kMissing] && !has_placeholders) return cell.text.empty();
    const Kind kind = kind_of(cell.text, options_);
    return kind == kMissing || (kind == kPlaceholder && has_placeholders);
  }

  void gather_labels() {
    Column& left = columns_[0];
    Cell last;
    visit_cells([&](Column& column, const Cell& cell) {
      if (column.is_text() && !is_missing(column, cell)) column.labels[cell.unescaped()].add(cell);
      if (&column == &left) last = cell;
      return true;
    });
    // The sums under a table would pass for one more example.
    constexpr std::string_view kTotals[] = {"total", "total:", "totals", "grand total", "sum"};
    const auto label = left.labels.find(last.unescaped());
    if (rows_ > 2 && !left.declared_text && label != left.labels.end() &&
        label->second.count == 1 && std::ranges::count(kTotals, lower_case(last.text)) > 0) {
      reject(left, last, "looks like a row of totals; remove the row, or ", kReadAsText);
    }
  }

  /// Rejects a column that is neither plain numbers nor mostly text.
  void check_kinds(const Column& column) const {
    const auto& kinds = column.kinds;
    int64_t numbers = 0;
    for (int kind = kAmount; kind <= kWithEither; ++kind) numbers += kinds[kind].count;
    // One word in most rows, such as "unknown", does not make the numbers among it labels.
    const auto numeric_labels = std::ranges::count_if(column.labels, [&](const auto& label) {
      return is_number(kind_of(label.first, options_));
    });
    if (kinds[kText] &&
        (numbers >= kinds[kText].count || 2 * numeric_labels >= std::ssize(column.labels))) {
      reject(column, kinds[kText].first, "is not a number, as others in its column are; ",
             "correct it, add it to the option missing, or ", kReadAsText);
    }
    if (!kinds[kText] && kinds[kAmount]) {
      reject(column, kinds[kAmount].first,
             "is not a plain number; save it without its sign or unit, or ", kReadAsText);
    }
  }

  /// Numbers the labels in sorted order, so that the order of the rows does not matter.
  std::vector<std::string> number_labels(Column& column) const {
    std::vector<std::string> sorted;
    for (const auto& [text, label] : column.labels) sorted.push_back(text);
    std::ranges::sort(sorted);
    for (size_t i = 0; i < sorted.size(); ++i) column.labels[sorted[i]].code = i;
    // Among a few categories, a rare "Cat" or "cat." beside many "cat" is a typing error.
    if (column.declared_text || sorted.size() > 20) return sorted;
    std::unordered_map<std::string, Tally> spellings;
    for (const std::string& text : sorted) {
      const Tally& label = column.labels[text];
      const std::string key = lower_case(text.substr(0, text.find_last_not_of('.') + 1));
      const Tally& other = spellings.try_emplace(key, label).first->second;
      const auto [rare, common] = std::ranges::minmax(label, other, {}, &Tally::count);
      if (10 * rare.count > common.count) continue;
      reject(column, rare.first, "could be ", excerpt(common.first.text),
             " or a label of its own; write both alike, or ", kReadAsText);
    }
    return sorted;
  }

  /// A column's numbers decide its decimal mark. If they are ambiguous, the other columns' do.
  void choose_decimal_marks() {
    const auto any_has = [&](Kind kind) {
      return std::ranges::any_of(columns_, [&](auto& c) { return !c.is_text() && c.kinds[kind]; });
    };
    const bool has_points = any_has(kWithPoint);
    const bool has_commas = any_has(kWithComma);
    for (Column& column : columns_) {
      if (column.is_text()) continue;
      const Tally& points = column.kinds[kWithPoint];
      const Tally& commas = column.kinds[kWithComma];
      const Cell& either = column.kinds[kWithEither].first;
      column.decimal = options_.decimal().value_or(commas.count > points.count ? ',' : '.');
      if (const Tally& others = column.decimal == '.' ? commas : points) {
        reject(column, others.first, "is not a number with the decimal mark '", column.decimal,
               "'; write the column's numbers alike, set the option decimal, or ", kReadAsText);
      }
      if (options_.decimal() || points || commas || either.text.empty()) continue;
      // Between commas, a bare 1.234 is what it seems.
      const bool for_point =
          has_points || (layout_.separator == ',' && either.text.find('.') != std::string::npos);
      if (for_point == has_commas) {
        reject(column, either,
               "could have decimals or thousands; set the option decimal to '.' or ','");
      }
      column.decimal = for_point ? '.' : ',';
    }
  }

  double value_of(const Column& column, const Cell& cell) const {
    if (is_missing(column, cell)) return NAN;
    if (column.is_text()) return static_cast<double>(column.labels.at(cell.unescaped()).code);
    std::optional<double> value = column.decimal == '.' ? to_double(cell.text) : std::nullopt;
    if (!value) value = to_double(in_c_notation(cell.text, column.decimal));
    if (!value) reject(column, cell, "is beyond float64; rescale it, or ", kReadAsText);
    if (options_.dtype() || std::abs(*value) < kFloat64Exact || std::isinf(*value)) return *value;

    // A number that is written out in full may be an id. One with an exponent was rounded already.
    const std::string plain = in_c_notation(cell.text, column.decimal);
    char held[320];
    std::snprintf(held, sizeof(held), "%.0f", std::abs(*value));
    if (plain.find_first_of("eE") == plain.npos &&
        !plain.substr(0, plain.find('.')).ends_with(held)) {
      reject(column, cell, "has more digits than float64 holds; ", kReadAsText,
             ", or set the option dtype to float64 to round it");
    }
    return *value;
  }

  /// The values as T. Undefined if float32 would change one too much, and was not asked for.
  template <class T>
  Tensor fill() {
    const Tensor values = empty({rows_, std::ssize(columns_)}, dtype_of<T>());
    auto* next = reinterpret_cast<T*>(host_access("read_csv", values));
    std::vector<Ticks> ticks(columns_.size());
    const bool fits = visit_cells([&](const Column& column, const Cell& cell) {
      const double value = value_of(column, cell);
      if (sizeof(T) < sizeof(double) && !options_.dtype() &&
          10 * ticks[&column - columns_.data()].count_lost(value) > rows_) {
        return false;
      }
      const double held = *next++ = static_cast<T>(value);
      if (held == value || std::isnan(value)) return true;
      if (!options_.dtype()) return held != 0 && std::abs(value) < kFloat32Exact;
      if (held != 0 && !std::isinf(held) && !column.is_text()) return true;
      reject(column, cell, "is beyond float32; set the option dtype to float64");
    });
    return fits ? values : Tensor();
  }

  const Source& source_;
  const CsvOptions& options_;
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
  SPOOLGRAD_REQUIRE(separator == '\t' || (separator >= ' ' && separator <= '~' && separator != '"'),
                    operation, "separator must be a tab or printable ASCII other than a quote");
  const char decimal = options.decimal().value_or('.');
  SPOOLGRAD_REQUIRE(decimal == '.' || decimal == ',', operation, "decimal must be '.' or ','");
  const int64_t skip_rows = options.skip_rows().value_or(0);
  SPOOLGRAD_REQUIRE(skip_rows >= 0, operation, "skip_rows must not be negative, but is ",
                    skip_rows);
  const ScalarType dtype = options.dtype().value_or(kFloat32);
  SPOOLGRAD_REQUIRE(dtype == kFloat32 || dtype == kFloat64, operation,
                    "dtype must be float32 or float64, which hold NaN, not ", dtype);
}

}  // namespace
}  // namespace spoolgrad::detail::csv

namespace spoolgrad::data {

namespace csv = detail::csv;

int64_t Table::index_of(std::string_view name) const {
  const std::vector<size_t> found = csv::find_columns(columns, name, "index_of");
  SPOOLGRAD_REQUIRE(found.size() == 1, "index_of", "the table has ", found.size(),
                    " columns called ", detail::excerpt(name), "; give them different names");
  return static_cast<int64_t>(found[0]);
}

Table read_csv(const std::string& path, const CsvOptions& options) {
  csv::check("read_csv", options);
  const csv::Source source("read_csv: '" + path + "'", csv::content_of(path), options.encoding());
  return csv::Reader(source, options).read();
}

Table parse_csv(std::string_view bytes, const CsvOptions& options) {
  csv::check("parse_csv", options);
  const csv::Source source("parse_csv: the text", bytes, options.encoding());
  return csv::Reader(source, options).read();
}

}  // namespace spoolgrad::data
