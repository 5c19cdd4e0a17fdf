#include <spoolgrad/nn/extra/image_data.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <initializer_list>
#include <map>
#include <set>
#include <string_view>

#include "core/src/paths.h"
#include "core/src/system_file.h"
#include "nn/src/data/batch_generators.h"
#include "nn/src/extra/image_data/image_files.h"

namespace spoolgrad::data::datasets {
namespace {

namespace fs = std::filesystem;
using detail::to_path;
using detail::to_utf8;
using detail::images::content_of;

constexpr const char* kName = "ImageFolder";

/// The images of each subfolder, by its name.
using ImagesByClass = std::map<std::string, std::vector<fs::path>>;

/// Whether a folder's name has one of the words in it, as "seg_train" and "Train2017" have "train".
bool has_word(const fs::path& folder, std::initializer_list<std::string_view> words) {
  std::string name = " " + detail::images::lower_name(folder) + " ";
  std::ranges::replace_if(
      name, [](char letter) { return letter < 'a' || letter > 'z'; }, ' ');
  return std::ranges::any_of(
      words, [&](std::string_view word) { return name.find(str(" ", word, " ")) != name.npos; });
}
bool is_for_training(const fs::path& folder) {
  return has_word(folder, {"train", "training", "trainset"});
}
bool is_held_out(const fs::path& folder) {
  return has_word(folder, {"val", "valid", "validation", "test", "testing", "dev", "eval", "valset",
                           "testset", "holdout"});
}

/// Refuses a folder whose subfolders are the parts of a data set, or one wrapper around it.
void check_not_a_level_too_high(const fs::path& root, const std::vector<fs::path>& folders) {
  const auto holds_classes = [](const fs::path& folder) {
    const auto content = content_of(folder);
    return content.images.empty() && !content.folders.empty();
  };
  const bool has_held_out = std::ranges::any_of(folders, is_held_out);
  for (const fs::path& folder : folders) {
    // Among many classes, there may well be a train and a test tube.
    const bool is_part = has_held_out && is_for_training(folder) &&
                         (folders.size() <= 3 || !content_of(folder).folders.empty());
    const bool is_wrapper = folders.size() == 1 && holds_classes(folder);
    SPOOLGRAD_REQUIRE(!is_part && !is_wrapper, kName, "the subfolders of '", to_utf8(root),
                      "' look like parts of a data set, not classes; open '", to_utf8(folder),
                      "' instead, or name the classes in ImageFolderOptions");
  }
}

/// Refuses a validation folder whose labels would differ from those of the training folder beside
/// it.
void check_labels_agree(const fs::path& root, const std::vector<std::string>& classes) {
  fs::path self = detail::absolute_path(root).lexically_normal();
  if (!self.has_filename()) self = self.parent_path();
  if (!is_held_out(self)) return;
  std::error_code unreadable;
  for (const fs::directory_entry& other : fs::directory_iterator(self.parent_path(), unreadable)) {
    if (other.path() == self || !is_for_training(other)) continue;
    const auto theirs = detail::images::subfolder_names(other);
    // With no class in common, it belongs to other data.
    if (std::ranges::find_first_of(classes, theirs) == classes.end()) continue;
    const auto ours = std::ranges::mismatch(classes, theirs).in1;
    SPOOLGRAD_REQUIRE(ours == classes.end(), kName, "'", to_utf8(root),
                      "' has other classes than '", to_utf8(other.path()),
                      "', so its labels would differ from '", *ours,
                      "' on; pass ImageFolderOptions().classes(training_set.classes())");
  }
}

ImagesByClass list_images(const fs::path& root, bool has_classes) try {
  SPOOLGRAD_REQUIRE(fs::is_directory(root), kName, "'", to_utf8(root),
                    "' is not a folder; name one that has a subfolder of images for each class");
  const auto [folders, loose] = content_of(root);
  SPOOLGRAD_REQUIRE(loose.empty(), kName, "'", to_utf8(loose[0]),
                    "' has no class; move each image ",
                    "into a subfolder that is named after its class");
  if (!has_classes) check_not_a_level_too_high(root, folders);
  ImagesByClass images;
  for (const fs::path& folder : folders) {
    images[to_utf8(folder.filename())] = detail::images::images_under(folder);
  }
  return images;
} catch (const fs::filesystem_error& error) {
  detail::fail_in(kName, "cannot read '", to_utf8(error.path1()), "': ", error.code().message());
}

std::vector<std::string> classes_found(const fs::path& root, const ImagesByClass& images) {
  std::vector<std::string> classes;
  for (const auto& [name, files] : images) {
    SPOOLGRAD_REQUIRE(!files.empty(), kName, "'", to_utf8(root / to_path(name)),
                      "' has no PNG or JPEG ",
                      "files; remove it, or name the classes in ImageFolderOptions");
    classes.push_back(name);
  }
  check_labels_agree(root, classes);
  return classes;
}

void check_classes_given(const fs::path& root, const ImagesByClass& images,
                         const std::vector<std::string>& classes) {
  std::set<std::string> known;
  for (const std::string& name : classes) {
    SPOOLGRAD_REQUIRE(known.insert(name).second, kName, "the class '", name, "' is given twice");
  }
  for (const auto& [name, files] : images) {
    SPOOLGRAD_REQUIRE(files.empty() || known.contains(name), kName, "'",
                      to_utf8(root / to_path(name)), "' is none of the ", classes.size(),
                      " classes that were given, such as '", classes[0],
                      "'; rename it, or move it out of the folder");
  }
}

}  // namespace

struct ImageFolder::Listing {
  std::vector<std::string> classes, paths = {};
  std::vector<int64_t> targets = {};

  void add(std::string path, int64_t label) {
    paths.push_back(std::move(path));
    targets.push_back(label);
  }
};

ImageFolder::ImageFolder(const std::string& root, const ImageFolderOptions& options)
    : mode_(options.mode()) {
  const bool has_classes = !options.classes().empty();
  const fs::path folder = to_path(root);
  ImagesByClass images = list_images(folder, has_classes);
  if (has_classes) check_classes_given(folder, images, options.classes());
  Listing listing{has_classes ? options.classes() : classes_found(folder, images)};
  int64_t label = 0;
  for (const std::string& name : listing.classes) {
    for (const fs::path& file : images[name]) listing.add(to_utf8(file), label);
    ++label;
  }
  SPOOLGRAD_REQUIRE(!listing.paths.empty(), kName, "'", root,
                    "' has no images; it needs a subfolder of PNG or JPEG files for each class");
  listing_ = std::make_shared<Listing>(std::move(listing));
}

Example<> ImageFolder::get(size_t index) {
  SPOOLGRAD_REQUIRE(index < paths().size(), kName, "index ", static_cast<ptrdiff_t>(index),
                    " is out of range for ", paths().size(), " examples");
  detail::BatchGenerators::use();  // for a random transform of the program's own
  return {load_image(paths()[index], mode_), full({}, targets()[index], kInt64)};
}

std::optional<size_t> ImageFolder::size() const { return paths().size(); }
const std::vector<std::string>& ImageFolder::classes() const { return listing_->classes; }
const std::vector<std::string>& ImageFolder::paths() const { return listing_->paths; }
const std::vector<int64_t>& ImageFolder::targets() const { return listing_->targets; }

std::pair<ImageFolder, ImageFolder> ImageFolder::split(double held_out) const {
  SPOOLGRAD_REQUIRE(0 < held_out && held_out < 1, kName,
                    "the held-out share must lie between 0 and 1, but it is ", held_out);
  Listing kept{classes()}, held{classes()};
  for (size_t first = 0; first < paths().size();) {
    const int64_t label = targets()[first];
    const int64_t count =
        std::ranges::upper_bound(targets(), label) - std::ranges::lower_bound(targets(), label);
    const int64_t wanted = std::llround(held_out * static_cast<double>(count));
    const int64_t share = std::min<int64_t>(std::max<int64_t>(wanted, 1), count - 1);
    for (int64_t i = 0; i < count; ++i) {
      const bool is_held = (i + 1) * share / count > i * share / count;
      (is_held ? held : kept).add(paths()[first++], label);
    }
  }
  SPOOLGRAD_REQUIRE(!held.paths.empty(), kName,
                    "no class has more than one image, so none can be held out");
  std::pair parts(*this, *this);
  parts.first.listing_ = std::make_shared<Listing>(std::move(kept));
  parts.second.listing_ = std::make_shared<Listing>(std::move(held));
  return parts;
}

}  // namespace spoolgrad::data::datasets
