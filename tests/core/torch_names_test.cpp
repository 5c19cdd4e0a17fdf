#include <gtest/gtest.h>
#include <torch/autograd.h>

#include "tests/support/expect.h"

// Programs add classes of their own to libtorch's namespaces.
namespace torch::nn {
struct DoubledImpl : Module {
  Tensor forward(const Tensor& x) { return 2 * functional::relu(x); }
};
TORCH_MODULE(Doubled);
namespace functional {
inline Tensor squared_error(const Tensor& x) { return mse_loss(x, 2 * x, MSELossFuncOptions()); }
}  // namespace functional
}  // namespace torch::nn
namespace torch::data::datasets {
struct Ones : Dataset<Ones> {
  Example<> get(size_t /*index*/) override { return {ones({1}), ones({})}; }
  std::optional<size_t> size() const override { return 1; }
};
}  // namespace torch::data::datasets

namespace own_names {
int save(const torch::Tensor& /*x*/, const std::string& /*path*/) { return 1; }
int load(torch::Tensor& /*x*/, const std::string& /*path*/) { return 2; }
int save_image(const torch::Tensor& /*x*/, const std::string& /*path*/) { return 3; }
int assert_close(const torch::Tensor& /*a*/, const torch::Tensor& /*b*/) { return 4; }
int print(const torch::Tensor& /*x*/) { return 5; }
int causal_mask(int64_t /*length*/, torch::TensorOptions /*options*/) { return 5; }

TEST(TorchNames, AProgramsOwnFunctionsAreNotAmbiguous) {
  torch::Tensor x = torch::ones({1});
  EXPECT_EQ(save(x, "a") + load(x, "a") + save_image(x, "a") + assert_close(x, x), 10);
  EXPECT_EQ(causal_mask(1, x.options()), 5);
  EXPECT_CLOSE(relu(x), x);  // operations are still found by their arguments
  using own_names::print;
  using torch::print;
  EXPECT_EQ(print(x), 5);
}

struct Word {};
std::ostream& operator<<(std::ostream& out, Word /*word*/) { return out << "word"; }
template <class First, class Second>
std::ostream& operator<<(std::ostream& out, const std::pair<First, Second>& /*both*/) {
  return out << "own";
}

TEST(TorchNames, ContainersPrintBesideAProgramsOwnOperators) {
  std::ostringstream text;
  text << std::vector<Word>(2) << ';' << std::set{2, 1} << ';' << std::map<short, short>{{1, 2}}
       << ';' << std::pair(1, 2);
  EXPECT_EQ(text.str(), "word word;1 2;(1, 2);own");
  const std::vector<int64_t> sizes = {2, 3};
  EXPECT_ERROR(TORCH_CHECK(false, "sizes ", sizes), "sizes 2 3");
  EXPECT_EQ(c10::Join("x", sizes), "2x3");
}
}  // namespace own_names

namespace {

TEST(TorchNames, ReopenedNamespacesKeepTheirMembers) {
  using namespace torch;
  using namespace torch::nn;
  const Tensor one = data::datasets::Ones().get(0).data;
  EXPECT_CLOSE(nn::Doubled()(nn::ReLU()(functional::squared_error(one))), tensor(2.0));
  EXPECT_EQ(torch::complex(one, one).item<c10::complex<float>>(), c10::complex<float>(1, 1));
}

TEST(TorchNames, AtTensorKeepsTheTypeOfItsNumbers) {
  EXPECT_CLOSE(at::tensor({0.1, 0.2}), torch::tensor({0.1, 0.2}, torch::kFloat64));
  EXPECT_CLOSE(at::tensor(7), torch::tensor({7}, torch::kInt32));
  EXPECT_CLOSE(at::tensor(std::vector<int64_t>{1, 2}), torch::tensor({1, 2}));
  EXPECT_CLOSE(at::tensor({1, 2}, at::kCPU), torch::tensor({1.0, 2.0}));
}

template <class T>
T total_of_first_three(const torch::Tensor& x) {
  T sum = 0;
  for (const auto i : c10::irange(3)) sum += x[i].item<float>();
  return sum;
}

TEST(TorchNames, DispatchNamesTheElementType) {
  const auto second = [](const torch::Tensor& x) {
    return AT_DISPATCH_ALL_TYPES_AND(at::kHalf, x.type(), "second", [&]() -> double {
      return x.accessor<scalar_t, 1>()[1] + sizeof(scalar_t);
    });
  };
  EXPECT_EQ(second(torch::arange(2, torch::kInt8)), 2);
  EXPECT_EQ(second(torch::arange(2, torch::kHalf)), 3);
  EXPECT_EQ(second(torch::arange(2, torch::kDouble)), 9);
  EXPECT_ERROR(second(torch::ones({2}, torch::kBool)), "second", "bool");
  EXPECT_EQ(total_of_first_three<float>(torch::ones({4})), 3);
}

TEST(TorchNames, SixteenBitElementsHaveLimitsAndArithmetic) {
  using Half = std::numeric_limits<at::Half>;
  using Brain = std::numeric_limits<at::BFloat16>;
  EXPECT_EQ(Half::lowest(), -65504.0F);
  EXPECT_EQ(Half::min(), 0x1p-14F);
  EXPECT_EQ(Half::epsilon(), 0x1p-10F);
  EXPECT_EQ(Brain::max(), 0x1.fep127F);
  EXPECT_EQ(Brain::infinity(), INFINITY);
  EXPECT_TRUE(std::isnan(Brain::quiet_NaN()));
  at::Half value = 3;
  value += value, value -= 1, value *= 0.5, value /= 2;
  EXPECT_EQ(c10::str(value), "1.25");
}

TEST(TorchNames, ATypeMetaServesAsADtypeAndAsOptions) {
  const caffe2::TypeMeta type = torch::kInt16;
  EXPECT_CLOSE(torch::ones({1}).to(type), torch::ones({1}, type));
  EXPECT_EQ(torch::ones({1}, torch::dtype(type)).dtype(), torch::kInt16);
  EXPECT_TRUE(type == torch::kInt16);
  EXPECT_EQ(c10::str(type, ' ', torch::kStrided), "int16 Strided");
}

TEST(TorchNames, HelpersForSizes) {
  const auto range = c10::irange(2, 5);
  const at::DimVector sizes(range.begin(), range.end());
  EXPECT_EQ(at::DimVector(torch::ones(sizes).sizes()), (at::DimVector{2, 3, 4}));
  EXPECT_EQ(c10::multiply_integers(sizes), 24);
  EXPECT_EQ(at::maybe_wrap_dim(-1, 3), 2);
  EXPECT_EQ(at::maybe_wrap_dim(-1, 0), 0);
}

TEST(TorchNames, AGeneratorByItsClassAndALoadFromMemory) {
  const torch::Tensor drawn = torch::rand({2}, at::make_generator<at::CPUGeneratorImpl>(5));
  std::ostringstream file;
  torch::save(torch::rand({2}, torch::make_generator(5)), file);
  torch::Tensor loaded;
  torch::load(loaded, file.str().data(), file.str().size());
  EXPECT_CLOSE(loaded, drawn);
  EXPECT_ERROR(torch::load(loaded, "", -1), "load", "empty");
}

TEST(TorchNames, AnomalyModeLastsUntilItIsSwitchedOff) {
  const torch::Tensor x = torch::autograd::make_variable(torch::zeros({1}), true);
  torch::autograd::AnomalyMode::set_enabled(true);
  EXPECT_ERROR((x.sqrt() * 0).backward(), "sqrt");
  torch::autograd::AnomalyMode::set_enabled(false);
  (x.sqrt() * 0).backward();
  EXPECT_TRUE(x.grad().isnan().item<bool>());
}

TEST(TorchNames, AListOfOptionalTensorsIndexes) {
  const c10::List<std::optional<torch::Tensor>> indices{std::nullopt, torch::tensor({1})};
  EXPECT_CLOSE(torch::eye(2).index(indices), torch::tensor({{0.0}, {1.0}}));
}

TEST(TorchNames, WarnOnceWarnsOnce) {
  const spoolgrad::test::Warnings warnings;
  for (const auto i : c10::irange(3)) TORCH_WARN_ONCE("turn ", i);
  EXPECT_EQ(warnings.messages, std::vector<std::string>{"turn 0"});
  EXPECT_ERROR(AT_ASSERTM(1 > 2, "no ", 3), "no 3");
}

TEST(TorchNames, EverydayIdiomsOfLibtorchPrograms) {
  const torch::Device device = torch::cuda::is_available() ? torch::kCUDA : torch::kCPU;
  const auto options = torch::TensorOptions().layout(torch::kStrided).device(device);
  enum { kWidth = 3 };
  const torch::Tensor x = torch::ones({2, kWidth}, options.pinned_memory(false)) * kWidth;
  EXPECT_CLOSE(x * -torch::Scalar(2), torch::full({2, 3}, -6.0));
  EXPECT_EQ(torch::numel(x.narrow(1, torch::tensor(1), 2)), 4);
  EXPECT_ERROR(torch::is_nonzero(x), "is_nonzero", "6 elements");

  std::ostringstream text;
  text << x.sizes().vec() << ';';
  for (const auto i : c10::irange(1, x.size(1))) text << i;
  for (const auto i : c10::irange(-1)) text << i;
  text << ';' << torch::ExpandingArray<2>(3) << torch::kFanOut;
  EXPECT_EQ(text.str(), "2 3;12;[3, 3]kFanOut");
  EXPECT_ERROR(torch::ExpandingArray<2>({1, 2, 3}), "2 values", "[1, 2, 3]");
}

TEST(TorchNames, LayersArePickedOutByLibtorchsNames) {
  namespace nn = torch::nn;
  const nn::ModuleList layers{nn::Conv2d(1, 1, 1), nn::BatchNorm2d(1),       nn::MaxPool2d(2),
                              nn::AvgPool1d(2),    nn::AdaptiveAvgPool2d(1), nn::LSTM(1, 1)};
  std::vector<std::string> names;
  layers->apply([&](nn::Module& module) { names.push_back(module.name()); });
  const std::vector<std::string> expected = {
      "torch::nn::ModuleListImpl", "torch::nn::Conv2dImpl",    "torch::nn::BatchNorm2dImpl",
      "torch::nn::MaxPool2dImpl",  "torch::nn::AvgPool1dImpl", "torch::nn::AdaptiveAvgPool2dImpl",
      "torch::nn::LSTMImpl"};
  EXPECT_EQ(names, expected);
}

template <int kFactor, int kOffset>
struct Line : torch::nn::Module {
  torch::Tensor forward(const torch::Tensor& x) { return x * kFactor + kOffset; }
};
TORCH_MODULE_IMPL(SteepLine, Line<3, 1>);

TEST(TorchNames, AHolderOfAnyTypeAndAnAnyModuleThatIsAssignedAPointer) {
  const SteepLine line;
  EXPECT_CLOSE(line(torch::ones({1})), torch::full({1}, 4.0));

  torch::nn::AnyModule any;
  EXPECT_ERROR(any.type_info(), "AnyModule is empty");
  any = line.ptr();
  EXPECT_EQ(any.type_info(), typeid(SteepLine::Impl));
  EXPECT_CLOSE(any.forward(torch::zeros({1})), torch::ones({1}));
}

TEST(TorchNames, AnErrorInForwardWithIndicesNamesItsModule) {
  torch::nn::Module model;
  const auto pool = model.register_module("pool", torch::nn::MaxPool2d(2));
  EXPECT_ERROR(pool->forward_with_indices(torch::ones({4})), "(pool)", "[4]");
}

}  // namespace
