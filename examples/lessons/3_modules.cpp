// Lesson 3: a module of your own. Read docs/course/3_modules.md beside it.
#include "lesson.h"

using namespace spoolgrad;

struct NetImpl : nn::Module {
  explicit NetImpl(int64_t width) {
    hidden = register_module("hidden", nn::Linear(2, width));
    out = register_module("out", nn::Linear(width, 2));
    temperature = register_parameter("temperature", ones({}));
  }
  Tensor forward(const Tensor& x) { return out(tanh(hidden(x))) / temperature; }

  nn::Linear hidden{nullptr}, out{nullptr};
  Tensor temperature;
};
SPOOLGRAD_MODULE(Net);

struct Forgetful : nn::Module {
  Tensor forward(const Tensor& x) { return out(tanh(hidden(x))); }

  nn::Linear hidden = nn::Linear(2, 8);
  nn::Linear out = register_module("out", nn::Linear(8, 2));
};

int main() {
  set_warning_handler([](std::string_view text) {
    lesson::print_wrapped(str("warning: ", text.substr(0, text.find('\n'))));
  });

  lesson::heading("What registering does");
  Net net(8);
  for (const auto& parameter : net->named_parameters()) {
    std::cout << parameter.key() << ' ' << parameter.value().sizes() << '\n';
  }
  SHOW(net(zeros({5, 2})).sizes());

  lesson::heading("If you forget");
  Forgetful forgetful;
  optim::SGD optimizer(forgetful.parameters(), 0.1);
  const Tensor before = forgetful.hidden->weight.clone();
  for (int step = 0; step < 10; ++step) {
    optimizer.zero_grad();
    forgetful.forward(randn({5, 2})).square().mean().backward();
    optimizer.step();
  }
  SHOW(equal(forgetful.hidden->weight, before));
}
