#include "arrays.h"

namespace mini::checks {
namespace {

std::string layout_of(const Array& a) {
  return text("an array ", show(a.shape), " with the strides ", show(a.strides), " and the offset ",
              a.offset);
}

void check_reading(const Array& a) {
  const std::vector<Shape> indices = indices_of(a.shape);
  const std::vector<int> found = positions(a);
  require(found.size() == indices.size(), "For ", layout_of(a), ", there should be ",
          indices.size(), " positions, not ", found.size(), '.');
  for (size_t i = 0; i < indices.size(); ++i) {
    const auto wanted = &element(a, indices[i]) - a.data();
    require(&a.at(indices[i]) == a.data() + wanted, "For ", layout_of(a), ", at(", show(indices[i]),
            ") should be data()[", wanted, "].\ndata() includes the offset already.");
    require(found[i] == wanted, "For ", layout_of(a), ", position ", i, " should be ", wanted,
            ", not ", found[i],
            ".\nThe last index moves fastest, and data() includes the offset already.");
  }
}

void check_array() {
  part("row_major_strides");
  for (int rank = 0; rank <= 4; ++rank) {
    const Shape shape = random_shape(rank);
    const std::vector<int> strides = row_major_strides(shape);
    require(strides.size() == shape.size(), "There should be a stride for each dimension of ",
            show(shape), '.');
    int place = 0;
    for (const Shape& index : indices_of(shape)) {
      require(
          std::inner_product(index.begin(), index.end(), strides.begin(), 0) == place++,
          show(strides), " are not the strides of ", show(shape),
          ".\nThe last is 1. Each other one steps over a whole block of the dimensions after it.");
    }
  }

  part("at and positions");
  for (int rank = 0; rank <= 4; ++rank) check_reading(strided(random_shape(rank)));
  check_reading(strided({2, 0, 3}));

  const char* no_copy =
      " should share the storage. Change only the shape, the strides and the offset.";
  part("transpose");
  for (int round = 0; round < 10; ++round) {
    const Array a = strided({2, 3, whole(4, 5)});
    const int first = whole(0, 2), second = (first + whole(1, 2)) % 3;
    const auto swapped = [&](Shape index) {
      std::swap(index[first], index[second]);
      return index;
    };
    const Array view = transpose(a, first, second);
    require(view.storage == a.storage, "A transpose", no_copy);
    require_array(
        "The transpose of " + layout_of(a), view, swapped(a.shape),
        [&](const Shape& at) { return element(a, swapped(at)); },
        "Sizes and strides move together.");
  }

  part("slice");
  for (int round = 0; round < 10; ++round) {
    const Array a = strided({5, 6, 7});
    const int dim = whole(0, 2), start = whole(1, 2), stop = whole(3, 5);
    Shape shape = a.shape;
    shape[dim] = stop - start;
    const Array view = slice(a, dim, start, stop);
    require(view.storage == a.storage, "A slice", no_copy);
    const auto wanted = [&](Shape at) {
      at[dim] += start;
      return element(a, at);
    };
    require_array(
        text("The slice from ", start, " to ", stop, " along ", dim, " of ", layout_of(a)), view,
        shape, wanted, "Add to the offset that the array has.");
  }

  part("contiguous");
  const Array a = strided(random_shape(3)), copy = contiguous(a);
  require(copy.strides == row_major_strides(a.shape), "The result should have row-major strides.");
  require_same("The copy", copy, a);
  require(contiguous(copy).storage == copy.storage,
          "An array that is row-major already should not be copied.");
}

const Check kArray(3, check_array);

}  // namespace
}  // namespace mini::checks
