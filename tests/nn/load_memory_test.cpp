#include <spoolgrad/spoolgrad.h>

#include <fstream>

#if defined(__linux__)
#include <sys/prctl.h>
#endif

#include "core/src/allocator.h"
#include "tests/support/expect.h"
#include "tests/support/temp_folder.h"

namespace spoolgrad {
namespace {

std::shared_ptr<nn::Module> module_of_zeros(const nn::StateDict& like) {
  auto module = std::make_shared<nn::Module>();
  for (const auto& each : like) module->register_buffer(each.key(), zeros(each->sizes()));
  return module;
}

TEST(LoadMemory, FreesNothingThatIsStillToBeRead) {
  const Tensor values = arange(1'200'000.0);
  const auto views_of = [](const Tensor& flat) {
    return nn::StateDict{{"late", flat.slice(0, 600'000)},
                         {"turned", flat.view({1, 1000, 1200}).transpose(1, 2)},
                         {"gaps", flat.slice(0, 1, std::nullopt, 2)},
                         {"spread", flat.slice(0, 0, 5000).expand({3, 5000})},
                         {"whole", flat},
                         {"again", flat}};
  };
  const nn::StateDict expected = views_of(values);
  const auto module = module_of_zeros(expected);
  nn::StateDict state = views_of(values.clone());
  module->load_state_dict(std::move(state));
  for (const auto& each : module->state_dict()) EXPECT_SAME_BITS(*each, expected[each.key()]);

  module->load_state_dict(views_of(values));
  EXPECT_SAME_BITS(values, arange(1'200'000.0));
}

TEST(LoadMemory, TellsTensorsApartThatStartAlike) {
  const test::TempFolder folder;
  const Tensor first = arange(50'000.0);
  nn::StateDict state{{"first", first}, {"same", first.view({500, 100})}};
  for (const int place : {0, 16'383, 16'384, 40'000, 49'999}) {
    state.insert(str("at", place), first.clone())[place].fill_(-1);
  }
  for (const char* name : {"alike.safetensors", "alike.npz"}) {
    save_tensors(state, folder / name);
    const auto module = module_of_zeros(state);
    load(module, folder / name);
    for (const auto& each : module->state_dict()) EXPECT_SAME_BITS(*each, state[each.key()]);
  }
}

#if defined(__linux__) && !defined(__SANITIZE_THREAD__)

/// The process's memory since the meter was made, in bytes.
class MemoryMeter {
 public:
  MemoryMeter() {
    prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);  // huge pages are too coarse for so small a model
    empty_cache();
    std::ofstream("/proc/self/clear_refs") << "5";  // resets the peak
    start_ = status("VmRSS:");
  }
  MemoryMeter(const MemoryMeter&) = delete;
  MemoryMeter& operator=(const MemoryMeter&) = delete;
  ~MemoryMeter() { prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0); }

  double resident() const { return status("VmRSS:") - start_; }
  double peak() const { return status("VmHWM:") - start_; }

 private:
  static double status(const std::string& field) {
    std::ifstream file("/proc/self/status");
    double kilobytes = 0;
    for (std::string word; file >> word && word != field;) continue;
    file >> kilobytes;
    return kilobytes * 1024;
  }

  double start_;
};

/// As in GPT-2, one table is half of the weights, and the head is tied to it.
nn::Sequential make_language_model() {
  const nn::Embedding table(25'000, 512);
  nn::Sequential model(table);
  for (int i = 0; i < 12; ++i) model->push_back(nn::Linear(nn::LinearOptions(512, 2048)));
  const nn::Linear head(nn::LinearOptions(512, 25'000).bias(false));
  head->weight.set_data(table->weight);
  model->push_back(head);
  return model;
}

TEST(LoadMemory, AModelLoadsAtItsOwnSize) {
  if (!detail::kPoolIsOn || MemoryMeter().peak() > 1e6) GTEST_SKIP() << "cannot measure the peak";
  constexpr double kWeights = 4.0 * (25'000 * 512 + 12 * 513 * 2048);
  const test::TempFolder folder;
  const nn::Sequential saved = make_language_model();
  save_tensors(saved->state_dict(), folder / "model.safetensors");
  save_tensors(saved->state_dict(), folder / "model.pt");
  std::string places;
  for (const auto& each : saved->state_dict()) {
    const std::string shard = each.key() + ".safetensors";
    save_tensors({each}, folder / shard);
    places += str(places.empty() ? "" : ",", '"', each.key(), "\":\"", shard, '"');
  }
  folder.write("index.json", "{\"weight_map\":{" + places + "}}");

  for (const char* name : {"model.safetensors", "model.pt", "index.json"}) {
    SCOPED_TRACE(name);
    const MemoryMeter meter;
    const nn::Sequential model = nn::utils::skip_init(make_language_model);
    EXPECT_LT(meter.peak(), 0.03 * kWeights);
    load(model, folder / name);
    EXPECT_LT(meter.peak(), 1.1 * kWeights);
    EXPECT_GT(meter.resident(), 0.9 * kWeights);
    for (const auto& each : saved->state_dict()) {
      EXPECT_TRUE(each->equal(model->state_dict()[each.key()]));
    }
  }

  // An ordinary model keeps its old values until the whole file has been read.
  const MemoryMeter meter;
  load(saved, folder / "model.safetensors");
  EXPECT_LT(meter.peak(), 1.1 * kWeights);
  EXPECT_LT(meter.resident(), 0.05 * kWeights);
  saved->load_state_dict(load_tensors(folder / "model.safetensors"));
  EXPECT_LT(meter.resident(), 0.05 * kWeights);
}

#endif

}  // namespace
}  // namespace spoolgrad
