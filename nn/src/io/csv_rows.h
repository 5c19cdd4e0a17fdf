#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace spoolgrad::detail::csv {

/// Bounds what one long line can make the reader allocate. A wider row has a fault.
inline constexpr size_t kMostColumns = 1 << 20;

/// A piece of the decoded text, without its quotes and the spaces around it.
struct Cell {
  std::string_view text;
  int64_t line = 0;
  /// If so, each quote in `text` is doubled.
  bool quoted = false;

  /// What the cell says.
  std::string unescaped() const;
};

struct Row {
  std::vector<Cell> cells;
  /// How many cells are left without the empty ones at the end, which may be padding.
  size_t filled = 0;
  /// What is wrong with the last cell, if anything. The rest of its line was passed over.
  const char* fault = nullptr;

  int64_t line() const { return cells[0].line; }
};

/// A place in decoded text, from which rows are read. A copy reads them again.
class Rows {
 public:
  Rows(std::string_view text, int64_t line, char separator)
      : text_(text), line_(line), separator_(separator) {}

  /// Reads the next row that is not blank. Returns false at the end.
  bool next(Row& row);

  char separator() const { return separator_; }

 private:
  void read_cell(Row& row);
  void read_quoted(Row& row);
  void give_up(Row& row, const char* fault);
  void skip_spaces();

  std::string_view text_;
  size_t at_ = 0;
  int64_t line_;
  char separator_;
};

/// `text` without the white space at its ends, no-break spaces included.
std::string_view trimmed(std::string_view text);

}  // namespace spoolgrad::detail::csv
