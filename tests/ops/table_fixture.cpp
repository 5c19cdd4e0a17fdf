#include "tests/ops/table_fixture.h"

#include <spoolgrad/spoolgrad.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <map>
#include <vector>

#include "tests/ops/table/reference.h"

namespace table {
namespace {

// How many cases the running test has checked.
int64_t cases_checked = 0;

// The devices that every test runs on.
std::vector<torch::Device> devices() {
  const torch::Device gpu(torch::kCUDA, 0);
  if (const char* chosen = std::getenv("SPOOLGRAD_DEVICES")) {
    if (torch::Device(chosen).is_cpu()) return {torch::kCPU};
    torch::cuda::synchronize(gpu.index());  // throws if there is none
    return {gpu};
  }
  if (torch::cuda::is_available()) return {torch::kCPU, gpu};
  return {torch::kCPU};
}

const char* chosen_rows() { return std::getenv("SPOOLGRAD_ROWS"); }

bool is_chosen(const Row& row) {
  return chosen_rows() == nullptr || matches(chosen_rows(), row.name + " " + row.operation());
}

std::vector<std::string> family_names() {
  std::vector<std::string> names;
  for (const Family& family : families()) names.push_back(family.name);
  return names;
}

}  // namespace

INSTANTIATE_TEST_SUITE_P(Ops, Table, testing::ValuesIn(family_names()),
                         [](const auto& family) { return family.param; });

void Table::SetUp() {
  cases_checked = 0;
  const auto has_chosen = [](const Family& f) { return std::ranges::any_of(f.rows, is_chosen); };
  ASSERT_TRUE(std::ranges::any_of(families(), has_chosen)) << "SPOOLGRAD_ROWS names no row";
}

void Table::TearDown() {
  if (cases_checked > 0 || HasFailure()) return;
  GTEST_SKIP() << "no case applies on " << devices().back()
               << (devices().size() > 1 ? " or cpu" : "");
}

void Table::for_each_row(const std::function<void(const Row&, torch::Device)>& check) {
  for (const Family& family : families()) {
    if (family.name != GetParam()) continue;
    for (const torch::Device device : devices()) {
      for (const Row& row : family.rows) {
        if (is_chosen(row)) check(row, device);
      }
    }
  }
}

void Table::for_each_sample(const std::function<bool(const Case&)>& wanted,
                            const std::function<void(const Sample&)>& check) {
  for_each_row([&](const Row& row, torch::Device device) {
    for (const Case& c : cases_of(row, device)) {
      if (c.into || !wanted(c)) continue;
      check_case(c, [&] {
        const Tensors inputs = inputs_of(c);
        Tensors results;
        if (!succeeds(row, c.label(), [&] { results = run(c, inputs); })) return;
        check({c, inputs, results, any_single(inputs) || any_single(results)});
      });
    }
  });
}

void Table::for_each_cpu_sample(const std::function<bool(const Case&)>& wanted,
                                const std::function<void(const Sample&)>& check) {
  for_each_sample([&](const Case& c) { return c.device.is_cpu() && wanted(c); }, check);
}

bool has_drawn_on_gpu(torch::Device device) {
  if (device.is_cpu()) return false;
  const spoolgrad::Generator generator = spoolgrad::default_generator(device);
  const spoolgrad::Generator unused = spoolgrad::make_generator(generator.current_seed(), device);
  return !generator.get_state().equal(unused.get_state());
}

std::optional<std::string> reference_text(const Row& row, const std::string& label) {
  static const auto kTexts = [] {
    const std::string folder = spoolgrad::test::test_dir() + "/ops/table/reference/";
    std::map<std::string, std::string> texts;
    for (const Family& family : families())
      texts.merge(read_reference(folder + family.name + ".txt"));
    return texts;
  }();
  const auto found = kTexts.find(row.name + " " + label);
  return found == kTexts.end() ? std::nullopt : std::optional(found->second);
}

bool succeeds(const Row& row, const std::string& label, const std::function<void()>& part) {
  try {
    part();
    return true;
  } catch (const spoolgrad::Error& error) {
    const std::optional<std::string> text = reference_text(row, label);
    if (text == kError || text == kUnsupported) return false;
    const auto covers = [&](const Difference& each) { return matches(each.cases, label); };
    if (std::ranges::none_of(row.differences, covers)) throw;
    return false;
  }
}

Tensors gradients_if_any(const Sample& s) {
  Tensors found;
  succeeds(*s.row, s.label() + " grad", [&] { found = gradients(s, s.inputs); });
  return found;
}

void check_case(const Case& c, const std::function<void()>& check) {
  ++cases_checked;
  const std::string name = c.row->name + " (" + c.label() + ") on " + c.device.str();
  if (chosen_rows() != nullptr) std::cerr << name << "\n";
  SCOPED_TRACE(name);
  try {
    check();
  } catch (const std::exception& error) {
    ADD_FAILURE() << "threw: " << error.what();
  }
}

testing::AssertionResult none(const Mismatch& mismatch) {
  return mismatch.empty() ? testing::AssertionSuccess() : testing::AssertionFailure() << mismatch;
}

std::optional<std::string> error_from(const std::function<void()>& action) {
  try {
    action();
  } catch (const spoolgrad::Error& error) {
    return error.what();
  }
  return std::nullopt;
}

Tensors copies_of(const Tensors& tensors) {
  Tensors copies;
  for (const Tensor& tensor : tensors) copies.push_back(copy_of(tensor));
  return copies;
}

}  // namespace table
