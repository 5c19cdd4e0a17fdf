#include "nn/src/formats/model_folder.h"

#include <algorithm>
#include <filesystem>
#include <set>

#include "core/src/paths.h"
#include "nn/src/formats/shard_index.h"

namespace spoolgrad::detail {
namespace {

/// The paths of the files in a folder, sorted. There are none if it cannot be read.
std::set<std::string> files_in(const std::string& folder) {
  std::set<std::string> paths;
  std::error_code error, not_a_file;
  for (std::filesystem::directory_iterator entry(to_path(folder), error), end;
       !error && entry != end; entry.increment(error)) {
    if (entry->is_regular_file(not_a_file)) paths.insert(to_utf8(entry->path()));
  }
  return paths;
}

std::string file_name_of(const std::string& path) { return to_utf8(to_path(path).filename()); }

}  // namespace

std::string weights_advice(const std::string& folder) {
  const std::set<std::string> paths = files_in(folder);
  for (const char* ending :
       {".safetensors.index.json", ".safetensors", ".bin.index.json", "model.bin", ".pt", ".pth"}) {
    for (const std::string& path : paths) {
      const bool is_shard = file_name_of(path).find("-of-0") != std::string::npos;
      if (path.ends_with(ending) && !is_shard) return str("; for the weights, pass '", path, "'");
    }
  }
  return "";
}

std::string shard_advice(const std::string& path) {
  const std::string name = file_name_of(path);
  for (const std::string& other : files_in(folder_of(path))) {
    if (!other.ends_with(".json") || file_name_of(other).find(".index.") == std::string::npos) {
      continue;
    }
    try {
      InputFile index("load", other);
      const std::vector<std::string> shards = read_weight_map(index).values();
      const auto listed = std::ranges::count(shards, name);
      if (listed > 0 && listed < std::ssize(shards)) {
        return str("; this file is one shard of several, so pass their index, '", other, "'");
      }
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the caller's error matters more
    }
  }
  return "";
}

std::string folder_of(const std::string& path) {
  const std::string folder = to_utf8(to_path(path).parent_path());
  return folder.empty() ? "." : folder;
}

}  // namespace spoolgrad::detail
