// Models as users write them. kN is the size of the batch, and kM the time or a picture's side.
#pragma once

#include "tests/onnx/tools/case_writer.h"

namespace onnx_cases {

namespace nn = torch::nn;
namespace F = torch::nn::functional;
using table::indices_below;
using table::kM;
using table::kN;
using table::mask;
using table::sample;

class Models {
 public:
  explicit Models(CaseWriter& writer) : writer_(&writer) {}

  // Registers a module with the model that is added next.
  template <class Holder>
  Holder layer(const std::string& name, Holder module) {
    return net_->register_module(name, module);
  }
  Net& net() { return *net_; }

  // Exports `body` with the layers so far, and starts a new model.
  void add(const std::string& name, const Inputs& inputs, Forward body,
           const spoolgrad::OnnxOptions& options = {});
  // The same for a model that is one module of one input.
  template <class Holder>
  void add_layer(const std::string& name, const table::Input& input, Holder module) {
    layer("layer", module);
    add(name, {input}, [module](const Tensors& inputs) mutable {
      return spoolgrad::detail::tensors_in(module(inputs[0]));
    });
  }

 private:
  CaseWriter* writer_;
  std::shared_ptr<Net> net_ = std::make_shared<Net>();
};

void add_dense_models(Models& models);
void add_image_models(Models& models);
void add_sequence_models(Models& models);

// Makes a body from a function that takes `kCount` tensors and returns a tensor or a tuple.
template <size_t kCount = 1, class Function>
Forward body(Function function) {
  return [function](const Tensors& inputs) {
    return [&]<size_t... kEach>(std::index_sequence<kEach...> /*places*/) {
      return spoolgrad::detail::tensors_in(function(inputs[kEach]...));
    }
    (std::make_index_sequence<kCount>());
  };
}

}  // namespace onnx_cases
