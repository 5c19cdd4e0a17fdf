#pragma once

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "nn/src/formats/input_file.h"

namespace spoolgrad::detail {

/// Reads a ZIP archive whose members are stored or deflated, with zlib alone. libzip would bring
/// OpenSSL into every program, and Debian 12's minizip misreads the 64-bit sizes of large models.
class ZipArchive {
 public:
  /// What the archive's directory says of a member.
  struct Member {
    uint64_t flags, method, checksum, packed_bytes, bytes, offset;
    std::string stored_name;
  };

  explicit ZipArchive(InputFile& file);

  const ByteStream& file() const { return file_; }
  /// The members' names, in order.
  const std::vector<std::string>& names() const { return names_; }
  std::optional<size_t> find(const std::string& name) const;

  /// One member, whose max_bytes() is its size. Open each only once: members that overlap could
  /// expand without bound, so together they may not take more bytes than the file has.
  std::unique_ptr<ByteStream> open(size_t index);

 private:
  InputFile& file_;
  std::vector<std::string> names_;
  std::vector<Member> members_;
  std::map<std::string, size_t> index_of_;
  uint64_t unclaimed_bytes_;
};

}  // namespace spoolgrad::detail
