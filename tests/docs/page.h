#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace docs {

/// Some text, and the line of its file where it stands.
struct Line {
  int number = 0;
  std::string text;
};

/// A fenced block. `info` is what follows the opening fence, such as "cpp excerpt".
struct Block {
  Line info;
  std::vector<Line> lines;
};

/// As much of a Markdown file as the checks need.
struct Page {
  std::vector<Block> blocks;
  std::vector<Line> link_targets;
  std::vector<std::string> headings;
};

/// Without the spaces at its end, and those at its start too.
std::string trim_end(const std::string& text);
std::string trim(const std::string& text);

std::vector<Line> split_lines(const std::string& text);
/// Throws if the file cannot be read.
std::vector<Line> read_lines(const std::filesystem::path& file);
Page read_page(const std::filesystem::path& file);

/// What follows the # in a link to this heading, as GitHub makes it.
std::string anchor_of(const std::string& heading);

}  // namespace docs
