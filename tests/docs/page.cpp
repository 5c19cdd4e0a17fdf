#include "page.h"

#include <cctype>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string_view>

namespace docs {
namespace {

constexpr size_t kNone = std::string::npos;

// `f[i](x)` in backticks is code, not a link.
std::string without_code_spans(const std::string& text) {
  std::string prose;
  bool in_code = false;
  for (const char c : text) {
    if (c == '`') in_code = !in_code;
    if (!in_code) prose += c;
  }
  return prose;
}

void find_links(const Line& line, std::vector<Line>& targets) {
  const std::string prose = without_code_spans(line.text);
  for (const std::string_view opening : {"](", "src=\"", "href=\""}) {
    for (size_t at = prose.find(opening); at != kNone; at = prose.find(opening, at)) {
      at += opening.size();
      targets.push_back({line.number, prose.substr(at, prose.find_first_of(") \"", at) - at)});
    }
  }
}

}  // namespace

std::string trim_end(const std::string& text) {
  return text.substr(0, text.find_last_not_of(" \r") + 1);
}

std::string trim(const std::string& text) {
  const size_t start = text.find_first_not_of(' ');
  return start == kNone ? "" : trim_end(text.substr(start));
}

std::vector<Line> split_lines(const std::string& text) {
  std::istringstream in(text);
  std::vector<Line> lines;
  Line line;
  while (std::getline(in, line.text)) {
    ++line.number;
    lines.push_back(line);
  }
  return lines;
}

std::vector<Line> read_lines(const std::filesystem::path& file) {
  const std::ifstream in(file);
  if (!in) throw std::runtime_error("cannot read " + file.string());
  std::ostringstream text;
  text << in.rdbuf();
  return split_lines(text.str());
}

Page read_page(const std::filesystem::path& file) {
  Page page;
  bool in_block = false;
  for (const Line& line : read_lines(file)) {
    const std::string text = trim(line.text);
    if (text.starts_with("```")) {
      in_block = !in_block;
      if (in_block) page.blocks.push_back({{line.number, text.substr(3)}, {}});
    } else if (in_block) {
      page.blocks.back().lines.push_back(line);
    } else {
      const size_t level = text.find_first_not_of('#');
      if (level > 0 && level != kNone) page.headings.push_back(trim(text.substr(level)));
      find_links(line, page.link_targets);
    }
  }
  if (in_block) throw std::runtime_error(file.string() + " ends inside a fenced block");
  return page;
}

std::string anchor_of(const std::string& heading) {
  std::string anchor;
  for (const unsigned char c : heading) {
    if (c == ' ') anchor += '-';
    if (std::isalnum(c) || c == '-' || c == '_') anchor += static_cast<char>(std::tolower(c));
  }
  return anchor;
}

}  // namespace docs
