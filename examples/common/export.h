#pragma once

#include <spoolgrad/spoolgrad.h>

#include <cstdio>
#include <string>
#include <vector>

namespace examples {

/// Writes a trained model as ONNX, unless `path` is empty. PATH.npz gets the batch `inputs` and the
/// model's answer to it, to try the file with. The export itself sees only the first row.
template <class Model, class... Inputs>
void export_model(const std::string& path, Model& model, const spoolgrad::OnnxOptions& options,
                  const Inputs&... inputs) {
  if (path.empty()) return;
  model.eval();
  spoolgrad::export_onnx(model, {inputs.slice(0, 0, 1)...}, path, options);

  const spoolgrad::NoGradGuard no_grad;
  spoolgrad::OrderedDict<std::string, spoolgrad::Tensor> sample;
  (sample.insert(options.input_names()[sample.size()], inputs), ...);
  sample.insert("output", model.forward(inputs...));
  spoolgrad::save_tensors(sample, path + ".npz");
  std::printf("wrote %s, and a batch to try it on in %s.npz\n", path.c_str(), path.c_str());
}

}  // namespace examples
