#include "nn/src/formats/python/pickled_objects.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace spoolgrad::detail {
namespace {

/// The first two arguments, if `object` is a call of a function whose name ends so.
std::optional<std::pair<const Pickled*, const Pickled*>> arguments_of(const Pickled& object,
                                                                      std::string_view function) {
  if (object.kind != Pickled::Kind::kCall || object.items[1]->items.size() < 2 ||
      !name_of(*object.items[0]).ends_with(function)) {
    return std::nullopt;
  }
  return std::pair(object.items[1]->items[0], object.items[1]->items[1]);
}

/// Protocol 2 has no bytes. It writes a text with a character for each, in UTF-8.
std::string short_bytes_of(const Pickled& object) {
  constexpr size_t kLongest = 32;
  const auto encoded = arguments_of(object, "_codecs.encode");
  if (!encoded) return std::string(object.text.substr(0, kLongest));
  const std::string_view text = encoded->first->text.substr(0, kLongest);
  std::string bytes;
  for (size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<uint8_t>(text[i]);
    if (byte >= 0x80 && ++i < text.size()) byte = byte << 6 | (text[i] & 0x3f);
    bytes += static_cast<char>(byte);
  }
  return bytes;
}

template <class Number>
std::optional<Scalar> number_in(const std::string& bytes) {
  if (bytes.size() != sizeof(Number)) return std::nullopt;
  Number number{};
  std::memcpy(&number, bytes.data(), sizeof(Number));
  return number;
}

/// From scalar(dtype("f8", ...), bytes). NumPy's scalars have the machine's byte order.
std::optional<Scalar> numpy_number_of(const Pickled& object) {
  const auto scalar = arguments_of(object, "core.multiarray.scalar");
  const auto dtype = scalar ? arguments_of(*scalar->first, "numpy.dtype") : std::nullopt;
  if (!scalar || !dtype) return std::nullopt;
  const std::string_view code = dtype->first->text;
  const std::string bytes = short_bytes_of(*scalar->second);
  if (code == "f8") return number_in<double>(bytes);
  if (code == "f4") return number_in<float>(bytes);
  if (code == "i8") return number_in<int64_t>(bytes);
  if (code == "i4") return number_in<int32_t>(bytes);
  if (code == "b1" && bytes.size() == 1) return bytes[0] != 0;
  return std::nullopt;
}

}  // namespace

std::string name_of(const Pickled& global) {
  if (global.kind != Pickled::Kind::kGlobal) return "";
  const std::string_view module = global.items[0]->text.substr(0, kMaxIdentifierBytes);
  // Protocol 2 has Python 2's names.
  std::string name(module == "__builtin__" ? "builtins" : module);
  return name.append(".").append(global.items[1]->text.substr(0, kMaxIdentifierBytes));
}

bool rebuilds_tensor(const Pickled& global) {
  const std::string name = name_of(global);
  return name.starts_with("torch.") && name.find("._rebuild") != std::string::npos;
}

const Pickled& unwrapped(const Pickled& object) {
  if (object.kind != Pickled::Kind::kCall || object.items[1]->items.empty()) return object;
  const std::string function = name_of(*object.items[0]);
  const bool wraps = function.starts_with("torch.jit._pickle.") || function == "builtins.set" ||
                     function == "builtins.frozenset" || function == "torch.Size";
  return wraps ? *object.items[1]->items[0] : object;
}

std::optional<Scalar> number_of(const Pickled& object) {
  if (object.kind == Pickled::Kind::kBool) return object.integer != 0;
  if (object.kind == Pickled::Kind::kInteger) return object.integer;
  if (object.kind == Pickled::Kind::kFloat) return std::bit_cast<double>(object.integer);
  return numpy_number_of(object);
}

// Objects may refer to each other in circles, so this goes backwards from the tensors.
std::unordered_set<const Pickled*> holders_of_tensors(const std::deque<Pickled>& objects) {
  struct Link {
    const Pickled *item, *owner;
  };
  std::vector<Link> links;
  std::vector<const Pickled*> pending;
  for (const Pickled& object : objects) {
    if (object.kind == Pickled::Kind::kPersistent ||
        (object.kind == Pickled::Kind::kCall && rebuilds_tensor(*object.items[0]))) {
      pending.push_back(&object);
      continue;
    }
    for (const Pickled* item : object.items) {
      if (!item->items.empty()) links.push_back({item, &object});
    }
  }
  std::ranges::sort(links, {}, &Link::item);

  std::unordered_set<const Pickled*> holders(pending.begin(), pending.end());
  while (!pending.empty()) {
    const Pickled* held = pending.back();
    pending.pop_back();
    for (auto link = std::ranges::lower_bound(links, held, {}, &Link::item);
         link != links.end() && link->item == held; ++link) {
      if (holders.insert(link->owner).second) pending.push_back(link->owner);
    }
  }
  return holders;
}

}  // namespace spoolgrad::detail
