#include "nn/src/formats/safetensors.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <numeric>
#include <set>
#include <vector>

#include "core/src/output_file.h"

// A safetensors file is the length of its header in 8 bytes, the header, and then the elements of
// all tensors, with no gaps. All numbers are little-endian. The header is JSON:
//
//   {"__metadata__":{"format":"pt"},"bias":{"dtype":"F32","shape":[3],"data_offsets":[0,12]}}

namespace spoolgrad::detail {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::string_view kMetadataKey = "__metadata__";
constexpr int kMaxJsonDepth = 16;

/// One tensor in the header.
struct HeaderEntry {
  std::string name;
  ScalarType dtype;
  std::vector<int64_t> shape;
  /// Where the elements lie, in bytes from the end of the header.
  uint64_t begin = 0;
  uint64_t end = 0;
};

struct SafetensorsHeader {
  std::vector<HeaderEntry> entries;
  std::map<std::string, std::string> metadata;
};

/// What an error calls a JSON value that is not a container.
const char* describe_json(const Json& value) {
  if (value.is_number_unsigned()) return "a number";
  if (value.is_number())
    return value.is_number_float() ? "a number that is no size" : "a negative number";
  return value.is_string() ? "a string" : value.is_boolean() ? "a boolean" : "null";
}

std::optional<ScalarType> dtype_of_json(const Json& text) {
  return dtype_spelled(text.get_ref<const std::string&>(), Spelling::kSafetensors);
}

/// The callback of Json::parse. It refuses a header at its first fault, and lets the tree hold only
/// one entry at a time: a whole tree could take many times the memory of its text, and quadratic
/// time to build. Depth 1 is an entry or the metadata, 2 a field of that, and 3 a number in a list.
class HeaderReader {
 public:
  HeaderReader(const ByteStream& file, SafetensorsHeader& header) : file_(file), header_(header) {}

  /// Returns whether the tree keeps what was parsed.
  bool operator()(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (event == Event::key) return on_key(depth, parsed.get_ref<const std::string&>());
    if (event == Event::value) return on_value(depth, parsed);
    if (event == Event::array_end) return true;
    if (event == Event::object_end) {
      if (depth == 1 && !in_metadata()) add_entry(parsed);
      return false;
    }
    if (event == Event::object_start ? depth < 2 : depth == 2 && in_list()) return true;
    if (depth >= kMaxJsonDepth) corrupt("its nesting is over the limit of ", kMaxJsonDepth);
    return skip(depth, event == Event::object_start ? "an object" : "a list");
  }

  template <class... Pieces>
  [[noreturn]] void corrupt(const Pieces&... pieces) const {
    file_.reject("has a corrupt safetensors header: ", pieces...);
  }

 private:
  bool in_metadata() const { return name_ == kMetadataKey; }
  bool in_dtype() const { return !in_metadata() && field_ == "dtype"; }
  bool in_list() const { return !in_metadata() && (field_ == "shape" || field_ == "data_offsets"); }

  bool on_key(int depth, const std::string& key) {
    if (depth > 2) return false;
    if (!(depth == 1 ? names_ : fields_).insert(key).second) {
      corrupt("the key ", excerpt(key), " comes twice");
    }
    (depth == 1 ? name_ : field_) = key;
    if (depth == 1) fields_.clear();
    list_length_ = 0;
    return depth == 1 || in_dtype() || in_list();
  }

  bool on_value(int depth, const Json& value) {
    if (depth == 1 && in_metadata() && value.is_null()) return false;
    if (depth == 2 && value.is_string() && in_metadata()) {
      header_.metadata[field_] = value.get<std::string>();
      return false;
    }
    if (depth == 2 && value.is_string() && in_dtype()) {
      if (!dtype_of_json(value)) reject_dtype(file_, value.get<std::string>());
      return true;
    }
    if (depth != 3 || !in_list() || !value.is_number_unsigned()) {
      return skip(depth, describe_json(value));
    }
    if (value.get<uint64_t>() > INT64_MAX) return skip(depth, "a number that is too large");
    if (++list_length_ > kMaxDimsInFile) {
      corrupt("the ", field_, " of ", excerpt(name_), " is over the limit of ", kMaxDimsInFile);
    }
    return true;
  }

  /// Drops a value in a field that the format does not define. Anywhere else it is an error.
  bool skip(int depth, const char* what) const {
    if (depth == 0) corrupt("it is ", what, ", not an object");
    if (depth == 1) corrupt(excerpt(name_), " is ", what, ", not an object");
    if (in_metadata() || in_dtype() || in_list()) {
      corrupt("the ", excerpt(field_), " of ", excerpt(name_), " has ", what);
    }
    return false;
  }

  void add_entry(const Json& fields) {
    if (fields.size() != 3 || fields["data_offsets"].size() != 2) {
      corrupt(excerpt(name_), " needs a dtype, a shape and two data_offsets");
    }
    const Json& offsets = fields["data_offsets"];
    header_.entries.push_back(
        {name_, *dtype_of_json(fields["dtype"]), fields["shape"], offsets[0], offsets[1]});
  }

  const ByteStream& file_;
  SafetensorsHeader& header_;
  /// The latest key at depths 1 and 2, and all so far.
  std::string name_, field_;
  std::set<std::string> names_, fields_;
  size_t list_length_ = 0;
};

/// Checks the form of the text, but not yet that the entries agree with each other.
SafetensorsHeader parse_json_header(const ByteStream& file, const std::string& text) {
  SafetensorsHeader header;
  HeaderReader reader(file, header);
  // The parser would take it for the end.
  if (text.find('\0') != std::string::npos) reader.corrupt("it has a zero byte");
  try {
    const Json emptied = Json::parse(text, std::ref(reader));
  } catch (const Json::parse_error& error) {
    reader.corrupt("the JSON is not valid at byte ", error.byte);
  } catch (const Json::out_of_range&) {
    reader.corrupt("the JSON is not valid: a number overflows");
  }
  return header;
}

void check_utf8(const char* operation, const std::string& text) {
  SPOOLGRAD_REQUIRE(is_utf8(text), operation, excerpt(text),
                    " is not UTF-8, which safetensors needs");
}

/// The text, padded to a multiple of 8 bytes. Throws for a name that it cannot hold.
std::string dump_json_header(const char* operation, const SafetensorsHeader& header) {
  // The keys are known to differ, so this appends. An insert would first search all the others.
  const auto append = [&](Json::object_t& object, const std::string& key, Json value) {
    check_utf8(operation, key);
    object.emplace_back(key, std::move(value));
  };
  Json::object_t metadata, root;
  root.reserve(header.entries.size() + 1);
  for (const auto& [key, value] : header.metadata) {
    check_utf8(operation, value);
    append(metadata, key, value);
  }
  if (!metadata.empty()) append(root, std::string(kMetadataKey), std::move(metadata));
  for (const HeaderEntry& entry : header.entries) {
    SPOOLGRAD_REQUIRE(entry.name != kMetadataKey, operation, "safetensors keeps the name '",
                      kMetadataKey, "' for itself; rename that tensor");
    Json::object_t fields;
    fields.reserve(3);
    fields.emplace_back("dtype", spell(entry.dtype, Spelling::kSafetensors));
    fields.emplace_back("shape", entry.shape);
    fields.emplace_back("data_offsets", std::array{entry.begin, entry.end});
    append(root, entry.name, std::move(fields));
  }
  std::string text = Json(std::move(root)).dump();
  text.append(-text.size() % 8, ' ');
  SPOOLGRAD_REQUIRE(text.size() <= kMaxHeaderBytes, operation, "the names take ", text.size(),
                    " bytes, but the limit of safetensors is ", kMaxHeaderBytes);
  return text;
}

/// The key of the metadata which says that a tensor of float64 pairs stands for complex128.
std::string complex_mark(const std::string& name) { return "spoolgrad.complex128:" + name; }

/// The positions of the entries, sorted by a key.
template <class Key>
std::vector<size_t> sorted_by(const std::vector<HeaderEntry>& entries, const Key& key) {
  std::vector<size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(key(entries[a]), a) < std::pair(key(entries[b]), b);
  });
  return order;
}

void check_place(const ByteStream& file, const HeaderEntry& entry, uint64_t begin,
                 uint64_t available) {
  if (entry.begin != begin) {
    file.reject("is corrupt: ", excerpt(entry.name), " starts at byte ", entry.begin,
                " of the data, but what comes before it ends at ", begin);
  }
  const uint64_t bytes = entry.end - entry.begin;
  if (entry.end < entry.begin || bytes_within(bytes, entry.shape, entry.dtype) != bytes) {
    file.reject("is corrupt: the offsets ", entry.begin, " and ", entry.end, " of ",
                excerpt(entry.name), " do not match its ", IntArrayRef(entry.shape),
                " elements of ", entry.dtype);
  }
  if (entry.end > available) {
    file.reject("is truncated: ", excerpt(entry.name), " ends at byte ", entry.end,
                " of the data, which has only ", available);
  }
}

void pairs_to_complex(const ByteStream& file, HeaderEntry& entry) {
  if (entry.dtype != kFloat64 || entry.shape.empty() || entry.shape.back() != 2) {
    file.reject("is corrupt: ", excerpt(entry.name),
                " is marked as complex128, but is not pairs of float64");
  }
  entry.dtype = kComplexDouble;
  entry.shape.pop_back();
}

}  // namespace

Safetensors read_safetensors(ByteStream& file) {
  uint64_t length = 0;
  file.read(&length, sizeof(length), "safetensors header's length");
  SafetensorsHeader header =
      parse_json_header(file, file.read_string(length, kMaxHeaderBytes, "safetensors header"));
  std::vector<HeaderEntry>& entries = header.entries;

  const std::vector<size_t> order = sorted_by(
      entries, [](const HeaderEntry& entry) { return std::pair(entry.begin, entry.end); });
  uint64_t end = 0;
  for (const size_t i : order) {
    check_place(file, entries[i], end, file.max_bytes() - sizeof(length) - length);
    end = entries[i].end;
    if (header.metadata.erase(complex_mark(entries[i].name)) > 0) {
      pairs_to_complex(file, entries[i]);
    }
  }

  Safetensors content{{}, std::move(header.metadata)};
  for (const HeaderEntry& entry : entries) content.tensors.insert(entry.name, Tensor());
  for (const size_t i : order) {
    *content.tensors[i] =
        read_elements(file, entries[i].shape, entries[i].dtype, std::endian::little);
  }
  file.expect_end();
  return content;
}

void write_safetensors(const char* operation, const std::function<void(std::string_view)>& write,
                       const Safetensors& content) {
  SafetensorsHeader header{{}, content.metadata};
  for (const auto& item : content.tensors) {
    check_savable(operation, item.key(), *item);
    HeaderEntry entry{item.key(), item->dtype(), item->sizes().vec()};
    if (entry.dtype == kComplexDouble) {
      header.metadata[complex_mark(entry.name)] = "pairs";
      entry.dtype = kFloat64;
      entry.shape.push_back(2);
    }
    header.entries.push_back(std::move(entry));
  }

  // With the widest elements first, every tensor is aligned for a reader that maps the file.
  const std::vector<size_t> order = sorted_by(header.entries, [](const HeaderEntry& entry) {
    return -static_cast<int>(elementSize(entry.dtype));
  });
  uint64_t end = 0;
  for (const size_t i : order) {
    header.entries[i].begin = end;
    end += content.tensors[i]->nbytes();
    header.entries[i].end = end;
  }

  const std::string text = dump_json_header(operation, header);
  const uint64_t length = text.size();
  write({reinterpret_cast<const char*>(&length), sizeof(length)});
  write(text);
  for (const size_t i : order) write(HostBytes(operation, *content.tensors[i]).view());
}

void write_safetensors(const char* operation, const std::string& path, const Safetensors& content) {
  OutputFile file(operation, path);
  write_safetensors(
      operation, [&](std::string_view bytes) { file.write(bytes); }, content);
  file.commit();
}

}  // namespace spoolgrad::detail
