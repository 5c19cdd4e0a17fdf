#include "nn/src/io/csv_layout.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "nn/src/io/byte_stream.h"
#include "nn/src/io/csv_cell.h"

namespace spoolgrad::detail::csv {
namespace {

using data::CsvOptions;
using Sample = std::span<const Row>;

constexpr size_t kSampleRows = 100;
constexpr std::string_view kSeparators = ",;\t|";

std::vector<Row> sample_of(Rows rows) {
  std::vector<Row> sample;
  for (Row row; sample.size() < kSampleRows && rows.next(row);) sample.push_back(row);
  return sample;
}

/// The commonest width above 1, and how many rows have it.
struct Width {
  size_t cells = 1;
  size_t rows = 0;
};

Width usual_width(Sample sample, bool with_padding) {
  std::map<size_t, size_t> counts;
  for (const Row& row : sample) {
    // A row that is too wide still shows its separator.
    if (row.fault != nullptr && row.cells.size() <= kMostColumns) continue;
    ++counts[with_padding ? row.cells.size() : row.filled];
  }
  Width usual;
  for (const auto& [cells, rows] : counts) {
    if (cells > 1 && rows >= usual.rows) usual = {cells, rows};
  }
  return usual;
}

/// The separator that gives the most rows one width.
char find_separator(std::string_view text, int64_t line, const CsvOptions& options,
                    const Source& source) {
  std::string best;
  std::vector<Row> last_rows;
  size_t most_rows = 1;
  for (const char separator : kSeparators) {
    const std::vector<Row> sample = sample_of(Rows(text, line, separator));
    const size_t rows = usual_width(sample, /*with_padding=*/true).rows;
    if (rows < most_rows) continue;
    if (rows > std::exchange(most_rows, rows)) {
      best.clear();
      last_rows.clear();
    }
    best += separator;
    last_rows.push_back(sample.back());
  }
  if (best.size() <= 1) return best.empty() ? ',' : best[0];

  // "1,5;2,5" splits evenly at commas too, but that leaves a semicolon in a text.
  const auto holds_rival = [&](const Cell& cell) {
    return !cell.quoted && cell.text.find_first_of(best) != std::string_view::npos &&
           kind_of(cell.text, options) == Kind::kText;
  };
  std::string clean;
  for (size_t i = 0; i < best.size(); ++i) {
    if (std::ranges::none_of(last_rows[i].cells, holds_rival)) clean += best[i];
  }
  if (clean.size() == 1) return clean[0];
  const auto named = [](char c) { return c == '\t' ? "a tab" : str("'", c, "'"); };
  source.reject_at(last_rows[0].line(), 0, "both ", named(best[0]), " and ", named(best[1]),
                   " could separate the cells; set the option separator");
}

/// The separator that a first line such as Excel's "sep=;" declares.
std::optional<char> declared_separator(std::string_view text) {
  text = text.substr(0, text.find('\n'));
  if (text.starts_with('"')) text.remove_prefix(1);
  if (text.size() < 5 || !(text.starts_with("sep=") || text.starts_with("SEP="))) return {};
  const bool is_known = text[4] == ' ' || kSeparators.find(text[4]) != std::string_view::npos;
  return is_known ? std::optional(text[4]) : std::nullopt;
}

/// How many rows at the top start with text and do not have the table's width.
size_t count_titles(Sample sample, const CsvOptions& options) {
  const size_t least = usual_width(sample, /*with_padding=*/false).cells;
  const size_t most = usual_width(sample, /*with_padding=*/true).cells;
  const auto is_title = [&](const Row& row) {
    if (row.fault != nullptr || (row.filled >= least && row.filled <= most)) return false;
    const auto start =
        std::ranges::find_if(row.cells, [](const Cell& cell) { return !cell.text.empty(); });
    return !is_number(kind_of(start->text, options));
  };
  const auto table = std::ranges::find_if_not(sample, is_title);
  return table == sample.end() ? 0 : table - sample.begin();
}

/// The columns in which the first row differs from those below it, or is like them.
struct Evidence {
  std::vector<size_t> text_above_numbers;
  std::vector<size_t> numbers;
  /// A text that comes again further down, or a gap above numbers.
  std::vector<size_t> like_values;
};

Evidence weigh_first_row(Sample sample, const CsvOptions& options) {
  const Row& first = sample[0];
  Evidence evidence;
  for (size_t column = 0; column < first.filled; ++column) {
    const std::string_view text = first.cells[column].text;
    int64_t lead_of_numbers = 0;
    bool comes_again = false;
    for (const Row& row : sample.subspan(1)) {
      if (column >= row.filled) continue;
      const Kind kind = kind_of(row.cells[column].text, options);
      lead_of_numbers += is_number(kind) ? 2 : kind == Kind::kText ? -1 : 0;
      comes_again |= row.cells[column].text == text;
    }
    const Kind kind = kind_of(text, options);
    if (is_number(kind)) {
      evidence.numbers.push_back(column);
    } else if (kind == Kind::kText && lead_of_numbers > 0 && !comes_again) {
      evidence.text_above_numbers.push_back(column);
    } else if (!text.empty() && (comes_again || lead_of_numbers > 0)) {
      evidence.like_values.push_back(column);
    }
  }
  return evidence;
}

bool has_mark(std::string_view number) { return number.find_first_of(".,") != number.npos; }

bool is_year(std::string_view text) {
  return text.size() == 4 && (text.starts_with("19") || text.starts_with("20")) && !has_mark(text);
}

/// Whether the first row's numbers, unlike the second's, are years, count 0, 1, 2 as pandas' names
/// do, or are whole and rise as wavelengths do.
bool numbers_may_be_names(Sample sample, const std::vector<size_t>& columns) {
  if (sample.size() < 2 || sample[1].filled <= columns.back()) return false;
  bool years = true;
  bool counts = true;
  bool rises = true;
  size_t fractions = 0;
  std::string_view left;
  for (size_t i = 0; i < columns.size(); ++i) {
    const std::string_view above = sample[0].cells[columns[i]].text;
    const std::string_view below = sample[1].cells[columns[i]].text;
    years &= is_year(above) && !is_year(below);
    counts &= above == std::to_string(i);
    rises &= !has_mark(above) && std::pair(left.size(), left) < std::pair(above.size(), above);
    fractions += has_mark(below) ? 1 : 0;
    left = above;
  }
  // Values fall into these patterns too, so a short one needs a second sign.
  const bool has_corner = columns[0] == 1 && sample[0].cells[0].text.empty();
  const bool several = columns.size() > 1;
  return (years && (several || fractions > 0)) ||
         (counts && (has_corner || (several && fractions > 0) || columns.size() > 4)) ||
         (rises && columns.size() > 2 && fractions == columns.size());
}

bool find_header(Sample sample, const Evidence& evidence, const Source& source) {
  const auto reject = [&](size_t column) {
    const Cell& cell = sample[0].cells[column];
    source.reject_at(cell.line, column, excerpt(cell.text),
                     " could be a column's name or a value; set the option header");
  };
  const bool has_names = !evidence.text_above_numbers.empty();
  if (!evidence.numbers.empty()) {
    if (has_names) reject(evidence.text_above_numbers[0]);
    if (numbers_may_be_names(sample, evidence.numbers)) reject(evidence.numbers[0]);
    return false;
  }
  if (!has_names && !evidence.like_values.empty()) reject(evidence.like_values[0]);
  return true;
}

}  // namespace

Layout find_layout(std::string_view text, const CsvOptions& options, const Source& source) {
  const std::optional<char> declared = declared_separator(text);
  const int64_t skipped = std::max<int64_t>(options.skip_rows().value_or(0), declared ? 1 : 0);
  int64_t line = 1;
  for (; line <= skipped && !text.empty(); ++line) {
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  }
  std::optional<char> separator = options.separator() ? options.separator() : declared;
  if (!separator) separator = find_separator(text, line, options, source);

  Rows rows(text, line, *separator);
  const std::vector<Row> sample = sample_of(rows);
  if (sample.empty()) source.reject("has no rows", skipped > 0 ? str(" after line ", skipped) : "");
  const size_t titles = options.skip_rows() ? 0 : count_titles(sample, options);
  const Sample table = Sample(sample).subspan(titles);
  for (const Row& row : table) {
    if (row.fault != nullptr) source.reject_at(row.cells.back().line, row.filled - 1, row.fault);
  }

  const Evidence evidence = weigh_first_row(table, options);
  if (titles > 0) {
    // Unless a header clearly follows, this may be a header or a row with cells missing.
    const Row& last = sample[titles - 1];
    const bool header_follows =
        options.header().value_or(true) && evidence.numbers.empty() &&
        (!evidence.text_above_numbers.empty() || (last.filled == 1 && table.size() > 1));
    if (!header_follows) {
      source.reject_at(last.line(), std::min(last.filled, table[0].filled), "this row has ",
                       last.filled, " cells and the next has ", table[0].filled,
                       "; if it is a title, set the option skip_rows to ", table[0].line() - 1,
                       ", and otherwise mend it or set the option separator");
    }
  }
  const bool has_header =
      options.header() ? *options.header() : find_header(table, evidence, source);
  Row passed;
  for (size_t i = 0; i < titles + (has_header ? 1 : 0); ++i) rows.next(passed);
  return {table[0], has_header, rows};
}

}  // namespace spoolgrad::detail::csv
