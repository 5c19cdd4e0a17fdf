#include <spoolgrad/core/device.h>
#include <spoolgrad/core/error.h>
#include <spoolgrad/core/tensor_options.h>

#include <charconv>
#include <limits>
#include <ostream>
#include <string_view>

namespace spoolgrad {
namespace {

Device parse(std::string_view name) {
  const std::string_view kind = name.substr(0, name.find(':'));
  int index = -1;
  bool valid = kind == "cpu" || kind == "cuda" || kind == "mps";
  if (kind.size() < name.size()) {
    const char* end = name.data() + name.size();
    const auto [stop, error] = std::from_chars(name.data() + kind.size() + 1, end, index);
    valid = valid && error == std::errc() && stop == end && index >= 0;
  }
  SPOOLGRAD_REQUIRE(valid, "Device", "\"", name, "\" is not a device; use cpu, cuda or cuda:INDEX");
  return {kind == "cpu" ? kCPU : kind == "cuda" ? kCUDA : DeviceType::MPS, index};
}

}  // namespace

Device::Device(DeviceType type, int index) : type_(type) {
  const int last = is_cpu() ? 0 : std::numeric_limits<DeviceIndex>::max();
  SPOOLGRAD_REQUIRE(index >= -1 && index <= last, "Device", type, " has no index ", index);
  if (!is_cpu()) index_ = static_cast<DeviceIndex>(index);
}

Device::Device(const std::string& name) : Device(parse(name)) {}
Device::Device(const char* name) : Device(parse(name != nullptr ? name : "")) {}

std::string Device::str() const { return spoolgrad::str(*this); }

std::ostream& operator<<(std::ostream& out, DeviceType type) {
  return out << (type == kCPU ? "cpu" : type == kCUDA ? "cuda" : "mps");
}

std::ostream& operator<<(std::ostream& out, Device device) {
  out << device.type();
  return device.has_index() ? out << ':' << static_cast<int>(device.index()) : out;
}

std::ostream& operator<<(std::ostream& out, const TensorOptions& options) {
  return out << "TensorOptions(dtype=" << options.dtype() << ", device=" << options.device()
             << ", requires_grad=" << (options.requires_grad() ? "true" : "false") << ')';
}

}  // namespace spoolgrad
