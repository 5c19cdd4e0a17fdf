#include <spoolgrad/nn/io/serialize.h>

#include <utility>

#include "nn/src/serialize/saved_file.h"

namespace spoolgrad {
namespace {

detail::NamedTensors read_weights(const detail::LoadFrom& from) {
  const detail::ShareEqualTensors sharing;
  return detail::read_saved("module", from).tensors;
}

}  // namespace

nn::IncompatibleKeys no_adl::load(nn::Module& module, const detail::LoadFrom& from,
                                  const LoadOptions& options) {
  if (options.device()) detail::existing_device(*options.device());
  detail::NamedTensors state = read_weights(from);
  nn::IncompatibleKeys skipped;
  naming_source(from, [&] { skipped = module.load_state_dict(std::move(state), options); });
  return skipped;
}

void no_adl::load(nn::Module& module, const detail::LoadFrom& from, std::optional<Device> device) {
  load(module, from, LoadOptions().device(device));
}

}  // namespace spoolgrad
