#include "common/plot.h"

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <limits>

namespace examples {
namespace {

constexpr int kRows = 10;
constexpr size_t kLabelWidth = 11;
/// Values that are further apart than this factor get a logarithmic scale.
constexpr double kWidestLinearSpan = 30;

std::string line(const std::string& label, const std::string& rest) {
  std::string text = std::string(kLabelWidth - std::min(kLabelWidth, label.size()), ' ');
  text.append(label).append(" ").append(rest);
  return text.erase(text.find_last_not_of(' ') + 1) + '\n';
}

std::string rounded(double value) {
  char text[16];
  std::snprintf(text, sizeof(text), "%.4g", value);
  return text;
}

}  // namespace

std::string plot(const std::string& title, const std::vector<double>& values,
                 const std::string& first, const std::string& last) {
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const double value : values) {
    if (!std::isfinite(value)) continue;
    low = std::min(low, value);
    high = std::max(high, value);
  }
  const bool is_log = low > 0 && high > low * kWidestLinearSpan;
  // Halved, so that no difference overflows.
  const auto scaled = [&](double value) { return is_log ? std::log(value) : value / 2; };
  const double span = scaled(high) - scaled(low);

  std::vector<std::string> rows(span > 0 ? kRows : span == 0 ? 1 : 0);
  std::string broken(values.size(), ' ');
  for (std::string& row : rows) row = broken;
  for (size_t column = 0; column < values.size(); ++column) {
    if (!std::isfinite(values[column])) {
      broken[column] = 'x';
    } else {
      const double depth = span > 0 ? (scaled(high) - scaled(values[column])) / span : 0;
      rows[std::lround(depth * (kRows - 1))][column] = '*';
    }
  }

  std::string text = line("", is_log ? title + " (log scale)" : title);
  if (broken.find('x') != std::string::npos) text += line("not finite", "|" + broken);
  for (const std::string& row : rows) {
    const bool is_top = &row == &rows.front();
    text += line(is_top ? rounded(high) : &row == &rows.back() ? rounded(low) : "", "|" + row);
  }
  text += line("", std::string("+").append(values.size(), '-'));
  std::string ends = " " + first;
  ends.resize(std::max(ends.size() + last.size() + 1, values.size() + 1) - last.size(), ' ');
  return text + line("", ends + last);
}

}  // namespace examples
