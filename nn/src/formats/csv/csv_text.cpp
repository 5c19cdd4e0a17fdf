// From bytes to text, and from text to rows of cells.

#include "nn/src/formats/csv/csv_text.h"

#include <algorithm>
#include <utility>

#include "nn/src/formats/byte_stream.h"
#include "nn/src/formats/decode.h"

namespace spoolgrad::detail::csv {
namespace {

constexpr std::string_view kByteOrderMark = "\ufeff";
constexpr std::string_view kNoBreakSpace = "\u00a0";

/// Rewrites "\r\n", "\r" and the "\r\r\n" that Python can write on Windows as "\n".
void unify_line_ends(std::string& text) {
  size_t length = std::min(text.find('\r'), text.size());
  for (size_t i = length; i < text.size(); ++i) {
    const std::string_view rest = std::string_view(text).substr(i);
    if (rest.starts_with("\r\n") || rest.starts_with("\r\r\n")) continue;
    text[length++] = rest[0] == '\r' ? '\n' : rest[0];
  }
  text.resize(length);
}

std::string_view trimmed(std::string_view text) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t' || c == '\n'; };
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

/// Removes characters from the start of `text` while they pass `test`, and returns them.
std::string_view take_while(std::string_view& text, const auto& test) {
  const size_t count = std::ranges::find_if_not(text, test) - text.begin();
  return std::exchange(text, text.substr(count)).substr(0, count);
}

void give_up(std::string_view& text, Row& row, const char* fault) {
  row.fault = fault;
  take_while(text, [](char c) { return c != '\n'; });
}

void take_cell(std::string_view& text, char separator, Row& row) {
  const auto is_padding = [=](char c) { return c == ' ' || (c == '\t' && separator != '\t'); };
  const auto is_in_cell = [=](char c) { return c != separator && c != '\n'; };
  take_while(text, is_padding);
  if (!text.starts_with('"')) return row.cells.push_back({trimmed(take_while(text, is_in_cell))});

  size_t end = text.find('"', 1);
  while (end != text.npos && text.substr(end).starts_with("\"\"")) end = text.find('"', end + 2);
  row.cells.push_back({trimmed(text.substr(1, end - 1)), /*quoted=*/true});
  text.remove_prefix(end == text.npos ? text.size() : end + 1);
  if (separator != ' ') take_while(text, is_padding);
  if (end == text.npos || (!text.empty() && is_in_cell(text[0]))) {
    give_up(text, row,
            "this quote is not closed where its cell ends; close it, and double any inside it");
  }
}

}  // namespace

std::string Cell::unescaped() const {
  std::string result;
  for (size_t i = 0; i < text.size(); i += quoted && text[i] == '"' ? 2 : 1) result += text[i];
  return result;
}

bool take_row(std::string_view& text, char separator, Row& row) {
  if (text.empty()) return false;
  row.cells.clear();
  row.filled = 0;
  row.fault = nullptr;
  do {
    take_cell(text, separator, row);
    if (row.cells.size() > kMaxColumns) {
      give_up(text, row, "the table has more than 1048576 columns; store it with save_tensors");
    }
    if (!row.cells.back().text.empty()) row.filled = row.cells.size();
  } while (!text.empty() && std::exchange(text, text.substr(1))[0] != '\n');
  return true;
}

Source::Source(std::string name, std::string_view bytes, const std::string& encoding)
    : name_(std::move(name)) {
  std::optional<Decoded> decoded = decode(bytes, encoding);
  if (!decoded) {
    reject(
        "cannot be read: the option encoding is ", excerpt(encoding),
        ", which is not among those that `iconv -l` lists, or this program is static and lacks it");
  }
  text_ = std::move(decoded->text);
  size_t start = 0;
  while (text().substr(start).starts_with(kByteOrderMark)) start += kByteOrderMark.size();
  text_.erase(0, start);
  unify_line_ends(text_);
  if (text_.ends_with('\x1a')) text_.pop_back();  // how DOS ended a file

  // UTF-16 and binary files can be valid UTF-8, but have control characters.
  const auto control = std::ranges::find_if(
      text_, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; });
  if (decoded->is_whole && control == text_.end()) return;
  fail(name_, ", line ", std::count(text_.begin(), control, '\n') + 1, ": ",
       control == text_.end() ? "these bytes are" : "there is a control character, which is",
       " not text in ", encoding, "; set the option encoding, such as to 'windows-1252' or ",
       "'UTF-16', or save the file (a workbook too) as CSV in UTF-8");
}

size_t Source::line_of(const Cell& cell) const {
  return std::count(text_.data(), cell.text.data(), '\n') + 1;
}

}  // namespace spoolgrad::detail::csv
