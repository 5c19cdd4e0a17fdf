// Finds the separator, the title and the header, from the first rows of a text.

#include "nn/src/formats/csv/csv_layout.h"

#include <algorithm>
#include <functional>
#include <map>
#include <span>
#include <utility>

#include "nn/src/formats/byte_stream.h"
#include "nn/src/formats/csv/csv_cell.h"

namespace spoolgrad::detail::csv {
namespace {

using data::CsvOptions;
using Sample = std::span<const Row>;

constexpr size_t kSampleRows = 100;
constexpr std::string_view kSeparators = ",;\t|";

/// Removes up to `count` rows that are not blank from the start of `text`, and returns them.
std::vector<Row> take_rows(std::string_view& text, char separator, size_t count) {
  std::vector<Row> rows;
  for (Row row; rows.size() < count && take_row(text, separator, row);) {
    if (!row.is_blank() || row.fault != nullptr) rows.push_back(row);
  }
  return rows;
}

std::vector<Row> sample_of(std::string_view text, char separator) {
  return take_rows(text, separator, kSampleRows);
}

/// How many rows have the commonest width above 1, and that width.
std::pair<size_t, size_t> usual_width(Sample sample, bool with_padding) {
  std::map<size_t, size_t> counts;
  std::pair<size_t, size_t> usual = {0, 1};
  for (const Row& row : sample) {
    const size_t width = with_padding ? row.cells.size() : row.filled;
    // A row that is too wide still shows its separator.
    if (row.fault != nullptr && row.cells.size() <= kMaxColumns) continue;
    if (width > 1) usual = std::max(usual, {++counts[width], width});
  }
  return usual;
}

/// The separator that gives the most rows one width.
char find_separator(std::string_view text, const Source& source, const CsvOptions& options) {
  std::map<size_t, std::string> by_rows;
  for (const char separator : kSeparators) {
    by_rows[usual_width(sample_of(text, separator), /*with_padding=*/true).first] += separator;
  }
  const std::string best = by_rows.rbegin()->first > 0 ? by_rows.rbegin()->second : ",";
  if (best.size() == 1) return best[0];

  // "1,5;2,5" splits evenly at commas too, but that leaves a semicolon in a text.
  const auto holds_rival = [&](const Cell& cell) {
    return !cell.quoted && cell.text.find_first_of(best) != std::string_view::npos &&
           kind_of(cell.text, options) == kText;
  };
  std::string clean = best;
  std::erase_if(clean, [&](char separator) {
    return std::ranges::any_of(sample_of(text, separator).back().cells, holds_rival);
  });
  if (clean.size() == 1) return clean[0];
  const auto named = [](char c) { return c == '\t' ? "a tab" : str("'", c, "'"); };
  source.reject("could have both ", named(best[0]), " and ", named(best[1]),
                " between its cells; set the option separator");
}

/// How many rows at the top start with text and do not have the table's width.
size_t count_titles(Sample sample, const CsvOptions& options) {
  const size_t min_width = usual_width(sample, /*with_padding=*/false).second;
  const size_t max_width = usual_width(sample, /*with_padding=*/true).second;
  const auto table = std::ranges::find_if(sample, [&](const Row& row) {
    const auto start = std::ranges::find_if(row.cells, [](Cell c) { return !c.text.empty(); });
    if (row.filled == 0) return max_width == 1;
    return row.fault != nullptr || (row.filled >= min_width && row.filled <= max_width) ||
           is_number(kind_of(start->text, options));
  });
  return table == sample.end() ? 0 : table - sample.begin();
}

/// The columns of the first row, by what they say about it.
struct Evidence {
  /// A text above numbers.
  std::vector<size_t> names;
  std::vector<size_t> numbers;
  /// A text that comes again further down, or "NA" above numbers.
  std::vector<size_t> values;
};

Evidence weigh_first_row(Sample table, const CsvOptions& options) {
  Evidence evidence;
  for (size_t column = 0; column < table[0].filled; ++column) {
    const std::string_view text = table[0].cells[column].text;
    int64_t lead_of_numbers = 0;
    bool comes_again = false;
    for (const Row& row : table.subspan(1)) {
      if (column >= row.filled) continue;
      const Kind kind = kind_of(row.cells[column].text, options);
      lead_of_numbers += is_number(kind) ? 2 : kind == kText ? -1 : 0;
      comes_again |= row.cells[column].text == text;
    }
    const Kind kind = kind_of(text, options);
    if (is_number(kind)) {
      evidence.numbers.push_back(column);
    } else if (kind == kText && lead_of_numbers > 0 && !comes_again) {
      evidence.names.push_back(column);
    } else if (!text.empty() && (comes_again || lead_of_numbers > 0)) {
      evidence.values.push_back(column);
    }
  }
  if (table[0].filled == 0) evidence.values.push_back(0);
  return evidence;
}

/// Whether the first row's numbers are whole and in order, and go in equal steps or are unlike
/// those below.
bool numbers_may_be_names(Sample table, const std::vector<size_t>& columns) {
  const auto is_whole = [](std::string_view text) {
    return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
  };
  const std::vector<Cell>& first = table[0].cells;
  const size_t count = columns.size();
  const size_t front = first[columns[0]].text.size(), back = first[columns.back()].text.size();
  std::vector<double> numbers;
  size_t below = 0, alike = 0;
  for (const size_t column : columns) {
    if (!is_whole(first[column].text)) return false;
    numbers.push_back(to_double(first[column].text).value_or(0));
    for (const Row& row : table.subspan(1)) {
      const std::string_view text = column < row.filled ? row.cells[column].text : "";
      const bool is_as_long =
          text.size() >= std::min(front, back) && text.size() <= std::max(front, back);
      below += text.empty() ? 0 : 1;
      alike += is_whole(text) && (is_as_long || count == 1) ? 1 : 0;
    }
  }
  if (numbers.back() >= 100 && numbers.back() < numbers[0]) std::ranges::reverse(numbers);
  if (std::ranges::adjacent_find(numbers, std::greater_equal()) != numbers.end()) return false;

  // Values can have these patterns too, so small or few numbers need more evidence.
  const double start = numbers[0];
  const double step = start >= 1000 && count > 2 ? numbers[1] - start : 1;
  const auto is_uneven = [step](double a, double b) { return b - a != step; };
  const bool has_corner = columns[0] == 1 && first[0].text.empty();
  const bool count_up =
      std::ranges::adjacent_find(numbers, is_uneven) == numbers.end() && (count > 1 || has_corner);
  const bool are_unlike = below > 0 && 2 * alike < (count > 1 ? below : 1);
  return start >= 100 ? count_up || are_unlike
                      : (count_up && start == 0) || (are_unlike && count > 2);
}

bool find_header(Sample table, const Evidence& evidence, const Source& source) {
  const auto reject = [&](size_t column) {
    const Cell& cell = table[0].cells[column];
    source.reject_at(cell, column, excerpt(cell.text),
                     " could be a column's name or a value; set the option header");
  };
  if (evidence.numbers.empty()) {
    if (evidence.names.empty() && !evidence.values.empty()) reject(evidence.values[0]);
    return true;
  }
  if (!evidence.names.empty()) reject(evidence.names[0]);
  if (numbers_may_be_names(table, evidence.numbers)) reject(evidence.numbers[0]);
  return false;
}

}  // namespace

Layout find_layout(const Source& source, const CsvOptions& options) {
  std::string_view text = source.text();
  std::optional<char> given = options.separator();
  int64_t skipped = options.skip_rows().value_or(0);
  // Excel reads the separator from a first line such as "sep=;".
  const std::string start = lower_case(text.substr(text.starts_with('"') ? 1 : 0, 5));
  if (start.starts_with("sep=") && start.find_first_of(str(kSeparators, ' ')) == 4) {
    given = given.value_or(start[4]);
    skipped = std::max<int64_t>(skipped, 1);
  }
  for (int64_t line = 0; line < skipped && !text.empty(); ++line) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  const char separator = given ? *given : find_separator(text, source, options);

  const std::vector<Row> sample = sample_of(text, separator);
  if (sample.empty()) source.reject("has no rows", skipped > 0 ? str(" after line ", skipped) : "");
  const size_t titles = options.skip_rows() ? 0 : count_titles(sample, options);
  const Sample table = Sample(sample).subspan(titles);
  for (const Row& row : table) source.check_fault(row);

  // A lone column may be a table with spaces between its cells: "170 120" need not be 170,120.
  const auto [cell, quoted] = table.back().cells[0];
  if (!given && table.back().cells.size() == 1 && !quoted && cell.find(' ') != cell.npos &&
      cell.find_first_not_of("0123456789.+-eE ") == cell.npos) {
    source.reject_at({cell}, 0, excerpt(cell), " looks like several numbers; set the option ",
                     "separator to a space, or to ';' if it is one cell");
  }

  const Evidence evidence = weigh_first_row(table, options);
  if (titles > 0) {
    // Unless a header clearly follows, this may be a header or a row with cells missing.
    const Row& last = sample[titles - 1];
    const bool header_follows = options.header().value_or(true) && evidence.numbers.empty() &&
                                (!evidence.names.empty() || (last.filled <= 1 && table.size() > 1));
    if (!header_follows) {
      source.reject_at(last.cells[0], std::min(last.filled, table[0].filled), "this row has ",
                       last.filled, " cells and the next has ", table[0].filled,
                       "; if it is a title, set the option skip_rows to ",
                       source.line_of(table[0].cells[0]) - 1,
                       ", and otherwise correct it or set the option separator");
    }
  }
  const std::optional<bool> header = options.header();
  const bool has_header = header ? *header : find_header(table, evidence, source);
  take_rows(text, separator, titles + (has_header ? 1 : 0));
  if (!has_header) text.remove_prefix(std::min(text.find_first_not_of("\r\n"), text.size()));
  return {separator, table[0], has_header, text};
}

}  // namespace spoolgrad::detail::csv
