#include "distributed/src/communicator.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace spoolgrad::detail::mpi {
namespace {

/// MPI counts with an int, and needs a buffer for a copy of what it sums.
constexpr size_t kMaxBytesAtOnce = size_t{16} << 20;

void check(int status) {
  if (status == MPI_SUCCESS) return;
  char text[MPI_MAX_ERROR_STRING];
  int length = 0;
  MPI_Error_string(status, text, &length);
  fail_in("distributed", "MPI has failed: ", std::string_view(text, length));
}

template <class Send>
void send_in_pieces(void* bytes, size_t count, Send send) {
  for (size_t done = 0; done < count; done += kMaxBytesAtOnce) {
    const size_t piece = std::min(count - done, kMaxBytesAtOnce);
    check(send(static_cast<std::byte*>(bytes) + done, static_cast<int>(piece)));
  }
}

}  // namespace

Communicator::Communicator() {
  int has_started = 0, has_stopped = 0;
  check(MPI_Initialized(&has_started));
  check(MPI_Finalized(&has_stopped));
  SPOOLGRAD_CHECK(has_stopped == 0, "distributed::run: MPI has been stopped, and cannot start ",
                  "again; call run once, or start and stop MPI yourself");
  started_mpi_ = has_started == 0;
  int level = MPI_THREAD_SINGLE, is_main = 0;
  check(started_mpi_ ? MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &level)
                     : MPI_Query_thread(&level));
  check(MPI_Is_thread_main(&is_main));
  SPOOLGRAD_CHECK(is_main != 0 || level >= MPI_THREAD_SERIALIZED,
                  "distributed::run: only the thread that started MPI may call it; for another, ",
                  "ask MPI_Init_thread for MPI_THREAD_SERIALIZED");
  allows_threads_ = level >= MPI_THREAD_FUNNELED;
  check(MPI_Comm_dup(MPI_COMM_WORLD, &ranks_));
  check(MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_RETURN));
  check(MPI_Comm_size(ranks_, &size_));
  check(MPI_Comm_rank(ranks_, &rank_));

  check(MPI_Comm_split_type(ranks_, MPI_COMM_TYPE_SHARED, rank_, MPI_INFO_NULL, &neighbours_));
  check(MPI_Comm_rank(neighbours_, &local_rank_));
  check(MPI_Comm_size(neighbours_, &local_size_));
}

int Communicator::min(int number) const {
  check(MPI_Allreduce(MPI_IN_PLACE, &number, 1, MPI_INT, MPI_MIN, ranks_));
  return number;
}

std::vector<int> Communicator::local_sum(std::vector<int> numbers) const {
  check(MPI_Allreduce(MPI_IN_PLACE, numbers.data(), static_cast<int>(numbers.size()), MPI_INT,
                      MPI_SUM, neighbours_));
  return numbers;
}

std::string Communicator::text_of(int root, std::string text) const {
  uint64_t length = text.size();
  broadcast(&length, sizeof(length), root);
  text.resize(length);
  broadcast(text.data(), length, root);
  return text;
}

void Communicator::broadcast(const Tensor& elements, int root) const {
  broadcast(elements.data_ptr(), elements.nbytes(), root);
}

void Communicator::broadcast(void* bytes, size_t count, int root) const {
  send_in_pieces(bytes, count, [&](void* piece, int length) {
    return MPI_Bcast(piece, length, MPI_BYTE, root, ranks_);
  });
}

void Communicator::sum(const Tensor& elements) const {
  const ScalarType part = toRealValueType(elements.dtype());
  MPI_Datatype type = part == kFloat32 ? MPI_FLOAT : part == kFloat64 ? MPI_DOUBLE : MPI_INT64_T;
  const auto width = static_cast<int>(elementSize(part));
  send_in_pieces(elements.data_ptr(), elements.nbytes(), [&](void* piece, int length) {
    return MPI_Allreduce(MPI_IN_PLACE, piece, length / width, type, MPI_SUM, ranks_);
  });
}

void Communicator::close() {
  check(MPI_Comm_free(&neighbours_));
  check(MPI_Comm_free(&ranks_));
  if (started_mpi_) check(MPI_Finalize());
}

void Communicator::abort() const {
  MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
  std::_Exit(EXIT_FAILURE);
}

}  // namespace spoolgrad::detail::mpi
