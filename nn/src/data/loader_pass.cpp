#include <spoolgrad/nn/data/loader.h>
#include <spoolgrad/ops/random.h>

#include <algorithm>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "nn/src/data/batch_generators.h"
#include "nn/src/data/loader_state.h"
#include "nn/src/state_reader.h"

namespace spoolgrad::detail {
namespace {

int64_t draw_seed(const Generator& generator) {
  return randint(StateReader::kMaxSteps, {}, generator).item<int64_t>();
}

/// A pass takes its batches' seed from a copy of the default generator, so a dataset that draws
/// nothing leaves the stream as libtorch does. Passes that start together would then get the same
/// seed, and the same augmentation. This class gives each running pass a different one.
class RunningSeeds {
 public:
  /// Never destroyed, as a static loader may outlive it.
  static RunningSeeds& get() {
    static auto* const seeds = new RunningSeeds;
    return *seeds;
  }

  int64_t choose(const LoaderState* loader) {
    const Generator copy = default_generator().clone();
    const std::lock_guard lock(mutex_);
    seeds_.erase(loader);
    int64_t seed = 0;
    do {
      seed = draw_seed(copy);
    } while (std::ranges::count(seeds_, seed, &Seeds::value_type::second) > 0);
    return seeds_[loader] = seed;
  }

  void release(const LoaderState* loader) {
    const std::lock_guard lock(mutex_);
    seeds_.erase(loader);
  }

 private:
  using Seeds = std::unordered_map<const LoaderState*, int64_t>;

  std::mutex mutex_;
  Seeds seeds_;
};

void check_not_joined(const LoaderState& loader) {
  SPOOLGRAD_REQUIRE(!loader.workers || !loader.workers->are_stopped(), "DataLoader",
                    "join() has ended its workers; make a new loader");
}

}  // namespace

std::shared_ptr<LoaderState> make_loader_state(std::unique_ptr<JobSource> source,
                                               const data::FullDataLoaderOptions& options) {
  return std::make_shared<LoaderState>(LoaderState{
      std::move(source), options.workers > 0 ? std::make_unique<Workers>(options) : nullptr});
}

void join_workers(LoaderState& loader) {
  if (!loader.workers) return;
  loader.workers->cancel();
  loader.workers->stop();
  RunningSeeds::get().release(&loader);
}

LoaderPass::LoaderPass(std::shared_ptr<LoaderState> loader)
    : loader_(std::move(loader)), number_(++loader_->passes) {
  start();
}

LoaderPass::~LoaderPass() {
  if (number_ != loader_->passes) return;
  if (loader_->workers) loader_->workers->cancel();
  RunningSeeds::get().release(loader_.get());
}

void LoaderPass::start() {
  LoaderState& loader = *loader_;
  check_not_joined(loader);
  if (loader.workers) loader.workers->cancel();
  const bool is_loaded =
      std::exchange(loader.resumes, false) || loader.look == LoaderState::kAtLoadedPass;
  const bool goes_on = is_loaded && loader.place.is_in_pass;
  if (!is_loop_) loader.look = goes_on ? LoaderState::kAtLoadedPass : LoaderState::kAtNewPass;
  if (!goes_on) {
    loader.source->restart();
    loader.place = {};
    loader.place.is_in_pass = true;
    loader.place.seed = RunningSeeds::get().choose(&loader);
  }
  out_of_jobs_ = false;
  next_job_ = 0;
  current_job_ = -1;
  if (loader.workers) hand_out_jobs();
}

void* LoaderPass::batch() {
  if (status_ != Status::kFetched) fetch();
  return batch_.get();
}

void* LoaderPass::use_batch() {
  void* const current = batch();
  if (is_loop_ && number_ == loader_->passes && !loader_->resumes) {
    loader_->place.unused.erase(current_job_);
  }
  return current;
}

void LoaderPass::enter_loop() {
  if (!std::exchange(is_loop_, true) && number_ == loader_->passes) {
    loader_->look = LoaderState::kNone;
  }
}

void LoaderPass::advance() {
  enter_loop();
  SPOOLGRAD_REQUIRE(status_ == Status::kFailed || batch() != nullptr, "DataLoader",
                    "cannot advance past the end");
  fetch();
}

void LoaderPass::fetch() {
  LoaderState& loader = *loader_;
  SPOOLGRAD_REQUIRE(number_ == loader.passes, "DataLoader", "this pass ended when another began; ",
                    "loops that run at the same time need a loader each");
  check_not_joined(loader);
  status_ = Status::kFailed;
  batch_ = nullptr;
  if (loader.resumes) start();
  loader.place.unused.erase(current_job_);
  bool drew_numbers = false;
  if (loader.workers) {
    hand_out_jobs();
    Workers::Result result = loader.workers->take();
    // A stateful dataset has run out, but a later job may have reached it sooner.
    while (result.number >= 0 && !result.batch && !result.error) {
      out_of_jobs_ = true;
      loader.place.unused.erase(result.number);
      result = loader.workers->take();
    }
    current_job_ = result.number;
    if (result.error) throw data::WorkerException(result.error);
    drew_numbers = result.drew_numbers;
    batch_ = std::move(result.batch);
    hand_out_jobs();  // so that they work while the loop does
  } else if (const BatchJob* job = next_job()) {
    current_job_ = next_job_ - 1;
    BatchGenerators generators(loader.place.seed + current_job_);
    batch_ = job->fetch(0);
    drew_numbers = generators.were_used();
  }
  // This gives the next pass another seed.
  if (drew_numbers && loader.look != LoaderState::kAtLoadedPass) draw_seed(default_generator());
  status_ = Status::kFetched;
  if (batch_) return;
  loader.place = {};
  RunningSeeds::get().release(&loader);
}

// A loaded position may include jobs that the sampler has given already.
const BatchJob* LoaderPass::next_job() {
  LoaderPlace& place = loader_->place;
  auto found = place.unused.lower_bound(next_job_);
  if (found == place.unused.end()) {
    BatchJob job = out_of_jobs_ ? BatchJob() : loader_->source->next_job();
    out_of_jobs_ = !job.fetch;
    if (out_of_jobs_) return nullptr;
    found = place.unused.emplace(place.jobs_made++, std::move(job)).first;
  }
  next_job_ = found->first + 1;
  return &found->second;
}

void LoaderPass::hand_out_jobs() {
  while (loader_->workers->can_submit()) {
    const BatchJob* job = next_job();
    if (job == nullptr) return;
    const int64_t number = next_job_ - 1;
    loader_->workers->submit(number, *job, loader_->place.seed + number);
  }
}

}  // namespace spoolgrad::detail
