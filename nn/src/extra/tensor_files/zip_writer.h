#pragma once

#include <cstdint>
#include <initializer_list>

#include "core/src/output_file.h"

namespace spoolgrad::detail {

/// Writes a ZIP archive atomically and with no compression, in one pass. It aligns the members,
/// which torch.load(mmap=True) uses where they lie.
class ZipWriter {
 public:
  ZipWriter(const char* operation, const std::string& path)
      : operation_(operation), file_(operation, path) {}

  /// Appends a member whose content is the pieces, one after another.
  void add(const std::string& name, std::initializer_list<std::string_view> pieces);
  /// Ends the archive. Without this, the old file stays as it was.
  void commit();

 private:
  const char* operation_;
  OutputFile file_;
  uint64_t offset_ = 0;
  uint64_t members_ = 0;
  std::string directory_;
};

}  // namespace spoolgrad::detail
