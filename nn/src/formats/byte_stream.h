#pragma once

#include <spoolgrad/core/error.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/src/text.h"

namespace spoolgrad::detail {

/// Bytes that are read once from start to end: a file, or a member of an archive.
/// Every error names the operation, the source and the cause.
class ByteStream {
 public:
  ByteStream(const ByteStream&) = delete;
  ByteStream& operator=(const ByteStream&) = delete;
  virtual ~ByteStream() = default;

  const char* operation() const { return operation_; }
  /// What errors call the source, quotes included.
  const std::string& name() const { return name_; }

  /// An upper bound on the size of the content. Check a claimed size against it.
  virtual uint64_t max_bytes() const = 0;

  /// Reads up to `count` bytes of content, and returns how many: fewer only at the end.
  virtual size_t read_some(void* destination, size_t count) = 0;

  /// Reads the next `count` bytes of content, which an error calls `part`.
  void read(void* destination, size_t count, const char* part);

  /// The same as a string, once `count` is known to be possible and at most `limit`.
  std::string read_string(uint64_t count, uint64_t limit, const char* part);

  /// Throws if any content is left, or if the content has a checksum that is wrong.
  void expect_end();

  /// Throws an Error whose message continues the source's name: `reject("is empty")`.
  template <class... Pieces>
  [[noreturn]] void reject(const Pieces&... pieces) const {
    fail_in(operation_, name_, " ", pieces...);
  }

 protected:
  ByteStream(const char* operation, std::string name);

 private:
  const char* operation_;
  std::string name_;
};

/// Whether `text` is valid UTF-8, as JSON and protobuf need their strings to be.
bool is_utf8(std::string_view text);

}  // namespace spoolgrad::detail
