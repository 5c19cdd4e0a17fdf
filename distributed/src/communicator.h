#pragma once

#include <mpi.h>
#include <spoolgrad/core/tensor.h>

#include <string>
#include <thread>
#include <vector>

namespace spoolgrad::detail::mpi {

/// All that we ask of MPI. Our messages have a communicator of their own, so they never meet those
/// of the host program. Tensors are contiguous and on the CPU, and a failure is an Error.
class Communicator {
 public:
  /// Starts MPI, unless the program has.
  Communicator();
  Communicator(const Communicator&) = delete;
  Communicator& operator=(const Communicator&) = delete;

  int size() const { return size_; }
  int rank() const { return rank_; }
  int local_rank() const { return local_rank_; }
  int local_size() const { return local_size_; }
  /// Whether MPI has granted that the process may run other threads, which do not call it.
  bool allows_threads() const { return allows_threads_; }
  bool belongs_to_this_thread() const { return thread_ == std::this_thread::get_id(); }

  /// The minimum of the ranks' numbers.
  int min(int number) const;
  /// The sums over the ranks on this machine.
  std::vector<int> local_sum(std::vector<int> numbers) const;
  /// The text of the rank `root`.
  std::string text_of(int root, std::string text) const;
  /// Overwrites `elements` with those of the rank `root`.
  void broadcast(const Tensor& elements, int root) const;
  /// Overwrites `elements` with the ranks' sum. They are int64, or made of float32 or float64.
  void sum(const Tensor& elements) const;

  /// Stops MPI, if it was started here. That waits for all ranks, so no destructor does it.
  void close();
  /// Ends every rank.
  [[noreturn]] void abort() const;

 private:
  void broadcast(void* bytes, size_t count, int root) const;

  MPI_Comm ranks_ = MPI_COMM_NULL;
  MPI_Comm neighbours_ = MPI_COMM_NULL;
  int size_ = 0;
  int rank_ = 0;
  int local_rank_ = 0;
  int local_size_ = 0;
  bool started_mpi_ = false;
  bool allows_threads_ = false;
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace spoolgrad::detail::mpi
