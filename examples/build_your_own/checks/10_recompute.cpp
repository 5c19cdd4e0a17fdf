#include "../engine/10_recompute.h"

#include "gradients.h"

namespace mini::checks {
namespace {

struct DeepNetwork {
  explicit DeepNetwork(int depth) {
    for (int i = 0; i < depth; ++i) {
      const Linear linear(4, 4);
      parameters.insert(parameters.end(), {linear.weight, linear.bias});
      layers.emplace_back([this, linear, damping = leaf(scalar(0.1F))](const Tensor& y) {
        ++calls;
        return y + damping * relu(linear(y));
      });
    }
  }

  Tensor run_plainly(Tensor y) const {
    for (const Layer& layer : layers) y = layer(y);
    return y;
  }

  // The gradients of the input and of the parameters, which are left with none.
  std::vector<Array> take_gradients() const {
    std::vector<Array> all;
    for (const Tensor& parameter : parameters) {
      all.push_back(grad_of(parameter));
      parameter->grad.reset();
    }
    return all;
  }

  Tensor x = leaf(strided({100, 4}));
  std::vector<Tensor> parameters{x};
  std::vector<Layer> layers;
  int calls = 0;
};

void require_same_pass(DeepNetwork& network, const std::function<Tensor()>& run) {
  // The input has a history, which must be played only once.
  const Tensor plain = network.run_plainly(network.x + network.x);
  const Array grad = strided(plain->value.shape);
  backward(plain, grad);
  const std::vector<Array> wanted = network.take_gradients();
  network.calls = 0;
  const Tensor y = run();
  require_same("The result", y->value, plain->value);
  backward(y, grad);
  const std::vector<Array> found = network.take_gradients();
  for (size_t i = 0; i < found.size(); ++i) {
    require_same(
        i == 0 ? "The gradient of the input" : "The gradient of a parameter", found[i], wanted[i],
        "Run the layer on a new leaf that has the input's value, and start backward from grad.");
  }
  require(network.calls == 2 * std::ssize(network.layers), network.layers.size(), " layers ran ",
          network.calls, " times in all. Each should run twice: in forward, and in backward.");
}

void check_recompute() {
  part("checkpoint");
  DeepNetwork single(1);
  require_one_entry(checkpoint(single.layers[0], single.x), "checkpoint", {single.x});
  require_same_pass(single,
                    [&] { return checkpoint(Layer(single.layers[0]), single.x + single.x); });

  part("run_in_segments");
  const int length = whole(5, 7);
  DeepNetwork deep(5 * length + 2);
  const size_t entries = tape_of(run_in_segments(deep.layers, length, deep.x)).size();
  require(entries == 7, deep.layers.size(), " layers in segments of ", length,
          " should give the input and 6 checkpoints, not ", entries, " entries.");
  require_same_pass(
      deep, [&] { return run_in_segments(std::vector(deep.layers), length, deep.x + deep.x); });

  part("memory");
  const size_t plain = peak_bytes_of([&] { backward(deep.run_plainly(deep.x)); });
  const size_t segmented =
      peak_bytes_of([&] { backward(run_in_segments(deep.layers, length, deep.x)); });
  require(segmented * 3 < plain, "The peak is ", segmented, " bytes, against ", plain,
          " without checkpoints. It should be under a third.\n",
          "Does a derivative hold a Tensor that the layer made? That keeps its whole tape alive.");
}

const Check kRecompute(10, check_recompute);

}  // namespace
}  // namespace mini::checks
