// Writes tests/nn/files/libtorch_*.pt. Build it against real libtorch and run it in the
// repository's root; then run ../write_files.py, which makes the fuzzer's seeds of them.

#include <fstream>
#include <sstream>
#include <string>

#include "tests/nn/saved_net.h"

namespace {

using namespace torch::optim;
using torch::serialize::OutputArchive;

std::string path_of(const std::string& name) { return "tests/nn/files/libtorch_" + name + ".pt"; }

/// A run after two steps, and in "after" its parameters two steps later.
template <class Kind, class Options>
void write_run(const std::string& name, const Options& options) {
  saved::Net net;
  Kind optimizer(saved::two_groups(net), options);
  optimizer.param_groups()[1].options().set_lr(0.02);
  saved::train(net, optimizer);
  if (name == "adam") torch::save(optimizer, path_of("optimizer"));

  // An archive copies no tensors, so the run goes on with copies.
  std::stringstream net_bytes, optimizer_bytes;
  torch::save(net, net_bytes);
  torch::save(optimizer, optimizer_bytes);
  saved::Net later;
  Kind resumed(saved::two_groups(later), options);
  torch::load(later, net_bytes);
  torch::load(resumed, optimizer_bytes);

  OutputArchive run, model, state;
  net->save(model);
  optimizer.save(state);
  run.write("model", model);
  run.write("optimizer", state);
  run.write("epoch", c10::IValue(3));
  run.write("after", saved::train(later, resumed));
  run.save_to(path_of(name));
}

void write_archive() {
  OutputArchive archive, inner;
  inner.write("x", saved::input(), /*is_buffer=*/true);
  inner.write("rate", c10::IValue(0.25));
  archive.write("inner", inner);
  OutputArchive nothing;
  archive.write("nothing", nothing);
  archive.write("count", c10::IValue(int64_t{1} << 40));
  archive.write("done", c10::IValue(true));
  archive.write("name", c10::IValue("first run"));
  archive.write("sizes", c10::IValue(std::vector<int64_t>{2, 3}));
  archive.write("list", c10::IValue(std::vector<torch::Tensor>{saved::input()}));
  archive.save_to(path_of("archive"));
}

void write_pickle() {
  c10::Dict<std::string, torch::Tensor> tensors;
  tensors.insert("x", saved::input());
  tensors.insert("y", saved::input().t());
  tensors.insert("z", torch::view_as_complex(torch::ones({2})).conj());
  const std::vector<char> bytes = torch::pickle_save(tensors);
  std::ofstream(path_of("pickle"), std::ios::binary).write(bytes.data(), std::ssize(bytes));
}

}  // namespace

int main() {
  torch::manual_seed(0);
  saved::Net net;
  net(saved::input());
  torch::save(net, path_of("module"));
  net->eval();
  torch::save(net(saved::input()), path_of("tensor"));
  std::vector<torch::Tensor> tensors;
  for (int i = 0; i < 12; ++i) tensors.push_back(torch::tensor(i));
  torch::save(tensors, path_of("vector"));
  write_archive();
  write_pickle();

  write_run<SGD>("sgd", SGDOptions(0.1).momentum(0.9).dampening(0.5));
  write_run<Adam>("adam", AdamOptions(0.1).betas({0.8, 0.9}).amsgrad(true));
  write_run<AdamW>("adamw", AdamWOptions(0.1).weight_decay(0.5));
  write_run<RMSprop>("rmsprop", RMSpropOptions(0.01).momentum(0.5).centered(true));
  write_run<Adagrad>("adagrad", AdagradOptions(0.1).lr_decay(0.1));
}
