#include "nn/src/extra/tensor_files/zip_writer.h"

#include <zlib.h>

#include <algorithm>

#include "nn/src/formats/byte_stream.h"
#include "nn/src/formats/little_endian.h"

// A ZIP archive is its members, each after a local header, then a directory of them, and then end
// records that say where that is. Sizes and offsets always go in the 64-bit fields of zip64, so a
// file of over 4 GB is no special case.

namespace spoolgrad::detail {
namespace {

constexpr uint32_t kLocalHeader = 0x04034b50, kDirectoryEntry = 0x02014b50, kZip64End = 0x06064b50,
                   kZip64Locator = 0x07064b50, kZipEnd = 0x06054b50;
constexpr uint16_t kZip64Version = 45, kUtf8Names = 1 << 11, kStored = 0;
/// A fixed time, so that the same tensors give the same file.
constexpr uint16_t kMidnight = 0, kFirstDayOf1980 = 0x21;
/// The ids of extra fields. The second is PyTorch's, and readers pass over it.
constexpr uint16_t kZip64Field = 1, kPaddingField = 0x4246;
/// In a 32-bit field, this says that the value is in the zip64 field.
constexpr uint32_t kInZip64 = UINT32_MAX;
constexpr uint64_t kMemberAlignment = 64;

std::string extra_field(uint16_t id, const std::string& content) {
  return little_endian(id, static_cast<uint16_t>(content.size())) + content;
}

uint16_t length_of(const std::string& text) { return static_cast<uint16_t>(text.size()); }

bool is_member_name(const std::string& name) {
  // Some readers would refuse the archive.
  const auto is_control = [](unsigned char c) {
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
  };
  return name.size() <= UINT16_MAX && is_utf8(name) && std::ranges::none_of(name, is_control);
}

}  // namespace

void ZipWriter::add(const std::string& name, std::initializer_list<std::string_view> pieces) {
  SPOOLGRAD_REQUIRE(is_member_name(name), operation_, "cannot put ", excerpt(name),
                    " in a ZIP archive, whose names are printable UTF-8 of up to 65535 bytes");
  uint64_t size = 0;
  uLong crc = 0;
  for (const std::string_view piece : pieces) {
    if (piece.empty()) continue;  // zlib takes a null pointer as a request to start again
    size += piece.size();
    crc = crc32_z(crc, reinterpret_cast<const Bytef*>(piece.data()), piece.size());
  }
  // What the local header and the directory both say.
  const std::string fields =
      little_endian(kZip64Version, kUtf8Names, kStored, kMidnight, kFirstDayOf1980,
                    static_cast<uint32_t>(crc), kInZip64, kInZip64, length_of(name));

  const std::string place = extra_field(kZip64Field, little_endian(size, size, offset_));
  constexpr uint16_t kCommentLength = 0, kDisk = 0, kInternalAttributes = 0;
  constexpr uint32_t kExternalAttributes = 0;
  directory_ += little_endian(kDirectoryEntry, kZip64Version) + fields +
                little_endian(length_of(place), kCommentLength, kDisk, kInternalAttributes,
                              kExternalAttributes, kInZip64) +
                name + place;

  const auto header_with = [&](uint64_t padding) {
    const std::string extra = extra_field(kZip64Field, little_endian(size, size)) +
                              extra_field(kPaddingField, std::string(padding, '\0'));
    return little_endian(kLocalHeader) + fields + little_endian(length_of(extra)) + name + extra;
  };
  const std::string header = header_with(-(offset_ + header_with(0).size()) % kMemberAlignment);
  file_.write(header);
  for (const std::string_view piece : pieces) file_.write(piece);
  offset_ += header.size() + size;
  ++members_;
}

void ZipWriter::commit() {
  const uint64_t size = directory_.size();
  file_.write(directory_);
  // NumPy knows an empty archive by its starting with the plain end record.
  if (members_ > 0) {
    constexpr uint32_t kFirstDisk = 0, kDisks = 1;
    const std::string end = little_endian(kZip64Version, kZip64Version, kFirstDisk, kFirstDisk,
                                          members_, members_, size, offset_);
    file_.write(little_endian(kZip64End, uint64_t{end.size()}) + end);
    file_.write(little_endian(kZip64Locator, kFirstDisk, offset_ + size, kDisks));
  }
  const auto clamped = [](uint64_t value) {
    return static_cast<uint32_t>(std::min<uint64_t>(value, kInZip64));
  };
  const auto members = static_cast<uint16_t>(std::min<uint64_t>(members_, UINT16_MAX));
  constexpr uint16_t kDisk = 0, kCommentLength = 0;
  file_.write(little_endian(kZipEnd, kDisk, kDisk, members, members, clamped(size),
                            clamped(offset_), kCommentLength));
  file_.commit();
}

}  // namespace spoolgrad::detail
