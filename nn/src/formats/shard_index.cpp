#include "nn/src/formats/shard_index.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <nlohmann/json.hpp>
#include <utility>

#include "core/src/paths.h"
#include "nn/src/formats/model_folder.h"
#include "nn/src/formats/safetensors.h"

namespace spoolgrad::detail {
namespace {

constexpr int kMaxIndexDepth = 64;
constexpr size_t kMaxShardNameBytes = 255;

bool is_file_name(const std::string& name) {
  const auto is_special = [](unsigned char c) { return c < ' ' || c == '/' || c == '\\'; };
  return !name.empty() && name.size() <= kMaxShardNameBytes && name != "." && name != ".." &&
         std::ranges::none_of(name, is_special) && !to_path(name).has_root_name();
}

std::string read_index_text(InputFile& index) {
  std::string text, block(size_t{1} << 16, '\0');
  while (const size_t count = index.read_some(block.data(), block.size())) {
    text.append(block, 0, count);
    if (text.size() > kMaxHeaderBytes) {
      index.reject("is JSON, and over an index's limit of ", kMaxHeaderBytes, " bytes");
    }
  }
  return text;
}

/// The callback of the JSON parser. It builds no tree, which could take quadratic time.
/// Depth 1 is a field of the index, and 2 an entry of the weight map.
class WeightMapReader {
 public:
  using Json = nlohmann::ordered_json;

  explicit WeightMapReader(const InputFile& index) : index_(index) {}

  /// Returns whether the parser reports what is inside.
  bool operator()(int depth, Json::parse_event_t event, const Json& parsed) {
    using Event = Json::parse_event_t;
    if (depth > kMaxIndexDepth) fail("its nesting is over the limit of ", kMaxIndexDepth);
    if (event == Event::object_end || event == Event::array_end) return false;
    if (depth == 0) return event == Event::object_start;
    if (depth == 1 && event == Event::key) {
      in_map_ = parsed.get_ref<const std::string&>() == "weight_map";
      if (in_map_ && std::exchange(has_map_, true)) fail("it has two weight_maps");
      return in_map_;
    }
    if (!in_map_) return false;
    if (depth == 1) {
      if (event != Event::object_start) fail("its weight_map is not an object");
      return true;
    }
    if (event == Event::key) {
      const auto& key = parsed.get_ref<const std::string&>();
      if (map_.contains(key)) fail("it lists ", excerpt(key), " twice");
      map_.insert(key, {});
      return false;
    }
    if (!parsed.is_string()) fail("the shard of ", excerpt(map_.back().key()), " is not a string");
    *map_.back() = parsed.get_ref<const std::string&>();
    if (!is_file_name(*map_.back())) {
      fail("the shard ", excerpt(*map_.back()), " is not the name of a file beside it");
    }
    return false;
  }

  OrderedDict<std::string, std::string> take_map() {
    if (!has_map_) fail("it has no weight_map");
    return std::move(map_);
  }

  template <class... Pieces>
  [[noreturn]] void fail(const Pieces&... pieces) const {
    if (has_map_ || index_.path().ends_with(".index.json")) {
      index_.reject("is a corrupt index of shards: ", pieces...);
    }
    // Most likely it is a model's config.json.
    const std::string advice = index_.memory() ? "" : weights_advice(folder_of(index_.path()));
    index_.reject("looks like JSON, but is not an index of shards: ", pieces...,
                  advice.empty() ? "; pass the weights, such as model.safetensors" : advice);
  }

 private:
  const InputFile& index_;
  OrderedDict<std::string, std::string> map_;
  bool in_map_ = false, has_map_ = false;
};

}  // namespace

bool starts_like_json(InputFile& file) {
  const std::string start = file.peek(4096);
  const size_t first =
      start.find_first_not_of(" \t\r\n", start.starts_with("\xef\xbb\xbf") ? 3 : 0);
  // The length that starts a safetensors file can spell a brace, but it has zero bytes too.
  return first != std::string::npos && (start[first] == '{' || start[first] == '[') &&
         start.find('\0') >= sizeof(uint64_t);
}

OrderedDict<std::string, std::string> read_weight_map(InputFile& index) {
  const std::string text = read_index_text(index);
  WeightMapReader reader(index);
  try {
    const auto emptied = nlohmann::ordered_json::parse(text, std::ref(reader));
  } catch (const nlohmann::ordered_json::parse_error& error) {
    if (error.byte > text.size()) reader.fail("it is truncated");
    const auto before = std::string_view(text).substr(0, error.byte - 1);
    reader.fail("line ", 1 + std::ranges::count(before, '\n'), " is not valid JSON in UTF-8");
  } catch (const nlohmann::ordered_json::out_of_range&) {
    reader.fail("a number overflows");
  }
  // The parser takes it for the end.
  if (text.find('\0') != std::string::npos) reader.fail("it has a zero byte");
  return reader.take_map();
}

NamedTensors read_shards(InputFile& index) {
  const OrderedDict<std::string, std::string> weight_map = read_weight_map(index);
  if (index.memory()) {
    index.reject("is an index of shards; pass its path, so that they can be found beside it");
  }
  std::map<std::string, std::vector<std::string>> keys_by_shard;
  NamedTensors tensors;
  for (const auto& item : weight_map) {
    keys_by_shard[*item].push_back(item.key());
    tensors.insert(item.key(), Tensor());
  }

  // Links are not resolved: in Hugging Face's cache they lead to files with other names.
  const std::filesystem::path folder = to_path(index.path()).parent_path();
  for (const auto& [name, keys] : keys_by_shard) {
    std::error_code error;
    if (!exists(folder / to_path(name), error) && !error) {
      index.reject("lacks its shard ", excerpt(name), "; put all shards in the index's folder");
    }
  }

  constexpr const char* kRemedy = "; get the index and all shards from the same checkpoint";
  std::map<std::string, std::string_view> found_in;
  for (const auto& [name, keys] : keys_by_shard) {
    InputFile file(index.operation(), to_utf8(folder / to_path(name)));
    if (starts_like_json(file)) {
      index.reject("has the shard ", excerpt(name), ", which is JSON, not a file of tensors");
    }
    const NamedTensors shard = read_tensor_file(file).tensors;
    for (const std::string& key : keys) {
      if (shard.contains(key)) continue;
      index.reject("lists ", excerpt(key), " in ", excerpt(name), ", which lacks it", kRemedy);
    }
    for (const auto& item : shard) {
      if (const auto [first, is_new] = found_in.emplace(item.key(), name); !is_new) {
        index.reject("has ", excerpt(item.key()), " in two shards, ", excerpt(first->second),
                     " and ", excerpt(name), kRemedy);
      }
      // Transformers too loads a tensor that the index leaves out.
      if (!tensors.contains(item.key())) tensors.insert(item.key(), Tensor());
      tensors[item.key()] = *item;
    }
  }
  return tensors;
}

}  // namespace spoolgrad::detail
