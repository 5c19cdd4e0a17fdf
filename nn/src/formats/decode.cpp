#include "nn/src/formats/decode.h"

#include <iconv.h>

#include <array>
#include <memory>

namespace spoolgrad::detail {
namespace {

/// Appends `bytes` to `text` as UTF-8. Returns false if it had to stop at an invalid one.
bool transcode(iconv_t converter, std::string_view bytes, std::string& text) {
  char* input = const_cast<char*>(bytes.data());
  size_t unread = bytes.size();
  std::array<char, 1 << 16> block;
  for (bool is_last = false; !is_last;) {
    is_last = unread == 0;  // a call without input flushes the converter
    char* output = block.data();
    size_t space = block.size();
    const size_t result = iconv(converter, is_last ? nullptr : &input, &unread, &output, &space);
    // It also stops when the block is full. On Windows its errno may be another than ours.
    const bool is_invalid = result == static_cast<size_t>(-1) && space > block.size() / 2;
    text.append(block.data(), output);
    if (is_invalid) return false;
  }
  return true;
}

}  // namespace

std::optional<Decoded> decode(std::string_view bytes, const std::string& encoding) {
  const auto unknown = reinterpret_cast<iconv_t>(-1);
  // To iconv, an empty name would mean the encoding of the locale.
  iconv_t converter = encoding.empty() ? unknown : iconv_open("UTF-8", encoding.c_str());
  if (converter == unknown) return std::nullopt;
  const std::unique_ptr<std::remove_pointer_t<iconv_t>, int (*)(iconv_t)> closer(converter,
                                                                                 iconv_close);
  Decoded decoded;
  decoded.text.reserve(bytes.size());
  decoded.is_whole = transcode(converter, bytes, decoded.text);
  return decoded;
}

}  // namespace spoolgrad::detail
