#include <spoolgrad/nn/io/tensor_files.h>
#include <spoolgrad/ops/creation.h>

#include "nn/src/formats/input_file.h"
#include "nn/src/formats/python/torch_pickle.h"
#include "tests/support/expect.h"

// Files that no library would write, made by hand.

namespace spoolgrad {
namespace {

using detail::NamedTensors;
using namespace std::string_literals;

std::string little_endian(uint64_t number, size_t bytes) {
  return {reinterpret_cast<const char*>(&number), bytes};
}
std::string repeated(const std::string& text, int count) {
  std::string all;
  for (int i = 0; i < count; ++i) all += text;
  return all;
}
NamedTensors load_bytes(const std::string& bytes) {
  return load_tensors(bytes.data(), bytes.size());
}

NamedTensors safetensors(const std::string& header, const std::string& data = "") {
  return load_bytes(little_endian(header.size(), 8) + header + data);
}
std::string entry(const char* name, const std::string& shape, const char* offsets,
                  const char* dtype = "U8") {
  return str('"', name, R"(":{"dtype":")", dtype, R"(","shape":[)", shape, R"(],"data_offsets":[)",
             offsets, "]}");
}

TEST(SafetensorsParser, TakesAllThatTheFormatAllows) {
  const NamedTensors tensors = safetensors(
      str("\n{", entry("unaligned", "", "3,5", "I16"), ",", entry("flags", "3", "0,3", "BOOL"), ",",
          entry("empty", "0", "3,3"), R"(,"__metadata__":null} )"),
      "\0\1\xfe\2\1"s);
  EXPECT_EQ(tensors["unaligned"].item<int>(), 0x102);
  EXPECT_SAME_BITS(tensors["flags"], tensor({false, true, true}));
  EXPECT_EQ(tensors["empty"].numel(), 0);
  // Lengths that start like a pickle, a ZIP archive, gzip and IDX.
  for (const size_t length : {0x0280, 0x4b50, 0x088b1f, 0x080000}) {
    EXPECT_TRUE(safetensors("{}" + std::string(length - 2, ' ')).is_empty());
  }
}

TEST(SafetensorsParser, SkipsFieldsThatTheFormatDoesNotDefine) {
  const NamedTensors tensors = safetensors(
      R"({"b":{"x":{"shape":[-1,{"dtype":0}]},"dtype":"U8","y":[[],{}],"shape":[1],"z":null,)"
      R"("data_offsets":[0,1]},"__metadata__":{"shape":"any"},)" +
          entry("a", "", "1,2") + "}",
      "12");
  EXPECT_EQ(tensors.keys(), (std::vector<std::string>{"b", "a"}));
  EXPECT_EQ(tensors["b"].dim(), 1);
}

TEST(SafetensorsParser, RefusesCorruptFiles) {
  const std::string a = entry("a", "2", "0,2");
  const auto with = [](const std::string& entries) { safetensors("{" + entries + "}", "12"); };
  EXPECT_ERROR(with(a + "," + a), "'a' comes twice");
  EXPECT_ERROR(with(a + "," + entry("b", "1", "1,2")), "'b' starts at byte 1");
  EXPECT_ERROR(with(entry("a", "1", "0,1")), "trailing bytes");
  EXPECT_ERROR(with(entry("a", "1", "0,2")), "do not match");
  EXPECT_ERROR(with(entry("a", "4294967296,4294967296", "0,0")), "do not match");
  EXPECT_ERROR(with(entry("a", "0,4294967296,4294967296", "0,0")), "in memory", "overflows");
  EXPECT_ERROR(with(entry("a", "1000000000000", "0,1000000000000")), "truncated");
  EXPECT_ERROR(with(entry("a", "-2", "0,2")), "negative");
  EXPECT_ERROR(with(entry("a", "2.0", "0,2")), "no size");
  EXPECT_ERROR(with(entry("a", "[2]", "0,2")), "a list");
  EXPECT_ERROR(with(entry("a", repeated("1,", 64) + "2", "0,2")), "limit of 64");
  EXPECT_ERROR(with(entry("a", "2", "0")), "two data_offsets");
  EXPECT_ERROR(with(a + ","), "not valid");
  EXPECT_ERROR(with(entry("a", "1e999", "0,2")), "not valid");
  EXPECT_ERROR(with(R"("a":{"shape":[],"shape":[]})"), "'shape' comes twice");
  EXPECT_ERROR(with(R"("a":[])"), "'a' is a list");
  EXPECT_ERROR(with(a + "}\0"s), "zero byte");
  EXPECT_ERROR(with(R"("__metadata__":{"a":1})"), "a number");
  EXPECT_ERROR(with(a + R"(,"__metadata__":{"spoolgrad.complex128:a":""})"), "not pairs");
  EXPECT_ERROR(with(R"("a":{"other":)" + repeated("[", 1000)), "nesting");
  EXPECT_ERROR(load_bytes(little_endian(1ULL << 60, 8) + "{" + a), "the limit is 100000000");
}

Tensor npy(const std::string& header, const std::string& data = "12") {
  return load_bytes("\x93NUMPY\2\0"s + little_endian(header.size(), 4) + header + data)["tensor"];
}

TEST(NpyParser, TakesAnyStyleOfHeader) {
  EXPECT_SAME_BITS(npy(R"({"shape":(2L,1L),"descr":"i1","fortran_order":True})", "\1\2 more"),
                   tensor({1, 2}, kInt8).view({2, 1}));
}

TEST(NpyParser, ReadsGzipUpToItsChecksum) {
  const std::string header = "{'descr': 'u1', 'fortran_order': False, 'shape': (2,)}";
  const std::string content =
      "\x93NUMPY\2\0"s + little_endian(header.size(), 4) + header + "12 more";
  std::string packed = "\x1f\x8b\x08\0\0\0\0\0\0\3\1"s + little_endian(content.size(), 2) +
                       little_endian(~content.size(), 2) + content + little_endian(0xf0eda861, 4) +
                       little_endian(content.size(), 4);
  EXPECT_SAME_BITS(load_bytes(packed)["tensor"], tensor({49, 50}, kUInt8));
  EXPECT_ERROR(load_bytes(packed.substr(0, packed.size() - 1)), "truncated");
  // Padding may be longer than the reader's buffer, and may stand between two streams.
  for (const std::string& padding : {"\0"s, std::string(200'000, '\0')}) {
    EXPECT_SAME_BITS(load_bytes(packed + padding)["tensor"], tensor({49, 50}, kUInt8));
    EXPECT_SAME_BITS(load_bytes(str(packed, padding, packed))["tensor"], tensor({49, 50}, kUInt8));
    EXPECT_ERROR(load_bytes(str(packed, padding, "x")), "trailing bytes");
  }
  packed.at(packed.find("12 more")) = '3';
  EXPECT_ERROR(load_bytes(packed), "corrupt");
}

TEST(NpyParser, RefusesCorruptFiles) {
  const auto with = [](const std::string& descr, const std::string& shape) {
    npy("{'descr': " + descr + ", 'fortran_order': False, 'shape': (" + shape + ")}");
  };
  EXPECT_ERROR(with("'<u2'", "1,"), "'<u2'", "does not hold");
  EXPECT_ERROR(with("'|O'", "1,"), "pickled");
  EXPECT_ERROR(with("[('a', '<f4')]", "1,"), "records");
  EXPECT_ERROR(with("'|u1'", "-1,"), "expected a size");
  EXPECT_ERROR(with("'|u1'", "99999999999999999999,"), "expected a size");
  EXPECT_ERROR(with("'|u1'", "4294967296, 4294967296"), "too small");
  EXPECT_ERROR(with("'|u1'", repeated("1,", 65)), "the limit is 64");
  EXPECT_ERROR(npy("{'descr': '|u1'}"), "lacks 'fortran_order'");
  EXPECT_ERROR(npy(std::string(70'000, ' ')), "the limit is 65535");
}

NamedTensors unpickle(const std::string& program) {
  const detail::InputFile source("test", nullptr, 0);
  const auto read_storage = [](const std::string&, ScalarType dtype, int64_t count) {
    return zeros({count}, dtype);
  };
  return read_torch_pickle(source, "\x80\2" + program + ".", read_storage).tensors;
}
std::string text(const std::string& value) { return "X" + little_endian(value.size(), 4) + value; }
std::string integer(int64_t value) { return "\x8a\x08" + little_endian(value, 8); }
/// A vector over a storage of 4 floats.
std::string vector(int64_t offset, int64_t size, int64_t stride, const std::string& flags = "") {
  return "ctorch._utils\n_rebuild_tensor_v2\n((" + text("storage") + "ctorch\nFloatStorage\n" +
         text("0") + text("cuda:0") + integer(4) + "tQ" + integer(offset) + integer(size) + "\x85" +
         integer(stride) + "\x85\x89}" + flags + "tR";
}

TEST(PickleParser, KeepsTensorsInsideTheirStorage) {
  EXPECT_EQ(unpickle(vector(1, 2, 2))["tensor"].storage_offset(), 1);
  EXPECT_ERROR(unpickle(vector(2, 2, 2)), "does not fit");
  EXPECT_ERROR(unpickle(vector(-1, 1, 1)), "does not fit");
  EXPECT_ERROR(unpickle(vector(INT64_MAX, 2, 1)), "does not fit");
  EXPECT_ERROR(unpickle(vector(3, 2, -1)), "corrupt", "negative");
  EXPECT_ERROR(unpickle(vector(0, 5, int64_t{1} << 62)), "corrupt", "overflows");
}

TEST(PickleParser, BoundsWhatSharingExpandsTo) {
  // Each round makes a pair of the last object with itself.
  const std::string doubled = repeated("q\0h\0\x86"s, 60);
  EXPECT_TRUE(unpickle("N" + doubled).is_empty());
  EXPECT_ERROR(unpickle(vector(0, 1, 1) + doubled), "expansion is over the limit");
  EXPECT_ERROR(unpickle(vector(0, 1 << 27, 0, "}" + text("neg") + "\x88s")), "expansion");
  EXPECT_EQ(unpickle("]q\0h\0a"s + vector(0, 1, 1) + "a").keys(), std::vector<std::string>{"1"});
  EXPECT_TRUE(unpickle("N" + repeated("\x85", 100'000)).is_empty());
  EXPECT_ERROR(unpickle(vector(0, 1, 1) + repeated("\x85", 100'000)), "nesting");
  EXPECT_ERROR(unpickle("Nr\xff\xff\xff\xff"), "memo index");
}

TEST(PickleParser, TakesWhatCheckpointsKeepBesideTheWeights) {
  const NamedTensors tensors =
      unpickle("(ctorch.torch_version\nTorchVersion\n" + text("2.14") + "\x85\x81" +
               "cpathlib\nPosixPath\n" + text("runs") + "\x85R" + "ccollections\ndeque\n)R(N" +
               vector(0, 1, 1) + "et");
  EXPECT_EQ(tensors.keys(), std::vector<std::string>{"2.1"});
}

TEST(PickleParser, FindsAStateThatAFunctionSets) {
  const std::string state = "}" + text("weight") + vector(0, 1, 1) + "s";
  EXPECT_EQ(unpickle("cm\nClass\n)Rq\0cm\nset_state\nh\0"s + state + "\x86R0").keys(),
            std::vector<std::string>{"weight"});
}

TEST(PickleParser, RefusesWhatItDoesNotKnow) {
  const std::string x = vector(0, 1, 1);
  EXPECT_ERROR(unpickle("}(" + text("1") + x + integer(1) + x + "u"), "two tensors named '1'");
  EXPECT_ERROR(unpickle("NNb"), "an object is missing");
  EXPECT_ERROR(unpickle("N(R"), "a value is missing");
  EXPECT_ERROR(unpickle("t"), "a mark is missing");
  EXPECT_ERROR(unpickle("NNa"), "a container is missing");
  EXPECT_ERROR(unpickle("h\7"), "a memo entry is missing");
  EXPECT_ERROR(unpickle("X\xff\xff\xff\xff"), "truncated");
  EXPECT_ERROR(unpickle("\xff"), "instruction 255");
}

}  // namespace
}  // namespace spoolgrad
