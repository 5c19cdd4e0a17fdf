#include <spoolgrad/nn/data/batches.h>
#include <spoolgrad/ops/creation.h>
#include <spoolgrad/ops/random.h>

#include <algorithm>
#include <mutex>
#include <utility>
#include <vector>

#include "nn/src/data/saved_order.h"

namespace spoolgrad::data {

struct Batches::Pass {
  /// Undefined between passes.
  Tensor order;
  int64_t rows_given = 0;
  bool is_over = false;
  bool is_loop = false;
  /// How many times load_state_dict had been called when it began.
  int64_t loads = 0;
};

/// Loops may nest, as when a model is tested on its training data in the midst of an epoch. The
/// position to save is that of the outermost one.
struct Batches::Place {
  /// The outermost running pass, or else one that was left early, or else none.
  Pass current() const {
    if (resumes) return loaded;
    const auto running = std::ranges::find_if(passes, is_running);
    if (running != passes.end()) return **running;
    return passes.empty() ? Pass() : *passes.front();
  }

  static bool is_running(const std::shared_ptr<Pass>& pass) {
    return pass.use_count() > 1 && !pass->is_over;
  }

  /// Threads may share a Batches.
  std::mutex mutex;
  std::vector<std::shared_ptr<Pass>> passes;
  Pass loaded;
  bool resumes = false;
  int64_t loads = 0;
};

Batches::Batches(const Tensor& inputs, const Tensor& targets, int64_t batch_size,
                 BatchesOptions options)
    : all_(inputs, targets),
      batch_size_(batch_size),
      options_(std::move(options)),
      place_(std::make_shared<Place>()) {
  SPOOLGRAD_REQUIRE(inputs.defined() && targets.defined(), "batches",
                    "the inputs and the targets must be defined");
  SPOOLGRAD_REQUIRE(inputs.dim() > 0 && targets.dim() > 0 && inputs.size(0) == targets.size(0),
                    "batches", "inputs ", inputs.sizes(), " and targets ", targets.sizes(),
                    " must have the same number of rows");
  SPOOLGRAD_REQUIRE(batch_size > 0, "batches", "the batch size must be positive, but it is ",
                    batch_size);
}

int64_t Batches::size() const {
  const int64_t rows = all_.data.size(0);
  const bool has_short_batch = rows % batch_size_ != 0 && !options_.drop_last();
  return rows / batch_size_ + (has_short_batch ? 1 : 0);
}

Generator Batches::own_generator() const { return options_.generator().value_or(Generator()); }

Batches::Iterator Batches::begin() const {
  Iterator first(*this);
  const std::lock_guard lock(place_->mutex);
  first.start();
  return first;
}

void Batches::Iterator::start() {
  Place& place = *source_->place_;
  Pass pass = place.resumes ? place.loaded : Pass();
  if (!pass.order.defined()) {
    // Drawn on the generator's device, which by default is the CPU: a seed gives one order on all
    // devices.
    const Generator generator = source_->own_generator();
    const Device device = generator.defined() ? generator.device() : kCPU;
    const int64_t rows = source_->all_.data.size(0);
    pass.order = source_->options_.shuffle() ? randperm(rows, generator, device) : arange(rows);
  }
  pass.order = pass.order.to(source_->all_.data.device());
  pass.loads = place.loads;
  pass_ = std::make_shared<Pass>(std::move(pass));
  load(pass_->rows_given);
}

// Peeking at one batch, as in `*batches.begin()`, never calls this, so the saved position stays.
void Batches::Iterator::enter_loop() const {
  Place& place = *source_->place_;
  if (!std::exchange(pass_->is_loop, true)) {
    if (pass_->loads == place.loads) place.resumes = false;
    place.passes.push_back(pass_);
  }
  std::erase_if(place.passes, [](const auto& pass) { return !Place::is_running(pass); });
}

bool Batches::Iterator::operator==(End /*end*/) const {
  const std::lock_guard lock(source_->place_->mutex);
  enter_loop();
  return is_over_;
}

Example<>& Batches::Iterator::operator*() {
  const std::lock_guard lock(source_->place_->mutex);
  pass_->rows_given = end_row_;
  return batch_;
}

Batches::Iterator& Batches::Iterator::operator++() {
  const std::lock_guard lock(source_->place_->mutex);
  enter_loop();
  source_->place_->resumes ? start() : load(end_row_);
  enter_loop();
  return *this;
}

void Batches::Iterator::load(int64_t first_row) {
  const auto& [inputs, targets] = source_->all_;
  const int64_t count = std::min(source_->batch_size_, inputs.size(0) - first_row);
  batch_ = {};
  is_over_ = count < (source_->options_.drop_last() ? source_->batch_size_ : 1);
  pass_->rows_given = first_row;
  pass_->is_over = is_over_;
  if (is_over_) return;
  end_row_ = first_row + count;
  const Tensor rows = pass_->order.narrow(0, first_row, count);
  batch_ = {inputs.index_select(0, rows), targets.index_select(0, rows.to(targets.device()))};
}

OrderedDict<std::string, Tensor> Batches::state_dict() const {
  const std::lock_guard lock(place_->mutex);
  OrderedDict<std::string, Tensor> state{{"size", full({}, all_.data.size(0), kInt64)}};
  if (const Pass pass = place_->current(); pass.order.defined()) {
    state.insert("order", pass.order.clone());
    state.insert("index", full({}, pass.rows_given, kInt64));
  }
  if (own_generator().defined()) state.insert("generator", own_generator().get_state());
  return state;
}

void Batches::load_state_dict(const OrderedDict<std::string, Tensor>& saved) const {
  const int64_t rows = all_.data.size(0);
  detail::StateReader reader(saved);
  read_data_size(reader, rows);
  Pass pass;
  if (reader.has("order")) pass = {read_order(reader, "order", rows), reader.count("index", rows)};
  finish_with_generator(reader, own_generator());

  const std::lock_guard lock(place_->mutex);
  place_->loaded = std::move(pass);
  place_->resumes = true;
  ++place_->loads;
}

bool& Batches::resume_flag() const { return place_->resumes; }

Batches batches(const Tensor& inputs, const Tensor& targets, int64_t batch_size,
                const BatchesOptions& options) {
  return {inputs, targets, batch_size, options};
}

}  // namespace spoolgrad::data
