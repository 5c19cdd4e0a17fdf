#include "nn/src/formats/python/torch_pickle.h"

#include <spoolgrad/ops/creation.h>

#include <algorithm>

#include "nn/src/formats/plain_values.h"

namespace spoolgrad::detail {
namespace {

using Kind = Pickled::Kind;

constexpr size_t kMaxPickleDepth = 64;
/// The limit on the walk: so many steps for each byte of the pickle, and some to spare.
constexpr uint64_t kStepsPerByte = 64, kSpareSteps = 1 << 20, kStepsPerTensor = 64;

/// A module of TorchScript, or an archive of libtorch, whose attributes are its content.
bool is_script_object(const Pickled& object) {
  return object.kind == Kind::kCall && name_of(*object.items[0]).starts_with("__torch__.");
}

const Pickled* value_at(const Pickled& dict, std::string_view key) {
  for (size_t i = 0; i < dict.items.size(); i += 2) {
    if (dict.items[i]->text == key) return dict.items[i + 1];
  }
  return nullptr;
}

/// A tensor of the items, if all are numbers.
Tensor numbers_in(const Pickled& sequence) {
  std::vector<int64_t> integers;
  std::vector<double> all;
  for (const Pickled* item : sequence.items) {
    const std::optional<Scalar> number = number_of(*item);
    if (!number) return {};
    all.push_back(number->toDouble());
    if (number->type() != kFloat64) integers.push_back(number->toLong());
  }
  if (all.empty()) return {};
  return integers.size() == all.size() ? tensor(integers, kInt64) : tensor(all, kFloat64);
}

bool is_empty_container(const Pickled& root, const std::deque<Pickled>& objects) {
  if (is_script_object(root)) {
    return std::ranges::none_of(objects,
                                [](const Pickled& each) { return number_of(each).has_value(); });
  }
  if (root.kind == Kind::kCall && name_of(*root.items[0]) == "collections.OrderedDict") {
    return std::ranges::count(root.items, Kind::kDict, &Pickled::kind) == 0;
  }
  const Pickled& content = unwrapped(root);
  return (content.kind == Kind::kDict || content.kind == Kind::kSequence) && content.items.empty();
}

/// Walks from the outermost object to each tensor, and names it by the way there.
class Walk {
 public:
  Walk(const ByteStream& source, size_t pickle_bytes, const std::deque<Pickled>& objects,
       const StorageReader& read_storage, PlainValues plain_values)
      : source_(source),
        keeps_plain_values_(plain_values == PlainValues::kKeep),
        holders_(holders_of_tensors(objects)),
        tensors_(source, read_storage),
        steps_{source, kSpareSteps + kStepsPerByte * pickle_bytes} {}

  TorchPickle from(const Pickled& root) {
    visit(root);
    return std::move(found_);
  }

 private:
  bool holds_tensor(const Pickled& object) const { return holders_.contains(&object); }
  bool is_wanted(const Pickled& object) {
    steps_.spend(1);
    return keeps_plain_values_ || holds_tensor(object);
  }

  void visit(const Pickled& given) {
    if (!is_wanted(given)) return;
    const Pickled& object = unwrapped(given);
    if (!holds_tensor(object) && (add_plain_value(object) || open_.size() > kMaxPickleDepth))
      return;
    // A reference back to an owner leads to nothing new.
    if (std::ranges::find(open_, &object) != open_.end()) return;
    if (open_.size() > kMaxPickleDepth) {
      source_.reject("has nesting over the limit of ", kMaxPickleDepth);
    }
    if (object.kind == Kind::kPersistent) {
      source_.reject("holds a bare storage; save a tensor instead");
    }
    open_.push_back(&object);
    object.kind == Kind::kCall ? visit_call(object) : visit_content(object);
    open_.pop_back();
  }

  void enter(std::string name, const Pickled& object) {
    steps_.spend(name.size());
    path_.push_back(std::move(name));
    const size_t found_before = found_.tensors.size();
    visit(object);
    if (keeps_plain_values_ && found_.tensors.size() == found_before &&
        (object.kind == Kind::kDict || object.kind == Kind::kSequence ||
         is_script_object(object))) {
      add_marked(kEmptyArchiveMark, empty({0}, kFloat32));
    }
    path_.pop_back();
  }

  void visit_content(const Pickled& container) {
    const std::vector<Pickled*>& items = container.items;
    if (container.kind == Kind::kSequence) {
      for (size_t i = 0; i < items.size(); ++i) {
        if (is_wanted(*items[i])) enter(std::to_string(i), *items[i]);
      }
    } else if (container.kind == Kind::kDict) {
      for (size_t i = 0; i < items.size(); i += 2) visit_pair(*items[i], *items[i + 1], i / 2);
    }
  }

  void visit_pair(const Pickled& key, const Pickled& value, size_t position) {
    if (holds_tensor(key)) enter(str("<key ", position, ">"), key);
    if (!is_wanted(value)) return;
    if (key.kind == Kind::kText) return enter(std::string(key.text), value);
    const bool is_integer = key.kind == Kind::kInteger || key.kind == Kind::kBool;
    enter(is_integer ? std::to_string(key.integer) : str("<value ", position, ">"), value);
  }

  void visit_call(const Pickled& call) {
    const Pickled &function = *call.items[0], &arguments = *call.items[1];
    if (rebuilds_tensor(function)) return add_tensor(call);
    if (holds_tensor(function)) enter("<function>", function);
    if (holds_tensor(arguments)) {
      // A kind of dict that is made from a dict, or else the fields of a named tuple.
      const bool converts = arguments.items.size() == 1 && arguments.items[0]->kind == Kind::kDict;
      visit(converts ? *arguments.items[0] : arguments);
    }
    for (size_t i = 2; i < call.items.size(); ++i) {
      const Pickled& part = *call.items[i];
      if (!is_wanted(part)) continue;
      if (part.kind != Kind::kState) {
        visit_content(part);
      } else if (holds_tensor(part) || is_script_object(call)) {
        visit_state(*part.items[0], is_script_object(call));
      }
    }
  }

  void visit_state(const Pickled& state, bool is_script) {
    if (state.kind == Kind::kDict) return visit_attributes(state, is_script);
    // A class with __slots__ has a pair: its other attributes or None, and those.
    const std::vector<Pickled*>& pair = state.items;
    const bool has_slots = state.kind == Kind::kSequence && pair.size() == 2 &&
                           (pair[0]->kind == Kind::kDict || pair[0]->kind == Kind::kOther) &&
                           pair[1]->kind == Kind::kDict;
    if (!has_slots) return visit(state);
    visit(*pair[0]);
    visit(*pair[1]);
  }

  /// A module's tensors get the names that its state_dict() gives them.
  void visit_attributes(const Pickled& dict, bool is_script) {
    const bool is_module = value_at(dict, "_modules") != nullptr;
    if (const Pickled* unsaved = value_at(dict, "_non_persistent_buffers_set")) {
      for (const Pickled* buffer : unwrapped(*unsaved).items) {
        path_.emplace_back(buffer->text);
        unsaved_buffers_.insert(name());
        path_.pop_back();
      }
    }
    for (size_t i = 0; i < dict.items.size(); i += 2) {
      steps_.spend(1);
      const std::string_view key = dict.items[i]->text;
      // A recurrent layer lists its parameters a second time.
      if ((is_module || is_script) && key == "_flat_weights") continue;
      if (is_module && (key == "_parameters" || key == "_buffers" || key == "_modules")) {
        visit(*dict.items[i + 1]);
      } else {
        visit_pair(*dict.items[i], *dict.items[i + 1], i / 2);
      }
    }
  }

  void add_tensor(const Pickled& call) {
    const std::string key = name();
    if (unsaved_buffers_.contains(key)) return;
    const auto [tensor, requires_grad] = tensors_.rebuild(call);
    if (const Tensor* earlier = found_.tensors.find(key)) {
      // Some kinds of dict show each item as an attribute too.
      if (earlier->is_same(tensor)) return;
      source_.reject("has two tensors named ", excerpt(key));
    }
    found_.tensors.insert(key, tensor);
    if (requires_grad) found_.required_grad.insert(key);
  }

  /// Returns whether the object is a number, a text or a list of numbers.
  bool add_plain_value(const Pickled& object) {
    steps_.spend(object.items.size());
    if (const std::optional<Scalar> number = number_of(object)) {
      add_marked(kNumberMark, full({}, *number, number->type()));
    } else if (object.kind == Kind::kText) {
      steps_.spend(object.text.size());
      const std::vector<uint8_t> bytes(object.text.begin(), object.text.end());
      add_marked(kTextMark, tensor(bytes, kUInt8));
    } else {
      const Tensor numbers = object.kind == Kind::kSequence ? numbers_in(object) : Tensor();
      if (!numbers.defined()) return false;
      add_marked(kNumbersMark, numbers);
    }
    return true;
  }

  void add_marked(const char* mark, const Tensor& value) {
    const std::string key = name() + mark;
    if (!found_.tensors.contains(key)) found_.tensors.insert(key, value);
  }

  std::string name() {
    std::string joined = path_.empty() ? kLoneTensorName : "";
    for (const std::string& part : path_) joined.append(&part == path_.data() ? "" : ".") += part;
    steps_.spend(kStepsPerTensor + joined.size());
    return joined;
  }

  const ByteStream& source_;
  bool keeps_plain_values_;
  std::unordered_set<const Pickled*> holders_;
  PickledTensors tensors_;
  ExpansionBudget steps_;
  /// The objects that the walk is inside, and the parts of the name that they give.
  std::vector<const Pickled*> open_;
  std::vector<std::string> path_;
  std::set<std::string> unsaved_buffers_;
  TorchPickle found_;
};

}  // namespace

TorchPickle read_torch_pickle(const ByteStream& source, std::string_view bytes,
                              const StorageReader& read_storage, PlainValues plain_values) {
  std::deque<Pickled> objects;
  const Pickled& root = unpickle(source, bytes, objects);
  TorchPickle found = Walk(source, bytes.size(), objects, read_storage, plain_values).from(root);
  found.is_empty = found.tensors.is_empty() && is_empty_container(root, objects);
  return found;
}

}  // namespace spoolgrad::detail
