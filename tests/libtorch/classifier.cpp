// A small residual network tells horizontal, vertical and diagonal bars apart.
#include <torch/torch.h>

#include <cstdio>
#include <iostream>
#include <vector>

namespace nn = torch::nn;
namespace F = torch::nn::functional;

class Bars : public torch::data::datasets::Dataset<Bars> {
 public:
  explicit Bars(int64_t count)
      : images_(torch::rand({count, 1, 12, 12}) * 0.8),
        labels_(torch::randint(0, 3, {count}, torch::kLong)) {
    using namespace torch::indexing;
    for (int64_t i = 0; i < count; ++i) {
      const auto label = labels_[i].item<int64_t>();
      if (label == 0) images_.index_put_({i, 0, i % 12, Slice()}, 1.0);
      if (label == 1) images_.index_put_({i, 0, Slice(), i % 12}, 1.0);
      if (label == 2) images_[i][0].diagonal(i % 5 - 2).fill_(1.0);
    }
  }

  torch::data::Example<> get(size_t index) override { return {images_[index], labels_[index]}; }
  torch::optional<size_t> size() const override { return images_.size(0); }

 private:
  torch::Tensor images_, labels_;
};

nn::Conv2d conv3x3(int64_t in, int64_t out, int64_t stride = 1) {
  return nn::Conv2d(nn::Conv2dOptions(in, out, 3).stride(stride).padding(1).bias(false));
}

struct BlockImpl : nn::Module {
  BlockImpl(int64_t in, int64_t out) : conv(conv3x3(in, out)), norm(out) {
    register_module("conv", conv);
    register_module("norm", norm);
    if (in != out) shortcut = register_module("shortcut", nn::Sequential(nn::Conv2d(in, out, 1)));
  }

  torch::Tensor forward(torch::Tensor x) {
    auto out = norm(conv(x));
    out += shortcut ? shortcut->forward(x) : x;
    return torch::silu(out);
  }

  nn::Conv2d conv;
  nn::BatchNorm2d norm;
  nn::Sequential shortcut{nullptr};
};
TORCH_MODULE(Block);

struct Net : nn::Module {
  Net() {
    stem = register_module("stem", conv3x3(1, 4));
    blocks = register_module("blocks", nn::Sequential());
    blocks->push_back(Block(4, 4));
    blocks->push_back(Block(4, 8));
    drop = register_module("drop", nn::Dropout2d(0.1));
    head = register_module("head", nn::Linear(8, 3));
    for (auto& module : modules(/*include_self=*/false)) {
      if (auto* conv = module->as<nn::Conv2d>()) {
        nn::init::kaiming_normal_(conv->weight, 0, torch::kFanOut, torch::kReLU);
      }
    }
  }

  torch::Tensor forward(torch::Tensor x) {
    x = torch::relu(torch::max_pool2d(stem->forward(x), 2));
    x = F::adaptive_avg_pool2d(drop(blocks->forward(x)), F::AdaptiveAvgPool2dFuncOptions(1));
    x = torch::dropout(x.view({x.size(0), -1}), 0.1, is_training());
    return torch::log_softmax(head(x), /*dim=*/1);
  }

  nn::Conv2d stem{nullptr};
  nn::Sequential blocks{nullptr};
  nn::Dropout2d drop{nullptr};
  nn::Linear head{nullptr};
};

template <typename Loader>
void evaluate(Net& model, Loader& loader, size_t count, torch::Device device) {
  torch::NoGradGuard no_grad;
  model.eval();
  double loss = 0;
  int64_t correct = 0;
  for (const auto& batch : loader) {
    auto data = batch.data.to(device), targets = batch.target.to(device);
    auto output = model.forward(data);
    loss += torch::nll_loss(output, targets, {}, torch::Reduction::Sum).template item<float>();
    correct += output.argmax(1).eq(targets).sum().template item<int64_t>();
  }
  std::printf("test loss %.4f accuracy %.3f\n", loss / count, static_cast<double>(correct) / count);
}

int main() {
  torch::manual_seed(1);
  torch::set_num_threads(1);
  torch::set_num_interop_threads(1);
  torch::Device device(torch::kCPU);

  auto prepare = [](Bars bars) {
    return bars.map(torch::data::transforms::Normalize<>(0.45, 0.28))
        .map(torch::data::transforms::Stack<>());
  };
  auto train_loader = torch::data::make_data_loader<torch::data::samplers::RandomSampler>(
      prepare(Bars(192)), torch::data::DataLoaderOptions().batch_size(32).workers(2));
  auto test_set = prepare(Bars(60));
  const size_t test_size = test_set.size().value();
  auto test_loader = torch::data::make_data_loader<torch::data::samplers::SequentialSampler>(
      std::move(test_set), 25);

  auto model = std::make_shared<Net>();
  model->to(device);
  for (const auto& pair : model->named_parameters()) {
    std::cout << pair.key() << " " << pair.value().sizes() << "\n";
  }

  torch::optim::SGD optimizer(model->parameters(),
                              torch::optim::SGDOptions(0.1).momentum(0.9).weight_decay(1e-4));
  torch::optim::StepLR scheduler(optimizer, /*step_size=*/2, /*gamma=*/0.5);
  for (int epoch = 1; epoch <= 4; ++epoch) {
    model->train();
    double total = 0;
    for (auto& batch : *train_loader) {
      optimizer.zero_grad();
      auto loss = F::nll_loss(model->forward(batch.data.to(device)), batch.target.to(device));
      AT_ASSERT(!std::isnan(loss.item<float>()));
      loss.backward();
      optimizer.step();
      total += loss.item().toDouble();
    }
    scheduler.step();
    std::printf("epoch %d loss %.4f next rate %.4f ", epoch, total / 6,
                optimizer.param_groups()[0].options().get_lr());
    evaluate(*model, *test_loader, test_size, device);
  }

  torch::save(model, "classifier.pt");
  auto restored = std::make_shared<Net>();
  torch::load(restored, "classifier.pt");
  evaluate(*restored, *test_loader, test_size, device);
}
