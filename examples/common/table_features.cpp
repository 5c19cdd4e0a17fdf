#include "common/table_features.h"

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cctype>

namespace examples {
namespace {

using namespace spoolgrad;

/// Rarer categories share the code of all zeros, which bounds the width of the inputs.
constexpr int64_t kMostCategories = 100;
/// In standard deviations. One wild cell must not decide a prediction.
constexpr double kFarthest = 10;

/// Whether a column counts the rows, or is called an id and has no number twice.
bool numbers_are_ids(std::string name, const Tensor& column) {
  if (column.size(0) < 2 || !column.equal(column.round())) return false;
  const auto steps = [](const Tensor& x) { return x.slice(0, 1) - x.slice(0, 0, -1); };
  if ((steps(column) == 1).all().item<bool>()) return true;
  const bool ends_in_capital_id = name.ends_with("Id") || name.ends_with("ID");
  std::ranges::transform(name, name.begin(), [](unsigned char c) { return std::tolower(c); });
  return (ends_in_capital_id || name == "id" || name.ends_with("_id") || name.ends_with(" id")) &&
         (steps(std::get<0>(column.sort())) > 0).to(kFloat64).mean().item<double>() > 0.9;
}

/// Adds the column's features, or returns why it has none.
const char* add_numbers(const Tensor& column, const Tensor& training, std::vector<Tensor>& parts) {
  const Tensor known = training.masked_select(training.isfinite());
  const double spread = known.numel() < 2 ? 0 : known.std().item<double>();
  const bool has_gaps = known.numel() > 0 && known.numel() < training.numel();
  if (spread == 0 && !has_gaps) return "it does not vary";
  // A missing cell counts as the mean, and a second feature says that it was missing.
  const Tensor is_gap = column.isfinite().logical_not().unsqueeze(1);
  if (spread > 0) {
    const Tensor standard = (column.unsqueeze(1) - known.mean()) / spread;
    parts.push_back(standard.masked_fill(is_gap, 0).clamp(-kFarthest, kFarthest).to(kFloat32));
  }
  if (has_gaps) parts.push_back(is_gap.to(kFloat32));
  return nullptr;
}

const char* add_categories(const Tensor& column, const Tensor& training, int64_t labels,
                           std::vector<Tensor>& parts) {
  const Tensor known = training.masked_select(training.isfinite()).to(kInt64);
  const Tensor counts = zeros({labels}).index_add(0, known, ones({known.numel()}));
  const auto seen = (counts > 0).sum().item<int64_t>();
  if (seen == 0 || counts.max().item<int64_t>() == training.numel()) return "it does not vary";
  const auto repeated = (counts > 1).sum().item<int64_t>();
  if (2 * (seen - repeated) > known.numel()) return "most of its texts occur once, as ids do";
  const Tensor commonest = std::get<1>(counts.topk(std::min(repeated, kMostCategories)));
  parts.push_back((column.unsqueeze(1) == commonest.to(kFloat64)).to(kFloat32));
  return nullptr;
}

}  // namespace

Features make_features(const data::Table& table, const std::vector<int64_t>& excluded,
                       const Tensor& training_rows) {
  Features features;
  std::vector<Tensor> parts;
  for (int64_t i = 0; i < table.values.size(1); ++i) {
    if (std::ranges::count(excluded, i) > 0) continue;
    // Timestamps keep their differences only if they are centred before they become float32.
    const Tensor column = table.values.select(1, i).to(kFloat64);
    const Tensor training = column.index_select(0, training_rows);
    const char* reason = "it numbers the rows";
    if (!table.labels[i].empty()) {
      reason = add_categories(column, training, std::ssize(table.labels[i]), parts);
    } else if (!numbers_are_ids(table.columns[i], column)) {
      reason = add_numbers(column, training, parts);
    }
    if (reason != nullptr) {
      features.left_out.push_back(str("'", printable(table.columns[i]), "' is left out: ", reason));
    }
  }
  SPOOLGRAD_CHECK(!parts.empty(), "no column is left to predict from",
                  features.left_out.empty() ? "" : "; " + features.left_out[0]);
  features.inputs = cat(parts, 1);
  return features;
}

std::string printable(const std::string& text) {
  std::string result = text;
  std::ranges::replace_if(
      result, [](unsigned char c) { return c < ' '; }, ' ');
  return result;
}

}  // namespace examples
