// Trains a classifier of clothes. usage: PROGRAM FOLDER, which holds Fashion-MNIST, unpacked.
#include "../engine/7_modules.h"

#include <cstdio>
#include <fstream>
#include <iterator>

#include "../given/tape_page.h"

using namespace mini;

namespace {

constexpr int kPixels = 28 * 28;

// After its header, a file has one byte for each pixel or label.
std::vector<int> read_bytes(const std::string& path, int header) {
  std::ifstream file(path, std::ios::binary);
  file.ignore(header);
  const std::vector<unsigned char> bytes(std::istreambuf_iterator<char>(file), {});
  if (bytes.empty()) throw std::runtime_error("cannot read " + path);
  return {bytes.begin(), bytes.end()};
}

struct Clothes {
  explicit Clothes(const std::string& start) : labels(read_bytes(start + "-labels-idx1-ubyte", 8)) {
    std::vector<float> pixels;
    for (const int byte : read_bytes(start + "-images-idx3-ubyte", 16))
      pixels.push_back(byte / 255.0F);
    images = array({static_cast<int>(labels.size()), kPixels}, std::move(pixels));
  }

  std::vector<int> labels;
  Array images;
};

}  // namespace

int main(int argc, char** argv) {
  const std::string folder = argc > 1 ? argv[1] : ".";
  const Clothes training(folder + "/train"), test(folder + "/t10k");
  const Mlp model({kPixels, 128, 10});
  for (int epoch = 1; epoch <= 3; ++epoch) {
    const float loss = train_epoch(model, training.images, training.labels, 100, 0.2F / epoch);
    std::printf("epoch %d: loss %.3f, test accuracy %.3f\n", epoch, loss,
                accuracy(model, test.images, test.labels));
    std::fflush(stdout);
  }

  const Tensor scores = model(leaf(slice(test.images, 0, 0, 4), "images"));
  const Tensor loss = cross_entropy(scores, {test.labels.begin(), test.labels.begin() + 4});
  backward(loss);
  write_page(loss, "tape.html");
}
