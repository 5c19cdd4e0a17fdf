#pragma once

#include <cstdint>
#include <iosfwd>
#include <string>
#include <vector>

namespace spoolgrad::detail {

/// Text in aligned columns. A column whose cells are all empty is left out.
class TextTable {
 public:
  enum Alignment : uint8_t { kLeft, kRight };
  struct Column {
    const char* title;
    Alignment alignment = kLeft;
  };

  explicit TextTable(std::vector<Column> columns);

  /// Takes one cell for each column.
  void add_row(std::vector<std::string> cells);

  friend std::ostream& operator<<(std::ostream& out, const TextTable& table);

 private:
  std::vector<Column> columns_;
  std::vector<std::vector<std::string>> rows_;  // the titles come first
};

/// Appends an item to a list with commas.
void append_item(std::string& list, const std::string& item);

/// Such as "12 B" or "1.5 MiB".
std::string format_bytes(int64_t bytes);

/// Such as "1 entry" or "2 entries".
std::string format_count(int64_t count, const char* one, const char* several);

}  // namespace spoolgrad::detail
