#include "distributed/src/agreement.h"

#include <algorithm>

#include "core/src/observer.h"

namespace spoolgrad::detail::mpi {
namespace {

/// The line in which `facts` first differs from `others`.
std::string first_difference(const std::string& facts, const std::string& others) {
  const auto at = std::mismatch(facts.begin(), facts.end(), others.begin(), others.end()).first;
  if (at == facts.end()) return "nothing more";
  const auto start = std::find(std::make_reverse_iterator(at), facts.rend(), '\n').base();
  return {start, std::find(at, facts.end(), '\n')};
}

}  // namespace

Agreement::Agreement(const Communicator& ranks, const char* operation)
    : ranks_(ranks), operation_(operation) {
  SPOOLGRAD_REQUIRE(ranks.belongs_to_this_thread(), operation,
                    "only the thread that called distributed::run may talk to other ranks");
  SPOOLGRAD_REQUIRE(!any_observer(&Observer::replays_kernels), operation,
                    "under capture_static, a step cannot talk to other ",
                    "ranks, because a replay runs only its kernels; capture the forward and ",
                    "backward passes, and do this and the optimizer's step after each call");
  on(std::string("reached ").append(operation));
}

Agreement& Agreement::on(const std::string& fact) {
  facts_.append(fact).push_back('\n');
  return *this;
}

Agreement& Agreement::on(const std::string& name, const Tensor& tensor) {
  SPOOLGRAD_REQUIRE(tensor.defined(), operation_, name, " is undefined");
  return on(str(name, " as ", tensor.dtype(), ' ', tensor.sizes()));
}

void Agreement::reach() const {
  const std::string first = ranks_.text_of(0, facts_);
  const int odd_rank = ranks_.min(facts_ == first ? ranks_.size() : ranks_.rank());
  if (odd_rank == ranks_.size()) return;
  const std::string odd = ranks_.text_of(odd_rank, facts_);
  fail_in(operation_, "rank 0 has ", first_difference(first, odd), ", but rank ", odd_rank, " has ",
          first_difference(odd, first),
          "; all ranks must make the same calls in the same order, on the same model");
}

}  // namespace spoolgrad::detail::mpi
