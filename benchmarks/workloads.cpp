// The workloads that speed is judged on. benchmarks/compare builds this one source against both
// libtorch and spoolgrad. It prints a line per workload: the name, the median microseconds of a
// step, and a check value that is the same on both sides, to rounding.
//
// usage: workloads [--cuda] [--replay] THREADS [NAME_PREFIX...]
//        workloads --list
//
// With --replay, each step goes through spoolgrad::capture.
#include <torch/torch.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <memory>
#include <string>
#include <vector>

namespace {

namespace nn = torch::nn;
namespace F = torch::nn::functional;
using torch::Tensor;

// Where the workloads run. Their inputs are drawn on the CPU, so they are the same everywhere.
torch::Device device = torch::kCPU;

// A step does one unit of work and returns the tensor that its check value comes from.
using Step = std::function<Tensor()>;

struct Workload {
  std::string name;
  std::function<Step()> make;
};

// Weights depend on their names alone, so both sides start from the same ones.
void initialise(nn::Module& model) {
  torch::NoGradGuard no_grad;
  for (auto& parameter : model.named_parameters()) {
    torch::manual_seed(std::hash<std::string>{}(parameter.key()) % 1000003);
    int64_t fan_in = parameter.value().numel() / parameter.value().size(0);
    double bound = 1 / std::sqrt(static_cast<double>(fan_in) + 8);
    bool is_norm_scale = parameter.value().dim() == 1 && parameter.key().ends_with("weight");
    parameter.value().uniform_(-bound, bound).add_(is_norm_scale ? 1 : 0);
  }
}

template <class Model>
Step training_step(Model model, const Tensor& cpu_input, const Tensor& cpu_target) {
  initialise(*model);
  model->to(device);
  Tensor input = cpu_input.to(device);
  Tensor target = cpu_target.to(device);
  auto optimizer = std::make_shared<torch::optim::Adam>(model->parameters(), 1e-3);
  return [=]() mutable {
    optimizer->zero_grad();
    Tensor loss = F::cross_entropy(model->forward(input), target);
    loss.backward();
    optimizer->step();
    return loss.detach();
  };
}

// 1,000 recorded operations on one number, then backward: the cost of the engine alone.
Step scalar_chain() {
  Tensor x = torch::tensor({0.5F}, torch::requires_grad().device(device));
  return [=]() mutable {
    x.mutable_grad() = Tensor();
    Tensor y = x;
    for (int i = 0; i < 250; ++i) y = torch::rsqrt(y * y + 1.0) + x;
    y.backward();
    return x.grad();
  };
}

Step moons_mlp() {
  Tensor input = torch::randn({32, 2});
  Tensor target = torch::randint(2, {32}, torch::kLong);
  nn::Sequential model(nn::Linear(2, 16), nn::Tanh(), nn::Linear(16, 16), nn::Tanh(),
                       nn::Linear(16, 2));
  return training_step(model, input, target);
}

// A recurrent cell written out in tensor operations, unrolled over 32 steps.
struct Recurrent : nn::Module {
  nn::Linear in = register_module("in", nn::Linear(8, 32));
  nn::Linear gate = register_module("gate", nn::Linear(32, 32));
  nn::Linear out = register_module("out", nn::Linear(32, 4));

  Tensor forward(const Tensor& x) {
    Tensor h = torch::zeros({x.size(1), 32}, x.options());
    for (int64_t t = 0; t < x.size(0); ++t) {
      Tensor z = torch::sigmoid(gate(h));
      h = z * h + (1 - z) * torch::tanh(in(x[t]));
    }
    return out(h);
  }
};

Step unrolled_rnn() {
  Tensor input = torch::randn({32, 8, 8});
  Tensor target = torch::randint(4, {8}, torch::kLong);
  return training_step(std::make_shared<Recurrent>(), input, target);
}

Step image_mlp() {
  Tensor input = torch::rand({64, 784});
  Tensor target = torch::randint(10, {64}, torch::kLong);
  nn::Sequential model(nn::Linear(784, 128), nn::ReLU(), nn::Linear(128, 10));
  return training_step(model, input, target);
}

Step image_cnn() {
  Tensor input = torch::rand({64, 1, 28, 28});
  Tensor target = torch::randint(10, {64}, torch::kLong);
  nn::Sequential model;
  for (auto [in, out] : {std::pair{1, 16}, std::pair{16, 32}}) {
    model->push_back(nn::Conv2d(nn::Conv2dOptions(in, out, 3).padding(1)));
    model->push_back(nn::InstanceNorm2d(nn::InstanceNorm2dOptions(out).affine(true)));
    model->push_back(nn::ReLU());
    model->push_back(nn::MaxPool2d(2));
  }
  model->push_back(nn::Flatten());
  model->push_back(nn::Linear(32 * 7 * 7, 10));
  return training_step(model, input, target);
}

constexpr int64_t kVocabulary = 65;

struct Encoder : nn::Module {
  nn::Embedding embed{nullptr};
  nn::TransformerEncoder encoder{nullptr};
  nn::Linear head{nullptr};

  Encoder(int64_t width, int64_t heads, int64_t layers) {
    embed = register_module("embed", nn::Embedding(kVocabulary, width));
    nn::TransformerEncoderLayer layer(
        nn::TransformerEncoderLayerOptions(width, heads).dim_feedforward(4 * width).dropout(0.0));
    encoder = register_module("encoder", nn::TransformerEncoder(layer, layers));
    head = register_module("head", nn::Linear(width, kVocabulary));
  }

  Tensor forward(const Tensor& tokens) { return head(encoder(embed(tokens))).flatten(0, 1); }
};

Step transformer(int64_t width, int64_t heads, int64_t layers, int64_t length, int64_t batch) {
  Tensor tokens = torch::randint(kVocabulary, {length, batch}, torch::kLong);
  Tensor target = torch::randint(kVocabulary, {length * batch}, torch::kLong);
  return training_step(std::make_shared<Encoder>(width, heads, layers), tokens, target);
}

// One operation on values in [0.5, 1.5).
Step kernel(torch::IntArrayRef shape, Tensor (*op)(const Tensor&)) {
  Tensor x = torch::rand(shape).to(device) + 0.5;
  return [=] { return op(x); };
}

Step rsqrt_out() {
  Tensor x = torch::rand({1 << 16}).to(device) + 0.5;
  Tensor out = torch::empty_like(x);
  return [=]() mutable { return torch::rsqrt_out(out, x); };
}

// For a GPU's memory bandwidth: a tensor several times the size of its cache.
Workload bandwidth(const std::string& name, Tensor (*op)(const Tensor&)) {
  return {"bandwidth/" + name, [op] { return kernel({16384, 4096}, op); }};
}

std::vector<Workload> workloads() {
  using T = const Tensor&;
  std::vector<Workload> all = {
      {"small/scalar_chain", scalar_chain},
      {"small/moons_mlp", moons_mlp},
      {"small/unrolled_rnn", unrolled_rnn},
      {"small/transformer_32", [] { return transformer(32, 4, 2, 16, 4); }},
      {"medium/image_mlp", image_mlp},
      {"medium/image_cnn", image_cnn},
      {"medium/transformer_64", [] { return transformer(64, 4, 2, 64, 16); }},
      {"large/transformer_256", [] { return transformer(256, 8, 4, 128, 8); }},
      {"kernel/rsqrt_out_64k", rsqrt_out},
      {"kernel/rsqrt_16m", [] { return kernel({1 << 24}, [](T x) { return x.rsqrt(); }); }},
      {"kernel/exp_1m", [] { return kernel({1 << 20}, [](T x) { return x.exp(); }); }},
      {"kernel/pow_1m",
       [] { return kernel({1 << 20}, [](T x) { return torch::pow(10000.0, x); }); }},
      {"kernel/sigmoid_1m", [] { return kernel({1 << 20}, [](T x) { return x.sigmoid(); }); }},
      {"kernel/log_softmax",
       [] {
         return kernel({1024, 1000}, [](T x) { return x.log_softmax(-1); });
       }},
      {"kernel/sum_rows",
       [] {
         return kernel({2048, 2048}, [](T x) { return x.sum(0); });
       }},
      {"kernel/transpose_copy",
       [] {
         return kernel({2048, 2048}, [](T x) { return x.t().contiguous(); });
       }},
      {"kernel/matmul_64",
       [] {
         return kernel({64, 64}, [](T x) { return x.matmul(x); });
       }},
      {"kernel/matmul_1024",
       [] {
         return kernel({1024, 1024}, [](T x) { return x.matmul(x); });
       }},
  };
  if (device.is_cuda()) {
    all.insert(all.end(), {bandwidth("copy", [](T x) { return x.clone(); }),
                           bandwidth("add", [](T x) { return x + 1; }),
                           bandwidth("rsqrt", [](T x) { return x.rsqrt(); }),
                           bandwidth("sigmoid", [](T x) { return x.sigmoid(); }),
                           bandwidth("softmax", [](T x) { return x.softmax(-1); }),
                           bandwidth("log_softmax", [](T x) { return x.log_softmax(-1); })});
  }
  return all;
}

double seconds_for(const Step& step, int repeats) {
  auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < repeats; ++i) step();
  if (device.is_cuda()) torch::cuda::synchronize();
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

double median_microseconds(const Step& step) {
  int repeats = 1;
  while (seconds_for(step, repeats) < 0.02) repeats *= 2;
  std::vector<double> samples(7);
  for (double& sample : samples) sample = seconds_for(step, repeats) / repeats * 1e6;
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

Step captured([[maybe_unused]] const Step& step) {
#ifdef SPOOLGRAD_CHECK
  return spoolgrad::capture(step);
#else
  std::fputs("--replay needs spoolgrad\n", stderr);
  std::exit(2);
#endif
}

void run(const Workload& workload, bool replays) {
  torch::manual_seed(0);
  Step step = replays ? captured(workload.make()) : workload.make();
  // Taken at the tenth step, so that it also shows whether the gradients and the optimizer agree.
  for (int i = 0; i < 9; ++i) step();
  double check = step().to(torch::kDouble).mean().item<double>();
  std::printf("%-24s %12.2f %14.7g\n", workload.name.c_str(), median_microseconds(step), check);
  std::fflush(stdout);
}

}  // namespace

int main(int argc, char** argv) {
  auto take_flag = [&](const std::string& flag) {
    if (argc < 2 || argv[1] != flag) return false;
    ++argv;
    --argc;
    return true;
  };
  if (take_flag("--cuda")) device = torch::kCUDA;
  const bool replays = take_flag("--replay");
  std::string mode = argc > 1 ? argv[1] : "";
  if (mode == "--list") {
    for (const Workload& workload : workloads()) std::puts(workload.name.c_str());
    return 0;
  }
  int threads = std::atoi(mode.c_str());
  if (threads < 1) {
    std::fprintf(stderr,
                 "usage: workloads [--cuda] [--replay] THREADS [NAME_PREFIX...] | --list\n");
    return 2;
  }
  torch::set_num_threads(threads);
  for (const Workload& workload : workloads()) {
    auto selects = [&](const char* prefix) { return workload.name.starts_with(prefix); };
    if (argc == 2 || std::any_of(argv + 2, argv + argc, selects)) run(workload, replays);
  }
}
