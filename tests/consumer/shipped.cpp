// A program as it is handed to a colleague. It trains the two moons and, unless it is compiled with
// WITHOUT_FILES, saves and loads the model.
#if defined(_WIN32)
#include <windows.h>  // first, so that its macros meet our headers
#endif

#include <spoolgrad/spoolgrad.h>

#include <iostream>

using namespace spoolgrad;

int main() {
  std::cout << build_info() << '\n';
  manual_seed(0);
  const auto [points, labels] = data::make_moons(512);
  nn::Sequential model{nn::Linear(2, 32), nn::Tanh(), nn::Linear(32, 2)};
  optim::Adam optimizer(model->parameters(), 0.03);
  for (int step = 0; step < 150; ++step) {
    optimizer.zero_grad();
    nn::functional::cross_entropy(model(points), labels).backward();
    optimizer.step();
  }

#if !defined(WITHOUT_FILES)
  save_tensors(model->state_dict(), "moons.pt");
  model = nn::Sequential{nn::Linear(2, 32), nn::Tanh(), nn::Linear(32, 2)};
  load(model, "moons.pt");
#endif

  const auto accuracy = (model(points).argmax(1) == labels).to(kFloat32).mean().item<float>();
  std::cout << "accuracy: " << accuracy << '\n';
  return accuracy > 0.95 ? 0 : 1;
}
