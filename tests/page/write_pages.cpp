// write_pages FOLDER: writes NAME.html and NAME.dot for each tape that the Python tests look at.

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <complex>
#include <filesystem>
#include <iostream>
#include <limits>
#include <random>

using namespace spoolgrad;

namespace {

Tensor named(const std::string& name, const Tensor& x) {
  x.set_name(name);
  return x;
}

// A tape does not keep its leaves alive.
Tensor variable(const std::string& name, const Tensor& x) {
  static std::vector<Tensor> alive;
  return alive.emplace_back(named(name, x.detach().requires_grad_()));
}

// a is used twice, so its gradient is the sum of 3 and 32.
Tensor scalars() {
  const Tensor a = variable("a", tensor(2.0));
  const Tensor b = variable("b", tensor(3.0));
  const Tensor product = a * b;
  return named("loss", product + a.pow(4));
}

// Its names are the letters of the rules, in other places.
Tensor letters() {
  const Tensor y = variable("y", tensor(-3.0));
  const Tensor b = named("b", y * y);
  const Tensor a = named("a", b / variable("s", tensor(2.0)));
  return named("x", silu(named("s", a + y.square() - 13.5)));
}

Tensor rewritten() {
  const Tensor y = named("y", variable("b", tensor(2.0)) * tensor(3.0));
  y.add_(1);
  return y * ones({2});
}

Tensor images() {
  nn::Sequential model{nn::Conv2d(1, 8, 3), nn::ReLU(), nn::Conv2d(8, 32, 3)};
  const Tensor ramp = arange(28.0).view({28, 1}) - arange(28.0);
  return model(variable("images", stack({ramp, ramp.abs()}).unsqueeze(1))).mean();
}

Tensor freed() {
  Tensor loss = scalars();
  loss.backward();
  return loss;
}

Tensor transformer() {
  const auto layer = nn::TransformerEncoderLayerOptions(16, 2).dim_feedforward(32);
  nn::TransformerEncoder encoder(nn::TransformerEncoderOptions(layer, 2));
  return named("loss", encoder(variable("x", randn({6, 2, 16}))).square().mean());
}

Tensor recurrent() {
  nn::LSTMCell cell(3, 4);
  const Tensor x = named("x", randn({2, 3}));
  return std::get<0>(cell(x, cell(x, cell(x)))).sum();
}

// pages.py has the same list.
Tensor names() {
  const std::string all[] = {
      R"(say "hi" \ \N \n &amp; &lt;)",
      "two\nlines",
      "</script><script>document['title']='ran'</script>",
      "<!--<script><img src=x onerror=\"document['title']='ran'\">",
      "\xff\xc3( caf\xc3\xa9 \xe7\x8c\xab",
      "{{tape}} {} $& __proto__ ends in \\",
      std::string("nul\0\x01\xef\xbf\xbf", 8),
      std::string(20000, 'w'),
  };
  nn::Sequential model;
  for (const std::string& name : all) model->push_back(name, nn::Tanh());
  Tensor sum = zeros({});
  for (const std::string& name : all) sum = sum + variable(name, ones({})) * named(name, ones({}));
  return named(all[2], model->forward(sum));
}

// It shares its name with an operation of the library.
struct GRU : autograd::Function<GRU> {
  static Tensor forward(autograd::AutogradContext* /*context*/, const Tensor& x) { return x * 2; }
  static autograd::tensor_list backward(autograd::AutogradContext* /*context*/,
                                        const autograd::tensor_list& grads) {
    return {grads[0] * 2};
  }
};

Tensor kinds() {
  const float infinity = std::numeric_limits<float>::infinity();
  const Tensor spoilt = arange(200, kFloat32).view({10, 20}) - 50;
  spoilt[0][1] = std::numeric_limits<float>::quiet_NaN();
  spoilt[9][18] = infinity;
  const Tensor all[] = {
      variable("spoilt", spoilt),
      variable("matrix", arange(6, kFloat64).view({2, 3}) / 4),
      variable("edges", tensor({infinity, -infinity, 1e-30F, -12345678.F})),
      variable("complex", tensor({std::complex<float>(1, -2)})),
      variable("many complex", full({100}, std::complex<double>(3, 4), kComplexDouble)),
      variable("empty", zeros({0, 3})),
      variable("half", full({2, 1, 2}, 0.5, kFloat16)),
      variable("far", tensor({1e12, 1e12 + 2}, kFloat64).repeat({50})),
      GRU::apply(variable("wide", ones({300, 4000}))),
  };
  std::vector<Tensor> sums;
  for (const Tensor& x : all) sums.push_back((x.is_complex() ? x.abs() : x).to(kFloat32).sum());
  return stack(sums).sum();
}

// The forward pass is finite, and the gradient of the root at 0 is not.
Tensor steep() { return (variable("x", tensor({0.0, 4.0})) * 1).sqrt().sum(); }

Tensor masked() {
  const double hidden = -std::numeric_limits<double>::infinity();
  const Tensor scores = variable("x", ones({2})).masked_fill(tensor({0, 1}) > 0, hidden);
  return (scores / 2).softmax(0);
}

// Nothing sees the calls of these blocks, but only those of their children.
Tensor unseen_calls() {
  struct Block : nn::Module {
    nn::Linear in = register_module("in", nn::Linear(2, 2));
    nn::Linear out = register_module("out", nn::Linear(2, 2));
    Tensor forward(const Tensor& x) { return out(in(x).sin().cos()); }
  };
  nn::Module model;
  const auto first = model.register_module("first", std::make_shared<Block>());
  const auto second = model.register_module("second", std::make_shared<Block>());
  return second->forward(first->forward(ones({2})).exp()).sum();
}

// Every sum takes one of the last few results, and any earlier one.
Tensor tangle(size_t length) {
  std::minstd_rand random;
  std::vector<Tensor> results = {variable("x", tensor(0.5))};
  while (results.size() < length) {
    const Tensor near =
        results[results.size() - 1 - random() % std::min<size_t>(results.size(), 3)];
    results.push_back(near + results[random() % results.size()] * variable("", tensor(0.01)));
  }
  return stack(TensorList(results).slice(length - 20)).sum();
}

Tensor running_sum() {
  Tensor sum = variable("b", tensor(0.5));
  for (int i = 0; i < 12; ++i) sum = sum + (variable(str("w", i), tensor(0.5)) * i).tanh();
  return sum;
}

Tensor chain() {
  const Tensor w = variable("w", tensor(1.001));
  Tensor x = variable("x", tensor(0.5));
  for (int i = 0; i < 2500; ++i) x = (x * w).sin();
  return x;
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: write_pages FOLDER\n";
    return 2;
  }
  std::filesystem::create_directories(argv[1]);
  const auto write = [folder = std::string(argv[1])](const std::string& name, const Tensor& root) {
    const autograd::Tape tape = autograd::tape_of(root);
    tape.write_html(folder + "/" + name + ".html");
    tape.write_dot(folder + "/" + name + ".dot");
  };
  manual_seed(0);
  write("not_kept", (variable("x", ones({9})) + 1).sum() + 2);
  write("letters", letters());
  write("empty", ones({2}));
  write("leaf", variable("x", ones({2})));

  const autograd::KeepValuesGuard keep_values;
  write("scalars", scalars());
  write("freed", freed());
  write("transformer", transformer());
  write("images", images());
  write("rewritten", rewritten());
  write("recurrent", recurrent());
  write("names", names());
  write("kinds", kinds());
  write("steep", steep());
  write("masked", masked());
  write("overflow", masked() + 3e38 + 3e38);
  write("unseen_calls", unseen_calls());
  write("tangle", tangle(50));
  write("running_sum", running_sum());
  write("chain", chain());
}
