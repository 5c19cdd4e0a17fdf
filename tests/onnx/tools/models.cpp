#include "tests/onnx/tools/models.h"

#include <algorithm>
#include <utility>

namespace onnx_cases {
namespace {

// New norms have weights and statistics of 0 and 1, which would hide a mix-up.
void disturb(Net& net) {
  const torch::NoGradGuard no_grad;
  for (const Tensor& parameter : net.parameters()) {
    parameter.add_(torch::randn_like(parameter) / 16);
  }
  for (const auto& buffer : net.named_buffers()) {
    if (buffer.key().ends_with("running_mean")) buffer->uniform_(-1, 1);
    if (buffer.key().ends_with("running_var")) buffer->uniform_(0.5, 2);
  }
}

bool only_batch_varies(const std::vector<Names>& dimensions) {
  return std::ranges::all_of(dimensions, [](const Names& names) {
    return names[0] == "batch" && std::ranges::count(names, "") == std::ssize(names) - 1;
  });
}

}  // namespace

void Models::add(const std::string& name, const Inputs& inputs, Forward body,
                 const spoolgrad::OnnxOptions& options) {
  const std::shared_ptr<Net> net = std::exchange(net_, std::make_shared<Net>());
  net->body = std::move(body);
  net->eval();
  disturb(*net);
  // An example of one row is the usual one, and hides which sizes of 1 are the batch.
  for (const std::string words : {"", " dynamic", " dynamic one-row"}) {
    Case c{spoolgrad::str("models/", name, words), net->body, net.get(), options};
    if (!writer_->wants(c.name)) continue;
    draw_inputs(c, inputs, torch::kFloat32, /*dynamic=*/!words.empty(),
                {.batch = words.ends_with("one-row") ? 1 : 3});
    if (!only_batch_varies(c.dimensions)) c.options.dynamic_dims(c.dimensions);
    // Unlike a row, every model must run, and this throws the reason if it does not.
    if (!writer_->write(c)) c.forward(c.examples);
  }
}

void write_models(CaseWriter& writer) {
  torch::manual_seed(0);
  Models models(writer);
  add_dense_models(models);
  add_image_models(models);
  add_sequence_models(models);
}

}  // namespace onnx_cases
