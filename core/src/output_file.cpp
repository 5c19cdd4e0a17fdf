#include "core/src/output_file.h"

#include <atomic>
#include <cerrno>
#include <system_error>
#include <utility>

#include "core/src/paths.h"
#include "core/src/system_file.h"

namespace spoolgrad::detail {

OutputFile::OutputFile(const char* operation, std::string path)
    : operation_(operation), path_(std::move(path)) {
  SPOOLGRAD_REQUIRE(!path_.empty(), operation_, "the path is empty");
  SPOOLGRAD_REQUIRE(path_.find('\0') == std::string::npos, operation_,
                    "the path has a zero byte after '", path_.c_str(), "'");
  Target target;
  if (!find_target(to_path(path_), target)) {
    give_up(errno, errno == EINVAL ? "; this system does not allow such a name" : "");
  }
  target_ = std::move(target.file);

  const int descriptor = target.descriptor >= 0 ? target.descriptor : open_temporary(target.exists);
  stream_ = fdopen(descriptor, "wb");
  if (stream_ == nullptr) {
    const int code = errno;
    close(descriptor);
    give_up(code);
  }
}

OutputFile::~OutputFile() { discard(); }

int OutputFile::open_temporary(bool replaces) {
  // With the temporary file's suffix, a longer name could pass the file system's limit.
  constexpr size_t kLongestStem = 200;
  static std::atomic<unsigned> made{0};
  std::string stem = to_utf8(target_.filename());
  if (stem.size() > kLongestStem) stem = "spoolgrad";

  while (true) {
    std::filesystem::path name =
        target_.parent_path() / to_path(str(stem, ".", getpid(), "-", made++, ".tmp"));
    const int descriptor = replaces ? create_file(name, target_) : create_file(name);
    if (descriptor >= 0) {
      temporary_ = std::move(name);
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
  if (!is_direct && !sync_file(fileno(stream_))) give_up(errno);
  if (std::fclose(std::exchange(stream_, nullptr)) != 0) give_up(errno);
  if (is_direct) return;

  if (!replace_file(temporary_, target_)) {
    give_up(errno, errno == EBUSY ? "; it is open in a program, or mounted" : "");
  }
  temporary_.clear();
}

void OutputFile::discard() noexcept {
  if (stream_ != nullptr) std::fclose(std::exchange(stream_, nullptr));
  std::error_code ignored;
  if (!temporary_.empty()) std::filesystem::remove(temporary_, ignored);
  temporary_.clear();
}

void OutputFile::give_up(int code, const char* detail) {
  discard();
  fail_in(operation_, "'", path_, "' cannot be written: ", std::generic_category().message(code),
          detail);
}

}  // namespace spoolgrad::detail
