#include "core/src/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <charconv>
#include <filesystem>
#include <optional>
#include <system_error>
#include <utility>

namespace spoolgrad::detail {
namespace {

namespace fs = std::filesystem;

constexpr int kMaxLinks = 40;
/// With the temporary file's suffix, a longer name could pass the file system's limit.
constexpr size_t kLongestStem = 200;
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
void copy_permissions(const std::string& old_file, int descriptor) {
  struct stat old {};
  if (stat(old_file.c_str(), &old) != 0) return;
  const bool same_group = fchown(descriptor, old.st_uid, old.st_gid) == 0 ||
                          fchown(descriptor, static_cast<uid_t>(-1), old.st_gid) == 0;
  fchmod(descriptor, old.st_mode & kPermissions & (same_group ? kPermissions : ~S_IRWXG));
}

/// Makes a rename survive a power cut, on the file systems that can.
void sync_folder_of(const fs::path& file) {
  const int folder = open(file.parent_path().c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  fsync(folder);
  close(folder);
}

}  // namespace

OutputFile::OutputFile(const char* operation, std::string path)
    : operation_(operation), path_(std::move(path)) {
  SPOOLGRAD_REQUIRE(!path_.empty(), operation_, "the path is empty");
  SPOOLGRAD_REQUIRE(path_.find('\0') == std::string::npos, operation_,
                    "the path has a zero byte after '", path_.c_str(), "'");
  // Absolute, because the program may change its directory before the commit.
  std::error_code error;
  target_ = follow_links(fs::absolute(path_, error)).string();
  if (error) give_up(error.value());

  const int descriptor = open_descriptor();
  if (descriptor < 0) give_up(errno);
  stream_ = fdopen(descriptor, "wb");
  if (stream_ == nullptr) {
    const int code = errno;
    close(descriptor);
    give_up(code);
  }
}

OutputFile::~OutputFile() { discard(); }

int OutputFile::open_descriptor() {
  if (const std::optional<int> given = descriptor_named_by(target_)) {
    // A duplicate shares the offset of the program's own output, even if that goes to a file.
    if (*given == STDOUT_FILENO) std::fflush(stdout);
    return fcntl(*given, F_DUPFD_CLOEXEC, 0);
  }
  struct stat status {};
  if (stat(path_.c_str(), &status) != 0) return errno == ENOENT ? open_temporary(false) : -1;
  if (!S_ISREG(status.st_mode)) return open(path_.c_str(), O_WRONLY | O_NOCTTY | O_CLOEXEC);
  // A rename would get past the file's own permissions.
  return faccessat(AT_FDCWD, target_.c_str(), W_OK, AT_EACCESS) == 0 ? open_temporary(true) : -1;
}

int OutputFile::open_temporary(bool replaces) {
  static std::atomic<unsigned> made{0};
  const fs::path target = target_;
  std::string stem = target.filename().string();
  if (stem.size() > kLongestStem) stem = "spoolgrad";

  while (true) {
    std::string name =
        (target.parent_path() / str(stem, ".", getpid(), "-", made++, ".tmp")).string();
    const int descriptor =
        open(name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, replaces ? 0600 : 0666);
    if (descriptor >= 0) {
      temporary_ = std::move(name);
      if (replaces) copy_permissions(target_, descriptor);
      return descriptor;
    }
    if (errno == ENOENT) give_up(errno, "; make its folder first");
    if (errno != EEXIST)
      give_up(errno, replaces ? "; replacing it takes a new file in its folder" : "");
  }
}

void OutputFile::check_open() const {
  SPOOLGRAD_REQUIRE(stream_ != nullptr, operation_, "'", path_, "' is closed already");
}

void OutputFile::write(const void* bytes, size_t count) {
  check_open();
  if (count > 0 && std::fwrite(bytes, 1, count, stream_) != count) give_up(errno);
}

void OutputFile::commit() {
  check_open();
  const bool is_direct = temporary_.empty();
  if (std::fflush(stream_) != 0) give_up(errno);
  // Some file systems cannot sync, which is no reason to lose the file.
  if (!is_direct && fsync(fileno(stream_)) != 0 && errno != EINVAL && errno != ENOTSUP)
    give_up(errno);
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) give_up(errno);
  if (is_direct) return;

  if (std::rename(temporary_.c_str(), target_.c_str()) != 0) give_up(errno);
  temporary_.clear();
  sync_folder_of(target_);
}

void OutputFile::discard() noexcept {
  if (stream_ != nullptr) std::fclose(std::exchange(stream_, nullptr));
  if (!temporary_.empty()) unlink(temporary_.c_str());
  temporary_.clear();
}

void OutputFile::give_up(int code, const char* detail) {
  discard();
  fail_in(operation_, "'", path_, "' cannot be written: ", std::generic_category().message(code),
          detail);
}

}  // namespace spoolgrad::detail
