#include "autograd/src/capture/compare.h"

#include <algorithm>
#include <cstring>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace spoolgrad::detail {
namespace {

/// Walks two traces side by side. Their buffers may be numbered differently, so it pairs them as it
/// meets them. Each method returns the difference that it finds, or an empty text.
class Comparison {
 public:
  Comparison(const Trace& planned, const Trace& seen)
      : planned_(planned),
        seen_(seen),
        partner_of_planned_(planned.buffers.size(), kUnpaired),
        partner_of_seen_(seen.buffers.size(), kUnpaired) {
    for (const GradChange& change : seen.grads) seen_grads_.emplace(change.grad.get(), &change);
    // The copies of the arguments are the first buffers of each trace.
    const auto copies = std::ranges::count_if(planned.arguments, &Tensor::defined);
    for (size_t i = 0; std::cmp_less(i, copies); ++i) pair(i, i);
    for (const GradChange& change : planned.grads) {
      const auto found = seen_grads_.find(change.grad.get());
      if (found == seen_grads_.end() || !change.before || !found->second->before) continue;
      pair(change.before->buffer, found->second->before->buffer);
    }
  }

  std::string in_kernels() {
    for (size_t i = 0; i < std::max(planned_.calls.size(), seen_.calls.size()); ++i) {
      const auto name = [i](const Trace& trace) {
        return i < trace.calls.size() ? trace.calls[i].call.name : "the end of the step";
      };
      if (i == planned_.calls.size() || i == seen_.calls.size() ||
          std::strcmp(name(planned_), name(seen_)) != 0) {
        return str("kernel ", i + 1, " was ", name(planned_), " and is now ", name(seen_));
      }
      const std::string change = in_call(planned_.calls[i], seen_.calls[i]);
      if (!change.empty()) return str("in ", name(seen_), " (kernel ", i + 1, "), ", change);
    }
    return {};
  }

  std::string in_results() {
    if (planned_.results.size() != seen_.results.size()) {
      return str("the number of results was ", planned_.results.size(), " and is now ",
                 seen_.results.size());
    }
    for (size_t i = 0; i < seen_.results.size(); ++i) {
      if (is_same_place(planned_.results[i], seen_.results[i])) continue;
      return str("result ", i, ' ', from_to(planned_.results[i], seen_.results[i]));
    }
    return {};
  }

  std::string in_grads() {
    for (const GradChange& before : planned_.grads) {
      const auto found = seen_grads_.extract(before.grad.get());
      if (found && before.rebound == found.mapped()->rebound &&
          is_same_place(before.after, found.mapped()->after)) {
        continue;
      }
      if (found || before.rebound) return grad_change(&before, found ? found.mapped() : nullptr);
    }
    for (const auto& [grad, now] : seen_grads_) {
      if (now->rebound) return grad_change(nullptr, now);
    }
    return {};
  }

  std::string in_flags() const {
    // The step has run, so each flag is as it left it.
    std::unordered_map<const bool*, bool> after_replay;
    for (const FlagChange& change : seen_.flags) after_replay[change.flag.get()] = change.before;
    for (const FlagChange& change : planned_.flags) after_replay[change.flag.get()] = change.after;
    const auto mode = [](bool training) { return training ? "train()" : "eval()"; };
    for (const auto& [flag, value] : after_replay) {
      if (*flag == value) continue;
      return str("the mode that it leaves a module in was ", mode(value), " and is now ",
                 mode(*flag));
    }
    return {};
  }

 private:
  static constexpr size_t kUnpaired = ~size_t{0};

  std::string in_call(const TracedCall& before, const TracedCall& now) {
    const Fields& planned = before.arguments->fields;
    const Fields& seen = now.arguments->fields;
    if (before.call.kernel != now.call.kernel || planned.formula != seen.formula ||
        before.operands.size() != now.operands.size()) {
      return "an option, or a number such as an exponent, now calls for another formula";
    }
    const auto is_absent = [](const TracedOperand& it) { return it.buffer == it.kAbsent; };
    if (!std::ranges::equal(before.operands, now.operands, {}, is_absent, is_absent)) {
      return "a tensor has come or gone among the arguments";
    }
    if (std::string change = planned.change_to(seen); !change.empty()) return change;

    for (size_t k = 0; k < now.operands.size(); ++k) {
      const TracedOperand& a = before.operands[k];
      const TracedOperand& b = now.operands[k];
      if (is_absent(a)) continue;
      if (!pair_if_alike(a.buffer, b.buffer)) {
        return str("a tensor ", IntArrayRef(a.sizes), " has been replaced by another one ",
                   IntArrayRef(b.sizes));
      }
      if (a.byte_offset != b.byte_offset) {
        return str("the start of a view ", IntArrayRef(b.sizes), " was at byte ", a.byte_offset,
                   " and is now at byte ", b.byte_offset);
      }
      std::string change = in_constant(planned_.buffers[a.buffer], seen_.buffers[b.buffer]);
      if (!change.empty()) return change;
    }
    return {};
  }

  static std::string in_constant(const Buffer& before, const Buffer& now) {
    if (!before.constant_dtype) return {};
    const size_t width = elementSize(*before.constant_dtype);
    const std::byte* first = before.storage->data();
    const std::byte* last = first + before.bytes;
    const std::byte* changed = std::mismatch(first, last, now.storage->data()).first;
    if (changed == last) return {};
    const size_t start = (changed - first) / width * width;
    const auto element_of = [&](const Buffer& buffer) {
      Element element{};
      std::memcpy(element.bytes, buffer.storage->data() + start,
                  std::min(width, buffer.bytes - start));
      Fields fields;
      fields.add_element("an element", element, *before.constant_dtype);
      return fields;
    };
    return element_of(before).change_to(element_of(now));
  }

  void pair(size_t planned, size_t seen) {
    partner_of_planned_[planned] = seen;
    partner_of_seen_[seen] = planned;
  }

  /// Buffers match if they are the same memory from outside, or if each step made its own.
  bool pair_if_alike(size_t planned, size_t seen) {
    if (partner_of_planned_[planned] != kUnpaired || partner_of_seen_[seen] != kUnpaired) {
      return partner_of_planned_[planned] == seen;
    }
    const Buffer& a = planned_.buffers[planned];
    const Buffer& b = seen_.buffers[seen];
    const auto is_made = [](const Buffer& it) {
      return it.role == Buffer::kTemporary || it.role == Buffer::kOutput;
    };
    const bool are_constants = a.constant_dtype && a.constant_dtype == b.constant_dtype;
    const bool are_alike = (is_made(a) && is_made(b)) || are_constants
                               ? a.bytes == b.bytes
                               : a.storage && a.storage == b.storage;
    if (are_alike) pair(planned, seen);
    return are_alike;
  }

  bool is_same_place(const std::optional<Place>& before, const std::optional<Place>& now) {
    if (!before || !now) return !before && !now;
    return pair_if_alike(before->buffer, now->buffer) && before->window == now->window;
  }

  static std::string shown(const std::optional<Place>& place) {
    if (!place) return "undefined";
    return str("a ", place->window.dtype, " tensor ", IntArrayRef(place->window.sizes));
  }
  static std::string from_to(const std::string& before, const std::string& now) {
    return str("was ", before, " and is now ", before == now ? "another such tensor" : now);
  }
  static std::string from_to(const std::optional<Place>& before, const std::optional<Place>& now) {
    return from_to(shown(before), shown(now));
  }
  static std::string grad_change(const GradChange* before, const GradChange* now) {
    const auto left = [](const GradChange* change) {
      return change != nullptr && change->rebound ? shown(change->after) : "the one that it found";
    };
    return str("a .grad() that it leaves ", from_to(left(before), left(now)));
  }

  const Trace& planned_;
  const Trace& seen_;
  std::vector<size_t> partner_of_planned_;
  std::vector<size_t> partner_of_seen_;
  std::unordered_map<const Grad*, const GradChange*> seen_grads_;
};

size_t hash_of(const Storage& storage) {
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(storage.data()), storage.bytes()});
}

}  // namespace

PointerWatch::PointerWatch(const Trace& trace) {
  std::unordered_set<const Storage*> only_read;
  for (const Buffer& buffer : trace.buffers) {
    if (buffer.used && !buffer.written) only_read.insert(buffer.storage.get());
  }
  for (const OutsideTensor& tensor : trace.tensors) {
    const Storage& storage = *tensor.storage;
    const bool has_pointer = storage.is_borrowed() || storage.is_exposed();
    if (has_pointer && storage.device().is_cpu() && only_read.erase(&storage) > 0) {
      hashes_.emplace_back(&tensor, hash_of(storage));
    }
  }
}

std::string PointerWatch::first_write() const {
  for (const auto& [tensor, hash] : hashes_) {
    if (hash_of(*tensor->storage) == hash) continue;
    return str("it writes through a pointer to a tensor ", IntArrayRef(tensor->window.sizes),
               ", which must be done before the call");
  }
  return {};
}

std::string first_difference(const Trace& planned, const Trace& seen) {
  Comparison comparison(planned, seen);
  std::string found = comparison.in_kernels();
  if (found.empty()) found = comparison.in_results();
  if (found.empty()) found = comparison.in_grads();
  if (found.empty()) found = comparison.in_flags();
  return found;
}

}  // namespace spoolgrad::detail
