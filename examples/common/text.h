#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace examples {

/// A text as numbers: one for each character, however many bytes that takes.
struct Text {
  /// Throws if `utf8` is not UTF-8, and says where. `name` is for that message.
  Text(std::string_view utf8, const std::string& name);

  /// The characters that `numbers` stand for. Those that would control a terminal are left out.
  std::string spell(const std::vector<int64_t>& numbers) const;

  /// The different characters, in the order in which they first come.
  std::vector<std::string> alphabet;
  /// The position in the alphabet of each character of the text.
  std::vector<int64_t> tokens;
};

/// About `bytes` of little stories from a small grammar: a text that is always at hand.
std::string make_stories(size_t bytes);

}  // namespace examples
