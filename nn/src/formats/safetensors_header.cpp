#include "nn/src/formats/safetensors_header.h"

#include <limits>
#include <nlohmann/json.hpp>
#include <set>

namespace spoolgrad::detail {
namespace {

using Json = nlohmann::json;

constexpr std::string_view kMetadataKey = "__metadata__";
constexpr int kDeepestJson = 16;

/// Takes the parser's events one by one, so a header is refused at its first fault and no tree is
/// built. Depth 1 is the header's object, 2 an entry or the metadata, and 3 a list of numbers.
class HeaderReader {
 public:
  explicit HeaderReader(const ByteStream& file) : file_(file) {}

  SafetensorsHeader take() { return std::move(header_); }

  bool start_object(size_t) {
    if (depth_ == 1 && !in_metadata()) header_.entries.push_back({name_});
    if (depth_ >= 2) other("an object");
    return descend();
  }
  bool end_object() {
    if (--depth_ != 1 || in_metadata()) return true;
    if (!fields_.contains("dtype") || !fields_.contains("shape") || offsets_.size() != 2) {
      corrupt(excerpt(name_), " needs a dtype, a shape and two data_offsets");
    }
    header_.entries.back().begin = offsets_[0];
    header_.entries.back().end = offsets_[1];
    return true;
  }

  bool start_array(size_t) {
    if (!at(2, "shape") && !at(2, "data_offsets")) other("a list");
    return descend();
  }
  bool end_array() {
    --depth_;
    return true;
  }

  bool key(std::string& text) {
    if (depth_ > 2) return true;
    if (!(depth_ == 1 ? names_ : fields_).insert(text).second) {
      corrupt("the key ", excerpt(text), " comes twice");
    }
    (depth_ == 1 ? name_ : field_) = text;
    if (depth_ == 1) {
      fields_.clear();
      offsets_.clear();
    }
    return true;
  }

  bool string(std::string& text) {
    if (depth_ == 2 && in_metadata()) {
      header_.metadata[field_] = text;
      return true;
    }
    if (!at(2, "dtype")) return other("a string");
    const std::optional<ScalarType> dtype = dtype_spelled(text, Spelling::kSafetensors);
    if (!dtype) reject_dtype(file_, text);
    header_.entries.back().dtype = *dtype;
    return true;
  }

  bool number_unsigned(uint64_t number) {
    if (!at(3, "shape") && !at(3, "data_offsets")) return other("a number");
    if (number > std::numeric_limits<int64_t>::max()) return other("a number that is too large");
    std::vector<int64_t>& list = field_ == "shape" ? header_.entries.back().shape : offsets_;
    if (list.size() == kMostDimsInFile) {
      corrupt("the ", field_, " of ", excerpt(name_), " is over the limit of ", kMostDimsInFile);
    }
    list.push_back(static_cast<int64_t>(number));
    return true;
  }

  bool null() { return (depth_ == 1 && in_metadata()) || other("null"); }
  bool boolean(bool) { return other("a boolean"); }
  bool number_integer(int64_t) { return other("a negative number"); }
  bool number_float(double, const std::string&) { return other("a number that is no size"); }
  bool binary(Json::binary_t&) { return other("binary data"); }
  bool parse_error(size_t position, const std::string&, const Json::exception&) {
    corrupt("the JSON is not valid at byte ", position);
  }

 private:
  template <class... Pieces>
  [[noreturn]] void corrupt(const Pieces&... pieces) const {
    file_.reject("has a corrupt safetensors header: ", pieces...);
  }

  bool in_metadata() const { return name_ == kMetadataKey; }
  bool at(int depth, std::string_view field) const {
    return depth_ == depth && !in_metadata() && field_ == field;
  }
  bool descend() {
    if (++depth_ > kDeepestJson) corrupt("its nesting is over the limit of ", kDeepestJson);
    return true;
  }

  /// A value that has no place here, unless it is in a field that the format does not define.
  bool other(const char* what) const {
    if (depth_ == 0) corrupt("it is ", what, ", not an object");
    if (depth_ == 1) corrupt(excerpt(name_), " is ", what, ", not an object");
    if (in_metadata() || at(depth_, "dtype") || at(depth_, "shape") || at(depth_, "data_offsets")) {
      corrupt("the ", excerpt(field_), " of ", excerpt(name_), " has ", what);
    }
    return true;
  }

  const ByteStream& file_;
  SafetensorsHeader header_;
  int depth_ = 0;
  /// The latest key at depths 1 and 2, and all so far.
  std::string name_, field_;
  std::set<std::string> names_, fields_;
  std::vector<int64_t> offsets_;
};

std::string json_string(const char* operation, const std::string& text) {
  try {
    return Json(text).dump();
  } catch (const Json::type_error&) {
    fail_in(operation, excerpt(text), " is not UTF-8, which safetensors needs");
  }
}

/// Ends a list or an object, each of whose items was followed by a comma.
void close(std::string& text, const char* ending) {
  if (text.back() == ',') text.pop_back();
  text += ending;
}

}  // namespace

SafetensorsHeader parse_safetensors_header(const ByteStream& file, const std::string& text) {
  // The parser would take it for the end.
  if (text.find('\0') != std::string::npos) {
    file.reject("has a corrupt safetensors header: it has a zero byte");
  }
  HeaderReader reader(file);
  Json::sax_parse(text, &reader);
  return reader.take();
}

std::string format_safetensors_header(const char* operation, const SafetensorsHeader& header) {
  std::string text = "{";
  if (!header.metadata.empty()) {
    text += str('"', kMetadataKey, "\":{");
    for (const auto& [key, value] : header.metadata) {
      text += str(json_string(operation, key), ':', json_string(operation, value), ',');
    }
    close(text, "},");
  }
  for (const SafetensorsHeader::Entry& entry : header.entries) {
    SPOOLGRAD_REQUIRE(entry.name != kMetadataKey, operation, "safetensors keeps the name '",
                      kMetadataKey, "' for itself; rename that tensor");
    text += str(json_string(operation, entry.name), R"(:{"dtype":")",
                spell(entry.dtype, Spelling::kSafetensors), R"(","shape":[)");
    for (const int64_t size : entry.shape) text += std::to_string(size) + ',';
    close(text, "],");
    text += str(R"("data_offsets":[)", entry.begin, ',', entry.end, "]},");
  }
  close(text, "}");
  text.append(-text.size() % 8, ' ');
  SPOOLGRAD_REQUIRE(text.size() <= kMostHeaderBytes, operation, "the names take ", text.size(),
                    " bytes, but the limit of safetensors is ", kMostHeaderBytes);
  return text;
}

}  // namespace spoolgrad::detail
