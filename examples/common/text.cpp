#include "common/text.h"

#include <spoolgrad/core/error.h>

#include <map>
#include <random>

namespace examples {
namespace {

/// The bytes of the character that `text` starts with, or 0 if that is not well-formed.
size_t character_length(std::string_view text) {
  const auto first = static_cast<unsigned char>(text[0]);
  if (first < 0x80) return first == 0 ? 0 : 1;  // a zero byte is the mark of UTF-16, or of no text
  const size_t length = first >= 0xf0 ? 4 : first >= 0xe0 ? 3 : 2;
  if (first < 0xc0 || first >= 0xf8 || text.size() < length) return 0;

  uint32_t code = first & (0x7f >> length);
  for (const char byte : text.substr(1, length - 1)) {
    if ((byte & 0xc0) != 0x80) return 0;
    code = code << 6 | (byte & 0x3f);
  }
  constexpr uint32_t kLeast[] = {0, 0, 0x80, 0x800, 0x10000};
  const bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
  return code >= kLeast[length] && code <= 0x10ffff && !is_surrogate ? length : 0;
}

bool is_control(const std::string& character) {
  if (character == "\n" || character == "\t") return false;
  return character < " " || (character >= "\x7f" && character < "\xc2\xa0");
}

}  // namespace

Text::Text(std::string_view utf8, const std::string& name) {
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (utf8.starts_with(kByteOrderMark)) utf8.remove_prefix(kByteOrderMark.size());
  std::map<std::string_view, int64_t> known;
  for (int64_t line = 1; !utf8.empty();) {
    const std::string_view character = utf8.substr(0, character_length(utf8));
    SPOOLGRAD_CHECK(!character.empty(), name, " is not UTF-8 text: line ", line, " has the byte 0x",
                    std::hex, utf8[0] & 0xff, " where it cannot be; save the file as UTF-8");
    const auto [entry, is_new] = known.try_emplace(character, alphabet.size());
    if (is_new) alphabet.emplace_back(character);
    tokens.push_back(entry->second);
    if (character == "\n") ++line;
    utf8.remove_prefix(character.size());
  }
}

std::string Text::spell(const std::vector<int64_t>& numbers) const {
  std::string text;
  for (const int64_t number : numbers) {
    if (!is_control(alphabet.at(number))) text += alphabet[number];
  }
  return text;
}

std::string make_stories(size_t bytes) {
  std::mt19937 random;
  const auto pick = [&](std::initializer_list<const char*> words) {
    return std::string(words.begin()[random() % words.size()]);
  };
  using std::string_literals::operator""s;
  std::string text;
  // A story comes back to its animal and its thing, so a model gains by looking far behind.
  while (text.size() < bytes) {
    const std::string animal = pick({"fox", "heron", "badger", "goat", "magpie", "toad", "lynx"});
    const std::string thing = pick({"key", "lantern", "piñata", "map", "violin", "kettle", "hat"});
    text += "A "s + pick({"clever", "sleepy", "naïve", "small", "hungry", "proud"}) + " " + animal;
    text += " "s + pick({"found", "bought", "painted", "lost", "borrowed"}) + " a " + thing;
    text += " "s + pick({"by the river", "in the café", "under the bridge", "at the market"});
    text += ". The " + thing + " was " + pick({"broken", "golden", "too heavy", "very old"});
    text += ", so the " + animal + " " + pick({"laughed", "ran home", "sang", "told nobody"});
    text += ".\n";
  }
  return text;
}

}  // namespace examples
