#include <spoolgrad/nn/io/serialize.h>

#include "nn/src/module_conversion.h"
#include "nn/src/serialize/saved_file.h"

namespace spoolgrad::no_adl {

void load(nn::Module& module, const detail::LoadFrom& from, std::optional<Device> device) {
  if (device) device = detail::existing_device(*device);
  const detail::NamedTensors state = detail::read_saved("module", from).tensors;
  detail::convert_all_or_none([&] {
    if (device) module.to(*device);
    naming_source(from, [&] { module.load_state_dict(state); });
  });
}

}  // namespace spoolgrad::no_adl
