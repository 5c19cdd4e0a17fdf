#pragma once

#include <gtest/gtest.h>
#include <spoolgrad/core/error.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <random>
#include <string>
#include <vector>

#include "core/src/paths.h"

namespace spoolgrad::test {

/// A new, empty folder, which goes with all its files at the end of the scope. No code page of
/// Windows can spell its name.
class TempFolder {
 public:
  TempFolder() {
    do {
      path_ = str(::testing::TempDir(), "spoolgrad_ß猫_", std::random_device()());
    } while (!std::filesystem::create_directory(detail::to_path(path_)));
  }
  TempFolder(const TempFolder&) = delete;
  TempFolder& operator=(const TempFolder&) = delete;
  ~TempFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(detail::to_path(path_), ignored);
  }

  const std::string& path() const { return path_; }
  /// With the system's own separators, as the library's messages have them.
  std::string operator/(const std::string& name) const {
    return detail::to_utf8(detail::to_path(path_ + "/" + name).make_preferred());
  }

  void write(const std::string& name, const std::string& content) const {
    std::ofstream(detail::to_path(*this / name), std::ios::binary) << content;
  }
  std::string read(const std::string& name) const {
    std::ifstream file(detail::to_path(*this / name), std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
  }
  /// The names of its files, sorted.
  std::vector<std::string> names() const {
    std::vector<std::string> all;
    for (const auto& entry : std::filesystem::directory_iterator(detail::to_path(path_))) {
      all.push_back(detail::to_utf8(entry.path().filename()));
    }
    std::sort(all.begin(), all.end());
    return all;
  }

 private:
  std::string path_;
};

}  // namespace spoolgrad::test
