#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace spoolgrad::detail::images {

/// What a folder holds, without the clutter that systems and tools leave. Each list is sorted.
struct FolderContent {
  std::vector<std::filesystem::path> folders, images;
};

/// Throws for an image that load_image cannot read, and for a broken link.
FolderContent content_of(const std::filesystem::path& folder);

/// The images at any depth, sorted by folder and then by name. A folder that links lead to twice is
/// read once.
std::vector<std::filesystem::path> images_under(const std::filesystem::path& folder);

/// The sorted names of the subfolders, or none if it cannot be read. Its files do not matter.
std::vector<std::string> subfolder_names(const std::filesystem::path& folder);

/// The last part of a path, with ASCII letters in lower case.
std::string lower_name(const std::filesystem::path& path);

}  // namespace spoolgrad::detail::images
