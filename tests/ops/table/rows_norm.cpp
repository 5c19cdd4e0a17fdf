#include "tests/ops/table/families.h"
#include "tests/ops/table/modules.h"

namespace table {
namespace {

// libtorch lacks these two modules, so its answers come from their definitions.
#if __has_include(<spoolgrad/spoolgrad.h>)
using nn::ConditionalInstanceNorm2d;
using nn::RMSNorm;
#else
struct RMSNormImpl : nn::Module {
  explicit RMSNormImpl(const Shape& sizes)
      : weight(register_parameter("weight", torch::ones(sizes))) {}
  Tensor forward(const Tensor& x) { return torch::rms_norm(x, weight.sizes(), weight); }
  Tensor weight;
};
TORCH_MODULE(RMSNorm);

struct ConditionalInstanceNorm2dImpl : nn::Module {
  ConditionalInstanceNorm2dImpl(int64_t channels, int64_t conditions)
      : scale(register_module("scale", nn::Conv2d(conditions, channels, 1))),
        shift(register_module("shift", nn::Conv2d(conditions, channels, 1))) {
    nn::init::ones_(scale->bias);
    nn::init::zeros_(shift->bias);
  }
  Tensor forward(const Tensor& x, const Tensor& condition) {
    return F::instance_norm(x) * scale(condition) + shift(condition);
  }
  nn::Conv2d scale, shift;
};
TORCH_MODULE(ConditionalInstanceNorm2d);
#endif

// Running statistics that are neither 0 nor 1.
Tensor means_for(const Tensor& x) { return torch::linspace(-1, 1, x.size(1), x.options()); }
Tensor variances_for(const Tensor& x) { return torch::linspace(0.5, 2, x.size(1), x.options()); }

// Trains on two batches, and then evaluates. The buffers, which have no gradient, are added in.
template <class Holder>
Tensor trained_and_evaluated(Holder module, const Tensor& x) {
  const Tensor batch = torch::arange(x.numel(), x.options()).sin().view(x.sizes());
  module(batch);
  module(batch * 3 + 1);
  module->eval();
  return module(x) + module->running_mean[0] + module->running_var[1] + module->num_batches_tracked;
}

void add_last_dims_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input row = sample({kM}).optional();
  const Input plane = sample({2, 3}).optional();
  rows.add("layer_norm", {grid, row, row}, CALL(torch::layer_norm(x, {x.size(-1)}, y, z)))
      .only(kFloats);
  rows.add("layer_norm/plain", {sample({2, 5})}, AS_FUNCTION(layer_norm, {5}));
  rows.add("layer_norm/bias_alone", {sample({2, 6}), sample({6}).optional()},
           AS_FUNCTION(layer_norm, {6}, {}, y, 0.1))
      .only("f64");
  rows.add("layer_norm/two_dims", {sample({2, 2, 2, 3}), plane, plane},
           AS_FUNCTION(layer_norm, {2, 3}, y, z))
      .only(kFloats);
  rows.add("layer_norm/long", {sample({kL}), sample({kL}).optional()},
           CALL(torch::layer_norm(x, {x.size(-1)}, y)))
      .only(kFloats);
  rows.add("layer_norm/wrong_shape", {sample({2, 5})}, AS_FUNCTION(layer_norm, {2})).only("f32");
  rows.add("layer_norm/wrong_weight", {sample({2, 5}), sample({4}).optional()},
           AS_FUNCTION(layer_norm, {5}, y))
      .only("f32");
  rows.add("rms_norm", {grid, row}, CALL(torch::rms_norm(x, {x.size(-1)}, y))).only(kFloats);
  rows.add("rms_norm/two_dims", {sample({2, 2, 3})}, AS_FUNCTION(rms_norm, {2, 3}, {}, 0.1))
      .only(kFloats);
  rows.add("rms_norm/default_eps", {sample({2, 3})}, CALL(torch::rms_norm(x * 1e-4, {3})))
      .only(kFloats);
}

void add_channel_rows(Rows& rows) {
  const Input images = sample({kN, 4, kK});
  const Input four = sample({4}).optional();
  const Input columns = sample({kM}).optional();
  rows.add("group_norm", {images, four, four}, AS_FUNCTION(group_norm, 2, y, z)).only(kFloats);
  rows.add("group_norm/plain", {sample({2, 4, 2, 2})}, AS_FUNCTION(group_norm, 1)).only(kFloats);
  rows.add("group_norm/no_positions", {sample({kN, 6}), sample({6}).optional()},
           AS_FUNCTION(group_norm, 2, y))
      .only(kFloats);
  rows.add("group_norm/uneven", {sample({2, 4, 3})}, AS_FUNCTION(group_norm, 3)).only("f32");
  rows.add("instance_norm", {images, four, four},
           AS_FUNCTION(instance_norm, y, z, {}, {}, true, 0.1, 1e-5, false))
      .only(kFloats)
      .differs("n=0", "an empty batch gives an empty result");
  rows.add(
          "instance_norm/evaluation", {sample({2, 4, 3}), four, four},
          AS_FUNCTION(instance_norm, y, z, means_for(x), variances_for(x), false, 0.1, 0.01, false))
      .only(kFloats);
  rows.add("batch_norm", {images, four, four},
           AS_FUNCTION(batch_norm, y, z, {}, {}, true, 0.1, 1e-5, false))
      .only(kFloats);
  rows.add("batch_norm/columns", {sample({kK, kM}), columns, columns},
           AS_FUNCTION(batch_norm, y, z, {}, {}, true, 0.1, 1e-5, false))
      .only(kFloats)
      .differs("m=0", "no channels give an empty result");
  rows.add("batch_norm/evaluation", {sample({5, 4, 2}), four, four},
           AS_FUNCTION(batch_norm, y, z, means_for(x), variances_for(x), false, 0.1, 0.01, false))
      .only(kFloats);
  rows.add("batch_norm/no_statistics", {sample({2, 4})},
           AS_FUNCTION(batch_norm, {}, {}, {}, {}, false, 0.1, 1e-5, false))
      .only("f32");
}

void add_vector_rows(Rows& rows) {
  const Input grid = sample({kN, kM});
  const Input with_zeros = values({2, 2}, {0, 0, 3, 4});
  rows.add("cosine_similarity", {grid, grid}, AS_FUNCTION(cosine_similarity, y)).only(kReals);
  rows.add("cosine_similarity/broadcast", {sample({3, 1, 4}), sample({2, 4})},
           CALL(F::cosine_similarity(x, y, F::CosineSimilarityFuncOptions().dim(-1))))
      .only(kFloats);
  rows.add("cosine_similarity/zero", {with_zeros, sample({2, 2})},
           AS_FUNCTION(cosine_similarity, y, 1, 0.5))
      .only("f64");
  rows.add("normalize", {grid}, CALL(F::normalize(x))).only(kInexact);
  rows.add("normalize/sum", {sample({3, 4})},
           CALL(F::normalize(x, F::NormalizeFuncOptions().p(1).dim(0))))
      .only(kFloats);
  rows.add("normalize/zero", {with_zeros},
           CALL(F::normalize(x, F::NormalizeFuncOptions().eps(0.5))))
      .only("f64");
  rows.add("pairwise_distance", {sample({kN, 4}), sample({4})}, AS_FUNCTION(pairwise_distance, y))
      .only(kFloats);
  rows.add("cdist", {sample({2, 3, 4}), sample({2, 4})}, AS_FUNCTION(cdist, y)).only(kFloats);
  rows.add("cdist/cubes", {sample({3, 4}), sample({2, 4})}, AS_FUNCTION(cdist, y, 3)).only("f64");
  rows.add("cdist/itself", {sample({3, 4})}, AS_FUNCTION(cdist, x)).only("f64").not_smooth();
}

void add_norm_module_rows(Rows& rows) {
  const auto add = [&](const char* name, Sizes shape, Call call) {
    rows.add(name, {sample(shape), nudges()}, call).only(kFloats);
  };
  using Batch = nn::BatchNormOptions;
  using Instance = nn::InstanceNormOptions;
  add("LayerNorm", {2, 2, 3},
      CALL(MODULE(nn::LayerNorm(nn::LayerNormOptions({2, 3}).eps(0.1)))(x)));
  add("RMSNorm", {2, 2, 3}, CALL(MODULE(RMSNorm(Shape{2, 3}))(x)));
  rows.add("ConditionalInstanceNorm2d", {sample({2, 2, 2, 2}), nudges(), sample({2, 3, 1, 1})},
           CALL(MODULE(ConditionalInstanceNorm2d(2, 3))(x, z)))
      .only(kFloats);
  add("GroupNorm", {2, 4, 3}, CALL(MODULE(nn::GroupNorm(2, 4))(x)));
  add("BatchNorm1d", {4, 3}, CALL(MODULE(nn::BatchNorm1d(3))(x)));
  add("BatchNorm1d/sequence", {2, 3, 2}, CALL(MODULE(nn::BatchNorm1d(Batch(3).eps(0.1)))(x)));
  add("BatchNorm2d", {2, 2, 2, 3}, CALL(MODULE(nn::BatchNorm2d(2))(x)));
  add("BatchNorm3d", {2, 2, 2, 1, 2}, CALL(MODULE(nn::BatchNorm3d(2))(x)));
  add("BatchNorm1d/running", {4, 3}, CALL(trained_and_evaluated(MODULE(nn::BatchNorm1d(3)), x)));
  add("BatchNorm2d/cumulative", {2, 2, 2, 3},
      CALL(trained_and_evaluated(MODULE(nn::BatchNorm2d(Batch(2).momentum(std::nullopt))), x)));
  add("BatchNorm2d/unbatched", {2, 2, 3}, CALL(MODULE(nn::BatchNorm2d(2))(x)));
  add("BatchNorm1d/one_sample", {1, 3}, CALL(MODULE(nn::BatchNorm1d(3))(x)));
  rows.add("InstanceNorm1d", {sample({2, 2, 5})}, CALL(nn::InstanceNorm1d(2)(x))).only(kFloats);
  add("InstanceNorm2d", {2, 2, 2, 3},
      CALL(MODULE(nn::InstanceNorm2d(Instance(2).affine(true)))(x)));
  add("InstanceNorm2d/unbatched", {2, 2, 3},
      CALL(MODULE(nn::InstanceNorm2d(Instance(2).affine(true)))(x)));
  add("InstanceNorm3d", {1, 2, 2, 2, 2},
      CALL(MODULE(nn::InstanceNorm3d(Instance(2).affine(true)))(x)));
  add("InstanceNorm1d/running", {3, 2, 4},
      CALL(trained_and_evaluated(
          MODULE(
              nn::InstanceNorm1d(Instance(2).affine(true).track_running_stats(true).momentum(0.3))),
          x)));
}

}  // namespace

void add_norm_rows(Rows& rows) {
  add_last_dims_rows(rows);
  add_channel_rows(rows);
  add_vector_rows(rows);
  add_norm_module_rows(rows);
}

}  // namespace table
