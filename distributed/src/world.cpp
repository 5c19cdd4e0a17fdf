#include <spoolgrad/distributed/world.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "core/src/dtypes.h"
#include "distributed/src/agreement.h"
#include "distributed/src/bucket.h"
#include "distributed/src/communicator.h"

namespace spoolgrad::distributed {
namespace {

using detail::mpi::Agreement;
using detail::mpi::Bucket;
using detail::mpi::Communicator;
using detail::mpi::fill_buckets;

using NamedTensors = std::vector<std::pair<std::string, Tensor>>;

NamedTensors numbered(const char* kind, TensorList tensors) {
  NamedTensors named;
  for (const Tensor& tensor : tensors)
    named.emplace_back(kind + std::to_string(named.size()), tensor);
  return named;
}

/// Adds the tensors to the agreement, and returns them. A tied tensor is returned once.
std::vector<Tensor> agree_on_distinct(Agreement& agreement, const NamedTensors& tensors) {
  std::vector<Tensor> distinct;
  std::unordered_map<const void*, const std::string*> names;
  for (const auto& [name, tensor] : tensors) {
    const auto [first, is_new] = names.try_emplace(tensor.unsafeGetTensorImpl(), &name);
    if (is_new) {
      agreement.on(name, tensor);
      distinct.push_back(tensor);
    } else {
      agreement.on(str(name, " tied to ", *first->second));
    }
  }
  return distinct;
}

void broadcast_named(const Communicator& ranks, const NamedTensors& tensors, int root) {
  SPOOLGRAD_REQUIRE(root >= 0 && root < ranks.size(), "broadcast", "the root is ", root,
                    ", but the ranks are 0 to ", ranks.size() - 1);
  Agreement agreement(ranks, "broadcast");
  const std::vector<Tensor> distinct = agree_on_distinct(agreement, tensors);
  agreement.on(str("the root ", root)).reach();
  for (const Bucket& bucket : fill_buckets(distinct, World::kBucketBytes)) {
    const Tensor row = bucket.pack(bucket.tensors.front().dtype());
    ranks.broadcast(row, root);
    if (ranks.rank() != root) bucket.unpack(row);
  }
}

/// Overwrites each tensor with the sum over the ranks of `share` times it.
void add_up(const Communicator& ranks, TensorList tensors, double share, int64_t bucket_bytes) {
  for (const Bucket& bucket : fill_buckets(tensors, bucket_bytes)) {
    const Tensor row = bucket.pack(detail::compute_dtype(bucket.tensors.front().dtype()));
    if (share == 0) {
      row.zero_();  // the mean of no rows is NaN, and so is 0 times that
    } else if (share != 1) {
      row.mul_(share);
    }
    ranks.sum(row);
    bucket.unpack(row);
  }
}

std::vector<double> totals_of(const Communicator& ranks, const std::vector<double>& numbers) {
  const Tensor row = tensor(numbers, kFloat64);
  ranks.sum(row);
  return row.to_vector<double>();
}

void check_weight(const char* operation, double weight) {
  SPOOLGRAD_REQUIRE(weight >= 0 && std::isfinite(weight), operation, "the weight is ", weight,
                    ", but must be 0 or more, and finite");
}

double share_of(const char* operation, double weight, double total) {
  SPOOLGRAD_REQUIRE(total > 0 && std::isfinite(total), operation, "the ranks' weights add up to ",
                    total, ", so there is no mean");
  return weight / total;
}

Tensor detached_copy(const Tensor& value, ScalarType dtype) {
  return value.detach().to(dtype, /*non_blocking=*/false, /*copy=*/true);
}

void check_gradient(const std::string& name, const Tensor& parameter) {
  const Tensor& grad = parameter.grad();
  if (!grad.defined()) return;
  SPOOLGRAD_REQUIRE(!grad.requires_grad(), "average_gradients", "the gradient of ", name,
                    " has a history, which cannot cross ranks; call backward without create_graph");
  SPOOLGRAD_REQUIRE(grad.is_same_size(parameter) && grad.dtype() == parameter.dtype(),
                    "average_gradients", name, " is ", parameter.dtype(), ' ', parameter.sizes(),
                    ", but its gradient is ", grad.dtype(), ' ', grad.sizes());
}

/// Gives each parameter a gradient whose elements are its own. Backward does too, but one that
/// the program has assigned may be expanded, or be another's as well.
std::vector<Tensor> writable_gradients(const std::vector<Tensor>& parameters) {
  std::vector<Tensor> gradients;
  std::unordered_set<const void*> taken;
  for (const Tensor& parameter : parameters) {
    Tensor& grad = parameter.mutable_grad();
    if (!grad.defined()) {
      grad = zeros(parameter.sizes(), parameter.options());
    } else if (!grad.is_contiguous()) {
      grad = grad.contiguous();
    } else if (!taken.insert(grad.const_data_ptr()).second) {
      grad = grad.clone();
    }
    gradients.push_back(grad);
  }
  return gradients;
}

}  // namespace

int World::size() const { return ranks_.size(); }
int World::rank() const { return ranks_.rank(); }
int World::local_rank() const { return ranks_.local_rank(); }

Tensor World::shard(const Tensor& batch) const {
  SPOOLGRAD_REQUIRE(batch.defined() && batch.dim() > 0, "shard",
                    "the tensor has no rows, because it is undefined or has no dimension");
  const int64_t each = batch.size(0) / size(), left_over = batch.size(0) % size();
  const int64_t start = each * rank() + std::min<int64_t>(rank(), left_over);
  return batch.narrow(0, start, rank() < left_over ? each + 1 : each);
}

void World::barrier() const { Agreement(ranks_, "barrier").reach(); }

void World::broadcast(TensorList tensors, int root) const {
  broadcast_named(ranks_, numbered("tensor ", tensors), root);
}

void World::broadcast(nn::Module& model, int root) const {
  NamedTensors tensors;
  for (const auto& item : model.named_parameters()) tensors.emplace_back(item.key(), item.value());
  for (const auto& item : model.named_buffers()) tensors.emplace_back(item.key(), item.value());
  broadcast_named(ranks_, tensors, root);
}

Tensor World::sum(const Tensor& value) const {
  Agreement(ranks_, "sum").on("the value", value).reach();
  Tensor total = detached_copy(value, isIntegralType(value.dtype(), true) ? kInt64 : value.dtype());
  add_up(ranks_, total, 1, kBucketBytes);
  return total;
}

Tensor World::mean(const Tensor& value, double weight) const {
  check_weight("mean", weight);
  Agreement(ranks_, "mean").on("the value", value).reach();
  SPOOLGRAD_REQUIRE(!isIntegralType(value.dtype(), true), "mean", "the value is ", value.dtype(),
                    "; convert it to a floating dtype with to()");
  Tensor result = detached_copy(value, value.dtype());
  add_up(ranks_, result, share_of("mean", weight, totals_of(ranks_, {weight})[0]), kBucketBytes);
  return result;
}

void World::average_gradients(TensorList parameters, double weight, int64_t bucket_bytes) const {
  constexpr const char* kName = "average_gradients";
  check_weight(kName, weight);
  SPOOLGRAD_REQUIRE(bucket_bytes > 0, kName, "a bucket cannot have ", bucket_bytes, " bytes");
  Agreement agreement(ranks_, kName);
  const NamedTensors named = numbered("parameter ", parameters);
  const std::vector<Tensor> distinct = agree_on_distinct(agreement, named);
  for (const auto& [name, parameter] : named) {
    check_gradient(name, parameter);
    agreement.on(name + (parameter.requires_grad() ? " in training" : " frozen"));
  }
  agreement.on(str("buckets of ", bucket_bytes, " bytes")).reach();

  // One all-reduce sums the weights of the ranks that have each gradient, and last those of all
  // ranks.
  std::vector<double> weights(distinct.size() + 1, weight);
  for (size_t i = 0; i < distinct.size(); ++i) {
    if (!distinct[i].grad().defined()) weights[i] = 0;
  }
  weights = totals_of(ranks_, weights);
  const double share = share_of(kName, weight, weights.back());

  // An optimizer passes over a parameter with no gradient, so all ranks have one or none does.
  std::vector<Tensor> used;
  for (size_t i = 0; i < distinct.size(); ++i) {
    if (weights[i] > 0) {
      used.push_back(distinct[i]);
    } else {
      distinct[i].mutable_grad().reset();
    }
  }
  add_up(ranks_, writable_gradients(used), share, bucket_bytes);
}

}  // namespace spoolgrad::distributed
