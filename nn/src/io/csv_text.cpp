#include "nn/src/io/csv_text.h"

#include <algorithm>
#include <utility>

#include "nn/src/io/utf8.h"

namespace spoolgrad::detail::csv {
namespace {

using namespace std::string_view_literals;

constexpr auto kUtf8Mark = "\xef\xbb\xbf"sv;
constexpr const char* kSaveAgain = "; save it as CSV in UTF-8";

/// Files that are often mistaken for CSV, by how they start.
constexpr std::pair<std::string_view, const char*> kOtherFormats[] = {
    {"PK\3\4", "an Excel workbook or another ZIP archive"},
    {"\xd0\xcf\x11\xe0", "an old Excel workbook"},
    {"\x1f\x8b", "packed with gzip"},
    {"%PDF-", "a PDF document"},
    {"PAR1\x15", "a Parquet file"},
    {"\xff\xfe\0\0"sv, "in UTF-32"},
    {"\0\0\xfe\xff"sv, "in UTF-32"}};

/// The characters of the bytes 0x80 to 0x9f. Above those, a byte is its own character.
constexpr std::u16string_view kWindows1252 = u"€\0‚ƒ„…†‡ˆ‰Š‹Œ\0Ž\0\0‘’“”•–—˜™š›œ\0žŸ"sv;
static_assert(kWindows1252.size() == 32);

/// Collects the decoded text, and so knows the place of an error.
class Decoder {
 public:
  explicit Decoder(const Source& source) : source_(source) {}

  void add_utf16(std::string_view bytes, bool big_endian) {
    const auto next_unit = [&] {
      if (bytes.size() < 2) reject("the file ends inside a UTF-16 character, so it is truncated");
      const char32_t high = static_cast<uint8_t>(bytes[big_endian ? 0 : 1]);
      const char32_t low = static_cast<uint8_t>(bytes[big_endian ? 1 : 0]);
      bytes.remove_prefix(2);
      return high << 8 | low;
    };
    while (!bytes.empty()) {
      char32_t code = next_unit();
      if (code >= 0xd800 && code <= 0xdfff) {
        const char32_t second = next_unit();
        if (code >= 0xdc00 || second < 0xdc00 || second > 0xdfff) reject("this is not UTF-16");
        code = 0x10000 + ((code - 0xd800) << 10) + (second - 0xdc00);
      }
      add(code);
    }
  }

  /// The first character beyond ASCII decides between UTF-8 and Windows-1252.
  void add_bytes(std::string_view bytes) {
    bool is_utf8 = false;
    bool is_windows = false;
    text_.reserve(bytes.size());
    while (!bytes.empty()) {
      const auto byte = static_cast<uint8_t>(bytes[0]);
      size_t length = 0;
      while (length < bytes.size() && bytes[length] >= ' ' && bytes[length] <= '~') ++length;
      if (length == 0 && byte >= 0x80) {
        length = is_windows ? 0 : utf8_length(bytes);
        (length > 0 ? is_utf8 : is_windows) = true;
        if (is_utf8 && is_windows) reject("the file is UTF-8 up to here, and then is not");
      }
      if (length > 0) {
        text_.append(bytes.substr(0, length));
        after_return_ = false;
      } else {
        add(byte >= 0x80 && byte < 0xa0 ? kWindows1252[byte - 0x80] : byte);
      }
      bytes.remove_prefix(std::max<size_t>(length, 1));
    }
  }

  std::string take() { return std::move(text_); }

 private:
  void add(char32_t code) {
    const bool follows_return = std::exchange(after_return_, code == '\r');
    if (code == '\n' && follows_return) return;
    if (code == '\r') code = '\n';
    if ((code < ' ' && code != '\n' && code != '\t') || code == 0x7f) {
      reject("there is a control character, so the file is binary or in an unknown encoding");
    }
    const int tail = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
    constexpr char32_t kLead[] = {0, 0xc0, 0xe0, 0xf0};
    text_ += static_cast<char>(kLead[tail] | code >> (6 * tail));
    for (int i = tail - 1; i >= 0; --i) text_ += static_cast<char>(0x80 | (code >> (6 * i) & 0x3f));
  }

  [[noreturn]] void reject(const char* cause) const {
    const std::string_view line = std::string_view(text_).substr(text_.rfind('\n') + 1);
    fail(source_.name, ", line ", std::ranges::count(text_, '\n') + 1, ", character ",
         line.size() - std::ranges::count_if(line, is_continuation) + 1, ": ", cause, kSaveAgain);
  }

  const Source& source_;
  std::string text_;
  bool after_return_ = false;
};

}  // namespace

std::string decode(std::string_view bytes, const Source& source) {
  for (const auto& [start, format] : kOtherFormats) {
    if (bytes.starts_with(start)) source.reject("is ", format, kSaveAgain);
  }
  Decoder decoder(source);
  // Without its mark, UTF-16 shows in the zero byte of its first character.
  if (bytes.starts_with("\xff\xfe") || (bytes.size() >= 2 && bytes[1] == 0)) {
    decoder.add_utf16(bytes, /*big_endian=*/false);
  } else if (bytes.starts_with("\xfe\xff") || (bytes.size() >= 2 && bytes[0] == 0)) {
    decoder.add_utf16(bytes, /*big_endian=*/true);
  } else {
    if (bytes.ends_with('\x1a')) bytes.remove_suffix(1);  // how DOS ended a file
    decoder.add_bytes(bytes);
  }
  std::string text = decoder.take();
  size_t start = 0;
  while (std::string_view(text).substr(start).starts_with(kUtf8Mark)) start += kUtf8Mark.size();
  text.erase(0, start);
  return text;
}

}  // namespace spoolgrad::detail::csv
