#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/summary.h>

#include <ostream>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "core/src/text_table.h"

namespace spoolgrad {
namespace detail {
namespace {

std::vector<Tensor> distinct_parameters(const nn::Module& module) {
  std::vector<Tensor> parameters = module.parameters();
  std::unordered_set<const TensorImpl*> seen;
  std::erase_if(parameters, [&](const Tensor& each) { return !seen.insert(&each.impl()).second; });
  return parameters;
}

// "torch::nn::LinearImpl" is "Linear".
std::string short_type_of(const nn::Module& module) {
  std::string type = module.name();
  const size_t scope = type.rfind("::", type.find('<'));
  if (scope != std::string::npos) type.erase(0, scope + 2);
  if (type.size() > 4 && type.ends_with("Impl")) type.resize(type.size() - 4);
  return type;
}

// Hooks each module and puts the model in evaluation mode, until the end of the scope.
class TrialRun {
 public:
  TrialRun() = default;
  TrialRun(const TrialRun&) = delete;
  TrialRun& operator=(const TrialRun&) = delete;
  ~TrialRun() {
    // train() also sets the children, which come later and so get their own modes back.
    for (const auto& [module, hook, was_training] : hooked_) {
      module->remove_forward_hook(hook);
      module->train(was_training);
    }
  }

  void watch(nn::Module& module, nn::Module::ForwardHook hook) {
    hooked_.push_back(
        {&module, module.register_forward_hook(std::move(hook)), module.is_training()});
  }

 private:
  struct Hooked {
    nn::Module* module;
    unsigned hook;
    bool was_training;
  };
  std::vector<Hooked> hooked_;
};

// Such as "1,234,567".
std::string with_commas(int64_t number) {
  std::string digits = str(number);
  for (size_t end = digits.size(); end > 3; end -= 3) digits.insert(end - 3, 1, ',');
  return digits;
}

}  // namespace

nn::ModelSummary summarize(nn::Module& model, const std::function<void()>& forward) {
  nn::ModelSummary summary;
  TrialRun run;
  std::unordered_map<const nn::Module*, int64_t> places;
  model.apply([&](const std::string& path, nn::Module& module) {
    const size_t index = summary.layers.size();
    summary.layers.push_back({path, short_type_of(module), {}, 0});
    for (const Tensor& each : distinct_parameters(module)) {
      summary.layers[index].parameters += each.numel();
    }
    // A shared module has a row for each place, and those take its calls in turn.
    const auto note_sizes = [&summary, index, earlier_places = places[&module]++](
                                nn::Module&, TensorList, TensorList outputs) mutable {
      if (earlier_places-- != 0) return;
      for (const Tensor& output : outputs) {
        summary.layers[index].output_sizes.push_back(output.sizes().vec());
      }
    };
    run.watch(module, note_sizes);
  });
  for (const Tensor& parameter : distinct_parameters(model)) {
    summary.parameters += parameter.numel();
    summary.trainable_parameters += parameter.requires_grad() ? parameter.numel() : 0;
    summary.parameter_bytes += static_cast<int64_t>(parameter.nbytes());
  }

  const NoGradGuard no_grad;
  model.eval();
  forward();
  return summary;
}

}  // namespace detail

std::ostream& nn::operator<<(std::ostream& out, const ModelSummary& summary) {
  using detail::with_commas;
  detail::TextTable table(
      {{"module"}, {"type"}, {"output"}, {"parameters", detail::TextTable::kRight}});
  for (const LayerSummary& layer : summary.layers) {
    std::string shapes;
    for (const auto& sizes : layer.output_sizes) {
      detail::append_item(shapes, str(IntArrayRef(sizes)));
    }
    table.add_row({layer.path.empty() ? "(model)" : layer.path, layer.type, shapes,
                   with_commas(layer.parameters)});
  }
  return out << table << with_commas(summary.parameters)
             << (summary.parameters == 1 ? " parameter (" : " parameters (")
             << detail::format_bytes(summary.parameter_bytes) << "), "
             << with_commas(summary.trainable_parameters) << " trainable\n";
}

}  // namespace spoolgrad
