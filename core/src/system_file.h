#pragma once

#include <cstdint>
#include <filesystem>

// These have write(), close(), isatty() and getpid().
#if defined(_WIN32)
#include <io.h>
#include <process.h>
#else
#include <unistd.h>
#endif

// What POSIX and Windows do differently with files. A file is a descriptor, in binary
// mode, which child processes do not inherit. A failure gives -1 or false, and sets errno.

namespace spoolgrad::detail {

/// Like std::filesystem::absolute and canonical, which with GCC 12 mistake a network share for a
/// folder. They throw as those do.
std::filesystem::path absolute_path(const std::filesystem::path& path);
std::filesystem::path real_path(const std::filesystem::path& path);

/// Where the bytes for a path must go.
struct Target {
  /// Open if the path names something that cannot be replaced, such as a pipe or a device.
  int descriptor = -1;
  /// Else the file that any links lead to, as an absolute path.
  std::filesystem::path file = {};
  bool exists = false;
};

/// Fails if what is there may not be written.
bool find_target(const std::filesystem::path& path, Target& target);

/// Makes a file that must be new, for appending. It gets the permissions of `model`, unless that is
/// empty.
int create_file(const std::filesystem::path& path, const std::filesystem::path& model = {});

bool truncate_file(int descriptor, int64_t size);

/// Waits until the bytes are on the disk. That a file system cannot sync at all is no failure.
bool sync_file(int descriptor);

/// Renames in one step, over any file that is there, and so that a power cut does not undo it.
bool replace_file(const std::filesystem::path& from, const std::filesystem::path& to);

}  // namespace spoolgrad::detail
