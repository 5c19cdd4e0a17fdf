// A plugin that uses a little of everything. host_test.cpp loads it.
#include <spoolgrad/spoolgrad.h>

#include <fstream>
#include <iterator>
#include <sstream>
#include <string>

namespace {

using namespace spoolgrad;

const Tensor kMadeOnLoading = linspace(0.5, 2500.5, 2000);

std::string bytes_of(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

void train(std::ostream& report, const std::string& folder) {
  const nn::Sequential model{nn::Linear(2, 1200), nn::Tanh(), nn::Dropout(0.25),
                             nn::Linear(1200, 2)};
  optim::Adam optimizer(model->parameters(), 0.01);
  const auto [points, labels] = data::make_moons(64);
  const auto step = capture_static([&](const Tensor& x, const Tensor& y) {
    optimizer.zero_grad();
    Tensor loss = nn::functional::cross_entropy(model(x), y);
    loss.backward();
    optimizer.step();
    return loss;
  });
  for (int i = 0; i < 7; ++i) report << step(points, labels) << '\n';
  report << *model << '\n';

  const std::string path = folder + "/saved.safetensors";
  save(model, path);
  report << bytes_of(path);
  save(optimizer, path);
  load(optimizer, path);
  report << bytes_of(path);
}

void use_files(std::ostream& report, const std::string& folder) {
  for (const char* name : {"/tensor.npy", "/tensor.safetensors"}) {
    save(kMadeOnLoading, folder + name);
    Tensor loaded;
    load(loaded, folder + name);
    report << bytes_of(folder + name) << loaded << '\n';
  }
  std::ofstream(folder + "/table.csv") << "a,b\n1.5,2e-3\n1000.25,7\n";
  report << data::read_csv(folder + "/table.csv").values << '\n';
}

void misbehave(std::ostream& report) {
  report << var(ones({1})) << '\n';  // warns
  try {
    dropout(ones({2}), 1234.5, true);
  } catch (const Error& error) {
    report << error.what() << '\n';
  }
}

}  // namespace

/// Returns all the text and the files that came of the work.
extern "C" const std::string* guest_work(const char* folder) {
  manual_seed(0);
  set_num_threads(2);
  std::ostringstream report;
  train(report, folder);
  use_files(report, folder);
  misbehave(report);
  // Large enough to be cut into blocks, whose sizes must not follow the host's Eigen.
  const std::string solution = std::string(folder) + "/solution.npy";
  save(linalg_solve(randn({150, 150}), ones({150, 40})), solution);
  report << bytes_of(solution);

  static std::string kept;
  kept = report.str();
  return &kept;
}
