#include "playground/src/requests.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "playground/src/interpreter.h"
#include "playground/src/tokens.h"

namespace playground {
namespace {

using namespace spoolgrad;
using Json = nlohmann::json;

struct WarningCollector {
  WarningCollector() {
    set_warning_handler([this](std::string_view text) { messages.emplace_back(text); });
  }
  WarningCollector(const WarningCollector&) = delete;
  WarningCollector& operator=(const WarningCollector&) = delete;
  ~WarningCollector() { set_warning_handler(nullptr); }

  std::vector<std::string> messages;
};

// The line of the fault, cut in three around the part that is to blame.
Json describe(const CodeError& error, std::string_view code) {
  const std::string_view earlier = code.substr(0, error.place.data() - code.data());
  const std::string_view later = code.substr(earlier.size() + error.place.size());
  return {{"error", error.what()},
          {"place",
           {{"line", std::ranges::count(earlier, '\n') + 1},
            {"before", earlier.substr(earlier.rfind('\n') + 1)},
            {"blamed", error.place},
            {"after", later.substr(0, later.find('\n'))}}}};
}

Json evaluate(const std::string& code) try {
  WarningCollector warnings;
  const autograd::KeepValuesGuard keep_values;
  manual_seed(0);
  const auto [root, leaves] = run_code(code);
  Json result = {{"page", autograd::tape_of(root).html()}};
  Json& lines = result["lines"];
  lines.push_back({root.name().empty() ? "result" : root.name(), str(root.detach())});
  if (root.requires_grad()) {
    try {
      root.backward(ones_like(root));
      for (const Tensor& leaf : leaves) {
        if (leaf.name().empty()) continue;
        lines.push_back(
            {"∇" + leaf.name(), leaf.grad().defined() ? str(leaf.grad()) : "none arrives"});
      }
    } catch (const Error& error) {
      warnings.messages.push_back(error.msg());
    }
  }
  result["warnings"] = warnings.messages;
  return result;
} catch (const CodeError& error) {
  return describe(error, code);
}

// Takes the steps up to `last`, and reports each of them and the state that they end in.
Json train(Trainer& trainer, int64_t last, bool reports_start) {
  constexpr int64_t kSide = 80;
  Json progress = {{"losses", Json::array()}, {"norms", Json::array()}};
  const auto report = [&] {
    progress["losses"].push_back(trainer.loss());
    Json& norms = progress["norms"].emplace_back();
    for (const Tensor& gradient : trainer.gradients())
      norms.push_back(gradient.norm().item<float>());
  };
  if (reports_start) report();
  while (trainer.steps() < std::min(last, Trainer::kMaxSteps)) {
    trainer.step();
    report();
  }
  const auto matrix = [](const Tensor& x) {
    return Json{{"columns", x.size(1)}, {"numbers", x.to_vector<float>()}};
  };
  progress["step"] = trainer.steps();
  progress["isOver"] = trainer.steps() == Trainer::kMaxSteps || !std::isfinite(trainer.loss());
  progress["accuracy"] = trainer.test_accuracy();
  progress["boundary"] = matrix(trainer.probabilities(kSide));
  for (const Tensor& gradient : trainer.gradients())
    progress["gradients"].push_back(matrix(gradient));
  progress["points"] = (trainer.training_data().data / Trainer::kReach).to_vector<float>();
  progress["labels"] = trainer.training_data().target.to_vector<int64_t>();
  return progress;
}

Json dispatch(const Json& request, std::unique_ptr<Trainer>& trainer) {
  const std::string kind = request.at("kind");
  if (kind == "signatures") return {{"signatures", signatures()}};
  if (kind == "evaluate") return evaluate(request.at("code"));
  if (kind == "start") {
    trainer = std::make_unique<Trainer>(
        NetworkSettings{request.at("data"), request.at("layers"), request.at("activation"),
                        request.at("optimizer"), request.at("rate"), request.at("seed")});
    return train(*trainer, 0, /*reports_start=*/true);
  }
  SPOOLGRAD_CHECK(trainer, "there is no network yet");
  if (kind == "train") return train(*trainer, request.at("until"), /*reports_start=*/false);
  SPOOLGRAD_CHECK(kind == "tape", "there is no request '", kind, "'");
  return {{"page", trainer->tape_page()}};
}

}  // namespace

std::string answer(const std::string& request, std::unique_ptr<Trainer>& trainer) {
  Json result;
  try {
    result = dispatch(Json::parse(request), trainer);
  } catch (const std::bad_alloc&) {
    result = {{"error", "this needs more memory than the playground has"}};
  } catch (const Error& error) {
    result = {{"error", error.msg()}};
  } catch (const std::exception& error) {
    result = {{"error", error.what()}};
  }
  return result.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace playground
