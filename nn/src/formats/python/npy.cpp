#include "nn/src/formats/python/npy.h"

#include <algorithm>
#include <charconv>

#include "core/src/layout.h"

// A .npy file is the magic, a version, the length of the header, the header, and the elements.
// The header is a Python literal: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }

namespace spoolgrad::detail {
namespace {

constexpr uint64_t kMaxNpyHeaderBytes = 65535;

/// Reads the few kinds of Python literal that a header has.
class Literal {
 public:
  Literal(const ByteStream& input, std::string_view text) : input_(input), rest_(text) {}

  /// Passes `token` if it comes next.
  bool take(std::string_view token) {
    skip_spaces();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }
  void expect(std::string_view token) {
    if (!take(token)) expected(excerpt(token));
  }
  void expect_end() {
    skip_spaces();
    if (!rest_.empty()) expected("the end");
  }

  /// Calls `item` for each one of a list with commas that ends in `closer`.
  template <class Item>
  void items(std::string_view closer, const Item& item) {
    while (!take(closer)) {
      item();
      if (!take(",")) return expect(closer);
    }
  }

  std::string_view string() {
    const char quote = take("'") ? '\'' : take("\"") ? '"' : '\0';
    const size_t length = rest_.find(quote);
    if (quote == '\0' || length == std::string_view::npos) expected("a string");
    const std::string_view text = rest_.substr(0, length);
    rest_.remove_prefix(length + 1);
    return text;
  }

  bool boolean() {
    if (take("True")) return true;
    expect("False");
    return false;
  }

  int64_t size() {
    skip_spaces();
    int64_t number = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), number);
    if (error != std::errc() || number < 0) expected("a size");
    rest_.remove_prefix(end - rest_.data());
    take("L");  // Python 2's long
    return number;
  }

  [[noreturn]] void expected(const std::string& what) const {
    input_.reject("has a corrupt .npy header: expected ", what, " at ",
                  excerpt(rest_.substr(0, 20)));
  }

 private:
  void skip_spaces() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
  }

  const ByteStream& input_;
  std::string_view rest_;
};

struct Header {
  std::string_view descr;
  bool fortran_order = false;
  Dims shape;
};

Header parse_header(const ByteStream& input, std::string_view text) {
  Header header;
  std::vector<std::string_view> awaited = {"descr", "fortran_order", "shape"};
  Literal literal(input, text);
  literal.expect("{");
  literal.items("}", [&] {
    const std::string_view key = literal.string();
    if (std::erase(awaited, key) == 0) {
      input.reject("has a corrupt .npy header: the key ", excerpt(key), " is unknown or repeated");
    }
    literal.expect(":");
    if (key == "descr") {
      if (literal.take("[")) input.reject("holds records; save each field as an array of its own");
      header.descr = literal.string();
    } else if (key == "fortran_order") {
      header.fortran_order = literal.boolean();
    } else {
      literal.expect("(");
      literal.items(")", [&] { header.shape.push_back(literal.size()); });
    }
  });
  literal.expect_end();
  if (!awaited.empty()) input.reject("has a corrupt .npy header: it lacks ", excerpt(awaited[0]));
  return header;
}

std::string read_header_text(ByteStream& input) {
  char start[8];
  input.read(start, sizeof(start), ".npy header");
  if (std::string_view(start, kNpyMagic.size()) != kNpyMagic) input.reject("is not a .npy file");
  const int major = static_cast<unsigned char>(start[6]);
  if (major < 1 || major > 3) input.reject("has the unknown .npy version ", major);
  uint32_t length = 0;
  input.read(&length, major == 1 ? 2 : 4, ".npy header's length");
  return input.read_string(length, kMaxNpyHeaderBytes, ".npy header");
}

}  // namespace

Tensor read_npy(ByteStream& input) {
  const std::string text = read_header_text(input);
  Header header = parse_header(input, text);

  const bool has_order = header.descr.find_first_of("<>|=") == 0;
  const std::string_view code = header.descr.substr(has_order ? 1 : 0);
  if (code.starts_with('O')) input.reject("holds pickled Python objects; save arrays of numbers");
  const std::optional<ScalarType> dtype = dtype_spelled(code, Spelling::kNumPy);
  if (!dtype) reject_dtype(input, header.descr);
  const std::endian order = header.descr.starts_with('>') ? std::endian::big : std::endian::little;

  Tensor elements = read_elements(input, header.shape, *dtype, order);
  if (!header.fortran_order) return elements;
  std::reverse(header.shape.begin(), header.shape.end());
  Dims strides = contiguous_strides(header.shape);
  std::reverse(strides.begin(), strides.end());
  return make_alias(elements, elements.sizes(), strides, 0);
}

}  // namespace spoolgrad::detail
