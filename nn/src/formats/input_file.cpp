#include "nn/src/formats/input_file.h"

#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <filesystem>
#include <limits>
#include <system_error>
#include <utility>

#include "core/src/paths.h"
#include "nn/src/formats/model_folder.h"

namespace spoolgrad::detail {
namespace {

constexpr unsigned char kGzipMagic[] = {0x1f, 0x8b};

}  // namespace

/// zlib's own gzread would pass over garbage at the end of a file, so this drives inflate.
struct InputFile::Gzip {
  Gzip() = default;
  Gzip(const Gzip&) = delete;
  Gzip& operator=(const Gzip&) = delete;
  ~Gzip() { inflateEnd(&stream); }

  z_stream stream{};
  /// A file may be several gzip streams, one after another. It may end only between two.
  bool between_streams = false;
  unsigned char packed[1 << 16];
};

InputFile::InputFile(const char* operation, std::string path)
    : ByteStream(operation, str("'", path.c_str(), "'")), path_(std::move(path)) {
  if (path_.find('\0') != std::string::npos) reject("cannot be opened: a zero byte follows");
  std::error_code error;
  const std::filesystem::path file = to_path(path_);
  const auto status = std::filesystem::status(file, error);
  if (error) reject("cannot be opened: ", error.message());
  if (is_directory(status)) reject("is a directory, not a file", weights_advice(path_));
  if (!is_regular_file(status)) reject("is not a regular file");
  file_bytes_ = std::filesystem::file_size(file, error);
  if (error) reject("cannot be opened: ", error.message());
  file_.open(file, std::ios::binary);
  if (!file_) reject("cannot be opened: ", std::generic_category().message(errno));
  start();
}

InputFile::InputFile(const char* operation, const void* bytes, size_t count)
    : ByteStream(operation, "the file in memory"), file_bytes_(count) {
  if (bytes == nullptr && count > 0) reject("is at a null pointer");
  memory_.emplace(static_cast<const char*>(bytes), count);
  start();
}

void InputFile::start() {
  unsigned char first[9] = {};
  read_raw(first, sizeof(first));
  rewind();
  // The length that starts a safetensors file can equal the magic; the brace after it tells them
  // apart.
  if (!std::equal(std::begin(kGzipMagic), std::end(kGzipMagic), first) || first[8] == '{') return;

  constexpr int kExpectGzipHeader = 16;
  gzip_ = std::make_unique<Gzip>();
  const int result = inflateInit2(&gzip_->stream, MAX_WBITS + kExpectGzipHeader);
  if (result != Z_OK) reject("cannot be unpacked: ", zError(result));
}

InputFile::~InputFile() = default;

uint64_t InputFile::max_bytes() const {
  constexpr uint64_t kLargestFile = std::numeric_limits<int64_t>::max() / kLargestExpansion;
  return gzip_ ? std::min(file_bytes_, kLargestFile) * kLargestExpansion : file_bytes_;
}

size_t InputFile::read_some(void* destination, size_t count) {
  if (!gzip_) return read_raw(destination, count);
  return read_unpacked(static_cast<unsigned char*>(destination), count);
}

std::string InputFile::peek(size_t count) {
  std::string first(count, '\0');
  first.resize(read_some(first.data(), count));
  rewind();
  return first;
}

void InputFile::seek(uint64_t offset) {
  position_ = std::min(offset, file_bytes_);
  file_.clear();
  if (!memory_) file_.seekg(static_cast<std::streamoff>(position_));
}

void InputFile::rewind() {
  seek(0);
  if (!gzip_) return;
  inflateReset(&gzip_->stream);
  gzip_->stream.avail_in = 0;
  gzip_->between_streams = false;
}

size_t InputFile::read_raw(void* destination, size_t count) {
  if (memory_) {
    const size_t got = memory_->copy(static_cast<char*>(destination), count, position_);
    position_ += got;
    return got;
  }
  file_.read(static_cast<char*>(destination), static_cast<std::streamsize>(count));
  if (file_.bad()) reject("cannot be read: ", std::generic_category().message(errno));
  position_ += file_.gcount();
  return static_cast<size_t>(file_.gcount());
}

size_t InputFile::read_unpacked(unsigned char* destination, size_t count) {
  z_stream& stream = gzip_->stream;
  size_t done = 0;
  while (done < count) {
    if (stream.avail_in == 0) {
      stream.next_in = gzip_->packed;
      stream.avail_in = static_cast<uInt>(read_raw(gzip_->packed, sizeof(gzip_->packed)));
    }
    if (gzip_->between_streams) {
      if (stream.avail_in == 0) break;
      // Tapes and block devices pad a file with zeros, which gunzip and Python pass over too.
      while (stream.avail_in > 0 && *stream.next_in == 0) ++stream.next_in, --stream.avail_in;
      if (stream.avail_in == 0) continue;
      if (*stream.next_in != kGzipMagic[0]) reject("has trailing bytes after its gzip stream");
      inflateReset(&stream);
    }

    const size_t space = std::min<size_t>(count - done, std::numeric_limits<uInt>::max());
    stream.next_out = destination + done;
    stream.avail_out = static_cast<uInt>(space);
    const int result = inflate(&stream, Z_NO_FLUSH);
    done += space - stream.avail_out;

    // With space in the output, only a lack of input keeps inflate from making progress.
    if (result == Z_BUF_ERROR) reject("is truncated: its gzip stream ends early");
    if (result != Z_OK && result != Z_STREAM_END) {
      reject("is corrupt: ", stream.msg != nullptr ? stream.msg : zError(result));
    }
    gzip_->between_streams = result == Z_STREAM_END;
  }
  return done;
}

}  // namespace spoolgrad::detail
