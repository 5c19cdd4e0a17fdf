#pragma once

#include <spoolgrad/core/error.h>
#include <unicode/uchar.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <nlohmann/json.hpp>
#include <queue>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "common/files.h"
#include "common/text.h"
#include "settings.h"

namespace examples {

/// The text of a UTF-8 file, with no byte order mark, and with "\n" for any system's line ends.
inline std::string read_text(const std::string& path) {
  const Text file(read_file(path), path);
  std::string text;
  bool follows_return = false;
  for (const int64_t number : file.tokens) {
    const std::string& character = file.alphabet[number];
    if (character != "\n" || !follows_return) text += character == "\r" ? "\n" : character;
    follows_return = character == "\r";
  }
  return text;
}

/// GPT-2's tokenizer, byte-level byte pair encoding (BPE). It splits a text into words and each
/// word into bytes, and then merges neighbours, in the order in which its training met the pairs.
class BytePairs {
 public:
  /// Reads the tokenizer in a model's folder, which must have `size` tokens.
  BytePairs(const std::string& folder, int64_t size) {
    const Files files = read_files(folder);
    const nlohmann::json& numbers = files.numbers;
    SPOOLGRAD_CHECK(std::ssize(numbers) == size, files.numbers_path, " has ", numbers.size(),
                    " tokens, but the model has ", size);
    const auto number_of = [&](const std::string& token) -> int64_t {
      const auto found = numbers.find(token);
      SPOOLGRAD_CHECK(found != numbers.end() && found->is_number_unsigned() && *found < size,
                      files.numbers_path, " has no number below ", size, " for '", token, "'");
      return *found;
    };
    bytes_.resize(size);
    end_of_text_ = number_of(std::string(kEndOfText));
    bytes_[end_of_text_] = kEndOfText;

    // The files spell a byte as its character in Latin-1, or from U+0100 on if that is invisible.
    for (UChar32 byte = 0, spare = 0x100; byte < 256; ++byte) {
      const bool is_visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
      token_of_byte_[byte] = number_of(utf8_of(is_visible ? byte : spare++));
      bytes_[token_of_byte_[byte]] = static_cast<char>(byte);
    }

    const std::string& path = files.merges_path;
    std::istringstream lines(files.merges);
    int64_t rank = 0;
    for (std::string line; std::getline(lines, line);) {
      std::string left, right, more;
      std::istringstream(line) >> left >> right >> more;
      if (left.empty() || left == "#version:") continue;
      ++rank;
      SPOOLGRAD_CHECK(!right.empty() && more.empty() && numbers.contains(left + right), path,
                      ": merge ", rank, " is not the two parts of a token");
      const Pair pair(number_of(left), number_of(right));
      SPOOLGRAD_CHECK(!bytes_[pair.first].empty() && !bytes_[pair.second].empty(), path, ": merge ",
                      rank, " uses a token that no earlier one makes");
      merges_[pair] = {rank, number_of(left + right)};
      bytes_[merges_[pair].token] = bytes_[pair.first] + bytes_[pair.second];
    }
    SPOOLGRAD_CHECK(std::ranges::count(bytes_, "") == 0, path,
                    " has no merge for some tokens: it is cut short, or belongs to another model");
  }

  /// The token between two documents. In a text it is written <|endoftext|>.
  int64_t end_of_text() const { return end_of_text_; }

  /// The tokens of a UTF-8 text.
  std::vector<int64_t> encode(std::string_view text) const {
    std::vector<int64_t> tokens;
    while (true) {
      std::string_view document = text.substr(0, text.find(kEndOfText));
      text.remove_prefix(document.size());
      while (!document.empty()) {
        const size_t length = word_length(document);
        append_word(document.substr(0, length), tokens);
        document.remove_prefix(length);
      }
      if (text.empty()) return tokens;
      tokens.push_back(end_of_text_);
      text.remove_prefix(kEndOfText.size());
    }
  }

  /// What a token stands for, which may be only a part of a character.
  const std::string& bytes(int64_t token) const { return bytes_.at(token); }

  /// Takes the text out of `bytes`, and leaves a last character that the next token may complete.
  /// What is not UTF-8 becomes U+FFFD, and what would control a terminal is left out.
  static std::string take_text(std::string& bytes, bool more_follows) {
    size_t end = bytes.size();
    if (more_follows) U8_TRUNCATE_IF_INCOMPLETE(bytes.data(), 0, end);
    std::string text;
    for (size_t at = 0; at < end;) {
      UChar32 character = 0;
      U8_NEXT_OR_FFFD(bytes.data(), at, end, character);
      const bool is_control = u_charType(character) == U_CONTROL_CHAR;
      if (!is_control || character == '\n' || character == '\t') text += utf8_of(character);
    }
    bytes.erase(0, end);
    return text;
  }

 private:
  using Pair = std::pair<int64_t, int64_t>;
  struct Merge {
    int64_t rank, token;
  };
  /// A number for each token, and the pairs to merge, one on each line.
  struct Files {
    nlohmann::json numbers;
    std::string merges, numbers_path, merges_path;
  };
  enum class Kind { kLetter, kNumber, kSpace, kOther };

  static constexpr std::string_view kEndOfText = "<|endoftext|>";

  /// GPT-2 came with two files, and transformers 5 saves both in one.
  static Files read_files(const std::string& folder) {
    using nlohmann::json;
    const std::string numbers = folder + "/vocab.json", merges = folder + "/merges.txt";
    const std::string both = folder + "/tokenizer.json";
    if (std::filesystem::exists(examples::to_path(numbers)) ||
        !std::filesystem::exists(examples::to_path(both))) {
      return {Settings(numbers).values(), read_text(merges), numbers, merges};
    }
    const Settings file(both);
    const auto part = [&](const char* key) {
      const json::json_pointer place(key);
      return file.values().contains(place) ? file.values()[place] : json();
    };
    SPOOLGRAD_CHECK(!file.has("normalizer") && part("/pre_tokenizer/type") == "ByteLevel" &&
                        part("/pre_tokenizer/add_prefix_space") == false &&
                        part("/pre_tokenizer/use_regex") != false,
                    both, " does not split a text as GPT-2 does");
    std::string lines;
    for (const json& pair : part("/model/merges")) {
      for (const json& token : pair)
        lines += token.is_string() ? token.get<std::string>() + " " : "";
      lines += "\n";
    }
    return {part("/model/vocab"), lines, both, both};
  }

  static std::string utf8_of(UChar32 character) {
    std::string bytes(U8_MAX_LENGTH, ' ');
    size_t count = 0;
    U8_APPEND_UNSAFE(bytes, count, character);
    return bytes.substr(0, count);
  }

  /// The kind of the character at `at`, and where the next one starts.
  static std::pair<Kind, size_t> character_at(std::string_view text, size_t at) {
    UChar32 character = 0;
    U8_NEXT(text.data(), at, text.size(), character);
    SPOOLGRAD_CHECK(character >= 0, "the prompt is not UTF-8 text");
    if (U_GET_GC_MASK(character) & U_GC_L_MASK) return {Kind::kLetter, at};
    if (U_GET_GC_MASK(character) & U_GC_N_MASK) return {Kind::kNumber, at};
    return {u_isUWhiteSpace(character) ? Kind::kSpace : Kind::kOther, at};
  }

  /// A word is an ending such as 's, or a run of one kind of character after at most one space.
  static size_t word_length(std::string_view text) {
    for (const std::string_view ending : {"'s", "'t", "'re", "'ve", "'m", "'ll", "'d"}) {
      if (text.starts_with(ending)) return ending.size();
    }
    size_t last = 0, end = text.size() > 1 && text[0] == ' ' ? 1 : 0;
    const Kind kind = character_at(text, end).first;
    while (end < text.size()) {
      const auto [next_kind, next_end] = character_at(text, end);
      // A run of white space leaves its last character to the next word.
      if (next_kind != kind) return kind == Kind::kSpace && last > 0 ? last : end;
      last = std::exchange(end, next_end);
    }
    return end;
  }

  /// The word is a linked list, and its pairs wait in a heap: a search for the best pair after
  /// each merge would take quadratic time on a long word.
  void append_word(std::string_view word, std::vector<int64_t>& tokens) const {
    constexpr int64_t kNone = -1;
    struct Link {
      int64_t token, previous, next;
    };
    std::vector<Link> links;
    const int64_t end = std::ssize(word);
    for (int64_t i = 0; i < end; ++i) {
      links.push_back({token_of_byte_[static_cast<uint8_t>(word[i])], i - 1, i + 1});
    }

    const auto merge_at = [&](int64_t i) -> const Merge* {
      if (i == kNone || links[i].next == end) return nullptr;
      const auto found = merges_.find({links[i].token, links[links[i].next].token});
      return found == merges_.end() ? nullptr : &found->second;
    };
    std::priority_queue<Pair, std::vector<Pair>, std::greater<>> waiting;  // rank and position
    const auto offer = [&](int64_t i) {
      if (const Merge* merge = merge_at(i)) waiting.emplace(merge->rank, i);
    };
    for (int64_t i = 0; i < end; ++i) offer(i);

    while (!waiting.empty()) {
      const auto [rank, i] = waiting.top();
      waiting.pop();
      const Merge* merge = merge_at(i);
      if (!merge || merge->rank != rank) continue;  // another merge has taken one of the two
      Link& right = links[links[i].next];
      links[i] = {merge->token, links[i].previous, right.next};
      right.token = kNone;
      if (right.next != end) links[right.next].previous = i;
      offer(links[i].previous);
      offer(i);
    }
    for (int64_t i = 0; i < end; i = links[i].next) tokens.push_back(links[i].token);
  }

  std::vector<std::string> bytes_;
  std::array<int64_t, 256> token_of_byte_{};
  std::map<Pair, Merge> merges_;
  int64_t end_of_text_ = 0;
};

}  // namespace examples
