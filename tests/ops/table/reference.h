// The files in reference/ hold libtorch's answers. Under each row's name is one line for each case:
//
//   add/alpha
//    i64: i64[3,4] 7 -2 0 3 ~-5120
//    f64 0-dim grad: f64[] 1.25; f64[] 2.5
//
// A tensor is its dtype and shape, `&` if it is a view of an input, and its numbers. A long one
// shows its first four numbers, then `~` and a sum of the finite ones weighted by position, and `!`
// and a sum that tells where any others are. In place of tensors a line can say "error", or
// "unsupported" where libtorch merely lacks the code and we are free to throw or to answer.
#pragma once

#include <map>
#include <string>

#include "tests/ops/table/case.h"
#include "tests/ops/table/compare.h"

namespace table {

inline constexpr const char* kError = "error";
inline constexpr const char* kUnsupported = "unsupported";
inline constexpr const char* kNoTensors = "none";

// Whether the reference holds the case's gradients, in the line labelled "LABEL grad".
bool records_gradients(const Case& c);

// What a case returned, with what is needed to judge it.
struct Answer {
  Tensors tensors;
  Tensors sources;      // the inputs that the tensors are checked for being views of
  bool single = false;  // single precision was involved
  bool edges = false;   // every number is listed, and judged by its own size
  bool signed_zeros = false;
};

// Runs a case forward.
Answer values_answer(const Case& c, const Tensors& inputs);
// Runs a case forward and backward.
Answer gradients_answer(const Case& c, const Tensors& inputs);

// An answer as the text of a line.
std::string to_text(const Answer& answer);
// Compares an answer with the text of a line.
Mismatch compare(const Answer& answer, const std::string& text);

// The texts of a file, under "ROW LABEL".
std::map<std::string, std::string> read_reference(const std::string& path);

}  // namespace table
