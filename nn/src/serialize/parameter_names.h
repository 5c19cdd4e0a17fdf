#pragma once

#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/optim/optimizer.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "nn/src/optim/numbering.h"
#include "nn/src/tied_elements.h"

namespace spoolgrad::detail {

/// A checkpoint's key for `key` of a part.
inline std::string full_key(const std::string& part, const std::string& key) {
  return key.empty() ? part : part + "." + key;
}

/// An optimizer knows its parameters by number, and the numbers change when a model registers its
/// layers in another order. A checkpoint also saves the keys that they have in its other parts.
class ParameterNames {
 public:
  /// `parts` has the present state of each part, which shares the parameters' memory.
  explicit ParameterNames(const OrderedDict<std::string, nn::StateDict>& parts) {
    for (const auto& part : parts) {
      for (const auto& entry : *part) {
        if (!entry->defined()) continue;
        const std::string key = full_key(part.key(), entry.key());
        first_names_.try_emplace(keys_.insert(key, elements_key(*entry)), key);
      }
    }
  }

  /// Adds "param_names" to the state of `optimizer`.
  void add_to(nn::StateDict& state, const optim::Optimizer& optimizer) const {
    std::vector<uint8_t> text;
    for (const std::string& name : names_of(optimizer)) {
      text.insert(text.end(), name.c_str(), name.c_str() + name.size() + 1);
    }
    state.insert(kNamesKey, tensor(text, kUInt8));
  }

  /// Undoes that for a state from `file`, and gives each parameter the number that it has now.
  nn::StateDict renumbered(const nn::StateDict& saved, const optim::Optimizer& optimizer,
                           const nn::StateDict& file) const {
    const Names names = names_of(optimizer);
    const Tensor* text = saved.find(kNamesKey);
    const std::vector<int64_t> numbers =
        match(text != nullptr ? split_names(*text) : infer_saved_names(names, file), names);

    nn::StateDict state;
    for (const auto& entry : saved) {
      if (entry.key() != kNamesKey) state.insert(renumbered_key(entry.key(), numbers), *entry);
    }
    // Options and schedules go by the group's position, so a parameter must stay in its group.
    const Numbering present("Checkpoint", optimizer.param_groups());
    for (size_t i = 0; i < present.groups.size(); ++i) {
      Tensor* listed = state.find(str("param_groups.", i, ".params"));
      if (listed == nullptr || !listed->defined() || listed->dtype() != kInt64) continue;
      std::vector<int64_t> then = listed->to_vector<int64_t>(), now = present.groups[i];
      for (int64_t& number : then) {
        if (number >= 0 && number < std::ssize(numbers)) number = numbers[number];
      }
      std::ranges::sort(then);
      std::ranges::sort(now);
      SPOOLGRAD_CHECK(then == now, "its group ", i, " has other parameters than the optimizer's; ",
                      "make the same groups, in the same order");
      *listed = tensor(present.groups[i], kInt64);
    }
    return state;
  }

 private:
  /// Text in which a zero byte ends each name.
  static constexpr const char* kNamesKey = "param_names";
  static constexpr std::string_view kStatePrefix = "state.";

  static std::vector<std::string> split_names(const Tensor& text) {
    SPOOLGRAD_CHECK(text.defined() && text.dim() == 1 && text.dtype() == kUInt8, "'", kNamesKey,
                    "' is not text");
    std::vector<std::string> names(1);
    for (const uint8_t letter : text.to_vector<uint8_t>()) {
      if (letter == 0) {
        names.emplace_back();
      } else {
        names.back() += static_cast<char>(letter);
      }
    }
    names.pop_back();
    return names;
  }

  static std::string_view part_of(std::string_view key) { return key.substr(0, key.find('.')); }

  /// "state.3.step" with the new number for 3. Any other key is left for the optimizer to check.
  static std::string renumbered_key(const std::string& key, const std::vector<int64_t>& numbers) {
    if (!key.starts_with(kStatePrefix)) return key;
    size_t old = 0;
    const auto [rest, error] =
        std::from_chars(key.data() + kStatePrefix.size(), key.data() + key.size(), old);
    if (error != std::errc() || old >= numbers.size()) return key;
    return str(kStatePrefix, numbers[old], rest);
  }

  using Names = std::vector<std::string>;

  /// By number. A name is empty if no other part has the parameter.
  Names names_of(const optim::Optimizer& optimizer) const {
    Names names;
    std::unordered_set<std::string> given;
    for (const Tensor& parameter : Numbering("Checkpoint", optimizer.param_groups()).parameters) {
      const auto found = first_names_.find(elements_key(parameter));
      // Of parameters that are tied by set_data, the first has the name.
      const bool is_named = found != first_names_.end() && given.insert(found->second).second;
      names.push_back(is_named ? found->second : "");
    }
    return names;
  }

  // A file of version 1 has no list of names, but its keys are in the order that the model had.
  Names infer_saved_names(const Names& names, const nn::StateDict& file) const {
    const std::unordered_set<std::string> wanted(names.begin(), names.end());
    const auto by_part = [&](const auto& keys) {
      std::map<std::string_view, Names> order;
      for (const auto& entry : keys) {
        if (wanted.contains(entry.key())) order[part_of(entry.key())].push_back(entry.key());
      }
      return order;
    };
    const auto now = by_part(keys_), then = by_part(file);
    if (now == then) return names;
    const bool follows_model = now.size() == 1 && then.size() == 1 && now.begin()->second == names;
    SPOOLGRAD_CHECK(follows_model,
                    "it does not name its parameters, and the model now has them in ",
                    "another order; load it once with the old order, and save it again");
    return then.begin()->second;
  }

  /// The present number of each saved parameter. Those that have no name keep their order.
  std::vector<int64_t> match(const Names& saved, const Names& names) const {
    SPOOLGRAD_CHECK(saved.size() == names.size(), "it has ", saved.size(),
                    " parameters, but the optimizer has ", names.size());
    std::unordered_map<std::string, int64_t> named;
    std::vector<int64_t> unnamed;
    for (int64_t number = std::ssize(names); number-- > 0;) {
      if (names[number].empty()) {
        unnamed.push_back(number);
      } else {
        named[names[number]] = number;
      }
    }

    std::vector<int64_t> numbers;
    for (const std::string& name : saved) {
      const ElementsKey* elements = keys_.find(name);
      const auto found = elements ? named.find(first_names_.at(*elements)) : named.end();
      if (found != named.end()) {
        numbers.push_back(found->second);
        named.erase(found);
        continue;
      }
      SPOOLGRAD_CHECK(elements == nullptr && !unnamed.empty(), "it has the state of ",
                      name.empty() ? "an unnamed parameter" : str("'", name, "'"),
                      ", which this optimizer does not train");
      numbers.push_back(unnamed.back());
      unnamed.pop_back();
    }
    return numbers;
  }

  /// The keys of all parts, in order.
  OrderedDict<std::string, ElementsKey> keys_;
  /// Tied weights go by their first name.
  std::map<ElementsKey, std::string> first_names_;
};

}  // namespace spoolgrad::detail
