// Lists the tensors in a safetensors, PyTorch, NumPy or IDX file.

#include <spoolgrad/nn/io/tensor_files.h>

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <string>

namespace sg = spoolgrad;

namespace {

constexpr const char* kUsage =
    "Usage: inspect FILE\n"
    "Lists the tensors in a safetensors, torch.save, .npz, .npy or IDX file.\n";

/// A name comes from the file, and must not be able to steer the terminal.
std::string printable(std::string name) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' || byte == 0x7f; };
  std::replace_if(name.begin(), name.end(), is_control, '?');
  return name;
}

void list(const sg::OrderedDict<std::string, sg::Tensor>& tensors) {
  size_t width = 0;
  for (const auto& item : tensors) width = std::max(width, item.key().size());
  width = std::min<size_t>(width, 80);

  uint64_t elements = 0, bytes = 0;
  for (const auto& item : tensors) {
    std::cout << std::left << std::setw(static_cast<int>(width)) << printable(item.key()) << "  "
              << std::setw(12) << sg::toString(item->dtype()) << item->sizes() << '\n';
    elements += item->numel();
    bytes += item->nbytes();
  }
  std::cout << "tensors: " << tensors.size() << ", elements: " << elements << ", bytes: " << bytes
            << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) {
    std::cerr << kUsage;
    return 2;
  }
  const std::string argument = argv[1];
  if (argument == "--help" || argument == "-h") {
    std::cout << kUsage;
  } else {
    list(sg::load_tensors(argument));
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
