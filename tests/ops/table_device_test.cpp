// Every row of the operation table on a GPU against the same row on the CPU. Without a GPU no
// case applies, and so these tests are skipped.
#include <gmock/gmock.h>

#include "core/src/launch.h"
#include "tests/ops/table_fixture.h"

namespace table {
namespace {

using testing::AllOf;
using testing::HasSubstr;

// The gradients of a case's gradients.
Tensors second_derivatives(const Case& c, const Tensors& inputs) {
  const Tensors leaves = tracked(c, inputs);
  const Tensors results = run(c, leaves);
  const Tensors first = gradients(results, leaves, upstream_for(results), /*create_graph=*/true);
  return gradients(first, leaves, upstream_for(first));
}

using Computation = Tensors (*)(const Case&, const Tensors&);

// Both devices give the same values, or the same message. False if they threw.
bool expect_agreement(const Case& on_gpu, Computation compute) {
  Case on_cpu = on_gpu;
  on_cpu.device = torch::kCPU;
  const Tensors inputs = inputs_of(on_cpu);
  const Tensors gpu_inputs = inputs_of(on_gpu);
  Tensors expected;
  Tensors found;
  const auto cpu_error = error_from([&] { expected = compute(on_cpu, inputs); });
  const auto gpu_error = error_from([&] { found = compute(on_gpu, gpu_inputs); });
  EXPECT_EQ(gpu_error, cpu_error);
  if (cpu_error || gpu_error) return false;

  if (has_drawn_on_gpu(on_gpu.device)) {
    for (Tensor& tensor : found) tensor = torch::zeros_like(tensor);
    for (Tensor& tensor : expected) tensor = torch::zeros_like(tensor);
  }
  EXPECT_TRUE(none(compare_values(found, expected, is_single(on_gpu.dtype) || any_single(inputs))));
  return true;
}

TEST_P(Table, GpuAgreesWithCpu) {
  for_each_row([](const Row& row, torch::Device device) {
    if (device.is_cpu()) return;
    for (const Case& c : cases_of(row, device)) {
      check_case(c, [&] {
        if (!expect_agreement(c, run) || c.into || !row.differentiable) return;
        if (!is_inexact(c.dtype) || c.variant == Variant::kEdges) return;
        SCOPED_TRACE("gradients");
        if (!expect_agreement(c, gradients) || c.variant != Variant::kPlain) return;
        SCOPED_TRACE("second derivatives");
        if (!is_single(c.dtype)) expect_agreement(c, second_derivatives);
      });
    }
  });
}

// One plain case of each row on a GPU.
bool is_typical_on_gpu(const Case& c) {
  if (c.device.is_cpu() || c.variant != Variant::kPlain) return false;
  if (matches(c.row->dtypes, "f64")) return c.dtype == torch::kFloat64;
  return c.dtype == cases_of(*c.row, c.device).front().dtype;
}

// Fails if more than one number at a time is brought back from the GPU.
class NoDownloads final : public spoolgrad::detail::Observer {
  void on_launch(const spoolgrad::detail::KernelCall& call) override {
    if (call.transfers && call.operands[0].storage->device().is_cpu()) {
      EXPECT_LE(call.operands[0].storage->bytes(), sizeof(std::complex<double>))
          << "a tensor was copied to the CPU";
    }
    proceed(call);
  }
};

TEST_P(Table, GpuWorkStaysOnTheGpu) {
  for_each_sample(is_typical_on_gpu, [](const Sample& s) {
    if (!s.row->stays_on_gpu) return;
    const NoDownloads watch;
    run(s, s.inputs);
    if (s.row->differentiable) gradients_if_any(s);
  });
}

TEST_P(Table, AnInputOnTheCpuIsAcceptedOrNamed) {
  for_each_sample(is_typical_on_gpu, [](const Sample& s) {
    for (size_t i = 0; s.inputs.size() > 1 && i < s.inputs.size(); ++i) {
      Tensors inputs = s.inputs;
      inputs[i] = inputs[i].cpu();
      Tensors results;
      if (const auto error = error_from([&] { results = run(s, inputs); })) {
        EXPECT_THAT(*error, AllOf(HasSubstr("cpu"), HasSubstr("cuda:0"))) << "input " << i;
      } else {
        EXPECT_TRUE(none(compare_values(results, s.results, s.single))) << "input " << i;
      }
    }
  });
}

}  // namespace
}  // namespace table
