#include <spoolgrad/nn/functional/resize.h>
#include <spoolgrad/nn/modules/padding.h>

#include <ostream>
#include <string>

namespace spoolgrad::nn {
namespace {

template <size_t D, class Mode>
std::string padding_name() {
  const functional::PadFuncOptions::mode_t mode = Mode();
  return str(mode == kConstant  ? "Zero"
             : mode == kReflect ? "Reflection"
                                : "Replication",
             "Pad", D, "d");
}

}  // namespace

template <size_t D, class Mode>
PadImpl<D, Mode>::PadImpl(ExpandingArray<2 * D> padding) : PadImpl(PadOptions<D>(padding)) {}

template <size_t D, class Mode>
PadImpl<D, Mode>::PadImpl(const PadOptions<D>& chosen)
    : Cloneable<PadImpl>("torch::nn::" + padding_name<D, Mode>() + "Impl"), options(chosen) {}

template <size_t D, class Mode>
Tensor PadImpl<D, Mode>::forward(const Tensor& input) {
  const auto arguments =
      functional::PadFuncOptions(IntArrayRef(options.padding()).vec()).mode(Mode());
  return this->run_forward(input, [&] { return functional::pad(input, arguments); });
}

template <size_t D, class Mode>
void PadImpl<D, Mode>::pretty_print(std::ostream& out) const {
  out << str(padding_name<D, Mode>(), "(padding=", options.padding(), ")");
}

template class PadImpl<1, enumtype::kConstant>;
template class PadImpl<2, enumtype::kConstant>;
template class PadImpl<1, enumtype::kReflect>;
template class PadImpl<2, enumtype::kReflect>;
template class PadImpl<1, enumtype::kReplicate>;
template class PadImpl<2, enumtype::kReplicate>;

}  // namespace spoolgrad::nn
