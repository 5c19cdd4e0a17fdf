#pragma once

#include <string>
#include <string_view>

#include "core/src/paths.h"

namespace examples {

// Between UTF-8 and std::filesystem::path, which on Windows takes a string to be something else.
using spoolgrad::detail::to_path;
using spoolgrad::detail::to_utf8;

/// The whole of a file. Throws if it cannot be read.
std::string read_file(const std::string& path);

/// Makes `bytes` the whole of a file. If that fails, it throws and the old file is as it was.
void write_file(const std::string& path, std::string_view bytes);

/// Throws if the folder of `path` is missing, which is better heard before the training than after.
void check_folder_of(const char* flag, const std::string& path);

}  // namespace examples
