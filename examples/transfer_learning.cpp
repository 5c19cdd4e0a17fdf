// Teaches a ResNet-18 that was trained on ImageNet to tell your own pictures apart. Its layers
// already find edges, textures and parts, so only the last one is replaced and trained.

#include <spoolgrad/spoolgrad.h>

#include <cstdio>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "common/epochs.h"
#include "common/files.h"
#include "common/training.h"

using namespace spoolgrad;
using namespace data::transforms;
using data::datasets::ImageFolder;

namespace {

constexpr const char* kHowToGetTheModel = R"(To get the model (47 MB):
  pip install huggingface_hub
  hf download timm/resnet18.a1_in1k model.safetensors --local-dir resnet18
Then, with a subfolder for each class, such as pets/cat and pets/dog:
  transfer_learning resnet18 pets)";

constexpr int64_t kFeatures = 512;
constexpr int64_t kSide = 224;
constexpr int64_t kBatchSize = 16;
constexpr double kLearningRate = 3e-3;

std::string model_folder, image_folder, output = "classifier.onnx", sample;

nn::Conv2d convolution(int64_t in, int64_t out, int64_t size, int64_t stride) {
  return nn::Conv2d(nn::Conv2dOptions(in, out, size).stride(stride).padding(size / 2).bias(false));
}

/// Two convolutions, whose result is added to their input. The names are those of timm's weights.
struct Block : nn::Module {
  Block(int64_t in, int64_t out) {
    const int64_t stride = out / in;  // twice the channels, at half the size
    conv1 = register_module("conv1", convolution(in, out, 3, stride));
    bn1 = register_module("bn1", nn::BatchNorm2d(out));
    conv2 = register_module("conv2", convolution(out, out, 3, 1));
    bn2 = register_module("bn2", nn::BatchNorm2d(out));
    if (stride == 1) return;
    downsample = register_module(
        "downsample", nn::Sequential(convolution(in, out, 1, stride), nn::BatchNorm2d(out)));
  }

  Tensor forward(const Tensor& x) {
    const Tensor change = bn2(conv2(relu(bn1(conv1(x)))));
    return relu(change + (downsample ? downsample(x) : x));
  }

  nn::Conv2d conv1 = nullptr, conv2 = nullptr;
  nn::BatchNorm2d bn1 = nullptr, bn2 = nullptr;
  nn::Sequential downsample = nullptr;
};

struct ResNet18 : nn::Module {
  ResNet18() {
    conv1 = register_module("conv1", convolution(3, 64, 7, 2));
    bn1 = register_module("bn1", nn::BatchNorm2d(64));
    for (int64_t in = 64, out = 64; out <= kFeatures; in = out, out *= 2) {
      const nn::Sequential layer(Block(in, out), Block(out, out));
      layers.push_back(register_module(str("layer", layers.size() + 1), layer));
    }
    fc = register_module("fc", nn::Linear(kFeatures, 1000));
  }

  /// From normalised pictures [N, 3, H, W] to a score for each class.
  Tensor forward(Tensor x) {
    x = max_pool2d(relu(bn1(conv1(x))), 3, /*stride=*/2, /*padding=*/1);
    for (nn::Sequential& layer : layers) x = layer(x);
    return fc(x.mean({2, 3}));
  }

  nn::Conv2d conv1 = nullptr;
  nn::BatchNorm2d bn1 = nullptr;
  std::vector<nn::Sequential> layers;
  nn::Linear fc = nullptr;
};

/// The pretrained model, frozen, with a new last layer.
std::shared_ptr<ResNet18> pretrained(int64_t classes) {
  auto model = nn::utils::skip_init<ResNet18>();
  load(*model, model_folder + "/model.safetensors");
  for (Tensor& weight : model->parameters()) weight.requires_grad_(false);
  model->fc = model->replace_module("fc", nn::Linear(kFeatures, classes));
  // Batch norm keeps ImageNet's statistics, which the frozen weights go with.
  model->eval();
  return model;
}

/// Batches of the pictures, with the mean and deviation of ImageNet's colours taken out.
template <class Sampler, class Pictures>
auto loader_of(const Pictures& pictures) {
  const Normalize normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225});
  return data::make_data_loader<Sampler>(pictures.map(ToTensor()).map(normalize).map(Stack()),
                                         data::DataLoaderOptions(kBatchSize).workers(2));
}

std::string lines_of(const std::vector<std::string>& names) {
  std::string lines;
  for (const std::string& name : names) lines += name + "\n";
  return lines;
}

void fit(const examples::Flags& flags, ResNet18& model, const ImageFolder& pictures) {
  const auto loader = loader_of<data::samplers::RandomSampler>(
      pictures.map(RandomResizedCrop(kSide, RandomResizedCropOptions().scale({0.5, 1})))
          .map(RandomHorizontalFlip())
          .map(ColorJitter(0.2, 0.2, 0.2)));
  const int64_t steps = (std::ssize(pictures.paths()) + kBatchSize - 1) / kBatchSize;
  optim::Adam optimizer(model.fc->parameters(), kLearningRate);

  // With other names, the saved scores would go to the wrong classes.
  const std::string names = lines_of(pictures.classes());
  const Tensor letters = tensor(std::vector<uint8_t>(names.begin(), names.end()), kUInt8);
  Tensor saved_letters = letters.clone();
  Checkpoint state;
  state.add("classes", saved_letters).add("model", model);
  state.add("optimizer", optimizer).add("loader", loader);
  examples::Epochs epochs(flags, state, steps);
  SPOOLGRAD_CHECK(saved_letters.equal(letters), "'", flags.checkpoint,
                  "' is from a run on other classes");
  for (examples::Progress& progress : epochs) {
    for (const auto& [x, y] : *loader) {
      optimizer.zero_grad();
      const Tensor loss =
          nn::functional::cross_entropy(model.forward(x.to(flags.device)), y.to(flags.device));
      loss.backward();
      optimizer.step();
      progress.step(loss.item<double>());
    }
  }
}

double accuracy(ResNet18& model, const ImageFolder& pictures, Device device) {
  // The model's own recipe keeps the middle 95%.
  const auto loader = loader_of<data::samplers::SequentialSampler>(
      pictures.map(Resize(235, kBicubic)).map(CenterCrop(kSide)));
  const NoGradGuard no_grad;
  double right = 0, seen = 0;
  for (const auto& [x, y] : *loader) {
    const Tensor scores = model.forward(x.to(device)).cpu();
    if (seen == 0 && !sample.empty()) save_tensors({{"images", x}, {"scores", scores}}, sample);
    right += (scores.argmax(1) == y).sum().item<double>();
    seen += static_cast<double>(y.size(0));
  }
  return right / seen;
}

void train(const examples::Flags& flags) {
  SPOOLGRAD_CHECK(!image_folder.empty(), "name the folders of the model and of the pictures\n",
                  kHowToGetTheModel);
  examples::check_folder_of("--output", output);
  examples::check_folder_of("--sample", sample);
  const auto [training, held_out] = ImageFolder(image_folder).split(0.2);
  const std::vector<std::string>& classes = training.classes();
  SPOOLGRAD_CHECK(classes.size() > 1, "'", image_folder, "' needs two or more classes");
  std::printf("%zu classes, %zu pictures to train on and %zu held out\n", classes.size(),
              training.paths().size(), held_out.paths().size());

  const auto model = pretrained(std::ssize(classes));
  model->to(flags.device);
  fit(flags, *model, training);

  model->to(kCPU);
  export_onnx(model, {zeros({1, 3, kSide, kSide})}, output,
              OnnxOptions().input_names({"images"}).output_names({"scores"}));
  const auto names = examples::to_utf8(examples::to_path(output).replace_extension(".classes.txt"));
  examples::write_file(names, lines_of(classes));
  std::printf("wrote %s and %s\n", output.c_str(), names.c_str());

  // Last, so that a damaged picture among these does not cost the model.
  model->to(flags.device);
  std::printf("held-out accuracy: %.4f\n", accuracy(*model, held_out, flags.device));
}

}  // namespace

int main(int argc, char** argv) {
  return examples::run(
      argc, argv,
      str("Trains a pretrained ResNet-18 on a folder of pictures.\n", kHowToGetTheModel),
      {.epochs = 10, .resumable = true}, train,
      {{"MODEL", "The folder of model.safetensors", &model_folder},
       {"PICTURES", "A folder with a subfolder of PNG or JPEG files for each class", &image_folder},
       {"--output", "The ONNX file; the names of the classes go beside it", &output},
       {"--sample", "A .safetensors file for one held-out batch and its scores", &sample}});
}
