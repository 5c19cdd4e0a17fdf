#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <protozero/pbf_reader.hpp>
#include <thread>

#include "tests/support/expect.h"
#include "tests/support/system.h"
#include "tests/support/temp_folder.h"

// What a file holds, and what export refuses. That files compute the right values is for
// scripts/check-onnx to show.

namespace spoolgrad {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::IsSupersetOf;
using Texts = std::vector<std::string>;

/// The fields at the end of a path of field numbers, as bytes or in decimal. 0 stands for any.
Texts fields_at(const std::string& message, IntArrayRef path) {
  Texts found{message};
  for (const int64_t number : path) {
    Texts inner;
    for (const std::string& each : found) {
      for (protozero::pbf_reader reader(each); reader.next();) {
        if (number != 0 && reader.tag() != number) {
          reader.skip();
        } else if (reader.wire_type() == protozero::pbf_wire_type::varint) {
          inner.push_back(str(reader.get_int64()));
        } else {
          inner.push_back(reader.get_string());
        }
      }
    }
    found = inner;
  }
  return found;
}

class Export : public testing::Test {
 protected:
  std::string bytes() const { return folder.read("model.onnx"); }
  Texts operators() const { return fields_at(bytes(), {7, 1, 4}); }
  Texts weights() const { return fields_at(bytes(), {7, 5, 8}); }
  Texts inputs() const { return ports(11); }
  Texts outputs() const { return ports(12); }

  template <class Function>
  void export_of(Function function, const Tensor& example = ones({4, 3})) {
    export_onnx(function, {example}, path);
  }

  const test::TempFolder folder;
  const std::string path = folder / "model.onnx";

 private:
  /// Each as "name batch 3".
  Texts ports(int64_t field) const {
    Texts all;
    for (const std::string& port : fields_at(bytes(), {7, field})) {
      all.push_back(fields_at(port, {1})[0]);
      for (const std::string& dim : fields_at(port, {2, 1, 2, 1, 0})) all.back() += " " + dim;
    }
    return all;
  }
};

TEST_F(Export, WritesPlainLayersAndNamedWeights) {
  nn::Sequential model{nn::Linear(3, 5), nn::ReLU(), nn::Dropout(), nn::Linear(5, 2)};
  model->eval();
  export_onnx(model, {ones({1, 3})}, path);
  EXPECT_THAT(operators(), ElementsAre("Gemm", "Relu", "Gemm", "Identity"));
  EXPECT_THAT(weights(), ElementsAre("0.weight", "0.bias", "3.weight", "3.bias"));
  EXPECT_THAT(inputs(), ElementsAre("input batch 3"));
  EXPECT_THAT(outputs(), ElementsAre("output batch 2"));
  std::string stored = fields_at(bytes(), {7, 5, 9})[0];
  EXPECT_SAME_BITS(from_blob(stored.data(), {5, 3}), model->state_dict()["0.weight"]);

  export_of([&](const Tensor& x) { return model(x); });
  EXPECT_THAT(weights(), IsSupersetOf({"0.weight", "3.bias"}));
}

TEST_F(Export, FollowsTheOptions) {
  const auto forward = [](const Tensor& x, const Tensor& y) {
    return std::tuple(x.view({x.size(0) * x.size(1), 2}), x.sum(2) * y);
  };
  const std::vector<Tensor> examples{ones({3, 3, 2}), ones({3})};
  OnnxOptions options;
  options.input_names({"x", "y"}).output_names({"flat", "sums"});
  export_onnx(forward, examples, path, options.dynamic_dims({{"batch", "time"}, {"time"}}));
  EXPECT_THAT(inputs(), ElementsAre("x batch time 2", "y time"));
  EXPECT_THAT(outputs(), ElementsAre("flat flat_size_0 2", "sums batch time"));
  export_onnx(forward, examples, path, options.dynamic_dims({}));
  EXPECT_THAT(outputs(), ElementsAre("flat 9 2", "sums 3 3"));

  EXPECT_ERROR(export_onnx(forward, examples, path, options.output_names({"x", "z"})), "twice");
  EXPECT_ERROR(export_onnx(forward, examples, path, options.input_names({"x"})), "1 names for 2");
  EXPECT_ERROR(export_onnx(forward, {examples[0]}, path), "with 1 tensor");
  EXPECT_ERROR(export_onnx(forward, examples, path, OnnxOptions().dynamic_dims({{"a"}})), "lists");
}

TEST_F(Export, KeepsBothResultsOfAPooling) {
  export_of([](const Tensor& x) { return max_pool2d_with_indices(x, 2); }, ones({2, 1, 4, 4}));
  EXPECT_THAT(outputs(), ElementsAre("output_0 batch 1 2 2", "output_1 batch 1 2 2"));
}

TEST_F(Export, KeepsASqueezedBatch) {
  export_of([](const Tensor& x) { return x.sum(1, true).squeeze().sigmoid(); });
  EXPECT_THAT(outputs(), ElementsAre("output batch"));
  EXPECT_ERROR(export_of([](const Tensor& x) { return x.t().squeeze(1); }), "fewer dimensions");
}

TEST_F(Export, RefusesWhatAFileCannotRepeat) {
  export_of([](const Tensor& x) { return x.exp(); });
  const std::string before = bytes();

  nn::Sequential model{nn::Linear(3, 3), nn::Dropout()};
  EXPECT_ERROR(export_of(model), "training mode", "eval()");
  EXPECT_ERROR(export_of([&](const Tensor& x) { return model(x); }), "training mode");
  EXPECT_ERROR(export_of([](const Tensor& x) { return x * x.sum().item<float>(); }), "item",
               "host");
  EXPECT_ERROR(export_of([](const Tensor& x) { return x.index({x > 0}); }), "host");
  EXPECT_ERROR(export_of([](const Tensor& x) { return x + randn_like(x); }), "cannot be exported");
  EXPECT_ERROR(export_of([](const Tensor& x) { return x.cumprod(1); }), "cumprod");
  EXPECT_ERROR(export_of([](const Tensor& x) { return x.tan(); }, ones({2}, kFloat64)), "float32");
  EXPECT_ERROR(export_of([](const Tensor& x) { return x.size(0) > 100 ? x.sin() : x.cos(); }),
               "other things at batch");
  EXPECT_ERROR(export_of([](const Tensor& x) { return x * (x.size(0) * x.size(0) % 7); }),
               "formula");
  EXPECT_ERROR(export_of([](const Tensor& x) { return x.view({4, 3}); }), "dynamic_dims");
  int calls = 0;
  EXPECT_ERROR(export_of([&](const Tensor& x) { return x + ++calls; }), "formula");

  const Tensor total = zeros({3});
  EXPECT_ERROR(export_of([&](const Tensor& x) { return total.add_(x.sum(0)); }), "no state");
  EXPECT_SAME_BITS(total, zeros({3}));
  EXPECT_EQ(bytes(), before);
}

TEST_F(Export, FindsABranchNearTheModelsOwnLimit) {
  const auto forward = [](const Tensor& x) {
    SPOOLGRAD_CHECK(x.size(0) <= 100, "too long");
    return x.size(0) > 99 ? x.sin() : x.cos();
  };
  EXPECT_ERROR(export_of(forward), "other things at batch = 100");
}

TEST_F(Export, RefusesWritesThatItCannotSee) {
  SKIP_WITHOUT_THREADS();
  const auto on_a_thread = [](const Tensor& x) {
    Tensor y = x.clone().add_(1);
    std::thread([&] { y.relu_(); }).join();
    return y;
  };
  EXPECT_ERROR(export_of(on_a_thread), "another thread");
  const auto through_a_pointer = [](const Tensor& x) {
    float number = 1;
    const Tensor y = from_blob(&number, {1}), z = x * y;
    number = 2;
    return z + y;
  };
  EXPECT_ERROR(export_of(through_a_pointer), "through a pointer");
}

TEST_F(Export, KeepsNestedOutputsAndSeparatesFreeBatches) {
  const auto forward = [](const Tensor& x, const Tensor& y, const Tensor& z) {
    return std::tuple(x + z, std::vector{std::pair(x.mm(y.t()), y)});
  };
  export_onnx(forward, {ones({1, 3}), ones({1, 3}), ones({1, 3})}, path);
  EXPECT_THAT(outputs(),
              ElementsAre("output_0 batch 3", "output_1 batch batch_1", "output_2 batch_1 3"));
}

TEST_F(Export, LeavesTheExamplesAlone) {
  const Tensor example = ones({2, 3});
  export_of([](const Tensor& x) { return x.mul_(2); }, example);
  EXPECT_SAME_BITS(example, ones({2, 3}));
  EXPECT_THAT(operators(), Contains("Mul"));
  export_of([](const Tensor& x) { return x.t_(); }, example);
  EXPECT_SAME_BITS(example, ones({2, 3}));
  EXPECT_THAT(operators(), Contains("Transpose"));
}

}  // namespace
}  // namespace spoolgrad
