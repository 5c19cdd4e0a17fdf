// The time and the memory of forward and backward through 64 layers, on one thread.
#include "../engine/10_recompute.h"

#include <cstdio>

#include "../given/timing.h"

#if defined(WITH_SPOOLGRAD)
#include <spoolgrad/spoolgrad.h>
#endif

namespace {

constexpr int kDepth = 64, kLength = 8, kBatch = 512, kWidth = 64;

void report(const char* name, size_t kept, const std::function<void()>& pass) {
  std::printf("%-24s %6.1f ms %5.1f MB kept for backward\n", name, mini::milliseconds_of(pass),
              kept / 1e6);
}

void time_yours() {
  using namespace mini;
  std::vector<Layer> layers(kDepth);
  for (Layer& layer : layers) {
    layer = [linear = Linear(kWidth, kWidth)](const Tensor& x) { return relu(linear(x)); };
  }
  const Array input = uniform({kBatch, kWidth}, 1);
  for (const bool recomputes : {false, true}) {
    const auto forward = [&] {
      Tensor x = leaf(input);
      if (recomputes) return sum(run_in_segments(layers, kLength, x));
      for (const Layer& layer : layers) x = layer(x);
      return sum(x);
    };
    const size_t before = Storage::bytes_alive;
    const Tensor loss = forward();
    report(recomputes ? "yours, in segments" : "yours", Storage::bytes_alive - before,
           [&] { backward(forward()); });
  }
}

#if defined(WITH_SPOOLGRAD)
void time_spoolgrad() {
  using namespace spoolgrad;
  set_num_threads(1);
  std::vector<nn::Sequential> segments(kDepth / kLength);
  for (int i = 0; i < kDepth; ++i) {
    nn::Linear linear(kWidth, kWidth);
    nn::init::kaiming_uniform_(linear->weight);
    segments[i / kLength]->push_back(linear);
    segments[i / kLength]->push_back(nn::ReLU());
  }
  const Tensor input = randn({kBatch, kWidth}, requires_grad());
  for (const bool recomputes : {false, true}) {
    const auto forward = [&] {
      Tensor x = input;
      for (const nn::Sequential& segment : segments)
        x = recomputes ? autograd::checkpoint(segment, x) : segment(x);
      return x.sum();
    };
    report(recomputes ? "spoolgrad, in segments" : "spoolgrad",
           autograd::tape_of(forward()).saved_bytes(), [&] { forward().backward(); });
  }
}
#endif

}  // namespace

int main() {
  time_yours();
#if defined(WITH_SPOOLGRAD)
  time_spoolgrad();
#endif
}
