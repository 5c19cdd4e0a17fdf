#include <spoolgrad/spoolgrad.h>

#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

// That real PyTorch opens these files is for scripts/check-python to show.

namespace spoolgrad {
namespace {

TEST(SavePt, RoundTripsAnyDtypeLayoutAndDevice) {
  const Tensor base = arange(24.0).reshape({1, 2, 3, 4}).to(cuda::is_available() ? kCUDA : kCPU);
  OrderedDict<std::string, Tensor> tensors = {
      {"transposed", base.transpose(1, 3)},
      {"channels last", base.contiguous(MemoryFormat::ChannelsLast)},
      {"a \"row\"\n/é\1", base[0][1]},
      {"expanded", base.expand({2, 2, 3, 4})},
      {"", tensor(1.5, requires_grad())},
      {"empty", zeros({3, 0})},
      {"empty and long", zeros({0, int64_t{1} << (sizeof(size_t) == 8 ? 40 : 27)}, kInt8)}};
  for (int i = 0; i <= static_cast<int>(kComplexDouble); ++i) {
    const auto dtype = static_cast<ScalarType>(i);
    tensors.insert(toString(dtype), base.to(dtype));
  }

  const test::TempFolder folder;
  save_tensors(tensors, folder / "a.pt");
  const auto loaded = load_tensors(folder / "a.pt");
  ASSERT_EQ(loaded.keys(), tensors.keys());
  for (const auto& item : tensors) {
    EXPECT_SAME_BITS(loaded[item.key()], item->detach().cpu()) << item.key();
  }
  save_tensors({}, folder / "a.pt");
  EXPECT_TRUE(load_tensors(folder / "a.pt").is_empty());
}

TEST(SavePt, AlignsElementsForAReaderThatMapsTheFile) {
  const test::TempFolder folder;
  for (int64_t before = 0; before < 64; before += 7) {
    save_tensors({{"before", zeros({before}, kUInt8)}, {"x", full({9}, int{'#'}, kUInt8)}},
                 folder / "a.pt");
    EXPECT_EQ(folder.read("a.pt").find("#########") % 64, 0) << before;
  }
}

TEST(SavePt, TakesAnExtensionInAnyCase) {
  const test::TempFolder folder;
  const auto saved_as = [&](const std::string& name) {
    save_tensors({{"x", arange(3)}}, folder / name);
    return folder.read(name);
  };
  EXPECT_EQ(saved_as("b.PTH"), saved_as("a.pt"));
  EXPECT_EQ(saved_as("b.Npz"), saved_as("a.npz"));
  EXPECT_EQ(saved_as("b.NPY"), saved_as("a.npy"));
  EXPECT_EQ(saved_as("b.SafeTensors"), saved_as("a.safetensors"));
  for (const char* name : {"a.ptx", "pt", "a.pt/b"}) {
    EXPECT_ERROR(saved_as(name), name, ".safetensors, .pt, .pth, .npz or .npy");
  }
}

TEST(SavePt, KeepsTheOldFileWhenItRefuses) {
  const test::TempFolder folder;
  folder.write("a.npz", "old");
  folder.write("a.pt", "old");
  const Tensor x = ones({2});
  EXPECT_ERROR(save_tensors({{"x", x}, {"y", Tensor()}}, folder / "a.pt"), "'y' is undefined");
  EXPECT_ERROR(save_tensors({{"\xff", x}}, folder / "a.pt"), "UTF-8");
  for (const std::string& name : {std::string(1, '\0'), str("\1"), std::string(65'532, 'x')}) {
    EXPECT_ERROR(save_tensors({{"x", x}, {name, x}}, folder / "a.npz"), "ZIP archive");
  }
  EXPECT_EQ(folder.names(), (std::vector<std::string>{"a.npz", "a.pt"}));
  EXPECT_EQ(folder.read("a.npz") + folder.read("a.pt"), "oldold");
}

}  // namespace
}  // namespace spoolgrad
