// Runs the checks that the program was built with.
// usage: PROGRAM [SEED [PASSWORD]]
// The grader gives a password, and counts a check as passed only if that is printed at the end.
#include "check.h"

int main(int argc, char** argv) {
  grader::is_timed = argc > 2;
  try {
    for (const auto& [number, run] : grader::checks) {
      grader::generator.seed(argc > 1 ? std::stoul(argv[1]) : 0);
      run();
    }
  } catch (const std::exception& error) {
    std::cout << error.what() << '\n';
    return 1;
  }
  if (argc > 2) std::cout << argv[2] << '\n';
  return grader::checks.empty() ? 1 : 0;
}
