#pragma once

#include <spoolgrad/core/error.h>
#include <unicode/uchar.h>
#include <unicode/unorm2.h>
#include <unicode/utf16.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <sstream>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace examples {

/// The tokenizer of uncased BERT models. It splits a text into words, and each word into the
/// longest pieces that its vocabulary has: "Embeddings!" is em ##bed ##ding ##s !
class WordPiece {
 public:
  /// `vocabulary` has a piece on each line.
  explicit WordPiece(const std::string& vocabulary) {
    std::istringstream lines(vocabulary);
    for (std::string piece; std::getline(lines, piece);) {
      if (piece.ends_with('\r')) piece.pop_back();
      numbers_[piece] = size();
      pieces_.push_back(piece);
    }
    for (const char* mark : {"[CLS]", "[SEP]", "[UNK]"}) {
      SPOOLGRAD_CHECK(numbers_.contains(mark), "the vocabulary lacks ", mark);
    }
  }

  int64_t size() const { return std::ssize(pieces_); }
  const std::string& piece(int64_t number) const { return pieces_.at(number); }

  /// The pieces of a UTF-8 text, between [CLS] and [SEP]. It is cut short to make at most `most`.
  std::vector<int64_t> encode(const std::string& text, size_t most) const {
    std::vector<int64_t> tokens = {numbers_.at("[CLS]")};
    for (const Word& word : words_of(text)) {
      for (const int64_t number : pieces_of(word)) tokens.push_back(number);
    }
    tokens.resize(std::min(tokens.size(), most - 1));
    tokens.push_back(numbers_.at("[SEP]"));
    return tokens;
  }

 private:
  using Word = std::vector<UChar32>;

  static constexpr size_t kLongestWord = 100;

  static bool is_any_of(UChar32 character, uint32_t categories) {
    return (U_GET_GC_MASK(character) & categories) != 0;
  }

  /// Punctuation, and the ideographs of Chinese, which is written without spaces.
  static bool stands_alone(UChar32 character) {
    constexpr std::pair<UChar32, UChar32> kIdeographs[] = {{0x3400, 0x4dbf},   {0x4e00, 0x9fff},
                                                           {0xf900, 0xfaff},   {0x20000, 0x2a6df},
                                                           {0x2a700, 0x2ceaf}, {0x2f800, 0x2fa1f}};
    for (const auto& [first, last] : kIdeographs) {
      if (character >= first && character <= last) return true;
    }
    return character < 0x80 ? std::ispunct(character) != 0 : is_any_of(character, U_GC_P_MASK);
  }

  /// A character in lower case and without its accents. A Korean syllable becomes its letters.
  static Word simplified(UChar32 character) {
    UErrorCode status = U_ZERO_ERROR;
    const UNormalizer2* decomposer = unorm2_getNFDInstance(&status);
    constexpr int32_t kMostUnits = 32;
    UChar units[kMostUnits];
    const int32_t count =
        unorm2_getDecomposition(decomposer, character, units, kMostUnits, &status);
    SPOOLGRAD_CHECK(U_SUCCESS(status), "ICU cannot take accents apart: ", u_errorName(status));

    Word parts(count < 0 ? 1 : 0, character);
    for (int32_t at = 0; at < count;) {
      U16_NEXT(units, at, count, character);
      parts.push_back(character);
    }
    std::erase_if(parts, [](UChar32 part) { return is_any_of(part, U_GC_MN_MASK); });
    for (UChar32& part : parts) part = u_tolower(part);
    return parts;
  }

  /// Some of the words are empty.
  static std::vector<Word> words_of(const std::string& text) {
    constexpr UChar32 kReplacement = 0xfffd;
    constexpr uint32_t kInvisible = U_GC_CC_MASK | U_GC_CF_MASK | U_GC_CO_MASK;
    std::vector<Word> words(1);
    for (size_t at = 0; at < text.size();) {
      UChar32 character = 0;
      U8_NEXT(text.data(), at, text.size(), character);
      SPOOLGRAD_CHECK(character >= 0, "a sentence is not UTF-8 text, at byte ", at);
      if (character == '\t' || character == '\n' || character == '\r') character = ' ';
      if (character == kReplacement || is_any_of(character, kInvisible)) continue;

      for (const UChar32 part : simplified(character)) {
        if (u_isUWhiteSpace(part)) {
          words.emplace_back();
        } else if (stands_alone(part)) {
          words.insert(words.end(), {Word{part}, Word{}});
        } else {
          words.back().push_back(part);
        }
      }
    }
    return words;
  }

  static std::string utf8_of(UChar32 character) {
    std::string bytes(U8_MAX_LENGTH, ' ');
    size_t count = 0;
    U8_APPEND_UNSAFE(bytes, count, character);
    return bytes.substr(0, count);
  }

  /// A word that cannot be spelled to its end is unknown as a whole.
  std::vector<int64_t> pieces_of(const Word& word) const {
    if (word.size() > kLongestWord) return {numbers_.at("[UNK]")};
    std::vector<int64_t> found;
    for (size_t start = 0, end = 0; start < word.size(); start = end) {
      std::string piece = start == 0 ? "" : "##";
      found.push_back(0);
      for (size_t i = start; i < word.size(); ++i) {
        piece += utf8_of(word[i]);
        if (!numbers_.contains(piece)) continue;
        found.back() = numbers_.at(piece);
        end = i + 1;
      }
      if (end == start) return {numbers_.at("[UNK]")};
    }
    return found;
  }

  std::vector<std::string> pieces_;
  std::unordered_map<std::string, int64_t> numbers_;
};

}  // namespace examples
