#include <algorithm>
#include <optional>
#include <utility>

#include "nn/src/extra/images/checked_image.h"
#include "nn/src/extra/images/jpeg_scan.h"

// A JPEG file is a series of segments: 0xff, a marker, a length and the content. The codes of a
// scan follow its segment, with a restart marker at fixed intervals.

namespace spoolgrad::detail {
namespace {

using namespace std::string_view_literals;

class JpegChecker {
 public:
  JpegChecker(const ByteStream& file, std::string_view bytes)
      : file_(file), input_(file, bytes, kJpegEndsEarly) {}

  CheckedImage check() {
    image_.bytes += input_.take(2);
    // What follows the end, such as a phone's depth map or video, is not part of the image.
    for (int marker = next_marker(); marker != kEnd; marker = next_marker()) {
      if (marker < kRestart || marker >= kRestart + 8) read_segment(marker);
    }
    const auto is_missing = [](const Component& component) { return component.low_bit[0] < 0; };
    if (components_.empty() || std::any_of(components_.begin(), components_.end(), is_missing)) {
      file_.reject(kJpegEndsEarly);
    }
    // stb needs to be told that four components are CMYK (0) or else YCCK (2).
    if (components_.size() == 4 || adobe_transform_) {
      const char transform = adobe_transform_.value_or(0) == 0 ? 0 : 2;
      append(kAdobe, std::string("Adobe\0\x64\0\0\0\0"sv) + transform);
    }
    append_marker(kEnd);
    return std::move(image_);
  }

 private:
  enum Marker {
    kBaseline = 0xc0,
    kExtended = 0xc1,
    kProgressive = 0xc2,
    kHuffman = 0xc4,
    kRestart = 0xd0,
    kEnd = 0xd9,
    kScan = 0xda,
    kQuantization = 0xdb,
    kLineCount = 0xdc,
    kInterval = 0xdd,
    kJfif = 0xe0,
    kExif = 0xe1,
    kAdobe = 0xee,
  };
  /// A scan of a few bytes can visit every block. Writers make about ten.
  static constexpr int kMaxScans = 100;
  /// Some cameras leave a few bytes before a marker. More means that the codes went out of step.
  static constexpr int kMaxStrayBytes = 8;

  struct Component {
    int id = 0, across = 0, down = 0, quantization = 0;
    /// The lowest bit of each coefficient that the scans have given, or -1.
    std::array<int, 64> low_bit{};
    std::vector<uint64_t> nonzero;
  };

  void require(bool is_valid, const char* part) const {
    if (!is_valid) file_.reject("is corrupt: it has an invalid ", part);
  }

  [[noreturn]] void unsupported(const char* kind) const {
    file_.reject("is a JPEG ", kind, ", which is not supported; convert it to an ordinary one");
  }

  static std::pair<int, int> nibbles(ImageFields& fields) {
    const int byte = static_cast<int>(fields.number(1));
    return {byte >> 4, byte & 15};
  }

  int next_marker() {
    int strays = 0;
    for (uint32_t previous = 0;;) {
      const uint32_t byte = input_.number(1);
      const bool is_padding = byte == 0 || byte == 0xff;
      if (previous == 0xff && !is_padding) return static_cast<int>(byte);
      if (!is_padding && ++strays > kMaxStrayBytes) {
        file_.reject("is corrupt: it has data that belongs to no part of the image");
      }
      previous = byte;
    }
  }

  void append_marker(int marker) { image_.bytes += {'\xff', static_cast<char>(marker)}; }

  void append(int marker, std::string_view content) {
    append_marker(marker);
    const size_t length = content.size() + 2;
    image_.bytes += {static_cast<char>(length >> 8), static_cast<char>(length)};
    image_.bytes += content;
  }

  void read_segment(int marker) {
    const uint32_t length = input_.number(2);
    require(length >= 2, "segment");
    const std::string_view content = input_.take(length - 2);
    ImageFields fields(file_, content, "is corrupt: a segment is too short");
    switch (marker) {
      case kBaseline:
      case kExtended:
      case kProgressive:
        read_frame(fields, marker == kProgressive);
        break;
      case kHuffman:
        read_huffman_tables(fields);
        break;
      case kQuantization:
        read_quantization_tables(fields);
        break;
      case kInterval:
        interval_ = static_cast<int>(fields.number(2));
        break;
      case kScan:
        return read_scan(fields);
      case kLineCount:
        return;
      default:
        return read_other(marker, content);
    }
    require(fields.rest().empty(), "segment");
    append(marker, content);
  }

  void read_other(int marker, std::string_view content) {
    if (kBaseline < marker && marker < kRestart) unsupported("with lossless or arithmetic coding");
    require(marker >= kJfif, "marker");
    if (marker == kExif && content.starts_with("Exif\0\0"sv) && image_.exif.empty()) {
      image_.exif = content.substr(6);
    }
    // These two tell the colour space.
    if (marker == kAdobe && content.starts_with("Adobe") && content.size() >= 12) {
      adobe_transform_ = content[11];
    }
    if (marker == kJfif && content.starts_with("JFIF\0"sv)) append(marker, content);
  }

  void read_frame(ImageFields& fields, bool is_progressive) {
    require(components_.empty(), "second header");
    is_progressive_ = is_progressive;
    if (fields.number(1) != 8) unsupported("whose samples do not have 8 bits");
    height_ = static_cast<int>(fields.number(2));
    width_ = static_cast<int>(fields.number(2));
    check_pixel_count(file_, width_, height_);
    const uint32_t count = fields.number(1);
    require(count == 1 || count == 3 || count == 4, "number of channels");
    components_.resize(count);
    for (Component& component : components_) {
      component.id = static_cast<int>(fields.number(1));
      const auto [across, down] = nibbles(fields);
      component.across = across;
      component.down = down;
      component.quantization = static_cast<int>(fields.number(1));
      component.low_bit.fill(-1);
      require(1 <= across && across <= 4 && 1 <= down && down <= 4 && component.quantization < 4,
              "header");
      max_across_ = std::max(max_across_, across);
      max_down_ = std::max(max_down_, down);
    }
  }

  void read_huffman_tables(ImageFields& fields) {
    while (!fields.rest().empty()) {
      const auto [is_ac, index] = nibbles(fields);
      require(is_ac <= 1 && index < 4, "Huffman table");
      huffman_[is_ac][index] = HuffmanTable(file_, fields);
    }
  }

  void read_quantization_tables(ImageFields& fields) {
    while (!fields.rest().empty()) {
      const auto [is_wide, index] = nibbles(fields);
      require(is_wide <= 1 && index < 4, "quantization table");
      const std::string_view table = fields.take(64 << is_wide);
      // stb applies the tables of a progressive file after its last scan.
      if (is_progressive_ && scans_ > 0 && !quantization_[index].empty() &&
          table != quantization_[index]) {
        unsupported("whose quantization changes between scans");
      }
      quantization_[index] = table;
    }
  }

  void read_scan(ImageFields& fields) {
    if (++scans_ > kMaxScans)
      file_.reject("has more than ", kMaxScans, " scans, which is the limit");
    std::string header(fields.rest());
    const uint32_t count = fields.number(1);
    ImageFields parts(file_, fields.take(2 * count), "");
    JpegScan scan;
    if (is_progressive_) {
      scan.is_progressive = true;
      scan.first = static_cast<int>(fields.number(1));
      scan.last = static_cast<int>(fields.number(1));
      const auto [previous_bit, low_bit] = nibbles(fields);
      scan.refines = previous_bit > 0;
      scan.low_bit = low_bit;
      require(scan.first == 0 ? scan.last == 0 : count == 1, "scan");
      require(scan.first <= scan.last && scan.last < 64 && low_bit <= 13, "scan");
      require(!scan.refines || previous_bit == low_bit + 1, "scan");
    } else {
      // These fields mean nothing here, and some phones fill them in wrongly.
      fields.take(3);
      header.replace(header.size() - 3, 3, "\0\x3f\0"sv);
    }
    require(1 <= count && count <= components_.size() && fields.rest().empty(), "scan");
    append(kScan, header);

    int units = 0;
    for (uint32_t i = 0; i < count; ++i) units = add_part(parts, count > 1, scan);
    const int step = interval_ > 0 ? interval_ : units;
    for (int begin = 0; begin < units; begin += step) {
      if (begin > 0) {
        const int expected = kRestart + (begin / step - 1) % 8;
        if (next_marker() != expected) file_.reject("is corrupt: part of its image is missing");
        append_marker(expected);
      }
      const int end = std::min(begin + step, units);
      image_.bytes += input_.take(check_jpeg_units(file_, scan, input_.rest(), begin, end));
    }
  }

  /// Adds the next component to a scan, and returns how many units the scan has.
  int add_part(ImageFields& fields, bool is_interleaved, JpegScan& scan) {
    const int id = static_cast<int>(fields.number(1));
    const auto [dc, ac] = nibbles(fields);
    const auto found = std::find_if(components_.begin(), components_.end(),
                                    [&](const Component& component) { return component.id == id; });
    require(found != components_.end() && dc < 4 && ac < 4, "scan");
    Component& component = *found;
    require(!quantization_[component.quantization].empty(), "quantization table");
    if ((scan.first == 0 && !scan.refines && huffman_[0][dc].symbols.empty()) ||
        (scan.last > 0 && huffman_[1][ac].symbols.empty())) {
      unsupported("without Huffman tables, like a frame of a video");
    }

    // Each bit of each coefficient comes once, from the top down, and DC comes first.
    require(scan.first == 0 || component.low_bit[0] >= 0, "order of scans");
    for (int k = scan.first; k <= scan.last; ++k) {
      require(component.low_bit[k] == (scan.refines ? scan.low_bit + 1 : -1), "order of scans");
      component.low_bit[k] = scan.low_bit;
    }

    const auto units_along = [&](int pixels, int blocks, int max_blocks) {
      return (pixels * (is_interleaved ? 1 : blocks) + 8 * max_blocks - 1) / (8 * max_blocks);
    };
    const int units = units_along(width_, component.across, max_across_) *
                      units_along(height_, component.down, max_down_);
    if (scan.first > 0) component.nonzero.resize(units);
    scan.parts.push_back({&huffman_[0][dc], &huffman_[1][ac],
                          is_interleaved ? component.across * component.down : 1,
                          component.nonzero.data()});
    return units;
  }

  const ByteStream& file_;
  ImageFields input_;
  CheckedImage image_;
  std::vector<Component> components_;
  HuffmanTable huffman_[2][4];
  std::string_view quantization_[4];
  int width_ = 0, height_ = 0, max_across_ = 1, max_down_ = 1, interval_ = 0, scans_ = 0;
  bool is_progressive_ = false;
  std::optional<char> adobe_transform_;
};

}  // namespace

CheckedImage check_jpeg(const ByteStream& file, std::string_view bytes) {
  return JpegChecker(file, bytes).check();
}

}  // namespace spoolgrad::detail
