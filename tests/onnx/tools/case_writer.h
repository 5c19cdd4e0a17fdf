// Exports cases into a folder, for scripts/check-onnx. Case number K has the files K.onnx and
// K.npz, and line K of cases.tsv has its name, "exported" or "refused", and its dynamic dimensions
// or the message. The arrays are RUN:input:NAME, RUN:output:NAME and weight:NAME.
#pragma once

#include <spoolgrad/nn/extra/onnx.h>

#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "tests/ops/table/row.h"

namespace onnx_cases {

using table::Tensor;
using table::Tensors;
using Names = std::vector<std::string>;
using Forward = std::function<Tensors(const Tensors&)>;
using Inputs = std::vector<table::Input>;

// The sizes that table::kN ("batch") and table::kM ("time") stand for.
struct Sizes {
  int64_t batch = 3;
  int64_t time = 4;
};

// A module that is put together as the program runs.
struct Net : torch::nn::Module {
  template <class... Each>
  Tensors forward(const Each&... inputs) {
    return body({inputs...});
  }

  Forward body;
};

struct Case {
  // "FAMILY/ROW" and then words, such as "unary/abs f32 in-place".
  std::string name;
  Forward forward;
  // If there is one, it is exported in place of `forward`, and its weights must keep their names.
  Net* net = nullptr;
  spoolgrad::OnnxOptions options = {};
  // The names that the file must give to each input's dimensions.
  std::vector<Names> dimensions = {};
  Tensors examples = {};
  // Further inputs to compare on.
  std::vector<Tensors> trials = {};
};

// Gives the case examples, and trials with other values. If `dynamic`, they have other sizes too.
void draw_inputs(Case& c, const Inputs& inputs, torch::ScalarType dtype, bool dynamic,
                 Sizes example = {});

class CaseWriter {
 public:
  // It takes the cases whose names contain one of the `filters`, or all if there are none.
  CaseWriter(std::string folder, Names filters);

  bool wants(const std::string& name) const;
  // Returns false, and writes nothing, if spoolgrad itself rejects the examples.
  bool write(const Case& c);

 private:
  std::string folder_;
  Names filters_;
  std::ofstream list_;
  int64_t count_ = 0;
};

void write_rows(CaseWriter& writer);
void write_models(CaseWriter& writer);

}  // namespace onnx_cases
