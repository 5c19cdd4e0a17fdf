#include "core/src/observer.h"

#include <gmock/gmock.h>
#include <spoolgrad/spoolgrad.h>

#include <optional>
#include <string>
#include <vector>

#include "core/src/observed_operation.h"

namespace spoolgrad::test {
namespace {

// Notes the outermost operations, as an exporter would.
struct CallLog : detail::Observer {
  struct Call {
    const detail::Op* op;
    std::string name;
    detail::Attributes attributes;
    size_t inputs;
    std::vector<Tensor> results;
  };

  void on_operation_begin(const detail::OperationCall& /*call*/) override { ++depth; }
  void on_operation_end() noexcept override { --depth; }
  void on_results(const detail::OperationCall& call, TensorList results) override {
    if (depth > 1) return;
    calls.push_back({call.op, call.name, call.attributes(), call.inputs.size(), results.vec()});
  }

  std::vector<std::string> names() const {
    std::vector<std::string> all;
    all.reserve(calls.size());
    for (const Call& call : calls) all.push_back(call.name);
    return all;
  }

  int depth = 0;
  std::vector<Call> calls;
};

TEST(Observer, SeesIdentityAttributesInputsAndResultsWithoutATape) {
  const Tensor x = ones({2, 3});
  CallLog log;
  const Tensor y = softmax(x, -1);
  const Tensor flat = y.view(6);
  const Tensor back = flat.reshape({2, 3});
  const Tensor sum = back + 2;

  ASSERT_THAT(log.names(), ::testing::ElementsAre("softmax", "view", "reshape", "add"));
  EXPECT_EQ(std::get<Scalar>(log.calls[0].attributes.values.at("dim")).toLong(), 1);
  EXPECT_TRUE(log.calls[0].results.at(0).is_same(y));
  EXPECT_EQ(log.calls[1].op, log.calls[2].op);
  EXPECT_EQ(log.calls[1].op->kind, detail::Op::kView);
  EXPECT_TRUE(log.calls[1].results.at(0).is_same(flat));
  EXPECT_EQ(log.calls[3].op->kind, detail::Op::kElementwise);
  EXPECT_EQ(log.calls[3].inputs, 2U);
}

TEST(Observer, HearsTheEndOfAnOperationThatThrows) {
  const Tensor x = ones(3);
  const Tensor index = tensor({5});
  CallLog log;
  EXPECT_THROW(x.index_select(0, index), Error);
  EXPECT_EQ(log.depth, 0);
  EXPECT_TRUE(log.calls.empty());
}

TEST(Observer, MayLeaveInAnyOrderAndIsHiddenOnlyByLaterScopes) {
  const Tensor x = ones(3);
  std::optional<CallLog> first(std::in_place);
  CallLog second;
  first.reset();
  x.exp();
  {
    const detail::Unobserved own_work;
    CallLog third;
    x.sin();
    EXPECT_THAT(third.names(), ::testing::ElementsAre("sin"));
  }
  x.cos();
  EXPECT_THAT(second.names(), ::testing::ElementsAre("exp", "cos"));
}

}  // namespace
}  // namespace spoolgrad::test
