// Built against libtorch by scripts/write-reference.
//
//   write_reference FOLDER       writes FOLDER/FAMILY.txt for every family
//   write_reference --show ROW   prints a row's inputs and libtorch's results and errors in full
#include <torch/version.h>

#include <fstream>
#include <iostream>
#include <string>

#include "tests/ops/table/families.h"
#include "tests/ops/table/inputs.h"
#include "tests/ops/table/reference.h"

namespace table {
namespace {

// libtorch's vector code gives up some edge cases that its scalar code gets right, and strided
// inputs make it take the scalar code.
Tensors reference_inputs(const Case& c) {
  return c.variant == Variant::kEdges ? with_layout(inputs_of(c), Layout::kStepped) : inputs_of(c);
}

std::string values_text(const Case& c) {
  const Tensors inputs = reference_inputs(c);
  try {
    return to_text(values_answer(c, inputs));
  } catch (const std::exception& error) {
    const bool lacks_dtype =
        std::string(error.what()).find("not implemented for") != std::string::npos;
    const bool lacks_widening = c.into == torch::kFloat64;
    return lacks_dtype || lacks_widening ? kUnsupported : kError;
  }
}

std::string gradients_text(const Case& c) {
  try {
    return to_text(gradients_answer(c, inputs_of(c)));
  } catch (const std::exception&) {
    return kUnsupported;
  }
}

void write_family(const Family& family, const std::string& folder) {
  std::ofstream file;
  file.exceptions(std::ios::failbit | std::ios::badbit);
  file.open(folder + "/" + family.name + ".txt");
  file << "# Written by scripts/write-reference with libtorch " << TORCH_VERSION
       << ". ../reference.h explains the format.\n";
  for (const Row& row : family.rows) {
    file << row.name << "\n";
    for (const Case& c : cases_of(row, torch::kCPU)) {
      const std::string text = values_text(c);
      file << " " << c.label() << ": " << text << "\n";
      if (text == kError || text == kUnsupported || !records_gradients(c)) continue;
      const std::string grad_text = gradients_text(c);
      if (grad_text != kNoTensors) file << " " << c.label() << " grad: " << grad_text << "\n";
    }
  }
}

void print(const char* role, const Tensors& tensors) {
  constexpr int64_t kMaxPrinted = 300;
  for (const Tensor& tensor : tensors) {
    std::cout << "  " << role << " " << type_of(tensor);
    if (tensor.numel() <= kMaxPrinted) {
      for (double number : numbers_of(tensor)) std::cout << " " << number;
    }
    std::cout << "\n";
  }
}

void show(const Row& row) {
  for (const Case& c : cases_of(row, torch::kCPU)) {
    std::cout << row.name << " " << c.label() << "\n";
    const Tensors inputs = reference_inputs(c);
    print("input", inputs);
    try {
      print("result", run(c, inputs));
      if (!records_gradients(c)) continue;
      print("upstream", upstream_for(run(c, tracked(c, inputs))));
      print("gradient", gradients(c, inputs));
    } catch (const std::exception& error) {
      const std::string message = error.what();
      std::cout << "  throws " << message.substr(0, message.find('\n')) << "\n";
    }
  }
}

}  // namespace
}  // namespace table

int main(int argc, char** argv) {
  const bool showing = argc == 3 && std::string(argv[1]) == "--show";
  if (argc != 2 && !showing) {
    std::cerr << "usage: write_reference FOLDER | --show ROW\n";
    return 2;
  }
  torch::set_num_threads(1);
  for (const table::Family& family : table::families()) {
    if (!showing) table::write_family(family, argv[1]);
    for (const table::Row& row : family.rows) {
      if (showing && row.name == argv[2]) table::show(row);
    }
  }
}
