#pragma once

#include <spoolgrad/core/error.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace spoolgrad::detail::csv {

/// Bounds what one long line can make the reader allocate. A wider row has a fault.
inline constexpr size_t kMaxColumns = 1 << 20;

/// A piece of the text, without its quotes and the spaces around it.
struct Cell {
  std::string_view text;
  /// If so, each quote in `text` is doubled.
  bool quoted = false;

  std::string unescaped() const;
};

struct Row {
  std::vector<Cell> cells;
  /// The number of cells without the empty ones at the end, which may be padding.
  size_t filled = 0;
  /// What is wrong with the last cell, if anything. It is not thrown at once, because the separator
  /// may be a wrong guess.
  const char* fault = nullptr;

  /// A lone "" is not blank: it is how programs write the empty cell of a single column.
  bool is_blank() const { return filled == 0 && (cells.size() > 1 || !cells[0].quoted); }
};

/// Moves the first row of `text` into `row`. Returns false if there is none.
bool take_row(std::string_view& text, char separator, Row& row);

/// A file's text in UTF-8, with "\n" for every kind of line end. Its errors name the place.
class Source {
 public:
  /// `name` is what a message starts with, such as "read_csv: 'wine.csv'".
  Source(std::string name, std::string_view bytes, const std::string& encoding);

  std::string_view text() const { return text_; }
  size_t line_of(const Cell& cell) const;

  template <class... Pieces>
  [[noreturn]] void reject(const Pieces&... pieces) const {
    fail(name_, " ", pieces...);
  }
  /// `column` counts from 0 here, and from 1 in the message.
  template <class... Pieces>
  [[noreturn]] void reject_at(const Cell& cell, size_t column, const Pieces&... pieces) const {
    fail(name_, ", line ", line_of(cell), ", column ", column + 1, ": ", pieces...);
  }
  void check_fault(const Row& row) const {
    if (row.fault != nullptr) reject_at(row.cells.back(), row.cells.size() - 1, row.fault);
  }

 private:
  std::string name_;
  std::string text_;
};

}  // namespace spoolgrad::detail::csv
