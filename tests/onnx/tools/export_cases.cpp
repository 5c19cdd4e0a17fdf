// The C++ half of scripts/check-onnx: exports whole models and the operation table's rows.

#include <iostream>

#include "tests/onnx/tools/case_writer.h"

int main(int argc, char** argv) try {
  SPOOLGRAD_CHECK(argc >= 2, "usage: export_cases FOLDER [PART_OF_A_NAME...]");
  onnx_cases::CaseWriter writer(argv[1], {argv + 2, argv + argc});
  onnx_cases::write_models(writer);
  onnx_cases::write_rows(writer);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
