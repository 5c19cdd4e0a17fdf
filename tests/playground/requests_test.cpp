#include "playground/src/requests.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>
#include <random>

#include "playground/src/functions.h"

namespace playground {
namespace {

using Json = nlohmann::json;
using ::testing::HasSubstr;

Json evaluate(const std::string& code) {
  std::unique_ptr<Trainer> none;
  return Json::parse(answer(Json{{"kind", "evaluate"}, {"code", code}}.dump(), none));
}

// The result and the gradients, or else the error.
std::string shown(const std::string& code) {
  const Json result = evaluate(code);
  if (result.contains("error")) return result["error"];
  std::string text;
  for (const Json& line : result["lines"])
    text += spoolgrad::str(line[0].get<std::string>(), '=', line[1].get<std::string>(), ' ');
  return text;
}

TEST(Code, FollowsPythonsPrecedence) {
  for (const auto& [code, wanted] : std::map<std::string, int>{{"-2 ** 2", -4},
                                                               {"2 ** 3 ** 2", 512},
                                                               {"2 ^ -1 * 6", 3},
                                                               {"8 - 2 - 1", 5},
                                                               {"8 / 2 / 2", 2},
                                                               {"1 + 2 * 3", 7},
                                                               {"(1 + 2) * 3", 9},
                                                               {"1e2f + .5 * 2", 101},
                                                               {"[1, 2] @ [3, 4]", 11},
                                                               {"[[1, 2], [3, 4]][:, 1:][1, 0]", 4},
                                                               {"1 + 1 > 1", 1}}) {
    EXPECT_EQ(shown(code), spoolgrad::str("result=tensor(", wanted, ".) ")) << code;
  }
}

TEST(Code, MayBePythonOrCpp) {
  const std::string wanted = "loss=tensor(5.) ∇x=tensor([2., 4.]) ";
  EXPECT_EQ(shown("x = [1, 2]\r\nloss = sum(x * x)"), wanted);
  EXPECT_EQ(shown("import torch\nx = torch.tensor([1., 2.],\n requires_grad=True) # é\nloss = "
                  "x.pow(2).sum(dim=0)\nloss.backward()\nprint(x.grad)\nx.grad"),
            wanted);
  EXPECT_EQ(
      shown("const torch::Tensor x = torch::tensor({1.0, 2.0}, torch::requires_grad());\nauto loss "
            "= x.square().sum(0, /*keepdim=*/false); // done"),
      wanted);
}

TEST(Code, NamedNumbersAreLeavesUnlessToldOtherwise) {
  EXPECT_EQ(shown("n = 2; θ = ones(n) * 3; sum(θ)"),
            "result=tensor(6.) ∇n=none arrives ∇θ=tensor([1., 1.]) ");
  EXPECT_EQ(
      shown("x = 3; c = x.detach(); d = 2 * c; e = tensor(1, requires_grad=False); x * d * e"),
      "result=tensor(18.) ∇x=tensor(6.) ");
  EXPECT_EQ(shown("x = 3; x = x * x; x = 1 - x"), "x₃=tensor(-8.) ∇x=tensor(-6.) ");
}

TEST(Code, RequiresGradActsWhereItIsSaid) {
  EXPECT_EQ(shown("a = 2; b = a.detach(); b.requires_grad_(); b * b * a"),
            "result=tensor(8.) ∇a=tensor(4.) ∇b=tensor(8.) ");
  EXPECT_EQ(shown("w = ones([], requires_grad=True) * 2; w * w"), "result=tensor(4.) ");
  EXPECT_EQ(shown("float lr = 2; Tensor x = tensor(3.0, requires_grad()).set_name(\"x\"); x * lr"),
            "result=tensor(6.) ∇lr=tensor(3.) ∇x=tensor(2.) ");
}

TEST(Code, WritesInPlaceAsTheLibraryDoes) {
  EXPECT_EQ(shown("x = [1, 1]; y = 3 * x; y[0] = 0"), "y=tensor([0., 3.]) ∇x=tensor([0., 3.]) ");
  EXPECT_THAT(shown("x = 1; x += 1"), HasSubstr("cannot write in place to a leaf"));
  EXPECT_THAT(evaluate("x = 4; y = sqrt(x); y += 1")["warnings"].dump(),
              HasSubstr("has since overwritten"));
}

TEST(Code, AnErrorHasItsPlace) {
  const Json result = evaluate("é = [1, 2]\ny = é + [1, 2, 3] # no\nz = 1");
  EXPECT_EQ(
      result["place"],
      (Json{{"line", 2}, {"before", "y = é "}, {"blamed", "+"}, {"after", " [1, 2, 3] # no"}}));
  for (const auto& [code, complaint] :
       std::map<std::string, std::string>{{"", "write a line"},
                                          {"x * 2", "x has no value"},
                                          {"2x", "needs a *"},
                                          {"7 // 2", "would divide"},
                                          {"[1, 2] * 2", "would repeat"},
                                          {"x = 1; x²", "in place of ²"},
                                          {"x = 1; x.backward(); x.backward()", "must come last"},
                                          {"x = zeros(2); x[0] = 1", "with requires_grad=False"},
                                          {"sin(1", "never closed"},
                                          {"1 +", "the line ends"},
                                          {"x = 1; x x", "an operator"},
                                          {"frob(1)", "no function frob"},
                                          {"sum([1], axis=0)", "no argument axis"},
                                          {"sin(1, 2)", "too many"},
                                          {"softmax([1])", "softmax(x, dim)"},
                                          {"[[1], [2, 3]]", "one shape"},
                                          {"ones(1.5)", "whole number"},
                                          {"3 = 4", "only a variable"},
                                          {"for i in range(3):", "no loops"},
                                          {"cross_entropy([[1, 2]], [0.5])", "whole numbers"},
                                          {std::string(99, '-') + "1", "too deeply"},
                                          {std::string(10'001, '1'), "at most 10000"}}) {
    EXPECT_THAT(shown(code), HasSubstr(complaint)) << code;
  }
}

TEST(Code, HugeTensorsAreRefusedBeforeTheyAreMade) {
  for (const char* code :
       {"zeros(1e6, 1e6, 1e6)", "arange(1e12)", "ones(2e5, 1) * ones(2e5)",
        "ones(2e5, 1) @ ones(1, 2e5)", "ones(1).expand(1e12)", "zeros(0, 1e12).sum(0)",
        "x = ones(2e5); [x, x]", "x = ones(2e5); mse_loss(x.view(-1, 1), x)",
        "x = ones(2e5); where(x > 0, 1, x.view(-1, 1))",
        "conv2d(ones(1, 1, 3, 3), ones(1, 1, 1, 1), padding=1e6)"}) {
    EXPECT_THAT(shown(code), HasSubstr("the playground allows 250000")) << code;
  }
}

TEST(Code, AnyJumbleOfTokensGetsAnAnswer) {
  std::vector<std::string> words = {"x",  "y", "x", "0",  "1", "-1", "2", "inf",
                                    "(",  ")", "[", "]",  ",", ":",  ".", "=",
                                    "+=", "*", "@", "**", ">", ";",  "T", "dim"};
  const size_t plain = words.size();
  for (const std::string& signature : signatures())
    words.push_back(signature.substr(0, signature.find('(')));
  const std::string arguments[] = {
      "x", "y", "0", "-1", "2", "[]", "[x, x]", "inf", "x > 0", "ones(1, 1, 2, 2)", "zeros(0)"};
  std::minstd_rand random;
  int ran = 0;
  for (int round = 0; round < 2000; ++round) {
    std::string code = "x = [[1, 2], [3, 4]]; y = 2 * x[0]\n";
    if (round % 2 == 0) {
      for (auto left = random() % 8; left > 0; --left) code += words[random() % plain] + ' ';
    } else {
      code += words[plain + random() % (words.size() - plain)] + '(';
      for (auto left = random() % 4; left > 0; --left)
        code += arguments[random() % std::size(arguments)] + ',';
      code += ')';
    }
    const Json result = evaluate(code);
    ran += result.contains("page") ? 1 : 0;
    EXPECT_TRUE(result.contains("page") || result.contains("place")) << code << result;
  }
  EXPECT_GT(ran, 200);
}

struct Network : ::testing::Test {
  Json ask(const Json& request) { return Json::parse(answer(request.dump(), trainer)); }
  Json start(const Json& changes = Json::object()) {
    Json request = {
        {"kind", "start"},     {"data", "moons"}, {"layers", {16, 16}}, {"activation", "tanh"},
        {"optimizer", "adam"}, {"rate", 0.03},    {"seed", 0}};
    request.update(changes);
    return ask(request);
  }
  Json train_until(int step) { return ask({{"kind", "train"}, {"until", step}}); }

  std::unique_ptr<Trainer> trainer;
};

TEST_F(Network, LearnsEachDataSetWithEachOptimizer) {
  for (const char* data : {"moons", "circles", "squares", "spirals"}) {
    start({{"data", data}});
    EXPECT_GT(train_until(400)["accuracy"], 0.9) << data;
  }
  for (const char* optimizer : {"sgd", "momentum", "rmsprop"}) {
    const double first = start({{"optimizer", optimizer}, {"activation", "relu"}})["losses"][0];
    EXPECT_LT(train_until(200)["losses"].back(), 0.7 * first) << optimizer;
  }
}

TEST_F(Network, TheTapeIsThatOfThePresentStepAndChangesNothing) {
  start();
  const Json direct = train_until(10);
  start();
  const double loss = train_until(4)["losses"].back();
  const std::string page = ask({{"kind", "tape"}})["page"];
  const size_t begin = page.find("{\"entries\"");
  const Json tape = Json::parse(page.substr(begin, page.find("</script>", begin) - begin));
  EXPECT_NEAR(
      std::stod(tape["entries"].back()["outputs"][0]["value"]["real"][0].get<std::string>()), loss,
      1e-6);
  EXPECT_EQ(train_until(10)["gradients"], direct["gradients"]);
}

TEST_F(Network, WrongSettingsAreRefused) {
  for (const Json& change : {Json{{"data", "x"}}, Json{{"layers", {65}}}, Json{{"layers", {0}}},
                             Json{{"layers", std::vector(9, 2)}}, Json{{"activation", "x"}},
                             Json{{"optimizer", "x"}}, Json{{"rate", 0}}, Json{{"rate", "x"}}}) {
    EXPECT_TRUE(start(change).contains("error")) << change;
  }
}

}  // namespace
}  // namespace playground
