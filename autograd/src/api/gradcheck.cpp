#include <spoolgrad/autograd/backward.h>
#include <spoolgrad/autograd/grad_mode.h>
#include <spoolgrad/autograd/gradcheck.h>

#include <cmath>
#include <complex>
#include <iomanip>
#include <string>

// Both sides of the check are matrices over real numbers: a complex element counts as two.

namespace spoolgrad::autograd {
namespace {

using List = std::vector<Tensor>;

// One real number of one of several tensors.
struct Coordinate {
  size_t tensor;
  int64_t element;
  bool imaginary;

  Scalar step(double size) const {
    return imaginary ? Scalar(std::complex(0.0, size)) : Scalar(size);
  }
};

std::vector<Coordinate> coordinates_of(const List& tensors, bool tracked_only) {
  std::vector<Coordinate> all;
  for (size_t t = 0; t < tensors.size(); ++t) {
    const Tensor& tensor = tensors[t];
    if (!tensor.defined() || isIntegralType(tensor.dtype(), true)) continue;
    if (tracked_only && !tensor.requires_grad()) continue;
    for (int64_t i = 0; i < tensor.numel(); ++i) {
      all.push_back({t, i, false});
      if (tensor.is_complex()) all.push_back({t, i, true});
    }
  }
  return all;
}

// An undefined tensor reads as zeros.
std::vector<double> values_at(const std::vector<Coordinate>& coordinates, const List& tensors) {
  std::vector<std::vector<std::complex<double>>> elements(tensors.size());
  for (size_t t = 0; t < tensors.size(); ++t) {
    if (tensors[t].defined()) elements[t] = tensors[t].to_vector<std::complex<double>>();
  }
  std::vector<double> values;
  for (const auto& [t, element, imaginary] : coordinates) {
    SPOOLGRAD_REQUIRE(t < tensors.size() && (!tensors[t].defined() || element < tensors[t].numel()),
                      "gradcheck", "the shape of output ", t, " changes when an input is nudged");
    const std::complex<double> value = tensors[t].defined() ? elements[t][element] : 0;
    values.push_back(imaginary ? value.imag() : value.real());
  }
  return values;
}

std::string describe(const Coordinate& at, const List& tensors) {
  const IntArrayRef sizes = tensors[at.tensor].sizes();
  std::vector<int64_t> index(sizes.size());
  int64_t rest = at.element;
  for (size_t dim = sizes.size(); dim-- > 0; rest /= sizes[dim]) index[dim] = rest % sizes[dim];
  return str("element ", IntArrayRef(index), at.imaginary ? " (imaginary part)" : "");
}

// Leaves with the values of `inputs`, so that the user's tensors are left alone.
List private_copies(const char* operation, const List& inputs) {
  List copies;
  bool any_tracked = false;
  for (const Tensor& input : inputs) {
    const bool tracked = input.requires_grad();
    SPOOLGRAD_REQUIRE(!tracked || toRealValueType(input.dtype()) == kFloat64, operation, "input ",
                      copies.size(), " is ", input.dtype(),
                      ", too coarse for finite differences; use float64 or complex128");
    copies.push_back(tracked ? input.detach().clone().requires_grad_() : input);
    any_tracked |= tracked;
  }
  SPOOLGRAD_REQUIRE(any_tracked, operation, "no input requires grad, so there is nothing to check");
  return copies;
}

// The gradients of `outputs`, weighted; undefined for an input that is untracked or unused.
List gradients_of(const List& outputs, const List& weights, const List& inputs, bool create_graph) {
  List tracked;
  for (const Tensor& input : inputs) {
    if (input.requires_grad()) tracked.push_back(input);
  }
  const List found = grad(outputs, tracked, weights, true, create_graph, true);
  List all;
  auto next = found.begin();
  for (const Tensor& input : inputs) all.push_back(input.requires_grad() ? *next++ : Tensor());
  return all;
}

// Names input or output number n in a message.
using Namer = std::function<std::string(size_t)>;

bool compare(const char* operation, const ListFunction& function, const List& inputs,
             const GradcheckOptions& options, const Namer& output_name, const Namer& input_name) {
  SPOOLGRAD_REQUIRE(options.eps > 0, operation, "eps is ", options.eps, " but must be positive");
  const List outputs = function(inputs);
  const std::vector<Coordinate> rows = coordinates_of(outputs, false);
  const std::vector<Coordinate> columns = coordinates_of(inputs, true);

  std::vector<std::vector<double>> analytical;
  for (const Coordinate& row : rows) {
    const Tensor& output = outputs[row.tensor];
    const Tensor weights = output.new_zeros(output.sizes());
    weights.view(-1)[row.element] = row.step(1);
    analytical.push_back(values_at(columns, output.requires_grad()
                                                ? gradients_of({output}, {weights}, inputs, false)
                                                : List(inputs.size())));
  }

  const auto nudged = [&](const Coordinate& column, double by) {
    List moved = inputs;
    const Tensor copy = inputs[column.tensor].detach().contiguous().clone();
    copy.view(-1)[column.element].add_(column.step(by));
    moved[column.tensor] = copy.requires_grad_();
    return values_at(rows, function(moved));
  };
  for (size_t c = 0; c < columns.size(); ++c) {
    const std::vector<double> above = nudged(columns[c], options.eps);
    const std::vector<double> below = nudged(columns[c], -options.eps);
    for (size_t r = 0; r < rows.size(); ++r) {
      // An output that stays at the same infinity has not moved.
      const double numerical = above[r] == below[r] ? 0 : (above[r] - below[r]) / (2 * options.eps);
      const double allowed = options.atol + options.rtol * std::abs(numerical);
      if (std::isfinite(numerical) && std::abs(analytical[r][c] - numerical) <= allowed) continue;
      SPOOLGRAD_REQUIRE(!options.raise_exception, operation, "the derivative of ",
                        output_name(rows[r].tensor), ", ", describe(rows[r], outputs), ", by ",
                        input_name(columns[c].tensor), ", ", describe(columns[c], inputs), ", is ",
                        std::setprecision(8), analytical[r][c], " from backward but ", numerical,
                        " from finite differences");
      return false;
    }
  }
  return true;
}

// Fixed and uneven, so that errors do not cancel and no random number is used up.
Tensor uneven_like(const Tensor& output) {
  const Tensor steps = output.new_ones(output.numel(), kFloat64).cumsum(0).view(output.sizes());
  Tensor weights = steps.mul(1.7).sin().mul(0.5).add(0.75);
  if (output.is_complex()) weights = weights.add(steps.cos().mul(std::complex(0.0, 1.0)));
  return weights.requires_grad_();
}

}  // namespace

bool gradcheck(const ListFunction& function, const List& inputs, const GradcheckOptions& options) {
  const AutoGradMode recording(true);
  return compare(
      "gradcheck", function, private_copies("gradcheck", inputs), options,
      [](size_t n) { return str("output ", n); }, [](size_t n) { return str("input ", n); });
}

bool gradgradcheck(const ListFunction& function, const List& inputs,
                   const GradcheckOptions& options) {
  const AutoGradMode recording(true);
  // The gradient is a function of the inputs and of one upstream gradient for each tracked output.
  List arguments = private_copies("gradgradcheck", inputs);
  const List outputs = function(arguments);
  std::vector<size_t> tracked;
  for (size_t n = 0; n < outputs.size(); ++n) {
    if (!outputs[n].requires_grad()) continue;
    tracked.push_back(n);
    arguments.push_back(uneven_like(outputs[n]));
  }
  const size_t count = inputs.size();
  const auto gradient = [&](const List& all) {
    const List own(all.begin(), all.begin() + count);
    const List results = function(own);
    List roots;
    for (const size_t n : tracked) roots.push_back(results.at(n));
    return gradients_of(roots, List(all.begin() + count, all.end()), own, true);
  };
  return compare(
      "gradgradcheck", gradient, arguments, options,
      [](size_t n) { return str("the gradient of input ", n); },
      [&](size_t n) {
        return n < count ? str("input ", n) : str("the gradient of output ", tracked[n - count]);
      });
}

}  // namespace spoolgrad::autograd
