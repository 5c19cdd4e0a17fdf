#include <spoolgrad/nn/extra/distance.h>

namespace spoolgrad::nn {

Tensor functional::pairwise_distance(const Tensor& x1, const Tensor& x2,
                                     const PairwiseDistanceFuncOptions& options) {
  return spoolgrad::pairwise_distance(x1, x2, options.p(), options.eps(), options.keepdim());
}

Tensor CosineSimilarityImpl::forward(const Tensor& input1, const Tensor& input2) {
  return run_forward(std::tie(input1, input2),
                     [&] { return functional::cosine_similarity(input1, input2, options); });
}
void CosineSimilarityImpl::extra_repr(OptionPrinter& out) const {
  out.add("dim", options.dim()).add("eps", options.eps());
}

Tensor PairwiseDistanceImpl::forward(const Tensor& input1, const Tensor& input2) {
  return run_forward(std::tie(input1, input2),
                     [&] { return functional::pairwise_distance(input1, input2, options); });
}
void PairwiseDistanceImpl::extra_repr(OptionPrinter& out) const {
  out.add("p", options.p()).add("eps", options.eps()).add("keepdim", options.keepdim());
}

}  // namespace spoolgrad::nn
