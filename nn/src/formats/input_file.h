#pragma once

#include <fstream>
#include <memory>
#include <optional>

#include "nn/src/formats/byte_stream.h"

namespace spoolgrad::detail {

/// A file on disk or in memory, which is unpacked on the way if it is gzipped.
class InputFile final : public ByteStream {
 public:
  InputFile(const char* operation, std::string path);
  /// Borrows the bytes.
  InputFile(const char* operation, const void* bytes, size_t count);
  ~InputFile() override;

  uint64_t max_bytes() const override;
  size_t read_some(void* destination, size_t count) override;

  /// Before anything is read: up to `count` bytes of the content, which are then read again.
  std::string peek(size_t count);

  /// For a file that is not gzipped. An offset beyond the end is the end.
  void seek(uint64_t offset);
  uint64_t position() const { return position_; }

  const std::string& path() const { return path_; }
  const std::optional<std::string_view>& memory() const { return memory_; }
  bool is_gzipped() const { return gzip_ != nullptr; }

 private:
  struct Gzip;

  void start();
  void rewind();
  // These return fewer bytes than were asked for only at the end.
  size_t read_raw(void* destination, size_t count);
  size_t read_unpacked(unsigned char* destination, size_t count);

  std::string path_;
  std::ifstream file_;
  std::optional<std::string_view> memory_;
  uint64_t position_ = 0;
  uint64_t file_bytes_ = 0;
  std::unique_ptr<Gzip> gzip_;
};

/// Deflate spends at least two bits on a run of 258 bytes.
inline constexpr uint64_t kLargestExpansion = 1032;

}  // namespace spoolgrad::detail
