#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "nn/src/formats/input_file.h"

struct zip;

namespace spoolgrad::detail {

/// Reads a ZIP archive whose members are stored or deflated.
class ZipArchive {
 public:
  explicit ZipArchive(const InputFile& file);

  const ByteStream& file() const { return file_; }
  /// The members' names, in order.
  const std::vector<std::string>& names() const { return names_; }
  std::optional<size_t> find(const std::string& name) const;

  /// One member, whose max_bytes() is its size. Open each only once: members that overlap could
  /// expand without bound, so together they may not take more bytes than the file has.
  std::unique_ptr<ByteStream> open(size_t index);

 private:
  const InputFile& file_;
  std::unique_ptr<zip, void (*)(zip*)> archive_;
  std::vector<std::string> names_;
  uint64_t unclaimed_bytes_;
};

}  // namespace spoolgrad::detail
