#if !defined(_WIN32)

#include <fcntl.h>
#include <sys/stat.h>

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <optional>
#include <string>
#include <system_error>

#include "core/src/system_file.h"

namespace spoolgrad::detail {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;
constexpr mode_t kPermissions = S_IRWXU | S_IRWXG | S_IRWXO;

/// The N of /dev/fd/N, which is what /dev/stdout and /dev/stderr link to.
std::optional<int> descriptor_named_by(const fs::path& path) {
  const std::string name = path.filename().string();
  int number = 0;
  const auto [end, failure] = std::from_chars(name.data(), name.data() + name.size(), number);
  if (failure != std::errc() || end != name.data() + name.size()) return std::nullopt;
  std::error_code absent;
  return fs::equivalent(path.parent_path(), "/dev/fd", absent) ? std::optional(number)
                                                               : std::nullopt;
}

/// Where a chain of links ends, even if nothing is there yet.
fs::path follow_links(fs::path path) {
  for (int links = 0; links < kMaxLinks && !descriptor_named_by(path); ++links) {
    std::error_code not_a_link;
    const fs::path next = fs::read_symlink(path, not_a_link);
    if (not_a_link) break;
    path = path.parent_path() / next;
  }
  return path;
}

/// Copies the owner, group and mode. If the group cannot be copied, it gets no permissions.
void copy_permissions(const fs::path& old_file, int descriptor) {
  struct stat old {};
  if (stat(old_file.c_str(), &old) != 0) return;
  const bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                          fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  fchmod(descriptor, old.st_mode & kPermissions & (same_group ? kPermissions : ~S_IRWXG));
}

}  // namespace

fs::path absolute_path(const fs::path& path) { return fs::absolute(path); }
fs::path real_path(const fs::path& path) { return fs::canonical(path); }

bool find_target(const fs::path& path, Target& target) {
  std::error_code error;
  target.file = follow_links(fs::absolute(path, error));
  errno = error.value();
  if (error) return false;

  if (const std::optional<int> given = descriptor_named_by(target.file)) {
    // A duplicate shares the offset of the program's own output, even if that goes to a file.
    if (*given == STDOUT_FILENO) std::fflush(stdout);
    target.descriptor = fcntl(*given, F_DUPFD_CLOEXEC, 0);
    return target.descriptor >= 0;
  }
  struct stat status {};
  target.exists = stat(path.c_str(), &status) == 0;
  if (!target.exists) return errno == ENOENT;
  // A rename would get past the file's own permissions.
  if (S_ISREG(status.st_mode))
    return faccessat(AT_FDCWD, target.file.c_str(), W_OK, AT_EACCESS) == 0;
  target.descriptor = open(path.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  return target.descriptor >= 0;
}

int create_file(const fs::path& path, const fs::path& model) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_APPEND | O_CLOEXEC,
                              model.empty() ? 0666 : 0600);
  if (descriptor >= 0 && !model.empty()) copy_permissions(model, descriptor);
  return descriptor;
}

bool truncate_file(int descriptor, int64_t size) { return ftruncate(descriptor, size) == 0; }

bool sync_file(int descriptor) {
  return fsync(descriptor) == 0 || errno == EINVAL || errno == ENOTSUP;
}

bool replace_file(const fs::path& from, const fs::path& to) {
  if (std::rename(from.c_str(), to.c_str()) != 0) return false;
  const int folder = open(to.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder >= 0) {
    fsync(folder);
    close(folder);
  }
  return true;
}

}  // namespace spoolgrad::detail

#endif
