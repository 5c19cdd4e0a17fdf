#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/ops/creation.h>

#include <string_view>
#include <utility>

#include "nn/src/data/loader_state.h"
#include "nn/src/state_reader.h"

// A loader's position in the data, as named tensors. Workers fetch ahead, so the sampler is further
// on than the loop. The indices of each batch between the two are saved as "unused.NUMBER".

namespace spoolgrad::detail {
namespace {

constexpr std::string_view kSamplerPrefix = "sampler.";

/// An entry that is a list of numbers, none of them negative.
std::vector<size_t> read_list(StateReader& reader, const OrderedDict<std::string, Tensor>& saved,
                              const std::string& key) {
  const int64_t count = saved.contains(key) && saved[key].defined() ? saved[key].numel() : 0;
  std::vector<size_t> list;
  for (const int64_t number : reader.copy(key, {count}, kInt64).to_vector<int64_t>()) {
    if (number < 0) reader.complain(key, str("holds ", number));
    list.push_back(number);
  }
  return list;
}

[[noreturn]] void fail_to_save() {
  fail_in("DataLoader", "to save its place, the sampler must derive from Sampler<>");
}

}  // namespace

BatchJob JobSource::job_for(const std::vector<size_t>& /*indices*/) { fail_to_save(); }
void JobSource::save(serialize::OutputArchive& /*archive*/) const { fail_to_save(); }
void JobSource::load(serialize::InputArchive& /*archive*/) { fail_to_save(); }

OrderedDict<std::string, Tensor> save_place(const LoaderState& loader) {
  const LoaderPlace& place = loader.place;
  const bool is_in_pass = place.is_in_pass && loader.look != LoaderState::kAtNewPass;
  SPOOLGRAD_REQUIRE(
      !loader.source->is_stateful() || !is_in_pass || place.unused.empty(), "DataLoader",
      "its position is unknown, since the stateful dataset is read ahead of the loop; ",
      "save it between passes, or use no workers");

  serialize::OutputArchive sampler, all;
  loader.source->save(sampler);
  all.write("sampler", sampler);
  all.write("is_in_pass", full({}, is_in_pass, kBool));
  all.write("seed", full({}, place.seed, kInt64));
  all.write("jobs_made", full({}, place.jobs_made, kInt64));
  std::vector<int64_t> numbers;
  for (const auto& [number, job] : place.unused) {
    numbers.push_back(number);
    const std::vector<int64_t> indices(job.indices.begin(), job.indices.end());
    all.write(str("unused.", number), tensor(indices, kInt64));
  }
  all.write("unused", tensor(numbers, kInt64));
  return all.tensors();
}

void load_place(LoaderState& loader, const OrderedDict<std::string, Tensor>& saved) {
  OrderedDict<std::string, Tensor> own;
  for (const auto& entry : saved) {
    if (!entry.key().starts_with(kSamplerPrefix)) own.insert(entry.key(), *entry);
  }
  StateReader reader(own);
  LoaderPlace place{reader.flag("is_in_pass"), reader.count("seed"), reader.count("jobs_made"), {}};
  for (const size_t number : read_list(reader, own, "unused")) {
    if (std::cmp_greater_equal(number, place.jobs_made)) reader.complain("unused", "is corrupt");
    place.unused[number] = loader.source->job_for(read_list(reader, own, str("unused.", number)));
  }
  reader.check();

  serialize::InputArchive sampler;
  serialize::InputArchive(saved).read("sampler", sampler);
  if (loader.workers && loader.source->is_stateful()) loader.workers->cancel();
  loader.source->load(sampler);
  loader.place = std::move(place);
  loader.resumes = true;
  loader.look = LoaderState::kNone;
}

bool& resume_flag_of(LoaderState& loader) { return loader.resumes; }

}  // namespace spoolgrad::detail
