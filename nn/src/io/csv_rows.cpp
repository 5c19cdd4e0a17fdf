#include "nn/src/io/csv_rows.h"

#include <algorithm>

namespace spoolgrad::detail::csv {
namespace {

constexpr const char* kTooWide =
    "the table has more than 1048576 columns; store it with save_tensors";
constexpr std::string_view kNoBreakSpace = "\xc2\xa0";

bool is_space(char c) { return c == ' ' || c == '\t' || c == '\n'; }

}  // namespace

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && (is_space(text.front()) || text.starts_with(kNoBreakSpace))) {
    text.remove_prefix(is_space(text.front()) ? 1 : kNoBreakSpace.size());
  }
  while (!text.empty() && (is_space(text.back()) || text.ends_with(kNoBreakSpace))) {
    text.remove_suffix(is_space(text.back()) ? 1 : kNoBreakSpace.size());
  }
  return text;
}

std::string Cell::unescaped() const {
  std::string result;
  for (size_t i = 0; i < text.size(); i += quoted && text[i] == '"' ? 2 : 1) result += text[i];
  return result;
}

bool Rows::next(Row& row) {
  while (at_ < text_.size()) {
    row.cells.clear();
    row.filled = 0;
    row.fault = nullptr;
    do {
      read_cell(row);
      if (row.cells.size() > kMostColumns) give_up(row, kTooWide);
      if (!row.cells.back().text.empty() || row.fault != nullptr) row.filled = row.cells.size();
    } while (at_ < text_.size() && text_[at_++] != '\n');
    ++line_;
    if (row.filled > 0) return true;
  }
  return false;
}

void Rows::read_cell(Row& row) {
  skip_spaces();
  if (at_ < text_.size() && text_[at_] == '"') return read_quoted(row);
  const size_t start = at_;
  const char separator = separator_;
  const auto ends_cell = [separator](char c) { return c == separator || c == '\n'; };
  at_ = std::find_if(text_.begin() + start, text_.end(), ends_cell) - text_.begin();
  row.cells.push_back({trimmed(text_.substr(start, at_ - start)), line_});
}

void Rows::read_quoted(Row& row) {
  const size_t start = at_ + 1;
  size_t end = text_.find('"', start);
  while (end != text_.npos && text_.substr(end).starts_with("\"\"")) end = text_.find('"', end + 2);
  const std::string_view inside = text_.substr(start, end - start);
  row.cells.push_back({trimmed(inside), line_, /*quoted=*/true});
  line_ += std::ranges::count(inside, '\n');
  if (end == text_.npos) {
    row.fault = "this quote is never closed; close it or remove it";
    at_ = text_.size();
    return;
  }
  at_ = end + 1;
  if (separator_ != ' ') skip_spaces();
  if (at_ == text_.size() || text_[at_] == separator_ || text_[at_] == '\n') return;
  give_up(row,
          "this quote is not closed where its cell ends; close it, and double any quote inside it");
}

void Rows::give_up(Row& row, const char* fault) {
  row.fault = fault;
  at_ = std::min(text_.find('\n', at_), text_.size());
}

void Rows::skip_spaces() {
  while (at_ < text_.size() && (text_[at_] == ' ' || (text_[at_] == '\t' && separator_ != '\t'))) {
    ++at_;
  }
}

}  // namespace spoolgrad::detail::csv
