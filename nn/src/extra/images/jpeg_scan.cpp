#include "nn/src/extra/images/jpeg_scan.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace spoolgrad::detail {
namespace {

/// Reads the codes of a scan as a decoder would, but computes no pixels.
class ScanWalker {
 public:
  ScanWalker(const ByteStream& file, const JpegScan& scan, std::string_view bytes)
      : file_(file), scan_(scan), bytes_(bytes) {}

  size_t walk(int begin, int end) {
    std::array<int, 4> means{};
    for (int unit = begin; unit < end; ++unit) {
      for (size_t i = 0; i < scan_.parts.size(); ++i) {
        const JpegScanPart& part = scan_.parts[i];
        for (int block = 0; block < part.blocks_per_unit; ++block) {
          if (scan_.first == 0) read_dc(*part.dc, means[i]);
          if (scan_.last == 0) continue;
          const uint64_t nonzero =
              scan_.refines ? refine_ac(*part.ac, part.nonzero[unit]) : read_ac(*part.ac);
          if (scan_.is_progressive) part.nonzero[unit] |= nonzero;
        }
      }
    }
    require(empty_blocks_ == 0);
    // Give back the bytes that were read ahead.
    for (; count_ >= 8; count_ -= 8) {
      position_ -= position_ >= 2 && bytes_[position_ - 2] == '\xff' ? 2 : 1;
    }
    return position_;
  }

 private:
  /// The coefficients of 8-bit samples, and their differences, have no more bits than this.
  static constexpr int kCoefficientBits = 11;
  /// An AC symbol is a count of zeros and the size of the next coefficient, in four bits each. A
  /// size of 0 ends the block, except with this count.
  static constexpr int kLongRun = 15;

  void require(bool is_valid) const {
    if (!is_valid) file_.reject("is corrupt: its pixels cannot be decoded");
  }

  /// Stops at a marker. A byte 0xff of data has a 0 after it, to tell it from one.
  void refill() {
    for (; count_ <= 56 && position_ + 1 < bytes_.size(); count_ += 8) {
      const auto byte = static_cast<uint8_t>(bytes_[position_]);
      if (byte == 0xff && bytes_[position_ + 1] != 0) return;
      position_ += byte == 0xff ? 2 : 1;
      buffer_ |= uint64_t{byte} << (56 - count_);
    }
  }

  /// The next 16 bits, with zeros after the end.
  int peek() {
    if (count_ < 16) refill();
    return static_cast<int>(buffer_ >> 48);
  }

  int take(int bits) {
    const int value = peek() >> (16 - bits);
    if (bits > count_) file_.reject(kJpegEndsEarly);
    buffer_ <<= bits;
    count_ -= bits;
    return value;
  }

  int symbol(const HuffmanTable& table) {
    const int next = peek();
    if (const int entry = table.lookup[next >> (16 - HuffmanTable::kLookupBits)]) {
      take(entry >> 8);
      return entry & 0xff;
    }
    int length = HuffmanTable::kLookupBits + 1;
    while (length <= 16 && next >> (16 - length) >= table.end[length]) ++length;
    require(length <= 16);
    return static_cast<uint8_t>(table.symbols[take(length) + table.offset[length]]);
  }

  void read_dc(const HuffmanTable& table, int& mean) {
    if (scan_.refines) return static_cast<void>(take(1));
    const int size = symbol(table);
    require(size <= kCoefficientBits);
    const int bits = take(size);
    // The lower half of the values stands for negative differences.
    mean += 2 * bits >= 1 << size ? bits : bits + 1 - (1 << size);
    require(std::abs(mean) <= 1 << kCoefficientBits);
  }

  /// These two return which coefficients of the block are not 0.
  uint64_t read_ac(const HuffmanTable& table) {
    uint64_t nonzero = 0;
    for (int k = std::max(scan_.first, 1); empty_blocks_ == 0 && k <= scan_.last; ++k) {
      const auto [zeros, size] = read_run(table);
      if (empty_blocks_ > 0) break;
      k += zeros;
      require(k <= scan_.last);
      if (size == 0) continue;
      require(size + scan_.low_bit <= kCoefficientBits);
      take(size);
      nonzero |= uint64_t{1} << k;
    }
    if (empty_blocks_ > 0) --empty_blocks_;
    return nonzero;
  }

  /// Here a run counts only the coefficients that are still 0. Each other one gets a bit.
  uint64_t refine_ac(const HuffmanTable& table, uint64_t nonzero) {
    int k = scan_.first;
    for (; empty_blocks_ == 0 && k <= scan_.last; ++k) {
      auto [zeros, size] = read_run(table);
      if (empty_blocks_ > 0) break;
      require(size <= 1);
      take(size);
      for (; k <= scan_.last; ++k) {
        if ((nonzero >> k & 1) != 0) {
          take(1);
        } else if (zeros-- == 0) {
          break;
        }
      }
      require(k <= scan_.last);
      nonzero |= static_cast<uint64_t>(size) << k;
    }
    if (empty_blocks_ > 0) {
      --empty_blocks_;
      const uint64_t rest = nonzero << (63 - scan_.last) >> (63 - scan_.last + k);
      for (int bits = std::popcount(rest); bits > 0; bits -= 16) take(std::min(bits, 16));
    }
    return nonzero;
  }

  std::pair<int, int> read_run(const HuffmanTable& table) {
    const int both = symbol(table);
    const int zeros = both >> 4;
    const int size = both & 15;
    if (size == 0 && zeros != kLongRun) {
      require(zeros == 0 || scan_.is_progressive);
      empty_blocks_ = (1 << zeros) + take(zeros);
    }
    return {zeros, size};
  }

  const ByteStream& file_;
  const JpegScan& scan_;
  std::string_view bytes_;
  size_t position_ = 0;
  /// The next `count_` bits are at the top.
  uint64_t buffer_ = 0;
  int count_ = 0;
  /// How many blocks, from this one on, have no more symbols.
  int empty_blocks_ = 0;
};

}  // namespace

HuffmanTable::HuffmanTable(const ByteStream& file, ImageFields& fields) {
  const std::string_view counts = fields.take(16);
  int total = 0;
  for (int length = 1; length <= 16; ++length) {
    const int count = static_cast<uint8_t>(counts[length - 1]);
    end[length] = 2 * end[length - 1] + count;
    total += count;
    offset[length] = total - end[length];
    // stb keeps the index 255 for itself. JPEG has fewer symbols than that.
    if (end[length] > 1 << length || total > 255) {
      file.reject("is corrupt: a Huffman table has too many codes");
    }
  }
  symbols = fields.take(total);
  for (int length = 1; length <= kLookupBits; ++length) {
    const int spare = kLookupBits - length;
    for (int code = 2 * end[length - 1]; code < end[length]; ++code) {
      const int entry = length << 8 | static_cast<uint8_t>(symbols[code + offset[length]]);
      std::fill_n(&lookup[code << spare], 1 << spare, static_cast<uint16_t>(entry));
    }
  }
}

size_t check_jpeg_units(const ByteStream& file, const JpegScan& scan, std::string_view bytes,
                        int begin, int end) {
  return ScanWalker(file, scan, bytes).walk(begin, end);
}

}  // namespace spoolgrad::detail
