#include "nn/src/extra/image_data/image_files.h"

#include <spoolgrad/core/error.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <initializer_list>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "core/src/paths.h"
#include "core/src/system_file.h"
#include "core/src/text.h"

namespace spoolgrad::detail::images {
namespace {

namespace fs = std::filesystem;

bool is_among(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool is_clutter(const std::string& name) {
  return name.starts_with('.') || is_among(name, {"__macosx", "__pycache__", "@eadir", "lost+found",
                                                  "$recycle.bin", "system volume information"});
}

bool starts_as_png_or_jpeg(const fs::path& path) {
  std::array<char, 4> bytes = {};
  std::ifstream(path, std::ios::binary).read(bytes.data(), bytes.size());
  const std::string_view start(bytes.data(), bytes.size());
  return start == "\x89PNG" || start.starts_with("\xff\xd8\xff");
}

/// False for a file that is no image at all.
bool is_readable_image(const fs::directory_entry& file) {
  const std::string extension = lower_name(file.path().extension());
  if (is_among(extension, {".png", ".jpg", ".jpeg", ".jpe", ".jfif"})) {
    SPOOLGRAD_REQUIRE(file.is_regular_file(), "ImageFolder", "'", to_utf8(file.path()),
                      "' is not a regular file; remove it");
    return true;
  }
  const bool is_other_format = is_among(
      extension, {".webp", ".gif", ".bmp", ".tif", ".tiff", ".heic", ".heif", ".avif", ".jxl",
                  ".jp2",  ".ppm", ".pgm", ".pbm", ".pnm",  ".tga",  ".psd",  ".exr",  ".svg",
                  ".ico",  ".dcm", ".dng", ".cr2", ".cr3",  ".nef",  ".arw",  ".raf",  ".orf"});
  SPOOLGRAD_REQUIRE(!is_other_format, "ImageFolder", "'", to_utf8(file.path()),
                    "' is an image, but only PNG and JPEG can be read; convert the ", extension,
                    " files, or move them out of the folder");
  SPOOLGRAD_REQUIRE(!file.is_regular_file() || !starts_as_png_or_jpeg(file.path()), "ImageFolder",
                    "'", to_utf8(file.path()), "' is an image, but its name does not end in .png ",
                    "or .jpg; rename it, or move it out of the folder");
  return false;
}

/// Whether following a link in `folder` would come round to it again.
bool leads_back(const fs::path& link, const fs::path& folder) {
  const fs::path target = real_path(link), here = real_path(folder);
  return std::mismatch(target.begin(), target.end(), here.begin(), here.end()).first ==
         target.end();
}

}  // namespace

std::string lower_name(const fs::path& path) { return lower_case(to_utf8(path.filename())); }

FolderContent content_of(const fs::path& folder) {
  // By the bytes of the name, which for UTF-8 is Python's order.
  std::map<std::string, fs::directory_entry> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (!is_clutter(lower_name(entry))) entries.emplace(to_utf8(entry.path().filename()), entry);
  }
  FolderContent content;
  for (const auto& [name, entry] : entries) {
    std::error_code broken;
    SPOOLGRAD_REQUIRE(!entry.is_symlink() || entry.exists(broken), "ImageFolder", "the link '",
                      to_utf8(entry.path()), "' leads nowhere; repair or remove it");
    if (!entry.is_directory()) {
      if (is_readable_image(entry)) content.images.push_back(entry);
    } else if (!entry.is_symlink() || !leads_back(entry, folder)) {
      content.folders.push_back(entry);
    }
  }
  return content;
}

std::vector<std::string> subfolder_names(const fs::path& folder) {
  std::set<std::string> names;
  std::error_code unreadable;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, unreadable)) {
    if (entry.is_directory(unreadable) && !is_clutter(lower_name(entry))) {
      names.insert(to_utf8(entry.path().filename()));
    }
  }
  return {names.begin(), names.end()};
}

std::vector<fs::path> images_under(const fs::path& folder) {
  // If `folder` is a link, a link back to the folder that holds it must not bring in the others.
  std::set<fs::path> seen = {real_path(absolute_path(folder).parent_path())};
  // A subfolder sorts after its parent, so taking the first each time visits all in order. With
  // slashes, that order is the same on every system.
  std::map<std::u8string, fs::path> waiting = {{folder.generic_u8string(), folder}};
  std::vector<fs::path> images;
  while (!waiting.empty()) {
    const fs::path next = std::move(waiting.extract(waiting.begin()).mapped());
    if (!seen.insert(real_path(next)).second) continue;
    const FolderContent content = content_of(next);
    images.insert(images.end(), content.images.begin(), content.images.end());
    for (const fs::path& inner : content.folders) waiting.emplace(inner.generic_u8string(), inner);
  }
  return images;
}

}  // namespace spoolgrad::detail::images
