#include <spoolgrad/spoolgrad.h>

#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

// The files in files/ come from Python: see tools/write_files.py.

namespace spoolgrad {
namespace {

using Names = std::vector<std::string>;
using NamedTensors = OrderedDict<std::string, Tensor>;

std::string path_of(const std::string& name) { return test::test_dir() + "/nn/files/" + name; }
NamedTensors from_python(const std::string& name) { return load_tensors(path_of(name)); }
std::string content_of(const std::string& name) {
  std::ifstream file(path_of(name), std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

Tensor sample(ScalarType dtype) {
  const Tensor values = arange(6).reshape({2, 3}) * 21;
  using Complex = std::complex<float>;
  if (isComplexType(dtype)) {
    return (values * tensor({Complex(0.5, -1)}) + tensor({Complex(0, 1)})).to(dtype);
  }
  if (isFloatingType(dtype)) return (values / 4 - 3).to(dtype);
  return (dtype == kBool || dtype == kUInt8 ? values : values - 50).to(dtype);
}

NamedTensors each_dtype(std::optional<ScalarType> left_out = std::nullopt) {
  NamedTensors tensors;
  for (int i = 0; i <= static_cast<int>(kComplexDouble); ++i) {
    const auto dtype = static_cast<ScalarType>(i);
    if (dtype != left_out) tensors.insert(toString(dtype), sample(dtype));
  }
  return tensors;
}

void expect_same(const NamedTensors& actual, const NamedTensors& expected) {
  ASSERT_EQ(actual.size(), expected.size());
  for (const auto& item : expected) {
    EXPECT_SAME_BITS(actual[item.key()], item->detach().cpu()) << item.key();
  }
}

TEST(LoadTensors, ReadsEachDtypeFromPython) {
  const std::pair<const char*, NamedTensors> files[] = {
      {"dtypes.pt", each_dtype()},
      {"big_endian.pt", each_dtype()},
      {"dtypes.safetensors", each_dtype(kComplexDouble)},
      {"dtypes.npz", each_dtype(kBFloat16)},
      {"big_endian_fortran.npz", each_dtype(kBFloat16)},
      {"version1.npy", {{"tensor", sample(kFloat32)}}},
      {"version2.npy", {{"tensor", sample(kFloat32)}}},
      {"version3.npy", {{"tensor", sample(kFloat32)}}},
      {"lone_without_checksums.pt", {{"tensor", sample(kFloat32)}}},
      {"int16.idx", {{"tensor", sample(kInt16)}}},
      {"int16.idx.gz", {{"tensor", sample(kInt16)}}}};
  for (const auto& [name, expected] : files) {
    SCOPED_TRACE(name);
    expect_same(from_python(name), expected);
    const std::string bytes = content_of(name);
    expect_same(load_tensors(bytes.data(), bytes.size()), expected);
  }
}

TEST(LoadTensors, KeepsStridesAndSharedStorage) {
  const NamedTensors views = from_python("views.pt");
  const Tensor base = sample(kFloat32), conjugate = sample(kComplexFloat).conj();
  expect_same(views, {{"base", base},
                      {"transposed", base.t()},
                      {"column", base.select(1, 1)},
                      {"expanded", base[0].expand({4, 3})},
                      {"scalar", base[1][2]},
                      {"empty", zeros({0, 3})},
                      {"parameter", base},
                      {"tagged", base},
                      {"conjugate", conjugate},
                      {"negative", view_as_real(conjugate).select(2, 1)}});
  for (const char* name : {"transposed", "column", "expanded", "scalar", "parameter"}) {
    EXPECT_TRUE(views[name].is_alias_of(views["base"])) << name;
  }
  EXPECT_EQ(str(views["transposed"].strides(), views["expanded"].strides()), "[1, 3][0, 1]");
  EXPECT_FALSE(views["parameter"].requires_grad());
}

TEST(LoadTensors, ReadsATrainingCheckpoint) {
  for (const char* name : {"checkpoint2.pt", "checkpoint5.pt"}) {
    const NamedTensors checkpoint = from_python(name);
    EXPECT_EQ(checkpoint.size(), 7 + 4 * 3 + 1);
    EXPECT_EQ(checkpoint.front().key(), "model.0.weight");
    EXPECT_EQ(checkpoint["optimizer.state.3.step"].item<float>(), 1);

    NamedTensors weights;
    for (const auto& item : checkpoint) {
      if (item.key().starts_with("model.")) weights.insert(item.key().substr(6), *item);
    }
    nn::Sequential model(nn::Linear(3, 2), nn::BatchNorm1d(2));
    model->load_state_dict(weights);
    model->eval();
    EXPECT_CLOSE(model->forward(sample(kFloat32)), checkpoint["outputs.0"]);
  }
}

TEST(LoadTensors, SaysHowToSaveAgainWhatItCannotRead) {
  EXPECT_ERROR(from_python("old.pt"), "old format", "torch.save(torch.load(path)");
  EXPECT_ERROR(from_python("uint16.pt"), "'torch.uint16'", "convert");
  EXPECT_ERROR(from_python("float8.safetensors"), "'F8_E4M3'", "convert");
  EXPECT_ERROR(from_python("sparse.pt"), "to_dense()");
  EXPECT_ERROR(from_python("huge.pt"), "[1099511627776]",
               sizeof(size_t) == 8 ? "over the limit" : "overflows the limit");
  EXPECT_ERROR(from_python("absent"), "load_tensors", "absent", "cannot be opened");
  EXPECT_ERROR(load_tensors("just some words", 15), "the file in memory", "is not safetensors");
  EXPECT_ERROR(load_tensors(nullptr, 0), "is empty");
  EXPECT_ERROR(load_tensors(nullptr, 1), "null pointer");
}

TEST(LoadTensors, NoticesEveryTruncation) {
  for (const char* name : {"dtypes.safetensors", "version2.npy", "int16.idx.gz",
                           "big_endian_fortran.npz", "lone_without_checksums.pt"}) {
    const std::string bytes = content_of(name);
    for (size_t count = 1; count < bytes.size(); ++count) {
      EXPECT_ERROR(load_tensors(bytes.data(), count), "truncated") << name << " " << count;
    }
  }
}

TEST(LoadTensors, ADamagedArchiveIsRefusedOrGivesTheSameTensors) {
  const test::TempFolder folder;
  save_tensors({{"a", arange(5)}, {"b", ones({2})}}, folder / "wide.npz");
  for (const std::string& sound : {folder.read("wide.npz"), content_of("big_endian_fortran.npz")}) {
    const NamedTensors expected = load_tensors(sound.data(), sound.size());
    const std::string commented = sound.substr(0, sound.size() - 2) + str('\5', '\0', "hello");
    expect_same(load_tensors(commented.data(), commented.size()), expected);
    size_t refused = 0;
    for (size_t i = 0; i < sound.size(); ++i) {
      std::string bytes = sound;
      bytes[i] ^= 1 << i % 7;
      try {
        expect_same(load_tensors(bytes.data(), bytes.size()), expected);
      } catch (const Error&) {
        ++refused;
      }
    }
    EXPECT_GT(refused, sound.size() / 2);
  }
}

TEST(LoadTensors, ReadsNamesInTheCodePageOfOldArchives) {
  const test::TempFolder folder;
  save_tensors({{"gr##e", ones({2})}}, folder / "a.npz");
  std::string bytes = folder.read("a.npz");
  for (int copy = 0; copy < 2; ++copy) bytes.replace(bytes.find("gr##e") + 2, 2, "\x94\xe1");
  EXPECT_TRUE(load_tensors(bytes.data(), bytes.size()).contains("größe"));
}

TEST(LoadTensors, NoticesCorruptArchives) {
  for (const char* name : {"dtypes.pt", "dtypes.npz"}) {
    std::string bytes = content_of(name);
    bytes.at(bytes.find("\x15\x2a\x3f\x54")) ^= 1;  // the uint8 sample
    EXPECT_ERROR(load_tensors(bytes.data(), bytes.size()), "member", "corrupt", "CRC");
  }
  for (const char* name : {"dtypes.npz", "big_endian_fortran.npz"}) {
    std::string bytes = content_of(name);
    bytes.at(bytes.find("PK\1\2") + 27) = 0x7f;  // the top byte of the first member's size
    EXPECT_ERROR(load_tensors(bytes.data(), bytes.size()), "too small", "'bool.npy'");
  }
}

TEST(SaveTensors, RoundTripsAnyDtypeLayoutAndDevice) {
  const test::TempFolder folder;
  for (const std::string name : {"a.safetensors", "a.npz"}) {
    NamedTensors tensors = name == "a.npz" ? each_dtype(kBFloat16) : each_dtype();
    const Tensor base = sample(kFloat32).to(cuda::is_available() ? kCUDA : kCPU);
    tensors.update({{"transposed", base.t()},
                    {"a \"row\"/é", base[1]},
                    {"expanded", base[0].expand({2, 3})},
                    {"", tensor(1.5, requires_grad())},
                    {"empty", zeros({3, 0}, kComplexDouble)}});
    save_tensors(tensors, folder / name);
    expect_same(load_tensors(folder / name), tensors);
    EXPECT_EQ(load_tensors(folder / name).keys(), tensors.keys());

    save_tensors({}, folder / name);
    EXPECT_TRUE(load_tensors(folder / name).is_empty());
  }
}

TEST(SaveTensors, RoundTripsAMemberThatIsReadInSeveralPieces) {
  const test::TempFolder folder;
  const NamedTensors tensors = {{"long", arange(300'001)}, {"after", ones({2})}};
  save_tensors(tensors, folder / "a.npz");
  expect_same(load_tensors(folder / "a.npz"), tensors);
}

TEST(SaveTensors, WritesTheSameNpyAsNumPy) {
  const test::TempFolder folder;
  save_tensors({{"x", sample(kFloat32)}}, folder / "x.npy");
  EXPECT_EQ(folder.read("x.npy"), content_of("version1.npy"));
}

TEST(SaveTensors, KeepsTheOldFileWhenItRefuses) {
  const test::TempFolder folder;
  const Names names = {"a.npy", "a.npz", "a.pt", "a.safetensors"};
  for (const std::string& name : names) folder.write(name, "old");
  const Tensor x = ones({2});
  EXPECT_ERROR(save_tensors({{"x", x}, {"y", x}}, folder / "a.npy"), "one tensor, not 2");
  EXPECT_ERROR(save_tensors({{"x", x.to(kBFloat16)}}, folder / "a.npz"), "'x' is bfloat16");
  EXPECT_ERROR(save_tensors({{"__metadata__", x}}, folder / "a.safetensors"), "rename");
  for (const char* name : {"a.npz", "a.safetensors"}) {
    EXPECT_ERROR(save_tensors({{"x", x}, {"y", Tensor()}}, folder / name), "'y' is undefined");
    EXPECT_ERROR(save_tensors({{"\xff", x}}, folder / name), "UTF-8");
  }
  EXPECT_EQ(folder.names(), names);
  for (const std::string& name : names) EXPECT_EQ(folder.read(name), "old");
}

}  // namespace
}  // namespace spoolgrad
