#include <spoolgrad/spoolgrad.h>

#include <sstream>

#include "core/src/paths.h"
#include "nn/src/formats/model_folder.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

// The files in files/shards come from huggingface_hub: see tools/write_shards.py.

namespace spoolgrad {
namespace {

class Shards : public ::testing::Test {
 protected:
  static constexpr const char* kIndex = "model.safetensors.index.json";
  static constexpr const char* kFirst = "model-00001-of-00002.safetensors";
  static constexpr const char* kSecond = "model-00002-of-00002.safetensors";

  Shards() {
    std::filesystem::copy(test::test_dir() + "/nn/files/shards", detail::to_path(folder.path()));
  }

  static void expect_weights(const std::string& index) {
    nn::Sequential model(nn::Linear(3, 2), nn::Linear(2, 1));
    load(model, index);
    EXPECT_SAME_BITS(nn::utils::parameters_to_vector(model->parameters()).detach(), arange(11.0));
  }

  /// Writes a file and loads it.
  OrderedDict<std::string, Tensor> load_text(const std::string& text) const {
    folder.write("written.json", text);
    return load_tensors(folder / "written.json");
  }
  OrderedDict<std::string, Tensor> load_map(const std::string& entries) const {
    return load_text("{\"weight_map\": {" + entries + "}}");
  }

  const test::TempFolder folder;
};

TEST_F(Shards, LoadByTheirIndex) {
  expect_weights(folder / kIndex);
  expect_weights(folder / "pytorch_model.bin.index.json");
  EXPECT_EQ(load_tensors(folder / kFirst).size(), 2);
}

TEST_F(Shards, LoadThroughTheLinksOfACache) {
  SKIP_WITHOUT_LINKS();
  const test::TempFolder blobs;
  for (const std::string& name : folder.names()) {
    std::filesystem::rename(folder / name, blobs / ("blob of " + name));
    std::filesystem::create_symlink(blobs / ("blob of " + name), folder / name);
  }
  expect_weights(folder / kIndex);
}

TEST_F(Shards, LoadByAnIndexThatAnEditorSaved) {
  std::string text = "\xef\xbb\xbf" + std::string(100, ' ');
  for (const char c : folder.read(kIndex)) text += c == '\n' ? "\r\n" : std::string(1, c);
  folder.write(kIndex, text);
  expect_weights(folder / kIndex);
}

TEST_F(Shards, ComeInTheOrderOfTheIndexWithUnlistedTensorsLast) {
  save_tensors({{"unlisted", ones({1})}, {"é", ones({2})}, {"z", ones({3})}}, folder / "a.pt");
  save_tensors({{"m", ones({4})}}, folder / "b.npz");
  const auto tensors = load_text(R"({"abcd":{"weight_map": {"x": [1, {}]}}, "list": [{"y": "y"}],
      "weight_map": {"z": "a.pt", "m": "b.npz", "\u00e9": "a.pt"}, "after": {"w": "w"}})");
  EXPECT_EQ(tensors.keys(), (std::vector<std::string>{"z", "m", "é", "unlisted"}));
  EXPECT_EQ(tensors["é"].numel(), 2);
}

TEST_F(Shards, MustLieBesideTheIndex) {
  std::filesystem::create_directory(detail::to_path(folder / "inner"));
  const std::string second = kSecond;
  for (const std::string& name :
       {"../" + second, "..\\\\" + second, test::with_slashes(folder / second), "x/../../" + second,
        second + "\\u0000", str(".."), str("."), str(""), std::string(256, 'x')}) {
    folder.write("inner/index.json", str(R"({"weight_map": {"1.bias": ")", name, "\"}}"));
    EXPECT_ERROR(load_tensors(folder / "inner/index.json"), "not the name of a file beside it");
  }
}

TEST_F(Shards, MustAgreeWithTheIndex) {
  EXPECT_ERROR(load_map(str(R"("1.bias": ")", kFirst, '"')), "'1.bias'", kFirst, "lacks it");
  EXPECT_ERROR(load_map(R"("x": "written.json")"), "shard 'written.json'", "is JSON");
  save_tensors({{"1.weight", ones({1})}, {"1.bias", ones({1})}, {"0.bias", ones({1})}},
               folder / kSecond);
  EXPECT_ERROR(load_tensors(folder / kIndex), "'0.bias' in two shards", kFirst, kSecond);
  folder.write(kSecond, folder.read(kSecond).substr(0, 20));
  EXPECT_ERROR(load_tensors(folder / kIndex), kSecond, "truncated");
  std::filesystem::remove(detail::to_path(folder / kSecond));
  EXPECT_ERROR(load_tensors(folder / kIndex), kIndex, "lacks its shard", kSecond);
}

TEST_F(Shards, NeedAnIndexThatIsWhole) {
  EXPECT_ERROR(load_map(R"("x": "a", "x": "b")"), "written.json", "'x' twice");
  for (const char* value : {"1", "null", "[\"a\"]", "{}"}) {
    EXPECT_ERROR(load_map(str("\"x\": ", value)), "shard of 'x' is not a string");
  }
  EXPECT_ERROR(load_text(R"({"weight_map": ["a"]})"), "not an object");
  EXPECT_ERROR(load_text(R"({"weight_map": {}, "weight_map": {}})"), "two weight_maps");
  EXPECT_ERROR(load_map("\n\n\"x\" \"a\""), "line 3");
  EXPECT_ERROR(load_text(folder.read(kIndex) + '\0' + "more"), "zero byte");
  EXPECT_ERROR(load_text(std::string(1000, '[')), "nesting");
  EXPECT_ERROR(load_text("// A comment\n{}"), "not valid JSON");
  EXPECT_ERROR(load_text(str("\xff\xfe{", '\0', '}', '\0')), "UTF-16", "UTF-8");
  const std::string text = folder.read(kIndex);
  for (size_t count = 1; count <= text.rfind('}'); ++count) {
    EXPECT_ERROR(load_tensors(text.data(), count), "truncated") << count;
  }
  folder.write(kIndex, text.substr(0, 20));
  EXPECT_ERROR(load_tensors(folder / kIndex), "corrupt index", "truncated");
}

TEST_F(Shards, NeedThePathOfTheIndex) {
  const std::string text = folder.read(kIndex);
  EXPECT_ERROR(load_tensors(text.data(), text.size()), "index", "pass its path");
  nn::Linear model(3, 2);
  std::istringstream stream(text);
  EXPECT_ERROR(load(model, stream), "index", "pass its path");
}

TEST_F(Shards, AreSuggestedForTheWrongPath) {
  const std::string advice = str("pass '", folder / kIndex, "'");
  nn::Linear model(3, 2);
  EXPECT_ERROR(load_tensors(folder.path()), "is a directory", advice);
  EXPECT_ERROR(load(model, folder.path()), "is a directory", advice);
  for (const char* config : {R"({"n_layer": 6})", "{}", "[{}]", R"({"limit": Infinity})"}) {
    EXPECT_ERROR(load_text(config), "not an index", advice);
  }
  EXPECT_ERROR(load_tensors("{}", 2), "no weight_map", "such as model.safetensors");

  save_tensors({}, folder / "whole.safetensors");
  EXPECT_EQ(detail::shard_advice(folder / "whole.safetensors"), "");
  EXPECT_TRUE(detail::shard_advice(folder / kSecond).ends_with(str(folder / kIndex, "'")));
  std::filesystem::remove(detail::to_path(folder / kIndex));
  EXPECT_ERROR(load_tensors(folder.path()), str("pass '", folder / "whole.safetensors"));
}

TEST_F(Shards, AreNotConfusedWithSafetensorsThatStartLikeJson) {
  for (const size_t length : {0x7b, 0x5b, 0x7b20}) {
    std::string header = R"({"x":{"dtype":"U8","shape":[],"data_offsets":[0,1]}})";
    header.resize(length, ' ');
    const std::string start = {static_cast<char>(length), static_cast<char>(length >> 8)};
    EXPECT_EQ(load_text(start + std::string(6, '\0') + header + "\7")["x"].item<int>(), 7);
  }
}

}  // namespace
}  // namespace spoolgrad
