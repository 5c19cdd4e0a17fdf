#pragma once

#include <spoolgrad/core/error.h>

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <string>
#include <string_view>

namespace spoolgrad::detail {

/// A file that appears whole or not at all. The bytes go to a temporary file beside it, which
/// commit() syncs and renames, so an error, a kill or a full disk leaves the old file as it was.
///
/// A symbolic link is followed and kept. A file that exists keeps its permissions, and is not
/// replaced if they forbid writing. What cannot be replaced (a pipe, a device, /dev/stdout) is
/// written directly. Every error names the operation, the file and the cause.
class OutputFile {
 public:
  OutputFile(const char* operation, std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Without a commit(), drops what was written.
  ~OutputFile();

  /// Appends bytes, through a buffer.
  void write(const void* bytes, size_t count);
  void write(std::string_view text) { write(text.data(), text.size()); }

  /// Makes the bytes the file's content, on the disk. Nothing can be written afterwards.
  void commit();

 private:
  int open_temporary(bool replaces);
  void check_open() const;
  void discard() noexcept;

  /// Discards the file, and throws an Error with the cause that errno's `code` stands for.
  [[noreturn]] void give_up(int code, const char* detail = "");

  const char* operation_;
  std::string path_;
  /// Where the links lead, and the file that will move there. The second is empty if none will.
  std::filesystem::path target_;
  std::filesystem::path temporary_;
  std::FILE* stream_ = nullptr;
};

}  // namespace spoolgrad::detail
