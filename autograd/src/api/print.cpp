#include <spoolgrad/autograd/node.h>
#include <spoolgrad/core/print.h>
#include <spoolgrad/core/tensor.h>

#include <algorithm>
#include <mutex>
#include <ostream>
#include <string>
#include <string_view>
#include <vector>

#include "autograd/src/api/number_format.h"
#include "core/src/dtypes.h"
#include "core/src/launch.h"

// Printing in Python's layout, in three steps: read the elements that will be shown, give them all
// one format, and arrange them in brackets.

namespace spoolgrad {

namespace {

constexpr std::string_view kOpening = "tensor(";
constexpr int64_t kIndent = kOpening.size();

/// A double has no digit further than this behind the point.
constexpr int kMaxPrecision = 1074;

std::mutex options_mutex;
PrintOptions current_options;

/// The elements of a tensor that is not empty, in nested brackets.
class Brackets {
 public:
  Brackets(const Tensor& tensor, const PrintOptions& options)
      : tensor_(tensor), options_(options), summarised_(tensor.numel() > options.threshold) {
    read(detail::host_access("print", tensor), 0);
    format();
    arrange(0);
  }

  const std::string& text() const { return text_; }

 private:
  /// Stands among the positions of a dimension for those that are left out.
  static constexpr int64_t kGap = -1;

  std::vector<int64_t> positions_shown(int64_t dim) const {
    const int64_t size = tensor_.size(dim);
    const int64_t edge = options_.edge_items;
    const bool has_gap = summarised_ && size - edge > edge;
    std::vector<int64_t> positions;
    for (int64_t i = 0; i < (has_gap ? edge : size); ++i) positions.push_back(i);
    if (!has_gap) return positions;
    positions.push_back(kGap);
    for (int64_t i = size - edge; i < size; ++i) positions.push_back(i);
    return positions;
  }

  void read(const std::byte* address, int64_t dim) {
    if (dim < tensor_.dim()) {
      for (const int64_t i : positions_shown(dim)) {
        if (i != kGap) read(address + i * tensor_.stride(dim) * tensor_.element_size(), dim + 1);
      }
      return;
    }
    const Scalar number = detail::from_element(address, tensor_.dtype());
    if (number.isComplex()) {
      reals_.emplace_back(number.toComplexDouble().real());
      imaginaries_.emplace_back(number.toComplexDouble().imag());
    } else {
      reals_.push_back(number);
    }
  }

  void format() {
    const detail::NumberFormat real_format(reals_, options_);
    for (const Scalar& number : reals_) cells_.push_back(real_format.padded(number));
    cell_width_ = real_format.width();
    if (!tensor_.is_complex()) return;

    const detail::NumberFormat imaginary_format(imaginaries_, options_);
    for (size_t i = 0; i < cells_.size(); ++i) {
      const std::string part = imaginary_format.plain(imaginaries_[i]);
      cells_[i] += (part.front() == '-' ? "" : "+") + part + 'j';
    }
    cell_width_ += imaginary_format.width() + 1;
  }

  void arrange(int64_t dim) {
    if (dim == tensor_.dim()) {
      text_ += cells_[next_cell_++];
      return;
    }
    // A row wraps when it is full. Each further dimension gets one more line between its items.
    const int64_t inner_dims = tensor_.dim() - 1 - dim;
    const int64_t fitting = (options_.line_width - kIndent - dim) / (cell_width_ + 2);
    const int64_t per_line = inner_dims == 0 ? std::max<int64_t>(fitting, 1) : 1;
    const std::string new_line = ',' + std::string(std::max<int64_t>(inner_dims, 1), '\n') +
                                 std::string(kIndent + dim + 1, ' ');
    text_ += '[';
    int64_t written = 0;
    for (const int64_t position : positions_shown(dim)) {
      if (written > 0) text_ += written % per_line == 0 ? new_line : ", ";
      if (position != kGap) {
        arrange(dim + 1);
      } else {
        text_ += inner_dims == 0 && written > 0 ? " ..." : "...";
      }
      ++written;
    }
    text_ += ']';
  }

  const Tensor& tensor_;
  const PrintOptions& options_;
  bool summarised_;
  std::vector<Scalar> reals_;
  std::vector<Scalar> imaginaries_;
  std::vector<std::string> cells_;
  int64_t cell_width_ = 0;
  size_t next_cell_ = 0;
  std::string text_;
};

/// The suffixes, such as the dtype and grad_fn.
std::vector<std::string> notes_on(const Tensor& tensor, const PrintOptions& options) {
  std::vector<std::string> notes;
  if (!tensor.is_cpu()) notes.push_back(str("device='", tensor.device(), "'"));

  const bool empty = tensor.numel() == 0;
  if (empty ? tensor.dim() != 1 : options.edge_items == 0) {
    const std::string list = str(tensor.sizes());
    notes.push_back("size=(" + list.substr(1, list.size() - 2) + (tensor.dim() == 1 ? ",)" : ")"));
  }

  const ScalarType dtype = tensor.dtype();
  const bool evident = dtype == kBool || dtype == kInt64 || dtype == get_default_complex_dtype();
  if (dtype != get_default_dtype() && (empty || !evident)) notes.push_back(str("dtype=", dtype));

  if (!tensor.is_leaf()) {
    notes.push_back("grad_fn=<" + tensor.grad_fn()->name() + '>');
  } else if (tensor.requires_grad()) {
    notes.emplace_back("requires_grad=True");
  }
  return notes;
}

std::string describe(const Tensor& tensor, const PrintOptions& options) {
  std::string text(kOpening);
  if (!tensor.defined()) return text + "undefined)";
  if (tensor.is_cuda() && tensor.numel() != 0) detail::note_host_access("print");
  text += tensor.numel() == 0 ? "[]" : Brackets(tensor.detach().cpu(), options).text();

  // PyTorch counts this first line as two characters longer than it is.
  auto column = static_cast<int64_t>(text.size() - text.rfind('\n') + 1);
  for (const std::string& note : notes_on(tensor, options)) {
    const bool fits = column + 2 + std::ssize(note) <= options.line_width;
    text += (fits ? ", " : ",\n" + std::string(kIndent, ' ')) + note;
    column = (fits ? column + 2 : kIndent) + std::ssize(note);
  }
  return text + ')';
}

}  // namespace

void set_print_options(const PrintOptions& options) {
  SPOOLGRAD_REQUIRE(options.precision >= 0 && options.precision <= kMaxPrecision,
                    "set_print_options", "precision is ", options.precision,
                    " but must lie in [0, ", kMaxPrecision, "]");
  SPOOLGRAD_REQUIRE(options.threshold >= 0 && options.edge_items >= 0 && options.line_width >= 0,
                    "set_print_options", "threshold (", options.threshold, "), edge_items (",
                    options.edge_items, ") and line_width (", options.line_width,
                    ") must not be negative");
  const std::lock_guard lock(options_mutex);
  current_options = options;
}

PrintOptions get_print_options() {
  const std::lock_guard lock(options_mutex);
  return current_options;
}

std::ostream& operator<<(std::ostream& out, const Tensor& tensor) {
  const std::string text = describe(tensor, get_print_options());
  out.width(0);
  return out << text;
}

}  // namespace spoolgrad
