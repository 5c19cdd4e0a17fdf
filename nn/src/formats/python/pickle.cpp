#include "nn/src/formats/python/pickle.h"

#include <algorithm>
#include <cstring>

// A pickle is a program for a stack machine; Python's pickletools module lists its instructions.
// Each one here takes time in proportion to its bytes or to what it pops, and nothing recurses.

namespace spoolgrad::detail {
namespace {

using Kind = Pickled::Kind;

/// A tensor takes about ten objects.
constexpr size_t kMaxObjects = 5'000'000;

enum Opcode : uint8_t {
  kMark = '(',
  kEmptyTuple = ')',
  kStop = '.',
  kPop = '0',
  kPopMark = '1',
  kBinBytes = 'B',
  kShortBinBytes = 'C',
  kBinFloat = 'G',
  kBinInt = 'J',
  kBinInt1 = 'K',
  kBinInt2 = 'M',
  kNone = 'N',
  kBinPersId = 'Q',
  kReduce = 'R',
  kBinUnicode = 'X',
  kEmptyList = ']',
  kAppend = 'a',
  kBuild = 'b',
  kGlobal = 'c',
  kAppends = 'e',
  kBinGet = 'h',
  kLongBinGet = 'j',
  kBinPut = 'q',
  kLongBinPut = 'r',
  kSetItem = 's',
  kTuple = 't',
  kSetItems = 'u',
  kEmptyDict = '}',
  kProto = 0x80,
  kNewObj = 0x81,
  kTuple1 = 0x85,
  kTuple2 = 0x86,
  kTuple3 = 0x87,
  kNewTrue = 0x88,
  kNewFalse = 0x89,
  kLong1 = 0x8a,
  kLong4 = 0x8b,
  kShortBinUnicode = 0x8c,
  kEmptySet = 0x8f,
  kAddItems = 0x90,
  kFrozenSet = 0x91,
  kNewObjEx = 0x92,
  kStackGlobal = 0x93,
  kMemoize = 0x94,
  kFrame = 0x95,
  kByteArray8 = 0x96,
};

class Machine {
 public:
  Machine(const ByteStream& source, std::string_view bytes, std::deque<Pickled>& objects)
      : source_(source), bytes_(bytes), objects_(objects), other_(&objects.emplace_back()) {}

  const Pickled& run() {
    for (uint64_t opcode = number(1); opcode != kStop; opcode = number(1)) {
      step(static_cast<Opcode>(opcode));
      if (std::max({objects_.size(), stack_.size(), marks_.size(), memo_.size()}) > kMaxObjects) {
        source_.reject("has more objects in its pickle than the limit of ", kMaxObjects);
      }
    }
    return top();
  }

 private:
  void step(Opcode opcode) {
    // clang-format off
    switch (opcode) {
      case kProto: take(1); return;
      case kFrame: take(8); return;
      case kMark: return marks_.push_back(stack_.size());
      case kPop: return discard(*pop(1)[0]);
      case kPopMark: pop_to_mark(); return;

      case kNone: return push_other(0);
      case kBinFloat: return push_float();
      case kShortBinBytes: return push({Kind::kBytes, 0, take(number(1))});
      case kBinBytes: return push({Kind::kBytes, 0, take(number(4))});
      case kByteArray8: return push_other(number(8));
      case kNewFalse: return push({Kind::kBool, 0});
      case kNewTrue: return push({Kind::kBool, 1});
      case kBinInt1: return push_integer(static_cast<int64_t>(number(1)));
      case kBinInt2: return push_integer(static_cast<int64_t>(number(2)));
      case kBinInt: return push_signed(4);
      case kLong1: return push_signed(number(1));
      case kLong4: return push_signed(number(4));
      case kShortBinUnicode: return push_text(take(number(1)));
      case kBinUnicode: return push_text(take(number(4)));

      case kEmptyTuple: case kEmptyList: case kEmptySet: return push(Kind::kSequence, {});
      case kTuple1: case kTuple2: case kTuple3:
        return push(Kind::kSequence, pop(opcode - kTuple1 + 1));
      case kTuple: case kFrozenSet: return push(Kind::kSequence, pop_to_mark());
      case kEmptyDict: return push(Kind::kDict, {});
      case kAppend: return add(Kind::kSequence, pop(1));
      case kAppends: case kAddItems: return add(Kind::kSequence, pop_to_mark());
      case kSetItem: return add(Kind::kDict, pop(2));
      case kSetItems: return add(Kind::kDict, pop_to_mark());

      case kGlobal: push_text(line()); push_text(line()); [[fallthrough]];
      case kStackGlobal: return push(Kind::kGlobal, pop(2));
      case kNewObjEx: return call_with_keywords(pop(3));
      case kReduce: case kNewObj: return push(Kind::kCall, pop(2));
      case kBuild: return build(pop(1)[0]);
      case kBinPersId: return push(Kind::kPersistent, pop(1));

      case kBinPut: return remember(number(1));
      case kLongBinPut: return remember(number(4));
      case kMemoize: return remember(memo_.size());
      case kBinGet: return recall(number(1));
      case kLongBinGet: return recall(number(4));
      default: corrupt(str("the instruction ", int{opcode}, " is not one that protocols 2 to 5 use"));
    }
    // clang-format on
  }

  [[noreturn]] void corrupt(const std::string& cause) const {
    source_.reject("has a corrupt pickle: ", cause, " (at byte ", position_, ")");
  }

  std::string_view take(uint64_t count) {
    if (count > bytes_.size() - position_) source_.reject("is truncated: its pickle ends early");
    position_ += count;
    return bytes_.substr(position_ - count, count);
  }
  uint64_t number(size_t count) {
    uint64_t value = 0;
    std::memcpy(&value, take(count).data(), count);
    return value;
  }
  std::string_view line() {
    const std::string_view text = take(bytes_.substr(position_).find('\n'));
    take(1);
    return text;
  }

  void push(Pickled object) { stack_.push_back(&objects_.emplace_back(std::move(object))); }
  void push(Kind kind, std::vector<Pickled*> items) { push({kind, 0, {}, std::move(items)}); }
  void push_text(std::string_view text) { push({Kind::kText, 0, text}); }
  void push_integer(int64_t value) { push({Kind::kInteger, value}); }
  void push_float() {
    uint64_t bits = 0;
    for (const char byte : take(8)) bits = bits << 8 | static_cast<uint8_t>(byte);
    push({Kind::kFloat, static_cast<int64_t>(bits)});
  }
  void push_other(uint64_t bytes) {
    take(bytes);
    stack_.push_back(other_);
  }
  void push_signed(uint64_t bytes) {
    if (bytes > sizeof(int64_t)) return push_other(bytes);
    if (bytes == 0) return push_integer(0);
    const uint64_t unused_bits = 64 - 8 * bytes;
    push_integer(static_cast<int64_t>(number(bytes) << unused_bits) >> unused_bits);
  }

  /// What lies under the latest mark is out of reach.
  void need(size_t count) const {
    if (stack_.size() - (marks_.empty() ? 0 : marks_.back()) < count) corrupt("a value is missing");
  }
  Pickled& top() const {
    need(1);
    return *stack_.back();
  }
  std::vector<Pickled*> pop(size_t count) {
    need(count);
    std::vector<Pickled*> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }
  std::vector<Pickled*> pop_to_mark() {
    if (marks_.empty()) corrupt("a mark is missing");
    std::vector<Pickled*> items = pop(stack_.size() - marks_.back());
    marks_.pop_back();
    return items;
  }

  void add(Kind container, const std::vector<Pickled*>& items) {
    Pickled* target = &top();
    if (target->kind == Kind::kCall) {
      const bool goes_on = target->items.size() > 2 && target->items.back()->kind == container;
      target = goes_on ? target->items.back() : &attach(*target, container);
    }
    if (target->kind != container) corrupt("a container is missing");
    if (container == Kind::kDict && items.size() % 2 != 0) corrupt("a key has no value");
    target->items.insert(target->items.end(), items.begin(), items.end());
  }

  Pickled& attach(Pickled& call, Kind kind) {
    if (call.kind != Kind::kCall) corrupt("an object is missing");
    return *call.items.emplace_back(&objects_.emplace_back(Pickled{kind}));
  }
  void build(Pickled* state) { attach(top(), Kind::kState).items = {state}; }
  void call_with_keywords(const std::vector<Pickled*>& parts) {
    push(Kind::kCall, {parts[0], parts[1]});
    build(parts[2]);
  }
  /// A class may set its state through a function of (object, state), whose result is dropped.
  void discard(const Pickled& result) {
    if (result.kind != Kind::kCall) return;
    const std::vector<Pickled*>& arguments = result.items[1]->items;
    if (arguments.size() == 2 && !stack_.empty() && arguments[0] == stack_.back()) {
      if (arguments[0]->kind == Kind::kCall) build(arguments[1]);
    }
  }

  void remember(uint64_t index) {
    // Python counts these up, so an index cannot be ahead of the bytes.
    if (index > position_ || index > kMaxObjects) corrupt("a memo index is too large");
    if (index >= memo_.size()) memo_.resize(index + 1);
    memo_[index] = &top();
  }
  void recall(uint64_t index) {
    if (index >= memo_.size() || memo_[index] == nullptr) corrupt("a memo entry is missing");
    stack_.push_back(memo_[index]);
  }

  const ByteStream& source_;
  std::string_view bytes_;
  size_t position_ = 0;
  std::deque<Pickled>& objects_;
  Pickled* other_;
  std::vector<Pickled*> stack_, memo_;
  std::vector<size_t> marks_;
};

}  // namespace

const Pickled& unpickle(const ByteStream& source, std::string_view bytes,
                        std::deque<Pickled>& objects) {
  return Machine(source, bytes, objects).run();
}

}  // namespace spoolgrad::detail
