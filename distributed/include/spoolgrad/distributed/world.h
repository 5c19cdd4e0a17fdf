#pragma once

#include <spoolgrad/core/tensor.h>
#include <spoolgrad/nn/module_holder.h>

#include <cstdint>
#include <functional>

namespace spoolgrad::detail::mpi {
class Communicator;
}

namespace spoolgrad::distributed {

class World;

/// Calls `body` in this process, which is one of those that mpirun started, and waits for the
/// others. If `body` throws, this prints the message and ends all of them with status 1. It starts
/// and stops MPI, unless the program has started that itself.
/// Ranks that share processors divide them, unless the number of threads has been chosen.
void run(const std::function<void(World& world)>& body);

/// The processes of a job, each of which is called a rank.
///
/// All ranks must call the methods from barrier() on in the same order, with tensors of the same
/// shapes and dtypes, on any device. If they do not, all of them get an Error.
class World {
 public:
  /// How many bytes of small tensors travel together, unless a call says otherwise.
  static constexpr int64_t kBucketBytes = int64_t{4} << 20;

  World(const World&) = delete;
  World& operator=(const World&) = delete;

  /// The number of ranks.
  int size() const;
  /// Which of them this is, from 0.
  int rank() const;
  /// Which of those on this machine this is, from 0: the way to choose a GPU.
  int local_rank() const;

  /// This rank's run of the rows of `batch`, as a view. The first ranks get the rows left over.
  Tensor shard(const Tensor& batch) const;

  /// Returns when all ranks have called it.
  void barrier() const;

  /// Overwrites the tensors with those of the rank `root`.
  void broadcast(TensorList tensors, int root = 0) const;
  /// The same for a model's parameters and buffers.
  void broadcast(nn::Module& model, int root = 0) const;
  template <class M>
  void broadcast(const nn::ModuleHolder<M>& model, int root = 0) const {
    broadcast(*model, root);
  }

  /// The sum of the ranks' tensors, with no history. Integers and bools give int64.
  Tensor sum(const Tensor& value) const;
  /// Their weighted mean, with no history. A rank of weight 0 is left out, even if it has NaN.
  Tensor mean(const Tensor& value, double weight) const;

  /// Makes each parameter's gradient the weighted mean of the ranks'. `weight` is the number of
  /// terms that this rank's loss is the mean of, usually its rows. A missing gradient counts as
  /// zero, and stays missing if no rank has one.
  void average_gradients(TensorList parameters, double weight,
                         int64_t bucket_bytes = kBucketBytes) const;

 private:
  friend void run(const std::function<void(World& world)>& body);
  explicit World(const detail::mpi::Communicator& ranks) : ranks_(ranks) {}

  const detail::mpi::Communicator& ranks_;
};

}  // namespace spoolgrad::distributed
