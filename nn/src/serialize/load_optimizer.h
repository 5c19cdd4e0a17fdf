#pragma once

#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/optim/fused_optimizer.h>

#include <utility>
#include <vector>

namespace spoolgrad::detail {

/// A file's tensors come on the CPU. A fused optimizer places them itself, but a custom one keeps
/// what it reads, so it gets them on its parameters' device, if they have only one.
inline void load_optimizer(optim::Optimizer& optimizer, nn::StateDict state) {
  const std::vector<Tensor> parameters = optimizer.parameters();
  bool moves = !parameters.empty() && dynamic_cast<optim::FusedOptimizer*>(&optimizer) == nullptr;
  for (const Tensor& each : parameters) moves = moves && each.device() == parameters[0].device();
  for (auto& entry : state) {
    if (moves && entry->defined()) *entry = entry->to(parameters[0].device());
  }
  serialize::InputArchive archive(std::move(state));
  optimizer.load(archive);
}

}  // namespace spoolgrad::detail
