#include "core/src/text_table.h"

#include <spoolgrad/core/error.h>

#include <algorithm>
#include <iomanip>
#include <ostream>
#include <utility>

namespace spoolgrad::detail {
namespace {

// The further bytes of a UTF-8 character take no column.
size_t printed_width(const std::string& text) {
  return std::ranges::count_if(text, [](unsigned char byte) { return (byte & 0xC0) != 0x80; });
}

}  // namespace

TextTable::TextTable(std::vector<Column> columns) : columns_(std::move(columns)), rows_(1) {
  for (const Column& column : columns_) rows_[0].emplace_back(column.title);
}

void TextTable::add_row(std::vector<std::string> cells) {
  // A name must not break its row, or send escape codes to the terminal.
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7F; };
  for (std::string& cell : cells) std::ranges::replace_if(cell, is_control, '?');
  rows_.push_back(std::move(cells));
}

std::ostream& operator<<(std::ostream& out, const TextTable& table) {
  std::vector<size_t> widths(table.columns_.size());
  for (size_t i = 0; i < widths.size(); ++i) {
    for (size_t row = 1; row < table.rows_.size(); ++row) {
      widths[i] = std::max(widths[i], printed_width(table.rows_[row][i]));
    }
    if (widths[i] > 0) widths[i] = std::max(widths[i], printed_width(table.rows_[0][i]));
  }
  for (const std::vector<std::string>& row : table.rows_) {
    std::string line;
    for (size_t i = 0; i < widths.size(); ++i) {
      if (widths[i] == 0) continue;
      const std::string padding(widths[i] - printed_width(row[i]), ' ');
      line += table.columns_[i].alignment == TextTable::kLeft ? row[i] + padding : padding + row[i];
      line += "  ";
    }
    line.erase(line.find_last_not_of(' ') + 1);
    if (!line.empty()) out << line << '\n';
  }
  return out;
}

void append_item(std::string& list, const std::string& item) {
  if (!list.empty()) list += ", ";
  list += item;
}

std::string format_bytes(int64_t bytes) {
  if (bytes < 1024) return str(bytes, " B");
  double amount = static_cast<double>(bytes) / 1024;
  const char* prefix = "KMGTPE";
  for (; amount >= 1024; amount /= 1024) ++prefix;
  return str(std::fixed, std::setprecision(1), amount, ' ', *prefix, "iB");
}

std::string format_count(int64_t count, const char* one, const char* several) {
  return str(count, ' ', count == 1 ? one : several);
}

}  // namespace spoolgrad::detail
