#include "nn/src/extra/onnx/probes.h"

#include <spoolgrad/ops/creation.h>

#include <set>

namespace spoolgrad::detail::onnx {
namespace {

/// Sizes grow until they pass the first, or until a call has made as many elements as the second.
constexpr int64_t kLargeSize = 1024;
constexpr double kHeavyWork = 1 << 22;

/// The size of each dynamic dimension.
using Point = std::map<std::string, int64_t>;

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

 private:
  /// Returns the other sizes that forward took.
  std::vector<int64_t> vary(const std::string& name, int64_t given) {
    std::vector<int64_t> taken;
    std::set<int64_t> tried{0, given};
    Point point = given_;
    const auto takes = [&](int64_t size) {
      point[name] = size;
      if (!tried.insert(size).second || !try_to_add(point)) return false;
      taken.push_back(size);
      return true;
    };
    for (const int64_t size :
         std::initializer_list<int64_t>{2, 3, 5, given / 2, given - 1, given + 1, 1})
      takes(size);
    // Multiples suit a model that halves its input again and again.
    for (const int64_t size : {2 * given, 3 * given}) {
      if (taken.size() < 3) takes(size);
    }
    // A limit in the program shows only beyond it.
    double work = probes_.traces[0].work;
    for (int64_t size = 4 * std::max<int64_t>(given, 2);
         size < 4 * kLargeSize && work < kHeavyWork && takes(size); size *= 4) {
      work = probes_.traces.back().work;
    }
    SPOOLGRAD_REQUIRE(
        taken.size() >= 2, kExport, "forward does not take other sizes of '", name, "' than ",
        given, "; say with dynamic_dims which dimensions may vary, or {} for none. ", last_error_);
    return taken;
  }

  /// A size that forward itself refuses is none that the file must serve.
  bool try_to_add(const Point& point) {
    try {
      add(point);
      return true;
    } catch (const Refusal&) {
      throw;
    } catch (const std::exception& error) {
      last_error_ = str("At ", label_of(point), " it said: ", error.what());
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

Probes trace_at_many_sizes(const OnnxForward& forward, const std::vector<Tensor>& examples,
                           const DimNames& dims, const WeightNames& names) {
  return Prober(forward, examples, dims, names).run();
}

}  // namespace spoolgrad::detail::onnx
