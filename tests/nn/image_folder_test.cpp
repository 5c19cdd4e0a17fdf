#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <filesystem>
#include <initializer_list>
#include <sstream>
#include <string>
#include <vector>

#include "core/src/paths.h"
#include "tests/support/expect.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

using data::datasets::ImageFolder;
using data::datasets::ImageFolderOptions;
using ::testing::ElementsAre;

/// Each file holds a PNG, whatever its name. A name that ends in a slash is a folder.
struct Album : test::TempFolder {
  Album(std::initializer_list<std::string> names) {
    for (const std::string& name : names) add(name);
  }

  void add(const std::string& name, int64_t side = 8) const {
    std::filesystem::create_directories(detail::to_path(*this / name).parent_path());
    if (name.ends_with('/')) return;
    save_image(randint(256, {3, side, side}, kUInt8), *this / "new.png");
    std::filesystem::rename(detail::to_path(*this / "new.png"), detail::to_path(*this / name));
  }
  void link(const std::string& name, const std::string& target) const {
    std::filesystem::create_symlink(*this / target, *this / name);
  }
  std::vector<std::string> files_of(const ImageFolder& dataset) const {
    std::vector<std::string> names;
    for (const std::string& file : dataset.paths()) {
      names.push_back(test::with_slashes(file.substr(path().size() + 1)));
    }
    return names;
  }
};

TEST(ImageFolder, SortsAsTorchvision) {
  const Album album{"b/z.JPEG", "b/a/c/1.png", "b/a b/1.Png", "b/a/2.jpg",
                    "b/10.png", "b/9.png",     "猫/é.png",    "Zebra/1.jfif"};
  ImageFolder dataset(album.path());
  EXPECT_THAT(dataset.classes(), ElementsAre("Zebra", "b", "猫"));
  EXPECT_THAT(album.files_of(dataset),
              ElementsAre("Zebra/1.jfif", "b/10.png", "b/9.png", "b/z.JPEG", "b/a/2.jpg",
                          "b/a b/1.Png", "b/a/c/1.png", "猫/é.png"));
  EXPECT_THAT(dataset.targets(), ElementsAre(0, 1, 1, 1, 1, 1, 1, 2));
  EXPECT_SAME_BITS(dataset.get(7).data, load_image(album / "猫/é.png"));
  EXPECT_SAME_BITS(dataset.get(7).target, full({}, 2, kInt64));
  EXPECT_ERROR(dataset.get(8), "ImageFolder", "index 8");
  EXPECT_EQ(
      ImageFolder(album.path(), ImageFolderOptions().mode(ImageMode::kGray)).get(0).data.size(0),
      1);
}

TEST(ImageFolder, PassesOverClutter) {
  const Album album{"cat/1.png",           "cat/._1.png",
                    "__MACOSX/cat/1.png",  "cat/@eaDir/1.png/small.jpg",
                    ".ipynb_checkpoints/", "cat/.ipynb_checkpoints/1-checkpoint.png"};
  for (const char* name : {".DS_Store", "Thumbs.db", "README", "cat/Thumbs.db", "cat/1.xml"}) {
    album.write(name, "text");
  }
  const ImageFolder dataset(album.path());
  EXPECT_THAT(dataset.classes(), ElementsAre("cat"));
  EXPECT_THAT(album.files_of(dataset), ElementsAre("cat/1.png"));
}

TEST(ImageFolder, FollowsLinksButNotTheirLoops) {
  SKIP_WITHOUT_LINKS();
  const Album album{"set/cat/1.png", "store/dogs/1.png", "store/2.png"};
  album.link("set/dog", "store/dogs");
  album.link("set/cat/2.png", "store/2.png");
  album.link("set/again", "set");
  album.link("set/cat/up", "set");
  album.link("set/cat/self", "set/cat");
  album.link("store/dogs/back", "set");
  EXPECT_THAT(album.files_of(ImageFolder(album / "set")),
              ElementsAre("set/cat/1.png", "set/cat/2.png", "set/dog/1.png"));
  album.link("set/bird", "missing");
  EXPECT_ERROR(ImageFolder(album / "set"), "set/bird", "leads nowhere");
  album.link("missing", "set/bird");
  EXPECT_ERROR(ImageFolder(album / "set"), "set/bird", "leads nowhere");
}

TEST(ImageFolder, LeavesNoImageOutSilently) {
  const auto open = [](const Album& album) { return ImageFolder(album.path()); };
  EXPECT_ERROR(open({"cat/1.png", "cat/2.HEIC"}), "2.HEIC", "convert the .heic");
  EXPECT_ERROR(open({"cat/1.png", "cat/download"}), "cat/download", "rename");
  EXPECT_ERROR(open({"cat/1.png", "2.png"}), "2.png", "has no class");
  EXPECT_ERROR(open({"cat/1.png", "dog/"}), "dog", "no PNG or JPEG");
  EXPECT_ERROR(open({".git/"}), "has no images");
  EXPECT_ERROR(ImageFolder(Album{"cat/"} / "none"), "none", "not a folder");
}

TEST(ImageFolder, KnowsAFolderOneLevelTooHigh) {
  const auto open = [](const Album& album) { return ImageFolder(album.path()); };
  EXPECT_ERROR(open({"train/cat/1.png", "val/cat/1.png"}), "not classes", "/train' instead");
  EXPECT_ERROR(open({"seg_Train/1.png", "seg_test/1.png"}), "not classes");
  EXPECT_ERROR(open({"trainset/a/1.png", "holdout/a/1.png"}), "not classes");
  EXPECT_ERROR(open({"pets/cat/1.png", "pets/dog/1.png"}), "/pets' instead");
  EXPECT_EQ(open({"bus/red/1.png", "train/red/1.png"}).size(), 2U);
  const Album album{"train/1.png", "test/1.png"};
  EXPECT_EQ(ImageFolder(album.path(), ImageFolderOptions().classes({"train", "test"})).size(), 2U);
}

TEST(ImageFolder, KeepsTheLabelsOfTheTrainingSet) {
  const Album album{"train/ant/1.png", "train/bee/1.png", "train/cat/1.png", "val/ant/1.png",
                    "val/cat/1.png",   "test/ant/1.png",  "other/cow/1.png"};
  EXPECT_ERROR(ImageFolder(album / "val/"), "'cat'", "classes(training_set.classes())");
  EXPECT_THAT(ImageFolder(album / "test").targets(), ElementsAre(0));
  const auto same = ImageFolderOptions().classes(ImageFolder(album / "train").classes());
  EXPECT_THAT(ImageFolder(album / "val", same).targets(), ElementsAre(0, 2));
  EXPECT_ERROR(ImageFolder(album / "other", same), "other/cow", "none of the 3 classes");
  EXPECT_ERROR(ImageFolder(album / "test", ImageFolderOptions().classes({"ant", "ant"})), "twice");
}

TEST(ImageFolder, SplitsEachClass) {
  const Album album{"a/0.png", "b/0.png", "b/1.png"};
  for (int i = 0; i < 10; ++i) album.add(str("c/", i, ".png"));
  const auto [training, held_out] = ImageFolder(album.path()).split(0.2);
  EXPECT_THAT(album.files_of(held_out), ElementsAre("b/1.png", "c/4.png", "c/9.png"));
  EXPECT_THAT(training.targets(), ElementsAre(0, 1, 2, 2, 2, 2, 2, 2, 2, 2));
  EXPECT_EQ(held_out.classes(), training.classes());
  EXPECT_ERROR(ImageFolder(album.path()).split(20), "between 0 and 1");
}

TEST(ImageFolder, ALoaderSaysWhatIsWrong) {
  const Album album{"cat/1.png"};
  album.add("cat/2.png", 9);
  const auto first_batch = [&] {
    const auto stacked = ImageFolder(album.path()).map(data::transforms::Stack());
    return *data::make_data_loader(stacked, data::DataLoaderOptions(2).workers(1))->begin();
  };
  EXPECT_ERROR(first_batch(), "[3, 8, 8]", "[3, 9, 9]", "Resize");
  album.write("cat/2.png", album.read("cat/2.png").substr(0, 60));
  EXPECT_ERROR(first_batch(), "cat/2.png");
}

TEST(ImageFolder, TransformsEachImageBeforeReadingTheNext) {
  const Album album{"cat/1.png", "cat/2.png"};
  std::string calls;
  const auto note = [&](char letter) {
    return data::transforms::TensorLambda([&calls, letter](Tensor image) {
      calls += letter;
      return image;
    });
  };
  ImageFolder(album.path()).map(note('a')).map(note('b')).get_batch({0, 1});
  EXPECT_EQ(calls, "abab");
}

/// Two epochs that note each batch, and draw beside it as dropout would.
struct AugmentedRun {
  static auto augmented(const Album& album) {
    using namespace data::transforms;
    return ImageFolder(album.path())
        .map(RandomResizedCrop(6))
        .map(RandomCrop(4, 1))
        .map(RandomHorizontalFlip())
        .map(ColorJitter(0.3, 0.3, 0.3, 0.1))
        .map(ToTensor())
        .map(TensorLambda([](const Tensor& image) { return image + rand({}); }))
        .map(Stack());
  }

  template <class Sampler>
  void run(const Album& album, size_t workers, const std::string& resume_from = "") {
    const auto loader = data::make_data_loader<Sampler>(
        augmented(album), data::DataLoaderOptions(2).workers(workers));
    int epoch = 0;
    Checkpoint checkpoint;
    checkpoint.add("loader", loader).add("epoch", epoch).add_default_generators();
    std::istringstream saved(resume_from);
    if (!resume_from.empty()) load(checkpoint, saved);
    for (; epoch < 2; ++epoch) {
      for (const auto& [x, y] : *loader) {
        seen.push_back(has_dropout ? cat({x.flatten(), rand({1})}) : x.flatten());
        std::ostringstream file;
        save(checkpoint, file);
        files.push_back(file.str());
      }
    }
  }

  bool has_dropout = true;
  std::vector<Tensor> seen = {};
  std::vector<std::string> files = {};
};

TEST(ImageFolder, AugmentationRepeatsAndResumesAtAnyNumberOfWorkers) {
  using Shuffled = data::samplers::RandomSampler;
  const Album album{"a/1.png", "a/2.png", "a/3.png", "b/1.png", "b/2.png"};
  AugmentedRun expected;
  manual_seed(3);
  expected.run<Shuffled>(album, 2);
  for (const size_t workers : {0, 1, 3}) {
    AugmentedRun unbroken;
    manual_seed(3);
    unbroken.run<Shuffled>(album, workers);
    EXPECT_SAME_BITS(cat(unbroken.seen), cat(expected.seen)) << workers;
    for (int done = 1; done < std::ssize(unbroken.files); ++done) {
      AugmentedRun resumed{.seen = {unbroken.seen.begin(), unbroken.seen.begin() + done}};
      resumed.run<Shuffled>(album, workers == 1 ? 0 : 2, unbroken.files[done - 1]);
      EXPECT_SAME_BITS(cat(resumed.seen), cat(expected.seen)) << workers << " " << done;
    }
  }
}

TEST(ImageFolder, ARandomTransformOfOnesOwnRepeatsWithoutWorkersToo) {
  const Album album{"a/1.png", "b/1.png"};
  const auto drawn_with = [&](size_t workers) {
    manual_seed(3);
    const data::transforms::TensorLambda<> draw([](const Tensor&) { return rand({1}); });
    const auto loader =
        data::make_data_loader(ImageFolder(album.path()).map(draw).map(data::transforms::Stack<>()),
                               data::DataLoaderOptions(2).workers(workers));
    return loader->begin()->data;
  };
  EXPECT_SAME_BITS(drawn_with(0), drawn_with(2));
}

TEST(ImageFolder, AugmentationDiffersBetweenEpochs) {
  const Album album{"a/1.png"};
  for (const size_t workers : {0, 2}) {
    AugmentedRun epochs{.has_dropout = false};
    epochs.run<data::samplers::SequentialSampler>(album, workers);
    EXPECT_FALSE(epochs.seen[0].equal(epochs.seen[1]));
  }
}

}  // namespace
}  // namespace spoolgrad
