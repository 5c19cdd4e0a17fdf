#include "tests/ops/table/reference.h"

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <optional>
#include <sstream>
#include <stdexcept>

#include "tests/ops/table/inputs.h"

namespace table {
namespace {

constexpr size_t kMaxListed = 6;
constexpr size_t kLeading = 4;
constexpr uint64_t kWeightStream = 1000;
constexpr double kLargestWeight = 1000;

// What the reference keeps of one tensor.
struct Summary {
  std::string type;
  Numbers listed;
  std::optional<double> digest;
  double digest_scale = 0;  // what the digest's error is in proportion to; not written down
  double nonfinite = 0;
};

// Whole numbers keep the digest of integers exact, and random signs let rounding errors cancel.
double weight_at(size_t position) {
  const uint64_t bits = scramble(kWeightStream, position);
  return static_cast<double>(100 + (bits >> 1U) % 900) * ((bits & 1U) != 0 ? -1 : 1);
}

bool is_view_of(const Tensor& tensor, const Tensor& contiguous) {
  if (tensor.numel() == 0) return false;
  const auto address = reinterpret_cast<uintptr_t>(tensor.data_ptr());
  const auto begin = reinterpret_cast<uintptr_t>(contiguous.data_ptr());
  const auto bytes = static_cast<uintptr_t>(contiguous.numel() * contiguous.element_size());
  return address >= begin && address < begin + bytes;
}

Summary summarize(const Tensor& tensor, const Answer& answer) {
  Summary summary;
  summary.type = type_of(tensor);
  for (const Tensor& source : answer.sources) {
    if (is_view_of(tensor, source)) summary.type += "&";
  }
  summary.listed = numbers_of(tensor);
  if (answer.edges || summary.listed.size() <= kMaxListed) return summary;

  double digest = 0;
  for (size_t i = 0; i < summary.listed.size(); ++i) {
    const double number = summary.listed[i];
    if (std::isfinite(number)) {
      digest += weight_at(i) * number;
      summary.digest_scale = std::hypot(summary.digest_scale, weight_at(i) * number);
    } else {
      const double code = std::isnan(number) ? 1 : (number > 0 ? 2 : 3);
      summary.nonfinite += std::abs(weight_at(i)) * code;
    }
  }
  summary.digest = digest;
  summary.listed.resize(kLeading);
  return summary;
}

Summary parse(const std::string& text) {
  Summary summary;
  std::istringstream words(text);
  words >> summary.type;
  for (std::string word; words >> word;) {
    if (word[0] == '~') {
      summary.digest = std::strtod(&word[1], nullptr);
    } else if (word[0] == '!') {
      summary.nonfinite = std::strtod(&word[1], nullptr);
    } else {
      summary.listed.push_back(std::strtod(word.c_str(), nullptr));
    }
  }
  return summary;
}

// Enough for the tolerances, and no more: the files are meant to stay small.
int digits_for(ScalarType dtype, const Answer& answer) {
  if (!is_inexact(dtype)) return 19;
  if (answer.edges) return is_single(dtype) ? 8 : 16;
  return answer.single ? 7 : 12;
}

Mismatch compare_tensor(const Tensor& tensor, const Summary& expected, const Answer& answer) {
  const Summary actual = summarize(tensor, answer);
  if (actual.type != expected.type) return "the dtype, shape or aliasing differs";
  const ScalarType dtype = tensor.scalar_type();
  if (answer.edges) {
    return compare(actual.listed, expected.listed, dtype,
                   edge_tolerance(dtype, answer.signed_zeros));
  }
  Tolerance tolerance;
  Tolerance digest_tolerance;
  if (is_inexact(dtype)) {
    tolerance = rounding_tolerance(numbers_of(tensor), answer.single);
    const double error = rounding_error(answer.single);
    digest_tolerance = {error, error * (actual.digest_scale + kLargestWeight), false};
  }
  Mismatch mismatch = compare(actual.listed, expected.listed, dtype, tolerance);
  if (!mismatch.empty()) return mismatch;
  if (actual.nonfinite != expected.nonfinite) return "the NaNs or infinities differ";
  if (!agree(actual.digest.value_or(0), expected.digest.value_or(0), digest_tolerance)) {
    return "the weighted sum differs";
  }
  return {};
}

}  // namespace

bool records_gradients(const Case& c) {
  if (!c.row->differentiable || c.variant == Variant::kEdges || !is_inexact(c.dtype)) return false;
  // Rows that leave out double precision are about values alone, such as what NaN does.
  return !c.into && (matches(c.row->dtypes, "f64") || matches(c.row->dtypes, "c128"));
}

Answer values_answer(const Case& c, const Tensors& inputs) {
  Answer answer;
  answer.tensors = run(c, inputs);
  answer.edges = c.variant == Variant::kEdges;
  if (c.row->checks_aliasing && !answer.edges) answer.sources = inputs;
  answer.single = is_single(c.dtype) || any_single(inputs) || any_single(answer.tensors);
  answer.signed_zeros = c.row->signed_zeros;
  return answer;
}

Answer gradients_answer(const Case& c, const Tensors& inputs) {
  Answer answer;
  answer.tensors = gradients(c, inputs);
  answer.single = any_single(inputs) || any_single(run(c, inputs));
  return answer;
}

std::string to_text(const Answer& answer) {
  if (answer.tensors.empty()) return kNoTensors;
  std::ostringstream text;
  const char* separator = "";
  for (const Tensor& tensor : answer.tensors) {
    const Summary summary = summarize(tensor, answer);
    text.precision(digits_for(tensor.scalar_type(), answer));
    text << separator << summary.type;
    for (double number : summary.listed) text << " " << (std::isnan(number) ? kNan : number);
    if (summary.digest) text << " ~" << *summary.digest;
    if (summary.nonfinite != 0) text << " !" << static_cast<int64_t>(summary.nonfinite);
    separator = "; ";
  }
  return text.str();
}

Mismatch compare(const Answer& answer, const std::string& text) {
  std::vector<Summary> expected;
  std::istringstream parts(text == kNoTensors ? "" : text);
  for (std::string part; std::getline(parts, part, ';');) expected.push_back(parse(part));
  if (expected.size() != answer.tensors.size()) return "the number of tensors differs";
  for (size_t i = 0; i < expected.size(); ++i) {
    const Mismatch mismatch = compare_tensor(answer.tensors[i], expected[i], answer);
    if (!mismatch.empty()) return "tensor " + std::to_string(i) + ": " + mismatch;
  }
  return {};
}

std::map<std::string, std::string> read_reference(const std::string& path) {
  std::ifstream file(path);
  if (!file) throw std::runtime_error("cannot read " + path);
  std::map<std::string, std::string> texts;
  std::string row;
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with(' ')) {
      const size_t colon = line.find(':');
      texts[row + line.substr(0, colon)] = line.substr(colon + 2);
    } else if (!line.starts_with('#')) {
      row = line;
    }
  }
  return texts;
}

}  // namespace table
