#include <spoolgrad/nn/io/summary_writer.h>

#include <cerrno>
#include <chrono>
#include <filesystem>
#include <iomanip>
#include <mutex>
#include <system_error>
#include <utility>

#include "core/src/launch.h"
#include "core/src/log.h"
#include "core/src/observer.h"
#include "core/src/paths.h"
#include "core/src/system_file.h"
#include "nn/src/formats/byte_stream.h"
#include "nn/src/formats/tensorboard_record.h"

namespace spoolgrad {
namespace {

constexpr int64_t kMicrosecondsPerSecond = 1'000'000;

int64_t unix_microseconds() {
  const auto now = std::chrono::system_clock::now().time_since_epoch();
  return std::chrono::duration_cast<std::chrono::microseconds>(now).count();
}

double unix_seconds() { return static_cast<double>(unix_microseconds()) / kMicrosecondsPerSecond; }

/// TensorBoard reads a folder's files in the order of their names, so these sort by time.
std::string event_file_name(int64_t microseconds) {
  return str("events.out.tfevents.", microseconds / kMicrosecondsPerSecond, ".", std::setfill('0'),
             std::setw(6), microseconds % kMicrosecondsPerSecond, ".", getpid());
}

}  // namespace

/// A new file that grows by whole records, with no buffer.
class SummaryWriter::File {
 public:
  explicit File(const std::filesystem::path& folder) {
    for (int64_t time = unix_microseconds(); descriptor_ < 0; ++time) {
      const std::filesystem::path path = folder / event_file_name(time);
      path_ = detail::to_utf8(path);
      descriptor_ = detail::create_file(path);
      if (descriptor_ < 0 && errno != EEXIST) give_up("SummaryWriter", errno);
    }
  }
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    // A network file system may keep a failed write to itself until now.
    if (descriptor_ < 0 || ::close(descriptor_) == 0 || errno == EINTR) return;
    try {
      detail::warn(complaint("SummaryWriter", errno));
    } catch (...) {  // NOLINT(bugprone-empty-catch): a destructor has no other way to tell
    }
  }

  void append(const char* operation, std::string_view record) {
    const std::lock_guard lock(mutex_);
    SPOOLGRAD_REQUIRE(descriptor_ >= 0, operation, "'", path_, "' is closed; make a new writer");
    for (std::string_view rest = record; !rest.empty();) {
      const auto written = ::write(descriptor_, rest.data(), rest.size());
      if (written >= 0) {
        rest.remove_prefix(written);
      } else if (const int code = errno; code != EINTR) {
        // Half a record would hide all later ones from a reader.
        if (!detail::truncate_file(descriptor_, size_)) ::close(std::exchange(descriptor_, -1));
        give_up(operation, code);
      }
    }
    size_ += static_cast<int64_t>(record.size());
  }

  void flush() {
    const std::lock_guard lock(mutex_);
    if (descriptor_ < 0) return;
    if (const int code = sync(); code != 0) give_up("flush", code);
  }

  void close() {
    const std::lock_guard lock(mutex_);
    if (descriptor_ < 0) return;
    int code = sync();
    if (::close(std::exchange(descriptor_, -1)) != 0 && errno != EINTR) code = errno;
    if (code != 0) give_up("close", code);
  }

 private:
  /// Returns errno's code, or 0.
  int sync() const { return detail::sync_file(descriptor_) ? 0 : errno; }

  std::string complaint(const char* operation, int code) const {
    return str(operation, ": '", path_,
               "' cannot be written: ", std::generic_category().message(code));
  }
  [[noreturn]] void give_up(const char* operation, int code) const {
    throw Error(complaint(operation, code));
  }

  std::mutex mutex_;
  std::string path_;
  int descriptor_ = -1;
  /// Where the last whole record ends.
  int64_t size_ = 0;
};

SummaryWriter::SummaryWriter(const std::string& log_dir) {
  SPOOLGRAD_REQUIRE(!log_dir.empty(), "SummaryWriter", "the folder's path is empty");
  SPOOLGRAD_REQUIRE(log_dir.find('\0') == std::string::npos, "SummaryWriter",
                    "the folder's path has a zero byte after '", log_dir.c_str(), "'");
  std::error_code error;
  std::filesystem::create_directories(detail::to_path(log_dir), error);
  SPOOLGRAD_REQUIRE(!error, "SummaryWriter", "the folder '", log_dir,
                    "' cannot be made: ", error.message());
  file_ = std::make_unique<File>(detail::to_path(log_dir));
  file_->append("SummaryWriter", detail::version_record(unix_seconds()));
}

SummaryWriter::SummaryWriter(SummaryWriter&& other) noexcept = default;
SummaryWriter& SummaryWriter::operator=(SummaryWriter&& other) noexcept = default;
SummaryWriter::~SummaryWriter() = default;

SummaryWriter::File& SummaryWriter::file(const char* operation) const {
  SPOOLGRAD_REQUIRE(file_, operation, "this SummaryWriter has been moved from");
  return *file_;
}

void SummaryWriter::add_scalar(std::string_view tag, const Scalar& value, int64_t global_step) {
  SPOOLGRAD_REQUIRE(!tag.empty(), "add_scalar", "the tag is empty; give the curve a name");
  SPOOLGRAD_REQUIRE(detail::is_utf8(tag), "add_scalar",
                    "the tag is not UTF-8 text, so TensorBoard could not read it");
  SPOOLGRAD_REQUIRE(!value.isComplex(), "add_scalar", "the value of '", tag,
                    "' is complex; add its real part or its abs()");
  detail::notify(&detail::Observer::on_side_effect,
                 "it writes to a SummaryWriter; do that after each call instead");
  const auto rounded = static_cast<float>(value.toDouble());
  file("add_scalar")
      .append("add_scalar", detail::scalar_record(unix_seconds(), global_step, tag, rounded));
}

void SummaryWriter::add_scalar(std::string_view tag, const Tensor& value, int64_t global_step) {
  SPOOLGRAD_REQUIRE(value.defined(), "add_scalar", "the tensor for '", tag, "' is undefined");
  SPOOLGRAD_REQUIRE(value.numel() == 1, "add_scalar", "the tensor for '", tag, "' is ",
                    value.sizes(), ", but must have one element; reduce it, as with mean()");
  detail::note_host_access("add_scalar");
  add_scalar(tag, value.item(), global_step);
}

void SummaryWriter::flush() { file("flush").flush(); }
void SummaryWriter::close() { file("close").close(); }

}  // namespace spoolgrad
