#pragma once

#include <spoolgrad/nn/module.h>

#include <cstdint>
#include <functional>
#include <iosfwd>
#include <string>
#include <tuple>
#include <type_traits>
#include <vector>

namespace spoolgrad {
namespace nn {

/// One module of a model.
struct LayerSummary {
  /// Where it is registered. The model itself has no path.
  std::string path;
  /// Such as "Linear".
  std::string type;
  /// The shape of each tensor that its first call returned. None if no call was seen.
  std::vector<std::vector<int64_t>> output_sizes;
  /// The elements of its parameters and of its children's. A shared one counts once.
  int64_t parameters = 0;
};

/// A model's modules, parents first, and its size.
struct ModelSummary {
  std::vector<LayerSummary> layers;
  /// The elements of all parameters, of those that require grad, and the memory of all.
  int64_t parameters = 0;
  int64_t trainable_parameters = 0;
  int64_t parameter_bytes = 0;
};

/// Prints a table with a row for each module.
std::ostream& operator<<(std::ostream& out, const ModelSummary& summary);

}  // namespace nn

namespace detail {
nn::ModelSummary summarize(nn::Module& model, const std::function<void()>& forward);
}

namespace nn {
namespace no_adl {

/// Runs a module, its holder or its pointer on `inputs` to find each layer's output shape. The run
/// is in evaluation mode and is not recorded, so it leaves the model as it was.
template <class Model, class... Inputs>
ModelSummary summary(Model&& model, const Inputs&... inputs) {
  if constexpr (std::is_base_of_v<Module, std::remove_cvref_t<Model>>) {
    return detail::summarize(model, [&] {
      model.run_forward(std::tie(inputs...), [&] { return model.forward(inputs...); });
    });
  } else {
    SPOOLGRAD_REQUIRE(model, "summary", "there is no model: the holder or the pointer is empty");
    return no_adl::summary(*model, inputs...);
  }
}

}  // namespace no_adl
using namespace no_adl;
}  // namespace nn
}  // namespace spoolgrad
