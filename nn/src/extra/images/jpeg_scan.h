#pragma once

#include <array>
#include <cstdint>
#include <string_view>
#include <vector>

#include "nn/src/extra/images/checked_image.h"

// JPEG codes each block of 8 by 8 samples as 64 coefficients: its mean (DC) and 63 frequencies
// (AC). A scan is one pass over the blocks. In a progressive file, it holds only some of the
// coefficients, or only some of their bits.

namespace spoolgrad::detail {

inline constexpr const char* kJpegEndsEarly = "is truncated: it ends before its image does";

struct HuffmanTable {
  static constexpr int kLookupBits = 9;

  HuffmanTable() = default;
  /// Reads how many codes there are of each length, and then their symbols.
  HuffmanTable(const ByteStream& file, ImageFields& fields);

  std::string_view symbols;
  /// By a code's length: the first code that is too large, and what to add for its symbol's index.
  std::array<int, 17> end{}, offset{};
  /// By the next bits: 256 times the length of a short code, plus its symbol. 0 for a long code.
  std::array<uint16_t, 1 << kLookupBits> lookup{};
};

/// What one scan holds of one component, such as the brightness.
struct JpegScanPart {
  const HuffmanTable* dc;
  const HuffmanTable* ac;
  /// How many blocks in a row belong to this component.
  int blocks_per_unit;
  /// In an AC scan of a progressive file: for each block, a bit for each coefficient that is not 0.
  uint64_t* nonzero;
};

struct JpegScan {
  std::vector<JpegScanPart> parts;
  bool is_progressive = false;
  int first = 0, last = 63;
  /// Whether it adds one bit to coefficients that an earlier scan began, and its lowest bit.
  bool refines = false;
  int low_bit = 0;
};

/// Follows the codes of the units from `begin` to `end`, where a unit has blocks of each part.
/// They start `bytes`. Returns how many bytes they take, or throws if they are not all there.
size_t check_jpeg_units(const ByteStream& file, const JpegScan& scan, std::string_view bytes,
                        int begin, int end);

}  // namespace spoolgrad::detail
