// A variational autoencoder for noisy waves, with its checkpoint in an archive.
#include <torch/nn/module.h>
#include <torch/nn/modules/linear.h>
#include <torch/optim/adamw.h>
#include <torch/serialize/archive.h>
#include <torch/torch.h>

#include <cstdio>
#include <string>

struct VAEOptions {
  VAEOptions(int64_t inputs) : features_(inputs) {}

  TORCH_ARG(int64_t, features);
  TORCH_ARG(int64_t, hidden) = 24;
  TORCH_ARG(int64_t, latent) = 2;
};

struct VAEOutput {
  torch::Tensor reconstruction, mu, log_var;
};

class VAEImpl : public torch::nn::Cloneable<VAEImpl> {
 public:
  explicit VAEImpl(const VAEOptions& chosen) : options(chosen) { reset(); }

  void reset() override {
    using namespace torch::nn;
    encoder = register_module("encoder",
                              Sequential({{"dense", Linear(options.features(), options.hidden())},
                                          {"norm", LayerNorm(LayerNormOptions({options.hidden()}))},
                                          {"activation", Mish()}}));
    moments = register_module("moments", Linear(options.hidden(), 2 * options.latent()));
    decoder =
        register_module("decoder", Sequential{Linear(options.latent(), options.hidden()), SELU(),
                                              Linear(options.hidden(), options.features())});
    torch::nn::init::xavier_uniform_(moments->weight, 0.5);
  }

  torch::Tensor decode(const torch::Tensor& z) { return torch::sigmoid(decoder->forward(z)); }

  VAEOutput forward(const torch::Tensor& x) {
    auto halves = moments(encoder->forward(x)).chunk(2, -1);
    auto mu = halves[0], log_var = torch::hardtanh(halves[1], -6, 2);
    auto z = is_training() ? torch::randn_like(mu).mul(log_var.div(2).exp_()).add_(mu) : mu;
    return {decode(z), mu, log_var};
  }

  VAEOptions options;
  torch::nn::Sequential encoder{nullptr}, decoder{nullptr};
  torch::nn::Linear moments{nullptr};
};
TORCH_MODULE(VAE);

void run_epoch(int64_t epoch, VAE& model, torch::optim::Optimizer& optimizer,
               const torch::Tensor& waves) {
  namespace F = torch::nn::functional;
  float fit = 0, divergence = 0;
  for (const auto& rows : torch::randperm(waves.size(0), torch::kLong).split(32)) {
    auto x = waves.index_select(0, rows);
    auto [reconstruction, mu, log_var] = model(x);
    auto bce = F::binary_cross_entropy(reconstruction, x,
                                       F::BinaryCrossEntropyFuncOptions().reduction(torch::kSum));
    auto kl = -0.5 * torch::sum(1 + log_var - mu.pow(2) - log_var.exp());
    optimizer.zero_grad();
    ((bce + 0.1 * kl) / x.size(0)).backward();
    optimizer.step();
    fit += bce.item<float>();
    divergence += kl.item<float>();
  }
  std::printf("epoch %d reconstruction %.4f divergence %.4f\n", static_cast<int>(epoch),
              fit / waves.size(0), divergence / waves.size(0));
}

void save_checkpoint(const VAE& model, const torch::optim::Optimizer& optimizer, int64_t epoch) {
  torch::serialize::OutputArchive archive, weights, state;
  model->save(weights);
  optimizer.save(state);
  archive.write("model", weights);
  archive.write("optimizer", state);
  archive.write("epoch", c10::IValue(epoch));
  archive.write("note", c10::IValue(std::string("waves")));
  archive.write("best", torch::tensor(0.25));
  archive.save_to("vae.pt");
}

int64_t load_checkpoint(VAE& model, torch::optim::Optimizer& optimizer) {
  torch::serialize::InputArchive archive, weights, state;
  archive.load_from("vae.pt", torch::Device(torch::kCPU));
  archive.read("model", weights);
  archive.read("optimizer", state);
  model->load(weights);
  optimizer.load(state);
  c10::IValue epoch, note;
  torch::Tensor best, absent;
  archive.read("epoch", epoch);
  archive.read("note", note);
  archive.read("best", best);
  std::printf("resumed %s best %.2f absent %d\n", note.toStringRef().c_str(), best.item<float>(),
              !archive.try_read("absent", absent));
  return epoch.toInt();
}

int main() {
  torch::manual_seed(3);
  auto phases = torch::rand({128, 1}) * 2 * M_PI;
  auto waves = 0.5 + 0.4 * torch::sin(torch::arange(16, torch::kFloat) * 0.4 + phases);
  waves = torch::clip(waves + 0.02 * torch::randn(waves.sizes()), 0, 1);
  const auto adamw = torch::optim::AdamWOptions(1e-2).weight_decay(0.01);

  VAE first(VAEOptions(16).latent(3));
  torch::optim::AdamW first_optimizer(first->parameters(), adamw);
  for (const auto epoch : c10::irange(1, 4)) run_epoch(epoch, first, first_optimizer, waves);
  save_checkpoint(first, first_optimizer, 3);

  VAE model(first->options);
  torch::optim::AdamW optimizer(model->parameters(), adamw);
  for (auto epoch = load_checkpoint(model, optimizer) + 1; epoch <= 6; ++epoch) {
    for (auto& group : optimizer.param_groups()) {
      auto& options = static_cast<torch::optim::AdamWOptions&>(group.options());
      options.lr(options.lr() * 0.8);
    }
    run_epoch(epoch, model, optimizer, waves);
  }

  VAE frozen(std::dynamic_pointer_cast<VAEImpl>(model->clone()));
  frozen->eval();
  c10::InferenceMode inference;
  auto errors = (frozen(waves).reconstruction - waves).abs().mean(1);
  auto nearest = std::get<0>(torch::cdist(frozen->decode(torch::randn({5, 3})), waves).min(1));
  std::printf("median error %.4f samples' distance from the data %.4f\n",
              errors.median().item<double>(), nearest.mean().item<double>());
}
