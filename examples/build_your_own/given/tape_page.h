#pragma once

// Shows a tape of your engine in spoolgrad's page. You need not read this file.

#include <algorithm>
#include <array>
#include <cmath>
#include <fstream>
#include <map>
#include <sstream>
#include <string>
#include <type_traits>
#include <vector>

#include "../engine/1_tape.h"

// scripts/course gives the whole path. Without that, run the program from the top of your copy.
#if !defined(TAPE_PAGE_FOLDER)
#define TAPE_PAGE_FOLDER "autograd/src/inspect/page"
#endif

namespace mini::page {

// The letters of the inputs, the formula, and its derivatives.
inline const std::map<std::string, std::array<const char*, 3>> kRules = {
    {"add", {"a b", "y = a + b", "∇a = ∇y\n∇b = ∇y"}},
    {"sub", {"a b", "y = a − b", "∇a = ∇y\n∇b = −∇y"}},
    {"mul", {"a b", "y = a · b", "∇a = ∇y · b\n∇b = ∇y · a"}},
    {"div", {"a b", "y = a / b", "∇a = ∇y / b\n∇b = −∇y · a / b²"}},
    {"exp", {"x", "y = exp x", "∇x = ∇y · y"}},
    {"log", {"x", "y = log x", "∇x = ∇y / x"}},
    {"relu", {"x", "y = max(x, 0)", "∇x = ∇y where x > 0, else 0"}},
    {"sum", {"x", "y = Σ x", "∇x = ∇y, for every term"}},
    {"matmul", {"A B", "y = A B", "∇A = ∇y Bᵀ\n∇B = Aᵀ ∇y"}},
    {"cross_entropy",
     {"x", "y = −Σ log softmax(x)[label] / n", "∇x = ∇y · (softmax(x) − one_hot(label)) / n"}},
    {"", {"", "y = {}(inputs)", "∇inputs = derivative(∇y)"}},
};

// A JSON string. It has no "<", so no name can end the <script> that holds it.
inline std::string string_of(const std::string& text) {
  std::string json = "\"";
  for (const char c : text) {
    if ((c & 0xE0) == 0 || c == '"' || c == '\\' || c == '<') {
      json += {'\\', 'u', '0', '0', "01234567"[c >> 4], "0123456789abcdef"[c & 15]};
    } else {
      json += c;
    }
  }
  return json + '"';
}

inline std::string number_of(double x) {
  std::ostringstream text;
  text << '"' << (std::isnan(x) ? std::abs(x) : x) << '"';
  return text.str();
}

template <class Items, class Write>
std::string list_of(const Items& items, const Write& write) {
  std::string json;
  for (const auto& item : items) json += (json.empty() ? "" : ",") + write(item);
  return '[' + json + ']';
}

struct Numbers {
  template <class T>
  explicit Numbers(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      all = {value};
    } else {
      shape = value.shape;
      for (const float x : values(value)) all.push_back(x);
    }
  }

  // One letter for each cell: "a" to "z" above zero, and capitals below.
  std::string heat_map(double farthest) const {
    const size_t columns = shape.back(), rows = all.size() / columns;
    const size_t height = std::min<size_t>(rows, 48), width = std::min<size_t>(columns, 48);
    std::vector<double> cells(height * width);
    for (size_t i = 0; i < all.size(); ++i) {
      double& cell = cells[i / columns * height / rows * width + i % columns * width / columns];
      if (std::isnan(all[i]) || std::abs(all[i]) > std::abs(cell)) cell = all[i];
    }
    std::vector<std::string> lines(height);
    for (size_t i = 0; i < cells.size(); ++i) {
      const double x = cells[i];
      char letter = std::isnan(x) ? '?' : std::isinf(x) ? '!' : '0';
      if (std::isfinite(x) && x != 0)
        letter = static_cast<char>((x > 0 ? 'a' : 'A') + 25 * std::abs(x) / farthest);
      lines[i / width] += letter;
    }
    return list_of(lines, string_of);
  }

  std::string digest() const {
    double squares = 0, farthest = 0;
    int nans = 0, infinities = 0;
    for (const double x : all) {
      squares += x * x;
      nans += std::isnan(x) ? 1 : 0;
      infinities += std::isinf(x) ? 1 : 0;
      if (std::isfinite(x)) farthest = std::max(farthest, std::abs(x));
    }
    return "{\"norm\":" + number_of(std::sqrt(squares)) + ",\"nans\":" + std::to_string(nans) +
           ",\"infinities\":" + std::to_string(infinities) +
           (all.size() <= 64 ? ",\"real\":" + list_of(all, number_of)
                             : ",\"heat\":" + heat_map(farthest)) +
           '}';
  }

  std::vector<int> shape;
  std::vector<double> all;
};

template <class T>
std::string describe(const std::vector<Var<T>>& tape) {
  std::map<Var<T>, size_t> places;
  for (const Var<T>& entry : tape) places.emplace(entry, places.size());
  const auto bytes_of = [](const Var<T>& entry) {
    return Numbers(entry->value).all.size() * (std::is_arithmetic_v<T> ? 8 : 4);
  };
  size_t bytes_in_all = 0;

  const std::string entries = list_of(tape, [&](const Var<T>& entry) {
    std::vector<T> shares;
    if (entry->grad && entry->derivative) shares = entry->derivative(*entry->grad);
    size_t position = 0;
    std::ostringstream json;
    json << R"({"module":"","levels":[],"operation":)" << string_of(entry->operation)
         << ",\"isLeaf\":" << (entry->inputs.empty() ? "true" : "false") << ",\"rule\":"
         << string_of(kRules.contains(entry->operation) ? entry->operation : "other")
         << R"(,"saved":[{"label":"result","bytes":)" << bytes_of(entry)
         << "}],\"inputs\":" << list_of(entry->inputs, [&](const Var<T>& input) {
              std::string text = "{\"output\":0,\"entry\":" + std::to_string(places.at(input));
              if constexpr (requires { fitted(shares[0], input->value); }) {
                if (position < shares.size())
                  shares[position] = fitted(shares[position], input->value);
              }
              if (position < shares.size())
                text += ",\"share\":" + Numbers(shares[position]).digest();
              return text + ",\"position\":" + std::to_string(position++) + '}';
            });
    const Numbers value(entry->value);
    json << R"(,"outputs":[{"name":)" << string_of(entry->name) << R"(,"dtype":")"
         << (std::is_arithmetic_v<T> ? "double" : "float") << R"(","shape":)"
         << list_of(value.shape, [](int size) { return std::to_string(size); })
         << ",\"value\":" << value.digest();
    if (entry->grad) json << ",\"gradient\":" << Numbers(*entry->grad).digest();
    bytes_in_all += bytes_of(entry);
    return json.str() + "}]}";
  });

  std::ostringstream json;
  json << "{\"entries\":" << entries << ",\"savedBytes\":" << bytes_in_all << ",\"rules\":{";
  for (const auto& [name, rule] : kRules) {
    const bool is_elementwise =
        std::string(rule[0]) == "a b" || name == "exp" || name == "log" || name == "relu";
    json << (name.empty() ? "\"other\"" : ',' + string_of(name)) << R"(:{"note":"","inputs":)"
         << string_of(rule[0]) << ",\"forward\":" << string_of(rule[1])
         << ",\"backward\":" << string_of(rule[2])
         << ",\"isElementwise\":" << (is_elementwise ? "true}" : "false}");
  }
  return json.str() + "}}";
}

inline std::string read_part(const std::string& name) {
  const std::string path = TAPE_PAGE_FOLDER "/" + name;
  std::ostringstream text;
  if (!(text << std::ifstream(path).rdbuf())) throw std::runtime_error("cannot read " + path);
  return text.str();
}

// Replaces each `before NAME after` by the file NAME, between `open` and `close`.
inline void insert_parts(std::string& page, const std::string& before, const std::string& after,
                         const std::string& open, const std::string& close) {
  for (size_t at = page.find(before); at != std::string::npos; at = page.find(before, at + 1)) {
    const size_t name = at + before.size(), end = page.find(after, name);
    std::string part = open;
    part.append(read_part(page.substr(name, end - name))).append(close);
    page.replace(at, end + after.size() - at, part);
  }
}

}  // namespace mini::page

namespace mini {

/// Writes one page that steps through the tape. Call it after backward to see the gradients.
template <class T>
void write_page(const Var<T>& root, const std::string& path) {
  std::string text = page::read_part("page.html");
  page::insert_parts(text, R"(<link rel="stylesheet" href=")", "\">", "<style>", "</style>");
  page::insert_parts(text, "<script src=\"", "\">", "<script>", "");
  const std::string mark = "{{tape}}";
  text.replace(text.find(mark), mark.size(), page::describe(tape_of(root)));
  if (!(std::ofstream(path) << text << std::flush))
    throw std::runtime_error("cannot write " + path);
}

}  // namespace mini
