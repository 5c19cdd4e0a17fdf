#include "tests/ops/table_fixture.h"

#include <spoolgrad/spoolgrad.h>

#include <cstdlib>
#include <iostream>
#include <vector>

namespace table {
namespace {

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
        if (error_from([&] { results = run(c, inputs); })) return;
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

void check_case(const Case& c, const std::function<void()>& check) {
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
