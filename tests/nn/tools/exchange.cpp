// The C++ half of exchange.py: checks the model that Python trained, trains it on, and hands it
// back.

#include <spoolgrad/spoolgrad.h>

#include <iostream>

using namespace spoolgrad;

int main(int argc, char** argv) try {
  SPOOLGRAD_CHECK(argc == 2, "usage: exchange FOLDER");
  const std::string folder = str(argv[1], "/");
  const auto data = load_tensors(folder + "data.npz");
  const Tensor& images = data["images"];
  nn::Sequential model(nullptr);
  for (const char* name : {"python.pt", "python.safetensors", "python.npz",
                           "model.safetensors.index.json", "pytorch_model.bin.index.json"}) {
    model = nn::Sequential(nn::Conv2d(1, 4, 3), nn::BatchNorm2d(4), nn::ReLU(), nn::Flatten(),
                           nn::Linear(144, 16), nn::LayerNorm(std::vector<int64_t>{16}), nn::Tanh(),
                           nn::Linear(16, 3));
    model->load_state_dict(load_tensors(folder + name));
    model->eval();
    const auto difference = (model->forward(images) - data["outputs"]).abs().max().item<double>();
    std::cout << name << " in spoolgrad: the outputs differ by " << difference << '\n';
    SPOOLGRAD_CHECK(difference < 1e-5, "that is too much");
  }

  model->train();
  optim::SGD optimizer(model->parameters(), 0.1);
  for (int step = 0; step < 20; ++step) {
    optimizer.zero_grad();
    nn::functional::cross_entropy(model->forward(images), data["labels"]).backward();
    optimizer.step();
  }
  model->eval();
  save_tensors(model->state_dict(), folder + "ours.safetensors");
  save_tensors(model->state_dict(), folder + "ours.npz");
  save_tensors(model->state_dict(), folder + "ours.pt");
  save_tensors({{"outputs", model->forward(images)}}, folder + "outputs.npy");

  auto dtypes = load_tensors(folder + "python_dtypes.pt");
  save_tensors(dtypes, folder + "dtypes.safetensors");
  save_tensors(dtypes, folder + "dtypes.pt");
  dtypes.erase("bfloat16");
  save_tensors(dtypes, folder + "dtypes.npz");

  save_tensors(load_tensors(folder + "python_layouts.pt"), folder + "layouts.pt");
  save_tensors({}, folder + "nothing.pt");
  save_tensors({}, folder + "nothing.npz");
} catch (const Error& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
