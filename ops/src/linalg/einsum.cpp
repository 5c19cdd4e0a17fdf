#include <spoolgrad/ops/einsum.h>

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/src/layout.h"
#include "ops/src/autocast.h"
#include "ops/src/checks.h"
#include "ops/src/linalg/product.h"

// einsum gives each dimension a label, then multiplies the operands two at a time. Each pair is
// permuted and reshaped into one batched matrix product.

namespace spoolgrad {
namespace {

using detail::Dims;

/// A letter's label is its character code. The dimensions of an ellipsis are -1, -2, ... from the
/// right, so that they line up as in broadcasting.
using Labels = detail::SmallVector<int64_t, 8>;

bool has(const Labels& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

int64_t position_of(const Labels& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) - labels.begin();
}

template <class... Lists>
Labels joined(const Lists&... lists) {
  Labels all;
  (all.append(lists), ...);
  return all;
}

std::string describe(int64_t label) {
  if (label < 0) return str("dimension ", label, " of the ellipsis");
  return str("subscript '", static_cast<char>(label), "'");
}

/// One side's or one operand's part of the equation, such as "b...ij".
struct Subscripts {
  explicit Subscripts(std::string_view text) {
    for (size_t i = 0; i < text.size(); ++i) {
      const char c = text[i];
      if ((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z')) {
        (has_ellipsis ? after : before).push_back(c);
      } else if (text.substr(i, 3) == "...") {
        SPOOLGRAD_REQUIRE(!has_ellipsis, "einsum", "\"", text, "\" has more than one ellipsis");
        has_ellipsis = true;
        i += 2;
      } else {
        SPOOLGRAD_REQUIRE(c == ' ', "einsum", "unexpected '", c, "' in \"", text,
                          "\"; subscripts are letters and \"...\"");
      }
    }
  }

  int64_t letters() const { return static_cast<int64_t>(before.size() + after.size()); }

  Labels labels(int64_t ellipsis_dims) const {
    Labels middle;
    for (int64_t label = -ellipsis_dims; has_ellipsis && label < 0; ++label)
      middle.push_back(label);
    return joined(before, middle, after);
  }

  Labels before, after;
  bool has_ellipsis = false;
};

/// A tensor with a label for each dimension.
struct Term {
  int64_t size(int64_t label) const { return tensor.size(position_of(labels, label)); }

  /// The sizes of these dimensions, and 1 for those that the term lacks.
  Dims sizes(const Labels& wanted) const {
    Dims result;
    for (const int64_t label : wanted) result.push_back(has(labels, label) ? size(label) : 1);
    return result;
  }

  /// The tensor with its dimensions in the order that they have in `order`.
  Tensor arranged(const Labels& order) const {
    Dims dims;
    for (const int64_t label : order) {
      if (has(labels, label)) dims.push_back(position_of(labels, label));
    }
    return std::is_sorted(dims.begin(), dims.end()) ? tensor : tensor.permute(dims);
  }

  Tensor tensor;
  Labels labels;
};
using Terms = detail::SmallVector<Term, 4>;

Terms parse_operands(std::string_view text, TensorList tensors) {
  const size_t named = std::count(text.begin(), text.end(), ',') + 1;
  SPOOLGRAD_REQUIRE(named == tensors.size(), "einsum", "\"", text, "\" names ", named,
                    " operands but ", tensors.size(), " were given");
  Terms terms;
  for (const Tensor& tensor : tensors) {
    detail::common_device("einsum", {tensors[0], tensor});
    const std::string_view part = text.substr(0, text.find(','));
    text.remove_prefix(std::min(part.size() + 1, text.size()));

    const Subscripts subscripts(part);
    const int64_t unnamed = tensor.dim() - subscripts.letters();
    SPOOLGRAD_REQUIRE(subscripts.has_ellipsis ? unnamed >= 0 : unnamed == 0, "einsum", "\"", part,
                      "\" has ", subscripts.letters(), " subscripts but operand ", terms.size(),
                      " is ", tensor.sizes());
    terms.push_back({tensor, subscripts.labels(unnamed)});
  }
  return terms;
}

/// The labels of all terms, with repeats.
Labels all_labels(const Terms& terms) {
  Labels all;
  for (const Term& term : terms) all.append(term.labels);
  return all;
}

Labels parse_output(std::string_view text, const Labels& inputs) {
  int64_t ellipsis_dims = 0;
  for (const int64_t label : inputs) ellipsis_dims = std::max(ellipsis_dims, -label);
  Labels output = Subscripts(text).labels(ellipsis_dims);
  for (const int64_t label : output) {
    SPOOLGRAD_REQUIRE(has(inputs, label), "einsum", describe(label),
                      " is in the output but in no operand");
    SPOOLGRAD_REQUIRE(std::count(output.begin(), output.end(), label) == 1, "einsum",
                      describe(label), " is in the output more than once");
  }
  return output;
}

/// Without "->": the ellipsis, then the letters that appear once, in the order of their codes.
Labels implicit_output(const Labels& inputs) {
  Labels output;
  for (const int64_t label : inputs) {
    const bool once = std::count(inputs.begin(), inputs.end(), label) == 1;
    if (once || (label < 0 && !has(output, label))) output.push_back(label);
  }
  std::sort(output.begin(), output.end());
  return output;
}

/// A label that one operand repeats, as in "ii", means a diagonal.
void take_diagonals(Term& term) {
  for (int64_t dim = 0; dim < term.tensor.dim();) {
    const int64_t label = term.labels[dim];
    const int64_t first = position_of(term.labels, label);
    if (first == dim) {
      ++dim;
      continue;
    }
    SPOOLGRAD_REQUIRE(term.size(label) == term.tensor.size(dim), "einsum", describe(label),
                      " is repeated in one operand with the sizes ", term.size(label), " and ",
                      term.tensor.size(dim), ", which must be equal");
    term.tensor = term.tensor.diagonal(0, first, dim);
    term.labels.erase_at(dim);
    term.labels.erase_at(first);
    term.labels.push_back(label);
    dim = first;
  }
}

/// Drops each dimension of size 1 that another term has larger. The sizes that remain agree.
void broadcast(Term& term, const Terms& terms) {
  for (const Term& other : terms) {
    for (const int64_t label : other.labels) {
      if (!has(term.labels, label) || other.size(label) == 1) continue;
      if (term.size(label) == other.size(label)) continue;
      SPOOLGRAD_REQUIRE(term.size(label) == 1, "einsum", describe(label), " has the sizes ",
                        term.size(label), " and ", other.size(label),
                        "; they must be equal, or one must be 1");
      const int64_t dim = position_of(term.labels, label);
      term.tensor = term.tensor.squeeze(dim);
      term.labels.erase_at(dim);
    }
  }
}

/// Sums over the labels that are not `needed`.
Term summed(const Term& term, const Labels& needed, std::optional<ScalarType> dtype) {
  Dims dims;
  Labels kept;
  for (const int64_t label : term.labels) {
    if (has(needed, label)) {
      kept.push_back(label);
    } else {
      dims.push_back(position_of(term.labels, label));
    }
  }
  return dims.empty() ? term : Term{term.tensor.sum(dims, false, dtype), kept};
}

Tensor in_shape(const Tensor& tensor, IntArrayRef sizes) {
  return tensor.sizes() == sizes ? tensor : tensor.reshape(sizes);
}

/// Multiplies two terms, and sums over the labels that are not `needed` later.
Term contract(const Term& first, const Term& second, const Labels& needed) {
  const Term x = summed(first, joined(needed, second.labels), first.tensor.dtype());
  const Term y = summed(second, joined(needed, first.labels), second.tensor.dtype());

  Labels batch, rows, inner, columns;
  for (const int64_t label : x.labels) {
    if (!has(y.labels, label)) {
      rows.push_back(label);
    } else {
      (has(needed, label) ? batch : inner).push_back(label);
    }
  }
  for (const int64_t label : y.labels) {
    if (!has(x.labels, label)) columns.push_back(label);
  }

  const Labels labels = joined(batch, rows, columns);
  if (inner.empty()) {
    const Tensor left = in_shape(x.arranged(labels), x.sizes(labels));
    return {left.mul(in_shape(y.arranged(labels), y.sizes(labels))), labels};
  }

  const auto as_matrices = [&](const Term& term, const Labels& down, const Labels& across) {
    Dims sizes = term.sizes(batch);
    sizes.push_back(detail::checked_numel("einsum", term.sizes(down)));
    sizes.push_back(detail::checked_numel("einsum", term.sizes(across)));
    return in_shape(term.arranged(joined(batch, down, across)), sizes);
  };
  const Autocast cast{kLower};
  const Tensor result = detail::product("einsum", {}, cast(as_matrices(x, rows, inner)),
                                        cast(as_matrices(y, inner, columns)));
  return {in_shape(result, joined(x.sizes(batch), x.sizes(rows), y.sizes(columns))), labels};
}

/// Takes two terms out of the list, and returns their product.
Term take_product(Terms& terms, int64_t i, int64_t j, const Labels& output) {
  const auto count = static_cast<int64_t>(terms.size());
  SPOOLGRAD_REQUIRE(i != j && std::min(i, j) >= 0 && std::max(i, j) < count, "einsum",
                    "the path has the pair (", i, ", ", j,
                    ") but needs two different positions below ", count);
  const Term first = terms[i];
  const Term second = terms[j];
  terms.erase_at(std::max(i, j));
  terms.erase_at(std::min(i, j));
  return contract(first, second, joined(output, all_labels(terms)));
}

}  // namespace

Tensor einsum(std::string_view equation, TensorList tensors, OptionalIntArrayRef path) {
  // A GPU lowers all operands. The CPU lowers only those of the products.
  if (!tensors.empty() && tensors[0].defined() && tensors[0].is_cuda()) {
    if (const Autocast cast{kLower}) {
      std::vector<Tensor> lowered;
      for (const Tensor& tensor : tensors) lowered.push_back(cast(tensor));
      return einsum(equation, lowered, path);
    }
  }
  const size_t arrow = equation.find("->");
  Terms terms = parse_operands(equation.substr(0, arrow), tensors);
  const Labels output = arrow == std::string_view::npos
                            ? implicit_output(all_labels(terms))
                            : parse_output(equation.substr(arrow + 2), all_labels(terms));
  const size_t products = terms.size() - 1;
  SPOOLGRAD_REQUIRE(path.empty() || path.size() == 2 * products, "einsum", "the path ", path,
                    " must list ", products, " pairs of positions for ", terms.size(), " operands");

  for (Term& term : terms) take_diagonals(term);
  for (Term& term : terms) broadcast(term, terms);
  for (size_t step = 0; step < products; ++step) {
    if (path.empty()) {
      terms.insert_at(0, take_product(terms, 0, 1, output));
    } else {
      terms.push_back(take_product(terms, path[2 * step], path[2 * step + 1], output));
    }
  }
  return summed(terms[0], output, std::nullopt).arranged(output);
}

}  // namespace spoolgrad
