#include "nn/src/formats/python/zip_archive.h"

#include <zlib.h>

#include <algorithm>
#include <utility>

#include "nn/src/formats/decode.h"

namespace spoolgrad::detail {
namespace {

/// zlib counts in `int`. Small pieces also stay in the cache for their checksum.
constexpr size_t kLargestZipRead = 1 << 18;
constexpr uint64_t kLargestDirectory = 1 << 28;

/// A stretch of the file, whose little-endian fields are taken one after another.
class ZipRecord {
 public:
  ZipRecord(InputFile& file, uint64_t offset, uint64_t count) : file_(file) {
    require(offset <= file.max_bytes() && count <= file.max_bytes() - offset);
    file.seek(offset);
    bytes_ = file.read_string(count, kLargestDirectory, "ZIP directory");
  }
  ZipRecord(const InputFile& file, std::string_view bytes) : file_(file), bytes_(bytes) {}

  void require(bool is_sound) const {
    if (!is_sound) file_.reject("is a truncated or corrupt ZIP archive");
  }
  std::string_view rest() const { return std::string_view(bytes_).substr(used_); }

  std::string_view take(uint64_t count) {
    require(count <= rest().size());
    const std::string_view front = rest().substr(0, static_cast<size_t>(count));
    used_ += front.size();
    return front;
  }
  uint64_t number(int width) {
    const std::string_view digits = take(width);
    uint64_t value = 0;
    while (width-- > 0) value = value << 8 | static_cast<uint8_t>(digits[width]);
    return value;
  }
  /// Checks the record's signature, and passes over the fields after it that are of no use.
  void start(std::string_view signature, int unused) {
    require(take(4) == signature);
    take(unused);
  }

 private:
  const InputFile& file_;
  std::string bytes_;
  size_t used_ = 0;
};

/// The file's last record, which a comment may follow, says where the directory is. In ZIP64, a
/// locator before it leads to another record with wider numbers.
ZipRecord read_zip_directory(InputFile& file, uint64_t& count) {
  constexpr size_t kLocatorBytes = 20, kLastRecordBytes = 22;
  const uint64_t tail_bytes =
      std::min<uint64_t>(file.max_bytes(), kLocatorBytes + kLastRecordBytes + UINT16_MAX);
  const ZipRecord tail(file, file.max_bytes() - tail_bytes, tail_bytes);
  const size_t last = tail.rest().rfind("PK\5\6", tail.rest().size() - kLastRecordBytes);
  tail.require(tail_bytes >= kLastRecordBytes && last != std::string::npos);

  const auto directory_from = [&](ZipRecord record, bool is_wide) {
    is_wide ? record.start("PK\6\6", 28) : record.start("PK\5\6", 6);
    count = record.number(is_wide ? 8 : 2);
    const uint64_t bytes = record.number(is_wide ? 8 : 4);
    return ZipRecord(file, record.number(is_wide ? 8 : 4), bytes);
  };
  if (last < kLocatorBytes || tail.rest().substr(last - kLocatorBytes, 4) != "PK\6\7") {
    return directory_from({file, tail.rest().substr(last)}, false);
  }
  ZipRecord locator(file, tail.rest().substr(last - kLocatorBytes));
  locator.start("PK\6\7", 4);
  return directory_from({file, locator.number(8), 56}, true);
}

/// Takes what the extra fields add to a member, and returns its name in UTF-8.
std::string read_extra_fields(ZipArchive::Member& member, ZipRecord fields, const InputFile& file) {
  constexpr uint64_t kWideNumbers = 1, kUnicodeName = 0x7075;
  std::string name = member.stored_name;
  while (fields.rest().size() >= 4) {
    const uint64_t id = fields.number(2);
    ZipRecord field(file, fields.take(fields.number(2)));
    for (uint64_t* value : {&member.bytes, &member.packed_bytes, &member.offset}) {
      if (id == kWideNumbers && *value == UINT32_MAX) *value = field.number(8);
    }
    if (id == kUnicodeName && !is_utf8(name) && field.rest().size() > 5)
      name = field.rest().substr(5);
  }
  if (is_utf8(name)) return name;
  const std::optional<Decoded> from_dos = decode(name, "CP437");  // the format's first encoding
  if (!from_dos || !from_dos->is_whole) file.reject("has a member whose name is not UTF-8");
  return from_dos->text;
}

class MemberInput final : public ByteStream {
 public:
  /// Its packed bytes start at `member.offset`.
  MemberInput(InputFile& file, const std::string& name, const ZipArchive::Member& member)
      : ByteStream(file.operation(), str(file.name(), ", member ", excerpt(name), ",")),
        file_(file),
        member_(member) {
    if (member.method == Z_DEFLATED && inflateInit2(&stream_, -MAX_WBITS) != Z_OK) {
      reject("cannot be unpacked: there is no memory");
    }
  }
  ~MemberInput() override { inflateEnd(&stream_); }

  uint64_t max_bytes() const override { return member_.bytes; }

  size_t read_some(void* destination, size_t count) override {
    count = static_cast<size_t>(std::min<uint64_t>(count, member_.bytes - position_));
    for (size_t done = 0; done < count; done += kLargestZipRead) {
      Bytef* const bytes = static_cast<Bytef*>(destination) + done;
      const auto piece = static_cast<uInt>(std::min(count - done, kLargestZipRead));
      member_.method == Z_DEFLATED ? unpack(bytes, piece) : read_packed(bytes, piece);
      checksum_ = crc32(checksum_, bytes, piece);
    }
    position_ += count;
    // torch.save can be told to compute no checksum, and then writes 0.
    if (position_ == member_.bytes && member_.checksum != 0 && member_.checksum != checksum_) {
      reject("is corrupt: its CRC is wrong");
    }
    return count;
  }

 private:
  void read_packed(Bytef* bytes, uInt count) {
    if (file_.position() != member_.offset) file_.seek(member_.offset);
    file_.read(bytes, count, "ZIP member");
    member_.offset += count;
    member_.packed_bytes -= count;
  }

  void unpack(Bytef* bytes, uInt count) {
    stream_.next_out = bytes;
    for (stream_.avail_out = count; stream_.avail_out > 0;) {
      if (stream_.avail_in == 0) {
        packed_.resize(
            static_cast<size_t>(std::min<uint64_t>(member_.packed_bytes, kLargestZipRead)));
        stream_.next_in = packed_.data();
        stream_.avail_in = static_cast<uInt>(packed_.size());
        read_packed(stream_.next_in, stream_.avail_in);
      }
      const int result = inflate(&stream_, Z_NO_FLUSH);
      if (result != Z_OK && (result != Z_STREAM_END || stream_.avail_out > 0)) {
        reject("is corrupt: ", stream_.msg != nullptr ? stream_.msg : "it ends early");
      }
    }
  }

  InputFile& file_;
  ZipArchive::Member member_;
  z_stream stream_{};
  std::vector<Bytef> packed_;
  uint64_t position_ = 0;
  uLong checksum_ = 0;
};

}  // namespace

ZipArchive::ZipArchive(InputFile& file) : file_(file), unclaimed_bytes_(file.max_bytes()) {
  if (file.is_gzipped()) file.reject("is a ZIP archive inside a gzip file; gunzip it first");
  uint64_t count = 0;
  ZipRecord directory = read_zip_directory(file, count);
  while (!directory.rest().empty()) {
    Member& member = members_.emplace_back();
    directory.start("PK\1\2", 4);
    member.flags = directory.number(2);
    member.method = directory.number(2);
    directory.take(4);  // the time
    member.checksum = directory.number(4);
    member.packed_bytes = directory.number(4);
    member.bytes = directory.number(4);
    const uint64_t name_bytes = directory.number(2);
    const uint64_t extra_bytes = directory.number(2);
    const uint64_t comment_bytes = directory.number(2);
    directory.take(8);  // the disk and the attributes
    member.offset = directory.number(4);
    member.stored_name = directory.take(name_bytes);
    names_.push_back(read_extra_fields(member, {file, directory.take(extra_bytes)}, file));
    index_of_.emplace(names_.back(), names_.size() - 1);
    directory.take(comment_bytes);
  }
  // Old writers let a count of 16 bits wrap around.
  directory.require(count == members_.size() || count == members_.size() % 65536);
}

std::optional<size_t> ZipArchive::find(const std::string& name) const {
  const auto found = index_of_.find(name);
  return found == index_of_.end() ? std::nullopt : std::optional(found->second);
}

std::unique_ptr<ByteStream> ZipArchive::open(size_t index) {
  const std::string& name = names_[index];
  Member member = members_[index];
  if ((member.flags & 1) != 0) file_.reject("has encrypted ", excerpt(name), "; unpack it first");
  const bool is_stored = member.method == 0;
  if (!is_stored && member.method != Z_DEFLATED) {
    file_.reject("packs ", excerpt(name), " by ZIP method ", member.method,
                 "; only stored and deflated members are read");
  }
  if (member.packed_bytes > unclaimed_bytes_ ||
      member.bytes > member.packed_bytes * (is_stored ? 1 : kLargestExpansion)) {
    file_.reject("is truncated or corrupt: it is too small for the ", member.bytes, " bytes that ",
                 excerpt(name), " claims");
  }
  unclaimed_bytes_ -= member.packed_bytes;

  // The member has a header of its own, with its name again and other extra fields.
  const uint64_t header_bytes = 30 + member.stored_name.size();
  ZipRecord header(file_, member.offset, header_bytes);
  header.start("PK\3\4", 22);
  const uint64_t name_bytes = header.number(2);
  member.offset += header_bytes + header.number(2);
  header.require(header.take(name_bytes) == member.stored_name);
  return std::make_unique<MemberInput>(file_, name, member);
}

}  // namespace spoolgrad::detail
