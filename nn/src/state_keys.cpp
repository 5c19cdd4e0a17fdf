#include "nn/src/state_keys.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <optional>
#include <set>
#include <unordered_map>
#include <utility>

#include "core/src/text.h"
#include "nn/src/tied_elements.h"

namespace spoolgrad::detail {
namespace {

using nn::StateDict;

constexpr const char* kLoadState = "load_state_dict";
constexpr size_t kKeysShown = 4;
constexpr size_t kMaxStackedPrefixes = 8;

/// Why `source` cannot be loaded into `target`, or nothing.
std::string misfit(const Tensor& source, const Tensor& target) {
  if (!source.defined()) return "is an undefined tensor";
  if (source.sizes() != target.sizes()) {
    const bool is_transposed = source.dim() == 2 && source.t().sizes() == target.sizes();
    return str("is ", source.sizes(), " but the module has ", target.sizes(),
               is_transposed ? ", its transpose" : "");
  }
  if (source.is_complex() && !target.is_complex()) {
    return str("is ", source.dtype(), " but the module has ", target.dtype());
  }
  return {};
}

std::string report_line(const char* title, const std::vector<std::string>& keys) {
  std::string line;
  for (size_t i = 0; i < std::min(keys.size(), kKeysShown); ++i) {
    line += (i == 0 ? str("\n  ", title, ": ") : ", ") + excerpt(keys[i]);
  }
  return keys.size() > kKeysShown ? str(line, " and ", keys.size() - kKeysShown, " more") : line;
}

/// A prefix is whole names, so "module" means "module.".
std::string with_separator(const std::string& prefix) {
  return prefix.empty() || prefix.find_last_of("._/") == prefix.size() - 1 ? prefix : prefix + '.';
}

/// How well a state fits a module under some options.
struct KeyPairing : KeyMatch {
  KeyPairing(const StateDict& own, const StateDict& state, const LoadOptions& options) {
    const auto sources = rename(own, state, options);
    std::set<ElementsKey> loaded;
    for (const auto& target : own) {
      const auto found = sources.find(target.key());
      if (found == sources.end()) continue;
      const Tensor& source = found->second->value();
      if (const std::string reason = misfit(source, *target); !reason.empty()) {
        skipped.misshapen_keys.push_back(target.key());
        if (skipped.misshapen_keys.size() > kKeysShown) continue;
        misfits += str("\n  '", target.key(), "' ", reason);
      } else {
        copies.push_back({target.key(), *target, source});
        if (is_dense(*target)) loaded.insert(elements_key(*target));
      }
    }
    if (const size_t count = skipped.misshapen_keys.size(); count > kKeysShown) {
      misfits += str("\n  and ", count - kKeysShown, " more of another shape");
    }
    // Hugging Face saves tied weights under one of their keys.
    for (const auto& target : own) {
      const bool is_tied = is_dense(*target) && loaded.contains(elements_key(*target));
      if (!sources.contains(target.key()) && !is_tied) skipped.missing_keys.push_back(target.key());
    }
  }

  bool fills_module() const { return skipped.missing_keys.empty() && misfits.empty(); }
  bool is_exact() const { return fills_module() && strays.empty(); }
  std::string report() const {
    return report_line("missing", skipped.missing_keys) + report_line("unexpected", strays) +
           misfits;
  }

  /// The unexpected keys, without those outside the stripped prefix.
  std::vector<std::string> strays;
  /// Says which two keys have become one, if any.
  std::string clash;
  bool lacks_prefix = false;

 private:
  using Sources = std::unordered_map<std::string, const StateDict::Item*>;

  /// The state's items under the module's keys.
  Sources rename(const StateDict& own, const StateDict& state, const LoadOptions& options) {
    const std::string strip = with_separator(options.strip_prefix());
    const std::string add = with_separator(options.add_prefix());
    const auto has_prefix = [&](const auto& item) { return item.key().starts_with(strip); };
    lacks_prefix = !strip.empty() && std::ranges::none_of(state, has_prefix);
    Sources sources;
    for (const auto& item : state) {
      const bool is_outside = !has_prefix(item);
      std::string key = has_prefix(item) ? item.key().substr(strip.size()) : item.key();
      if (!is_outside && own.contains(add + key)) key.insert(0, add);
      // As where a file has the weights, and their average under "ema.".
      const bool is_overruled = is_outside && state.contains(strip + key);
      if (!own.contains(key) || is_overruled) {
        skipped.unexpected_keys.push_back(item.key());
        if (!is_outside) strays.push_back(item.key());
      } else if (const auto [entry, is_new] = sources.emplace(key, &item); !is_new) {
        clash = str(excerpt(entry->second->key()), " and ", excerpt(item.key()),
                    " would both be loaded into '", key, "'");
      }
    }
    return sources;
  }
};

/// Calls `visit(prefix, rest)` for the first ways to split a key after a dot.
template <class Visit>
void for_each_split(const std::string& key, const Visit& visit) {
  size_t dot = key.find('.');
  for (size_t i = 0; i < kMaxStackedPrefixes && dot != std::string::npos; ++i) {
    visit(key.substr(0, dot + 1), key.substr(dot + 1));
    dot = key.find('.', dot + 1);
  }
}

/// The prefixes under which the most keys would fit. Each pair of tensors of one shape whose keys
/// end alike casts a vote.
LoadOptions likeliest_prefixes(const StateDict& own, const StateDict& state) {
  std::map<std::pair<std::string, std::string>, size_t> votes;
  LoadOptions best;
  size_t best_score = 0;
  const auto vote = [&](const std::string& strip, const std::string& add, const Tensor* source,
                        const Tensor* target) {
    if (!source || !target || !source->defined() || !source->is_same_size(*target)) return;
    // Where the votes are equal, one option beats two.
    const size_t score = 2 * ++votes[{strip, add}] + (strip.empty() || add.empty() ? 1 : 0);
    if (strip == add || score <= best_score) return;
    best_score = score;
    best.strip_prefix(strip).add_prefix(add);
  };

  std::unordered_map<std::string, std::string> first_names;  // by the rest of the module's key
  for (const auto& target : own) {
    for_each_split(target.key(), [&](const std::string& prefix, const std::string& rest) {
      vote("", prefix, state.find(rest), &*target);
      if (prefix.find('.') == prefix.size() - 1) first_names.emplace(rest, prefix);
    });
  }
  for (const auto& source : state) {
    for_each_split(source.key(), [&](const std::string& prefix, const std::string& rest) {
      vote(prefix, "", &*source, own.find(rest));
      if (const auto name = first_names.find(rest); name != first_names.end()) {
        vote(prefix, name->second, &*source, own.find(name->second + rest));
      }
    });
  }
  return best;
}

/// The other prefixes under which the state has the first key that fits, such as "ema.".
std::vector<std::string> rivals_of(const std::string& prefix, const KeyPairing& pairing,
                                   const StateDict& state) {
  std::vector<std::string> rivals;
  const std::string ending = "." + pairing.copies[0].key;
  for (const auto& item : state) {
    if (!item.key().ends_with(ending) || item.key().starts_with(prefix)) continue;
    rivals.push_back(item.key().substr(0, item.key().size() - ending.size() + 1));
  }
  return rivals;
}

/// Throws if other prefixes explain why keys do not fit.
void check_prefixes(const std::string& module_name, const StateDict& own, const StateDict& state,
                    const KeyPairing& given, bool strict) {
  const LoadOptions prefixes = likeliest_prefixes(own, state);
  const std::string& strip = prefixes.strip_prefix();
  const std::string& add = prefixes.add_prefix();
  if (strip.empty() && add.empty()) return;
  const KeyPairing other(own, state, prefixes);
  // A few keys, such as those of a norm, fit by chance.
  const bool fits_far_more = other.copies.size() > 2 * given.copies.size() &&
                             4 * other.copies.size() >= std::min(own.size(), state.size());
  const bool fits_the_rest = other.copies.size() > given.copies.size() && other.fills_module() &&
                             (strip.empty() || add.empty());
  if (!other.clash.empty() || !(fits_far_more || (strict && fits_the_rest))) return;

  const auto option = [](const char* name, const std::string& prefix) {
    const std::string shown = excerpt(prefix);
    return prefix.empty()
               ? ""
               : str(".", name, "(", std::quoted(shown.substr(1, shown.size() - 2)), ")");
  };
  const auto described = [](const std::string& prefix) {
    return prefix.empty() ? "none" : excerpt(prefix);
  };
  fail_in(kLoadState, "the state's keys have ",
          strip.empty() ? "no prefix" : "the prefix " + excerpt(strip), " where those of ",
          module_name, " have ", described(add), ", so nothing was loaded; pass LoadOptions()",
          option("strip_prefix", strip), option("add_prefix", add), strict ? "" : ".strict(false)",
          other.is_exact() ? "" : ", which leaves:" + other.report(),
          report_line("other prefixes with such keys", rivals_of(strip, other, state)));
}

std::string advice_for(const KeyPairing& pairing) {
  if (pairing.copies.empty()) return "no key fits, so check that these are this model's weights";
  if (pairing.fills_module()) {
    return "check that the module lacks no layer, or pass LoadOptions().strict(false) to ignore "
           "the unexpected keys";
  }
  return str("build the module with the names and sizes of the saved one, or pass ",
             "LoadOptions().strict(false) to load only the ", pairing.copies.size(), " that fit");
}

}  // namespace

StateDict with_saved_keys(const StateDict& own, const LoadOptions& options) {
  const std::string strip = with_separator(options.strip_prefix());
  const std::string add = with_separator(options.add_prefix());
  StateDict saved;
  for (const auto& item : own) {
    saved.insert(strip + item.key().substr(item.key().starts_with(add) ? add.size() : 0), *item);
  }
  return saved;
}

KeyMatch match_keys(const std::string& module_name, const StateDict& own, const StateDict& state,
                    const LoadOptions& options) {
  KeyPairing pairing(own, state, options);
  SPOOLGRAD_REQUIRE(pairing.clash.empty(), kLoadState, pairing.clash,
                    ", so nothing was loaded; erase one of them from the state");
  if (pairing.lacks_prefix) {
    check_prefixes(module_name, own, state, pairing, options.strict());
    fail_in(kLoadState, "no key starts with ", excerpt(with_separator(options.strip_prefix())),
            ", so nothing was loaded; correct strip_prefix, or leave it out",
            report_line("keys", state.keys()));
  }
  if (!pairing.is_exact()) {
    if (options.strict() || !pairing.fills_module()) {
      check_prefixes(module_name, own, state, pairing, options.strict());
    }
    SPOOLGRAD_REQUIRE(!options.strict() && !pairing.copies.empty(), kLoadState,
                      "the state does not fit ", module_name, ", so nothing was loaded; ",
                      advice_for(pairing), pairing.report());
  }
  return {std::move(pairing.copies), std::move(pairing.skipped), std::move(pairing.misfits)};
}

}  // namespace spoolgrad::detail
