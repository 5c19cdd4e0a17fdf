// Cases from the rows of the operation table.

#include <algorithm>

#include "tests/onnx/tools/case_writer.h"
#include "tests/ops/table/families.h"
#include "tests/ops/table/host.h"
#include "tests/ops/table/inputs.h"

namespace onnx_cases {
namespace {

Forward forward_of(const table::Case& c, bool in_place) {
  return [=](Tensors inputs) {
    if (in_place) inputs[0] = inputs[0].clone();
    table::Arguments arguments = table::arguments_for(c, inputs);
    const table::Call call = in_place ? c.row->forms.in_place : c.row->forms.function;
    Tensors results = spoolgrad::detail::tensors_in(call(arguments).tensors);
    if (in_place) results.push_back(inputs[0]);
    for (Tensor& result : results) {
      // NumPy has no bfloat16.
      if (result.scalar_type() == torch::kBFloat16) result = result.to(torch::kFloat32);
    }
    return results;
  };
}

bool has_sizes_that_vary(const table::Row& row) {
  return std::ranges::any_of(row.inputs, [](const table::Input& input) {
    return std::ranges::count(input.shape, table::kN) + std::ranges::count(input.shape, table::kM);
  });
}

void write_forms(CaseWriter& writer, const std::string& name, const table::Case& plain) {
  const table::Row& row = *plain.row;
  for (const bool in_place : {false, true}) {
    if (in_place && row.forms.in_place == nullptr) continue;
    for (const bool dynamic : {false, true}) {
      Case c{name + (in_place ? " in-place" : "") + (dynamic ? " dynamic" : ""),
             forward_of(plain, in_place)};
      if (!writer.wants(c.name) || (dynamic && !has_sizes_that_vary(row))) continue;
      draw_inputs(c, row.inputs, plain.dtype, dynamic);
      c.options.dynamic_dims(c.dimensions);
      writer.write(c);
    }
  }
}

// The file is made from ordinary values, and then meets the hard ones.
void write_edges(CaseWriter& writer, const std::string& name, const table::Case& edges) {
  Case c{name, forward_of(edges, /*in_place=*/false)};
  if (!writer.wants(c.name)) return;
  c.trials = {table::inputs_of(edges)};
  for (const Tensor& input : c.trials[0]) {
    c.examples.push_back(table::uneven_like(input, c.examples.size()).abs() / 3);
    c.dimensions.emplace_back(input.dim());
  }
  c.options.dynamic_dims({});
  writer.write(c);
}

void write_row(CaseWriter& writer, const std::string& family, const table::Row& row) {
  for (const auto dtype : {torch::kFloat32, torch::kFloat64, torch::kInt64, torch::kBool}) {
    const std::string word = table::short_name(dtype);
    const table::Case plain{&row, dtype, table::Variant::kPlain, torch::kCPU, {}};
    const table::Case edges{&row, dtype, table::Variant::kEdges, torch::kCPU, {}};
    const std::string stem = family + "/" + row.name + " ";
    // Models are float32, so a row that the table keeps to float64 runs in that too.
    const bool has_dtype = table::matches(row.dtypes, word) ||
                           (dtype == torch::kFloat32 && table::matches(row.dtypes, "f64"));
    if (has_dtype && !table::matches(row.skipped, plain.label())) {
      write_forms(writer, stem + plain.label(), plain);
    }
    if (table::matches(row.edge_dtypes, word) && !table::matches(row.skipped, edges.label())) {
      write_edges(writer, stem + edges.label(), edges);
    }
  }
}

}  // namespace

void write_rows(CaseWriter& writer) {
  for (const table::Family& family : table::families()) {
    for (const table::Row& row : family.rows) write_row(writer, family.name, row);
  }
}

}  // namespace onnx_cases
