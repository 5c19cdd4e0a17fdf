#include "common/files.h"

#include <spoolgrad/core/error.h>

#include <cerrno>
#include <cstdio>
#include <cstring>
#include <filesystem>
#include <memory>

#include "core/src/output_file.h"

namespace examples {

std::string read_file(const std::string& path) {
  const auto close = [](std::FILE* open) { std::fclose(open); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rb"));
  std::string bytes;
  char block[1 << 16];
  while (file && !std::feof(file.get()) && !std::ferror(file.get())) {
    bytes.append(block, std::fread(block, 1, sizeof(block), file.get()));
  }
  SPOOLGRAD_CHECK(file && !std::ferror(file.get()), "cannot read ", path, ": ",
                  std::strerror(errno));
  return bytes;
}

void write_file(const std::string& path, std::string_view bytes) {
  spoolgrad::detail::OutputFile file("write_file", path);
  file.write(bytes);
  file.commit();
}

void check_folder_of(const char* flag, const std::string& path) {
  const std::filesystem::path folder = to_path(path).parent_path();
  SPOOLGRAD_CHECK(folder.empty() || is_directory(folder), flag, ": there is no folder '",
                  to_utf8(folder), "'");
  SPOOLGRAD_CHECK(!std::filesystem::is_directory(to_path(path)), flag, ": '", path,
                  "' is a folder; name a file");
}

}  // namespace examples
