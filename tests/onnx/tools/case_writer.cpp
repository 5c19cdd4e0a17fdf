#include "tests/onnx/tools/case_writer.h"

#include <algorithm>
#include <filesystem>
#include <utility>

#include "tests/ops/table/inputs.h"

namespace onnx_cases {
namespace {

using spoolgrad::str;
using Arrays = torch::OrderedDict<std::string, Tensor>;

constexpr Sizes kOtherSizes[] = {{1, 5}, {6, 1}, {2, 2}, {13, 37}};

Tensors draw(const Inputs& inputs, torch::ScalarType dtype, Sizes sizes, int64_t round) {
  const auto resolve = [&](int64_t& size) {
    if (size == table::kN) size = sizes.batch;
    if (size == table::kM) size = sizes.time;
  };
  // An input's values follow from its place in the row, so spare inputs ahead of it change them.
  table::Row row;
  const int64_t spare = round * std::ssize(inputs);
  row.inputs.assign(spare, table::sample({}));
  for (table::Input input : inputs) {
    std::ranges::for_each(input.shape, resolve);
    resolve(input.bound);
    row.inputs.push_back(input);
  }
  Tensors drawn = table::inputs_of({&row, dtype, table::Variant::kPlain, torch::kCPU, {}});
  drawn.erase(drawn.begin(), drawn.begin() + spare);
  for (size_t i = 0; i < drawn.size(); ++i) {
    if (inputs[i].domain == table::Domain::kDistinct) drawn[i] = drawn[i].roll(round);
  }
  return drawn;
}

// Some rows write to their inputs.
Tensors copies_of(Tensors tensors) {
  for (Tensor& tensor : tensors) tensor = tensor.detach().clone();
  return tensors;
}

void add_arrays(Arrays& arrays, size_t run, const char* kind, const Names& names,
                const Tensors& tensors) {
  for (size_t i = 0; i < tensors.size(); ++i) {
    const std::string usual = tensors.size() == 1 ? kind : str(kind, "_", i);
    arrays.insert(str(run, ":", kind, ":", names.empty() ? usual : names[i]), tensors[i]);
  }
}

// Returns false if spoolgrad rejects these inputs, as it does an image smaller than the kernel.
bool add_run(Arrays& arrays, size_t run, const Case& c, const Tensors& inputs) {
  Tensors outputs;
  try {
    outputs = copies_of(c.forward(copies_of(inputs)));
  } catch (const spoolgrad::Error&) {
    return false;
  }
  add_arrays(arrays, run, "input", c.options.input_names(), inputs);
  add_arrays(arrays, run, "output", c.options.output_names(), outputs);
  return true;
}

// As "batch,;batch,time,", with each input's part ended by a semicolon.
std::string spell(const std::vector<Names>& dimensions) {
  std::string text;
  for (const Names& names : dimensions) {
    for (const std::string& name : names) text += name + ",";
    text += ";";
  }
  return text;
}

}  // namespace

void draw_inputs(Case& c, const Inputs& inputs, torch::ScalarType dtype, bool dynamic,
                 Sizes example) {
  for (const table::Input& input : inputs) {
    Names& names = c.dimensions.emplace_back(input.shape.size());
    for (size_t i = 0; dynamic && i < names.size(); ++i) {
      if (input.shape[i] == table::kN) names[i] = "batch";
      if (input.shape[i] == table::kM) names[i] = "time";
    }
  }
  c.examples = draw(inputs, dtype, example, 0);
  c.trials = {draw(inputs, dtype, example, 1)};
  if (!dynamic) return;
  for (const Sizes sizes : kOtherSizes) {
    c.trials.push_back(draw(inputs, dtype, sizes, std::ssize(c.trials) + 1));
  }
}

CaseWriter::CaseWriter(std::string folder, Names filters)
    : folder_(std::move(folder)), filters_(std::move(filters)) {
  std::filesystem::create_directories(folder_);
  list_.exceptions(std::ios::failbit | std::ios::badbit);
  list_.open(folder_ + "/cases.tsv");
}

bool CaseWriter::wants(const std::string& name) const {
  return filters_.empty() || std::ranges::any_of(filters_, [&](const std::string& filter) {
           return name.find(filter) != std::string::npos;
         });
}

bool CaseWriter::write(const Case& c) {
  Arrays arrays;
  if (!add_run(arrays, 0, c, c.examples)) return false;
  const std::string stem = str(folder_, "/", count_++);
  // If the export crashes, the list ends with the case's name.
  list_ << c.name << std::flush;
  try {
    if (c.net != nullptr) {
      spoolgrad::export_onnx(*c.net, copies_of(c.examples), stem + ".onnx", c.options);
    } else {
      spoolgrad::detail::export_onnx(c.forward, nullptr, copies_of(c.examples), stem + ".onnx",
                                     c.options);
    }
  } catch (const spoolgrad::Error& error) {
    std::string message = error.what();
    std::ranges::replace(message, '\n', ' ');
    list_ << "\trefused\t" << message << '\n';
    return true;
  }

  for (size_t i = 0; i < c.trials.size(); ++i) add_run(arrays, i + 1, c, c.trials[i]);
  if (c.net != nullptr) {
    for (const auto& weight : c.net->state_dict()) {
      if (weight.value().is_floating_point()) arrays.insert("weight:" + weight.key(), *weight);
    }
  }
  spoolgrad::save_tensors(arrays, stem + ".npz");
  list_ << "\texported\t" << spell(c.dimensions) << '\n';
  return true;
}

}  // namespace onnx_cases
