#include "nn/src/formats/python/zip_archive.h"

#include <zip.h>

#include <algorithm>

namespace spoolgrad::detail {
namespace {

using Source = std::unique_ptr<zip_source_t, void (*)(zip_source_t*)>;

/// Older versions of libzip fail or misplace the bytes when asked to inflate 4 GiB at once.
/// Small pieces also stay in the cache for their checksum.
constexpr size_t kLargestZipRead = 1 << 20;

/// Where libzip reports an error before there is an archive to ask.
struct ZipError : zip_error_t {
  ZipError() { zip_error_init(this); }
  ZipError(const ZipError&) = delete;
  ZipError& operator=(const ZipError&) = delete;
  ~ZipError() { zip_error_fini(this); }
};

/// An archive that shares the ownership of its source, or null.
zip_t* open_archive(const Source& source, int flags, ZipError& error) {
  zip_t* archive = source ? zip_open_from_source(source.get(), flags, &error) : nullptr;
  if (archive != nullptr) zip_source_keep(source.get());
  return archive;
}

class MemberInput final : public ByteStream {
 public:
  MemberInput(const ByteStream& file, zip_t* archive, const zip_stat_t& status)
      : ByteStream(file.operation(), str(file.name(), ", member ", excerpt(status.name), ",")),
        member_(zip_fopen_index(archive, status.index, 0), zip_fclose),
        size_(status.size),
        has_checksum_(status.crc != 0) {
    if (!member_) reject("cannot be read: ", zip_strerror(archive));
  }

  uint64_t max_bytes() const override { return size_; }

  size_t read_some(void* destination, size_t count) override {
    size_t done = 0;
    // libzip compares checksums when it is asked for more at the end. torch.save can be told to
    // compute none, and then writes 0.
    while (done < count && (has_checksum_ || position_ < size_)) {
      const size_t piece = std::min(count - done, kLargestZipRead);
      const int64_t got = zip_fread(member_.get(), static_cast<char*>(destination) + done, piece);
      if (got < 0) reject("is corrupt: ", zip_file_strerror(member_.get()));
      if (got == 0) break;
      done += got;
      position_ += got;
    }
    return done;
  }

 private:
  std::unique_ptr<zip_file_t, int (*)(zip_file_t*)> member_;
  uint64_t size_;
  uint64_t position_ = 0;
  bool has_checksum_;
};

}  // namespace

ZipArchive::ZipArchive(const InputFile& file)
    : file_(file), archive_(nullptr, zip_discard), unclaimed_bytes_(file.max_bytes()) {
  if (file.is_gzipped()) file.reject("is a ZIP archive inside a gzip file; gunzip it first");
  ZipError error;
  const std::optional<std::string_view>& memory = file.memory();
  const Source source(memory ? zip_source_buffer_create(memory->data(), memory->size(), 0, &error)
                             : zip_source_file_create(file.path().c_str(), 0, 0, &error),
                      zip_source_free);
  archive_.reset(open_archive(source, ZIP_RDONLY, error));
  if (!archive_) file.reject("is a truncated or corrupt ZIP archive: ", zip_error_strerror(&error));

  for (int64_t i = 0; i < zip_get_num_entries(archive_.get(), 0); ++i) {
    const char* name = zip_get_name(archive_.get(), i, 0);
    if (name == nullptr) file.reject("is a corrupt ZIP archive: ", zip_strerror(archive_.get()));
    names_.emplace_back(name);
  }
}

std::optional<size_t> ZipArchive::find(const std::string& name) const {
  const int64_t index = zip_name_locate(archive_.get(), name.c_str(), 0);
  return index < 0 ? std::nullopt : std::optional<size_t>(index);
}

std::unique_ptr<ByteStream> ZipArchive::open(size_t index) {
  zip_stat_t status;
  if (zip_stat_index(archive_.get(), index, 0, &status) != 0) {
    file_.reject("is a corrupt ZIP archive: ", zip_strerror(archive_.get()));
  }
  const bool is_stored = status.comp_method == ZIP_CM_STORE;
  if (!is_stored && status.comp_method != ZIP_CM_DEFLATE) {
    file_.reject("packs ", excerpt(status.name), " by ZIP method ", status.comp_method,
                 "; only stored and deflated members are read");
  }
  if (status.comp_size > unclaimed_bytes_ ||
      status.size > status.comp_size * (is_stored ? 1 : kLargestExpansion)) {
    file_.reject("is truncated or corrupt: it is too small for the ", status.size, " bytes that ",
                 excerpt(status.name), " claims");
  }
  unclaimed_bytes_ -= status.comp_size;
  return std::make_unique<MemberInput>(file_, archive_.get(), status);
}

}  // namespace spoolgrad::detail
