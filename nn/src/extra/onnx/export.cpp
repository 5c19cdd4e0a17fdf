#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/nn/extra/onnx.h>

#include <algorithm>
#include <set>
#include <span>

#include "nn/src/extra/onnx/operation.h"
#include "nn/src/extra/onnx/probes.h"

// export_onnx: trace at many sizes, merge the traces, lower each operation, and write the file.

namespace spoolgrad {
namespace detail::onnx {
namespace {

void check_evaluating(const nn::Module& module) {
  if (module.is_training()) refuse_training_mode("");
  for (const auto& each : module.named_modules("", false)) {
    if ((*each)->is_training()) refuse_training_mode(each.key());
  }
}

WeightNames names_in(const nn::Module& module) {
  WeightNames names;
  for (const auto& tensors : {module.state_dict(), module.named_buffers()}) {
    for (const auto& each : tensors)
      names.emplace(each->impl().storage.get(), std::pair(each.key(), *each));
  }
  return names;
}

DimNames dynamic_dims_of(const OnnxForward& forward, const std::vector<Tensor>& examples,
                         const OnnxOptions& options) {
  DimNames dims = options.dynamic_dims().value_or(DimNames());
  SPOOLGRAD_REQUIRE(dims.empty() || dims.size() == examples.size(), kExport, "dynamic_dims has ",
                    dims.size(), " lists of names, but there are ", examples.size(),
                    " inputs; give {} for one that is fixed");
  dims.resize(examples.size());
  for (size_t i = 0; i < examples.size(); ++i) {
    const Tensor& example = examples[i];
    SPOOLGRAD_REQUIRE(example.defined(), kExport, "example ", i,
                      " is undefined; leave it out, and call forward from a lambda");
    SPOOLGRAD_REQUIRE(std::ssize(dims[i]) <= example.dim(), kExport, "dynamic_dims has ",
                      dims[i].size(), " names for example ", i, ", which is ", example.sizes());
    dims[i].resize(example.dim());
  }
  return options.dynamic_dims() ? dims : default_dims(forward, examples);
}

/// `role` is "input" or "output".
std::vector<std::string> take_names(Graph& graph, const std::string& role,
                                    std::vector<std::string> names, size_t count) {
  for (size_t i = names.size(), given = i; given == 0 && i < count; ++i) {
    names.push_back(count == 1 ? role : str(role, '_', i));
  }
  SPOOLGRAD_REQUIRE(names.size() == count, kExport, role, "_names has ", names.size(),
                    " names for ", count, " tensors");
  for (const std::string& name : names) {
    SPOOLGRAD_REQUIRE(!name.empty() && graph.unique(name) == name, kExport, "the ", role, " name '",
                      name, "' is empty or is used twice");
  }
  return names;
}

/// Each dynamic dimension of the inputs.
using NamedSizes = std::vector<std::pair<std::string, Size>>;

NamedSizes add_inputs(Lowered& lowered, const std::vector<Trace>& traces, const DimNames& dims,
                      const std::vector<std::string>& names) {
  NamedSizes named;
  for (size_t i = 0; i < names.size(); ++i) {
    Port port{{&lowered.graph, names[i], traces[0].calls[i].dtype}, {}};
    Shape shape(dims[i].size(), Size(traces.size()));
    for (size_t d = 0; d < shape.size(); ++d) {
      for (size_t t = 0; t < traces.size(); ++t) shape[d][t] = traces[t].calls[i].sizes[d];
      port.dims.emplace_back(shape[d][0]);
      if (dims[i][d].empty()) continue;
      port.dims.back() = dims[i][d];
      named.emplace_back(dims[i][d], shape[d]);
    }
    lowered.formulas.offer(port.value, shape);
    lowered.graph.inputs.push_back(port);
  }
  return named;
}

void add_output(Graph& graph, const Operation& op, const std::string& name,
                const NamedSizes& named) {
  graph.nodes.push_back({"Identity", {op.value.name}, {name}, {}, op.value.dtype});
  Port port{{&graph, name, op.value.dtype}, {}};
  for (const Size& size : op.shape) {
    const auto found =
        std::ranges::find_if(named, [&](const auto& each) { return same(each.second, size); });
    port.dims.emplace_back(size[0]);
    if (is_fixed(size)) continue;
    port.dims.back() =
        found != named.end() ? found->first : str(name, "_size_", port.dims.size() - 1);
  }
  graph.outputs.push_back(port);
}

/// ONNX allows these in float64, but ONNX Runtime would not open the file.
void check_runs_in_float64(const Operation& op, std::span<const Node> nodes) {
  static const std::set<std::string_view> float32_only{
      "Acos", "Asin", "Atan", "Atanh",  "AveragePool", "Conv", "ConvTranspose", "Cosh", "Erf",
      "GRU",  "LSTM", "RNN",  "Resize", "Sinh",        "Tan"};
  for (const Node& each : nodes) {
    if (each.dtype == kFloat64 && float32_only.contains(each.type)) {
      op.refuse("cannot be exported in float64; convert the model and the examples to float32");
    }
  }
}

void lower_all(const Merged& merged, Lowered& lowered) {
  Graph& graph = lowered.graph;
  // One tensor can be several operations, if the traces reach it in different ways.
  std::map<const Call*, Value> constants;
  for (Operation* op : merged.order) {
    const Call& call = op->call();
    graph.scope = call.path;
    if (call.kind == "input") {
      op->value = graph.inputs[op->integer("position")].value;
    } else if (call.constant.defined()) {
      const auto [known, is_new] = constants.try_emplace(&call);
      if (is_new)
        known->second = graph.weight(call.name.empty() ? "constant" : call.name, call.constant);
      op->value = known->second;
    } else if (call.kind != "number") {
      const size_t first = graph.nodes.size();
      op->value = find_lowering(call.kind)(*op).to(call.dtype);
      check_runs_in_float64(*op, std::span(graph.nodes).subspan(first));
      lowered.formulas.offer(op->value, op->shape);
    }
  }
}

}  // namespace
}  // namespace detail::onnx

OnnxOptions& OnnxOptions::dynamic_dims(std::vector<Names> names) {
  dynamic_dims_ = std::move(names);
  return *this;
}

void detail::fail_onnx_arguments(size_t count) {
  fail_in(onnx::kExport, "forward cannot be called with ", count,
          count == 1 ? " tensor" : " tensors",
          "; give an example for each argument, or call it from a lambda that supplies the others");
}

void detail::export_onnx(const OnnxForward& forward, const nn::Module* module,
                         const std::vector<Tensor>& examples, const std::string& path,
                         const OnnxOptions& options) {
  using namespace onnx;
  const NoGradGuard no_grad;
  if (module != nullptr) check_evaluating(*module);
  const DimNames dims = dynamic_dims_of(forward, examples, options);
  Lowered lowered;
  Graph& graph = lowered.graph;
  const auto input_names = take_names(graph, "input", options.input_names(), examples.size());

  const auto [traces, labels] =
      trace_at_many_sizes(forward, examples, dims, module ? names_in(*module) : WeightNames());
  lowered.labels = labels;
  const Merged merged = merge(traces, lowered);
  SPOOLGRAD_REQUIRE(!merged.outputs.empty(), kExport,
                    "forward returns no tensor; return one, or a tuple or a vector of them");
  const auto output_names =
      take_names(graph, "output", options.output_names(), merged.outputs.size());

  const NamedSizes named = add_inputs(lowered, traces, dims, input_names);
  lower_all(merged, lowered);
  for (size_t i = 0; i < output_names.size(); ++i)
    add_output(graph, *merged.outputs[i], output_names[i], named);
  graph.prune();
  write_model(graph, path);
}

}  // namespace spoolgrad
