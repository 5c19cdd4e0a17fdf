#include "nn/src/extra/onnx/probes.h"

#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace spoolgrad::detail::onnx {
namespace {

/// Sizes grow until they pass this, or a call would make too many elements.
constexpr int64_t kLargeSize = 4096;
/// Too many is 64 times as many as for the examples, within these bounds.
constexpr double kLeastBudget = 1 << 24, kMostBudget = 1 << 28;

/// The size of each dynamic dimension.
using Point = std::map<std::string, int64_t>;

using Bounds = std::set<std::pair<double, int64_t>>;

/// The slices of a trace that ask for more than there is, as their bounds and those sizes.
Bounds unreached_bounds(const Trace& trace) {
  Bounds found;
  for (const Call& call : trace.calls) {
    if (call.kind != "slice") continue;
    const int64_t size = trace.calls[call.inputs[0]].sizes[call.attributes.number("dim").toLong()];
    for (const char* name : {"start", "end"}) {
      const double bound = std::abs(call.attributes.number(name).toDouble());
      if (size > 0 && bound > static_cast<double>(size)) found.emplace(bound, size);
    }
  }
  return found;
}

/// By how much a trace must still grow until a slice such as [:2048] cuts something off. A slice
/// that is the same at another size is of a fixed dimension.
std::set<double> factors_to_clamp(const Trace& large, const Bounds& elsewhere) {
  std::set<double> factors;
  for (const auto& [bound, size] : unreached_bounds(large)) {
    if (!elsewhere.contains({bound, size})) factors.insert(bound / static_cast<double>(size));
  }
  return factors;
}

class Prober {
 public:
  Prober(const OnnxForward& forward, const std::vector<Tensor>& examples, const DimNames& dims,
         const WeightNames& names)
      : forward_(forward), examples_(examples), dims_(dims), names_(names) {
    for (size_t i = 0; i < examples.size(); ++i) {
      for (int64_t d = 0; d < examples[i].dim(); ++d) {
        const std::string& name = dims[i][d];
        if (name.empty()) continue;
        const int64_t size = examples[i].size(d), known = given_.emplace(name, size).first->second;
        SPOOLGRAD_REQUIRE(size > 0, kExport, "example ", i, " is ", examples[i].sizes(), ", but '",
                          name, "' needs a size above 0");
        SPOOLGRAD_REQUIRE(size == known, kExport, "'", name, "' is both ", known, " and ", size,
                          " in the examples; give dimensions that differ other names");
      }
    }
  }

  Probes run() {
    // A first call may fill a cache.
    trace_at(given_);
    add(given_);
    // With nothing to vary, a second call still shows state that forward keeps.
    if (given_.empty()) add(given_);

    Point smaller = given_, larger = given_;
    int64_t place = 0;
    for (const auto& [name, size] : given_) {
      // Each is varied alone, and then all together, to sizes that differ.
      const std::vector<int64_t> taken = vary(name, size);
      smaller[name] = taken[place % taken.size()];
      larger[name] = taken[(place++ + 1) % taken.size()];
    }
    if (given_.size() > 1) {
      try_to_add(smaller);
      try_to_add(larger);
    }
    return std::move(probes_);
  }

  /// Whether forward takes another size of `name` while the others stay. 1 might only broadcast.
  bool varies_alone(const std::string& name) {
    Point point;
    for (const auto& each : given_) point[each.first] = each.first == name ? 3 : 2;
    return try_to_add(point);
  }

 private:
  /// Returns the other sizes that forward took.
  std::vector<int64_t> vary(const std::string& name, int64_t given) {
    std::vector<int64_t> taken;
    std::set<int64_t> tried{0, given};
    Point point = given_;
    const auto takes = [&](int64_t size) {
      point[name] = size;
      if (tried.insert(size).second && try_to_add(point)) taken.push_back(size);
      return std::ranges::count(taken, size) > 0;
    };
    // Irregular sizes tell apart the ways to round.
    const int64_t small[] = {2, 3, 5, given / 2, given - 1, given + 1, given + 6, given * 3 / 2 + 3,
                             1};
    for (const int64_t size : small) takes(size);
    // Multiples suit a model that halves its input again and again.
    for (const int64_t size : {2 * given, 3 * given}) {
      if (taken.size() < 3) takes(size);
    }
    if (!taken.empty()) grow(given, takes);
    SPOOLGRAD_REQUIRE(
        taken.size() >= 2, kExport, "forward does not take other sizes of '", name, "' than ",
        given, "; say with dynamic_dims which dimensions may vary, or {} for none. ", last_error_);
    return taken;
  }

  /// A limit in the program shows only beyond it, so this goes as far as it can afford to.
  void grow(int64_t given, const std::function<bool(int64_t)>& takes) {
    const double budget = std::clamp(64 * probes_.traces[0].work, kLeastBudget, kMostBudget);
    int64_t size = given;
    size_t largest = 0;
    const auto elsewhere = unreached_bounds(probes_.traces.back());
    const auto grows_to = [&](int64_t next) {
      const size_t count = probes_.traces.size();
      if (!takes(next)) return false;
      size = next;
      if (probes_.traces.size() > count) largest = count;
      return true;
    };
    const auto work_at = [&](double next) {
      return probes_.traces[largest].work * next / static_cast<double>(size);
    };
    while (size <= kLargeSize && work_at(4.0 * static_cast<double>(size)) <= budget) {
      int64_t refused = 4 * size;
      if (grows_to(refused)) continue;
      // Up to the most that forward takes, such as the rows of a table of positions.
      while (refused - size > 1) {
        const int64_t middle = (size + refused) / 2;
        if (!grows_to(middle)) refused = middle;
      }
      return;
    }
    for (const double factor : factors_to_clamp(probes_.traces[largest], elsewhere)) {
      const double next = factor * static_cast<double>(size);
      if (work_at(next) > kMostBudget || next > kMostBudget) return;
      const auto beyond = static_cast<int64_t>(next) + 1;
      for (const int64_t each : {beyond, beyond + beyond / 8 + 1}) takes(each);
    }
  }

  /// A size that forward itself refuses is none that the file must serve.
  bool try_to_add(const Point& point) {
    try {
      add(point);
      return true;
    } catch (const Refusal&) {
      throw;
    } catch (const std::exception& error) {
      const auto* ours = dynamic_cast<const Error*>(&error);
      last_error_ = str("At ", label_of(point), " it said: ", ours ? ours->msg() : error.what());
      return false;
    }
  }

  void add(const Point& point) {
    probes_.traces.push_back(trace_at(point));
    probes_.labels.push_back(label_of(point));
  }

  std::string label_of(const Point& point) const {
    std::string label;
    for (const auto& [name, size] : point)
      label += str(label.empty() ? "" : ", ", name, " = ", size);
    return point.empty() ? str("call ", probes_.labels.size() + 2) : label;
  }

  /// The examples' own slices are repeated, so indices and masks stay valid.
  Trace trace_at(const Point& point) const {
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < examples_.size(); ++i) {
      Tensor input = examples_[i].detach();
      for (int64_t d = 0; d < input.dim(); ++d) {
        if (dims_[i][d].empty()) continue;
        const Tensor positions = arange(point.at(dims_[i][d]), input.options().dtype(kInt64));
        input = input.index_select(d, positions.remainder(input.size(d)));
      }
      inputs.push_back(input.clone(MemoryFormat::Contiguous));
    }
    return trace(forward_, inputs, names_);
  }

  const OnnxForward& forward_;
  const std::vector<Tensor>& examples_;
  const DimNames& dims_;
  const WeightNames& names_;
  Point given_;
  Probes probes_;
  std::string last_error_;
};

}  // namespace

DimNames default_dims(const OnnxForward& forward, const std::vector<Tensor>& examples) {
  DimNames dims;
  std::vector<size_t> batched;
  for (size_t i = 0; i < examples.size(); ++i) {
    dims.emplace_back(examples[i].dim());
    if (dims[i].empty() ||
        (!batched.empty() && examples[i].size(0) != examples[batched[0]].size(0)))
      continue;
    dims[i][0] = "batch";
    batched.push_back(i);
  }
  // Sizes can be equal by chance, and no runtime checks that equal names get equal sizes.
  for (size_t k = batched.size(), sharing = k; k-- > 0 && sharing > 1;) {
    std::string& name = dims[batched[k]][0];
    name = str("batch_", batched[k]);
    if (Prober(forward, examples, dims, {}).varies_alone(name)) {
      --sharing;
    } else {
      name = "batch";
    }
  }
  return dims;
}

Probes trace_at_many_sizes(const OnnxForward& forward, const std::vector<Tensor>& examples,
                           const DimNames& dims, const WeightNames& names) {
  return Prober(forward, examples, dims, names).run();
}

}  // namespace spoolgrad::detail::onnx
