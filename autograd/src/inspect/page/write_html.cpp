// Describes a tape in JSON, and puts that into the page. The scripts beside this file do the rest.

#include <spoolgrad/autograd/tape.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <nlohmann/json.hpp>

#include "autograd/src/inspect/notes.h"
#include "autograd/src/inspect/page/module_levels.h"
#include "autograd/src/inspect/page/page_template.h"
#include "autograd/src/inspect/page/tensor_digest.h"
#include "autograd/src/inspect/tape_gradients.h"
#include "autograd/src/inspect/tape_reader.h"
#include "core/src/output_file.h"

namespace spoolgrad {
namespace detail {
namespace {

using Json = nlohmann::json;

class TapeDescriber {
 public:
  explicit TapeDescriber(const autograd::Tape& tape)
      : tape_(tape), gradients_(gradients_of(tape)), levels_(module_levels(tape)) {
    // The more tensors there are, the coarser their heat maps.
    constexpr double kCellsInAll = 2e6;
    double tensors = 1;
    for (const autograd::TapeEntry& entry : tape) {
      tensors += static_cast<double>(2 * entry.outputs.size() + entry.inputs.size());
      for (const autograd::TapeInput& input : entry.inputs) {
        if (input.entry) ++uses_[{*input.entry, input.output}];
      }
    }
    side_ = std::clamp<int64_t>(std::llround(std::sqrt(kCellsInAll / tensors)), 4, 48);
  }

  Json describe() {
    Json all;
    Json& entries = all["entries"] = Json::array();
    for (const autograd::TapeEntry& entry : tape_) entries.push_back(describe(entry));
    all["rules"] = rules_;
    all["savedBytes"] = tape_.saved_bytes();
    all["problem"] = gradients_.problem;
    return all;
  }

 private:
  Json describe(const autograd::TapeEntry& entry) {
    Json json;
    json["operation"] = entry.operation;
    json["isLeaf"] = entry.is_leaf;
    json["isFreed"] = entry.is_freed;
    json["module"] = entry.module;
    json["levels"] = levels_[entry.index];
    json["inputs"] = json["outputs"] = json["saved"] = Json::array();
    for (size_t i = 0; i < entry.inputs.size(); ++i) json["inputs"].push_back(input_of(entry, i));
    for (size_t i = 0; i < entry.outputs.size(); ++i) {
      json["outputs"].push_back(output_of(entry, i));
    }
    for (const autograd::TapeSaved& saved : entry.saved) {
      json["saved"].push_back({{"label", saved.label}, {"bytes", saved.bytes}});
    }
    if (!entry.is_leaf && !entry.is_custom) add_rule(json, entry);
    return json;
  }

  Json input_of(const autograd::TapeEntry& entry, size_t index) {
    const autograd::TapeInput& input = entry.inputs[index];
    Json json;
    json["position"] = input.position;
    if (input.entry) {
      json["entry"] = *input.entry;
      json["output"] = input.output;
      // With one use, this contribution is the whole gradient, which the page already has.
      if (uses_[{*input.entry, input.output}] > 1) {
        add_digest(json, "share", gradients_.to_inputs[entry.index][index]);
      }
      return json;
    }
    json["name"] = input.label;
    if (input.value.defined()) {
      json["shape"] = input.value.sizes().vec();
      json["dtype"] = toString(input.value.scalar_type());
      add_digest(json, "value", input.value);
    }
    return json;
  }

  Json output_of(const autograd::TapeEntry& entry, size_t index) const {
    const autograd::TapeOutput& output = entry.outputs[index];
    Json json;
    json["name"] = output.name;
    json["shape"] = output.sizes;
    json["dtype"] = toString(output.dtype);
    add_digest(json, "value", output.value);
    add_digest(json, "gradient", gradients_.of_outputs[entry.index][index]);
    return json;
  }

  void add_digest(Json& owner, const char* key, const Tensor& tensor) const {
    if (tensor.defined()) owner[key] = digest_of(tensor, side_);
  }

  // Entries share their rules, and find them by a key.
  void add_rule(Json& owner, const autograd::TapeEntry& entry) {
    const Op& op = *TapeReader::entry_at(tape_, entry.index).op;
    const std::string key = str(keys_.try_emplace(&op, keys_.size()).first->second);
    owner["rule"] = key;
    rules_[key] = {{"inputs", op.inputs},
                   {"forward", op.forward},
                   {"backward", op.backward},
                   {"note", op.note},
                   {"fills", op.kind == Op::kFills},
                   {"isElementwise", op.kind == Op::kElementwise}};
  }

  const autograd::Tape& tape_;
  TapeGradients gradients_;
  std::vector<ModuleLevels> levels_;
  std::map<std::pair<size_t, size_t>, int64_t> uses_;  // by entry and output
  int64_t side_;
  std::map<const Op*, size_t> keys_;
  Json rules_ = Json::object();
};

/// JSON that can stand inside <script>: with no "<", no name can end that or start a comment.
std::string as_script_text(const Json& json) {
  std::string text;
  for (const char byte : json.dump(-1, ' ', false, Json::error_handler_t::replace)) {
    text += byte == '<' ? std::string_view("\\u003c") : std::string_view(&byte, 1);
  }
  return text;
}

}  // namespace
}  // namespace detail

std::string autograd::Tape::html() const {
  constexpr std::string_view kMark = "{{tape}}";
  std::string page(detail::page_template());
  const detail::OwnWork own_work;
  page.replace(page.find(kMark), kMark.size(),
               detail::as_script_text(detail::TapeDescriber(*this).describe()));
  return page;
}

void autograd::Tape::write_html(const std::string& path) const {
  detail::OutputFile file("write_html", path);
  file.write(html());
  file.commit();
}

}  // namespace spoolgrad
