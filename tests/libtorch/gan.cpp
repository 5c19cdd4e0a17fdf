// A convolutional GAN with a gradient penalty learns round blobs, and resumes from a checkpoint.
#include <torch/torch.h>

#include <iomanip>
#include <iostream>

using namespace torch;

const int64_t kNoise = 8;
const int64_t kBatch = 16;

struct PainterImpl : nn::Module {
  explicit PainterImpl(int64_t noise)
      : grow(nn::ConvTranspose2dOptions(noise, 8, 4).bias(false)),
        norm(8),
        enlarge(nn::UpsampleOptions()
                    .scale_factor(std::vector<double>{2, 2})
                    .mode(kBilinear)
                    .align_corners(false)),
        finish(nn::ReflectionPad2d(1), nn::Conv2d(8, 1, 3), nn::Tanh()) {
    register_module("grow", grow);
    register_module("norm", norm);
    register_module("enlarge", enlarge);
    register_module("finish", finish);
  }

  Tensor forward(Tensor z) { return finish->forward(enlarge(torch::relu(norm(grow(z))))); }

  nn::ConvTranspose2d grow;
  nn::BatchNorm2d norm;
  nn::Upsample enlarge;
  nn::Sequential finish;
};
TORCH_MODULE(Painter);

// A convolution whose filters have length 1.
struct UnitConvImpl : nn::Conv2dImpl {
  using nn::Conv2dImpl::Conv2dImpl;

  Tensor forward(const Tensor& x) {
    return _conv_forward(x, weight / weight.norm(2, {1, 2, 3}, true));
  }
};
TORCH_MODULE(UnitConv);

nn::Sequential make_critic() {
  return nn::Sequential{UnitConv(nn::Conv2dOptions(1, 4, 4).stride(2).padding(1)),
                        nn::LeakyReLU(nn::LeakyReLUOptions().negative_slope(0.2)),
                        nn::Conv2d(nn::Conv2dOptions(4, 8, 4).stride(2).padding(1)),
                        nn::PReLU(),
                        nn::Flatten(),
                        nn::Linear(32, 1),
                        nn::Functional(torch::sigmoid)};
}

void initialize(nn::Module& module) {
  NoGradGuard no_grad;
  if (module.name().find("ConvTranspose") != std::string::npos) {
    module.named_parameters(false)["weight"].normal_(0.0, 0.2);
  } else if (auto* norm = module.as<nn::BatchNorm2d>()) {
    nn::init::normal_(norm->weight, 1.0, 0.02);
    nn::init::constant_(norm->bias, 0);
  }
}

Tensor blobs() {
  auto axis = torch::linspace(-1, 1, 8);
  auto grid = meshgrid({axis, axis}, "ij");
  auto centre = torch::rand({2, kBatch, 1, 1, 1}) - 0.5;
  return 2 * exp(-4 * ((grid[0] - centre[0]).pow(2) + (grid[1] - centre[1]).pow(2))) - 1;
}

Tensor gradient_penalty(nn::Sequential& critic, const Tensor& real, const Tensor& fake) {
  auto share = torch::rand({kBatch, 1, 1, 1});
  auto mixed = (share * real + (1 - share) * fake).set_requires_grad(true);
  auto score = critic->forward(mixed);
  auto slope =
      autograd::grad({score}, {mixed}, {torch::ones_like(score)}, true, /*create_graph=*/true)[0];
  return slope.view({kBatch, -1}).norm(2, 1).pow(2).mean();
}

struct Game {
  Painter painter{kNoise};
  nn::Sequential critic = make_critic();
  optim::Adam painter_optimizer{painter->parameters(),
                                optim::AdamOptions(2e-3).betas(std::make_tuple(0.5, 0.999))};
  optim::RMSprop critic_optimizer{critic->parameters(), optim::RMSpropOptions(2e-3)};

  void play(int64_t first, int64_t last) {
    Tensor labels = torch::empty({0});
    for (int64_t step = first; step <= last; ++step) {
      critic->zero_grad();
      Tensor real = blobs();
      labels.resize_({real.size(0)}).uniform_(0.8, 1.0);
      Tensor real_loss = binary_cross_entropy(critic->forward(real).squeeze(), labels);
      real_loss.backward();

      Tensor fake = painter->forward(torch::randn({kBatch, kNoise, 1, 1}));
      Tensor fake_loss =
          binary_cross_entropy(critic->forward(fake.detach()).view(-1), torch::zeros(kBatch));
      Tensor penalty = gradient_penalty(critic, real, fake.detach());
      (fake_loss + penalty).backward();
      critic_optimizer.step();

      painter->zero_grad();
      Tensor painter_loss = nn::BCELoss()(critic->forward(fake).reshape({-1}), labels.fill_(1));
      painter_loss.backward();
      painter_optimizer.step();

      if (step % 3 != 0) continue;
      std::cout << std::fixed << std::setprecision(4) << "step " << step << " critic "
                << (real_loss + fake_loss).item<float>() << " penalty " << penalty.item<float>()
                << " painter " << painter_loss.item<float>() << std::endl;
    }
  }
};

int main() {
  torch::manual_seed(2);
  {
    Game game;
    game.painter->apply(initialize);
    game.play(1, 9);
    torch::save(game.painter, "painter.pt");
    torch::save(game.painter_optimizer, "painter-optimizer.pt");
    torch::save(game.critic, "critic.pt");
    torch::save(game.critic_optimizer, "critic-optimizer.pt");
  }
  Game game;
  torch::load(game.painter, "painter.pt");
  torch::load(game.painter_optimizer, "painter-optimizer.pt");
  torch::load(game.critic, "critic.pt");
  torch::load(game.critic_optimizer, "critic-optimizer.pt");
  game.play(10, 18);

  game.painter->eval();
  Tensor samples = (game.painter(torch::randn({4, kNoise, 1, 1})) + 1.0) / 2.0;
  Tensor pixels =
      samples.detach().mul(255).clamp(0, 255).permute({0, 2, 3, 1}).to(kU8).contiguous();
  std::cout << "samples " << pixels.sizes() << " mean " << samples.mean().item<float>() << "\n";
}
