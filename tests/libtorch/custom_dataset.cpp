// Sequences of different lengths, read from a text file, with a transform, a collation, a sampler
// and an autograd function of the program's own.
#include <ATen/ATen.h>
#include <c10/util/Exception.h>
#include <torch/data/datasets/base.h>
#include <torch/script.h>
#include <torch/torch.h>

#include <fstream>
#include <iostream>
#include <sstream>

namespace data = torch::data;

// Each line holds a label and then the readings.
void write_readings(const std::string& path) {
  std::ofstream file(path);
  for (int line = 0; line < 48; ++line) {
    const int label = line % 4 == 0;
    const at::Tensor readings = at::rand({3 + line % 5}) + 0.4 * label;
    auto values = readings.accessor<float, 1>();
    file << label;
    for (int64_t i = 0; i < values.size(0); ++i) file << ' ' << values[i];
    file << '\n';
  }
}

class Readings : public data::Dataset<Readings> {
 public:
  explicit Readings(const std::string& path) {
    std::ifstream file(path);
    TORCH_CHECK(file.is_open(), "cannot open ", path);
    for (std::string line; std::getline(file, line);) {
      std::istringstream fields(line);
      labels.emplace_back();
      fields >> labels.back();
      rows_.emplace_back();
      for (float value; fields >> value;) rows_.back().push_back(value);
    }
  }

  data::Example<> get(size_t index) override {
    return {torch::tensor(rows_.at(index)).unsqueeze(1), torch::tensor(labels[index])};
  }
  c10::optional<size_t> size() const override { return rows_.size(); }

  std::vector<int64_t> labels;

 private:
  std::vector<std::vector<float>> rows_;
};

struct Centre : data::transforms::TensorTransform<> {
  torch::Tensor operator()(torch::Tensor input) override { return input - 0.5; }
};

struct Batch {
  torch::Tensor readings, lengths, labels;
};

struct PadToLongest : data::transforms::BatchTransform<std::vector<data::Example<>>, Batch> {
  Batch apply_batch(std::vector<data::Example<>> examples) override {
    std::vector<torch::Tensor> readings, labels;
    std::vector<int64_t> lengths;
    for (auto& example : examples) {
      readings.push_back(example.data);
      lengths.push_back(example.data.size(0));
      labels.push_back(example.target);
    }
    return {torch::nn::utils::rnn::pad_sequence(readings, /*batch_first=*/true),
            torch::tensor(lengths), torch::stack(labels)};
  }
};

// Draws both classes about equally often.
class BalancedSampler : public data::samplers::Sampler<> {
 public:
  explicit BalancedSampler(const torch::Tensor& labels)
      : weights_(labels.bincount().to(torch::kDouble).reciprocal().index({labels})) {}

  void reset(torch::optional<size_t> /*new_size*/ = torch::nullopt) override { drawn_ = 0; }

  torch::optional<std::vector<size_t>> next(size_t batch_size) override {
    if (drawn_ >= weights_.numel()) return torch::nullopt;
    std::vector<size_t> indices(batch_size);
    for (auto& index : indices) index = torch::multinomial(weights_, 1).item<int64_t>();
    drawn_ += batch_size;
    return indices;
  }

  void save(torch::serialize::OutputArchive& archive) const override {
    archive.write("drawn", torch::tensor(drawn_), /*is_buffer=*/true);
  }
  void load(torch::serialize::InputArchive& archive) override {
    auto drawn = torch::empty(1, torch::kInt64);
    archive.read("drawn", drawn, /*is_buffer=*/true);
    drawn_ = drawn.item<int64_t>();
  }

 private:
  torch::Tensor weights_;
  int64_t drawn_ = 0;
};

// Passes its input on, and scales the gradient.
struct ScaleGradient : torch::autograd::Function<ScaleGradient> {
  static torch::Tensor forward(torch::autograd::AutogradContext* ctx, torch::Tensor x, double by) {
    ctx->saved_data["by"] = by;
    return x.clone();
  }
  static torch::autograd::tensor_list backward(torch::autograd::AutogradContext* ctx,
                                               torch::autograd::tensor_list grads) {
    return {grads[0] * ctx->saved_data["by"].toDouble(), torch::Tensor()};
  }
};

int main() {
  torch::manual_seed(5);
  try {
    Readings missing("no-such-file.txt");
  } catch (const c10::Error&) {
    std::cout << "a missing file is an error\n";
  }
  write_readings("readings.txt");
  Readings readings("readings.txt");
  auto twice = data::transforms::Lambda<data::Example<>>(
      [](data::Example<> example) { return data::Example<>(example.data * 2, example.target); });
  auto loader = data::make_data_loader(readings.map(Centre()).map(twice).map(PadToLongest()),
                                       BalancedSampler(torch::tensor(readings.labels)),
                                       data::DataLoaderOptions(12));

  torch::nn::GRU gru(torch::nn::GRUOptions(1, 6).batch_first(true));
  torch::nn::Linear head(6, 1);
  std::vector<std::pair<std::string, std::shared_ptr<torch::nn::Module>>> parts = {
      {"gru", gru.ptr()}, {"head", head.ptr()}};
  torch::nn::ModuleDict model(parts);
  std::cout << "parts " << model->keys() << " with "
            << torch::nn::utils::parameters_to_vector(model->parameters()).numel() << " numbers\n";

  std::vector<torch::optim::OptimizerParamGroup> groups;
  groups.emplace_back(model["gru"]->parameters(), std::make_unique<torch::optim::SGDOptions>(1.0));
  groups.emplace_back(model["head"]->parameters());
  torch::optim::SGD optimizer(groups, torch::optim::SGDOptions(0.5));

  for (int epoch = 1; epoch <= 6; ++epoch) {
    auto total = torch::zeros({}), positives = torch::zeros({}, torch::kLong);
    for (Batch& batch : *loader) {
      auto states = std::get<0>(gru(batch.readings));
      auto last = states.index({torch::arange(states.size(0)), batch.lengths - 1});
      auto logits = head(ScaleGradient::apply(last, 2.0)).squeeze(-1);
      auto loss = torch::binary_cross_entropy_with_logits(logits, batch.labels.to(torch::kFloat32));
      model->zero_grad();
      loss.backward();
      optimizer.step();
      total += loss.detach();
      positives += batch.labels.count_nonzero();
    }
    std::cout << "epoch " << epoch << " loss " << total.item<float>() / 4 << " positives "
              << positives.item<int>() << "\n";
  }
}
