#pragma once

#include <spoolgrad/core/error.h>

#include <cstddef>
#include <initializer_list>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

namespace spoolgrad {

/// A dictionary that keeps its items in the order of their insertion, as Python's does.
template <class Key, class Value>
class OrderedDict {
 public:
  /// A key and its value. `*item` and `item->` reach the value.
  class Item {
   public:
    Item(Key key, Value value) : pair_(std::move(key), std::move(value)) {}

    /// The key, the value, or both.
    const Key& key() const { return pair_.first; }
    Value& value() { return pair_.second; }
    const Value& value() const { return pair_.second; }
    const std::pair<Key, Value>& pair() const { return pair_; }

    Value& operator*() { return value(); }
    const Value& operator*() const { return value(); }
    Value* operator->() { return &value(); }
    const Value* operator->() const { return &value(); }

   private:
    std::pair<Key, Value> pair_;
  };
  /// Iterators over the items, in order.
  using Iterator = typename std::vector<Item>::iterator;
  using ConstIterator = typename std::vector<Item>::const_iterator;

  OrderedDict() = default;
  /// `key_description` is what error messages call a key.
  explicit OrderedDict(std::string key_description) : description_(std::move(key_description)) {}
  /// Inserts the items in turn.
  OrderedDict(std::initializer_list<Item> items) {
    for (const Item& item : items) insert(item.key(), item.value());
  }

  /// What error messages call a key.
  const std::string& key_description() const { return description_; }
  /// How many items it has, and whether a key is among them.
  size_t size() const { return items_.size(); }
  bool is_empty() const { return items_.empty(); }
  bool contains(const Key& key) const { return positions_.contains(key); }

  /// The items, in order.
  Iterator begin() { return items_.begin(); }
  Iterator end() { return items_.end(); }
  ConstIterator begin() const { return items_.begin(); }
  ConstIterator end() const { return items_.end(); }

  /// The item at a position. Throws if there is none.
  Item& operator[](size_t position) { return items_[checked(position)]; }
  const Item& operator[](size_t position) const { return items_[checked(position)]; }
  Item& front() { return (*this)[0]; }
  const Item& front() const { return (*this)[0]; }
  Item& back() { return items_[checked(0) + size() - 1]; }
  const Item& back() const { return items_[checked(0) + size() - 1]; }

  /// The value of a key. Throws if there is none.
  Value& operator[](const Key& key) { return *items_[position_of(key)]; }
  const Value& operator[](const Key& key) const { return *items_[position_of(key)]; }

  /// The value of a key, or null.
  Value* find(const Key& key) { return contains(key) ? &(*this)[key] : nullptr; }
  const Value* find(const Key& key) const { return contains(key) ? &(*this)[key] : nullptr; }

  /// Appends an item. Throws if the key is taken.
  Value& insert(Key key, Value value) {
    check_absent(key);
    items_.emplace_back(key, std::move(value));
    positions_.emplace(std::move(key), size() - 1);
    return *items_.back();
  }

  /// Appends the items of `other`, or none if one of its keys is taken.
  void update(const OrderedDict& other) {
    for (const Item& item : other) check_absent(item.key());
    for (const Item& item : other) insert(item.key(), item.value());
  }
  void update(OrderedDict&& other) {
    for (const Item& item : other) check_absent(item.key());
    for (Item& item : other) insert(item.key(), std::move(item.value()));
  }

  /// Removes an item. Throws if there is none.
  void erase(const Key& key) {
    const size_t position = position_of(key);
    positions_.erase(key);
    items_.erase(items_.begin() + position);
    for (size_t i = position; i < size(); ++i) positions_[items_[i].key()] = i;
  }

  /// Removes all items.
  void clear() {
    items_.clear();
    positions_.clear();
  }
  /// Reserves capacity for `count` items.
  void reserve(size_t count) {
    items_.reserve(count);
    positions_.reserve(count);
  }

  /// The contents, in order.
  const std::vector<Item>& items() const { return items_; }
  std::vector<Key> keys() const { return collect<Key>(&std::pair<Key, Value>::first); }
  std::vector<Value> values() const { return collect<Value>(&std::pair<Key, Value>::second); }
  std::vector<std::pair<Key, Value>> pairs() const {
    std::vector<std::pair<Key, Value>> all;
    all.reserve(size());
    for (const Item& item : items_) all.push_back(item.pair());
    return all;
  }

  /// Whether both have the same items in the same order.
  friend bool operator==(const OrderedDict& a, const OrderedDict& b) {
    return a.pairs() == b.pairs();
  }

 private:
  size_t checked(size_t position) const {
    SPOOLGRAD_REQUIRE(position < size(), "OrderedDict", "position ", position,
                      " is out of range for ", size(), " items");
    return position;
  }
  size_t position_of(const Key& key) const {
    const auto found = positions_.find(key);
    SPOOLGRAD_CHECK(found != positions_.end(), description_, " '", key, "' is not defined");
    return found->second;
  }
  void check_absent(const Key& key) const {
    SPOOLGRAD_CHECK(!contains(key), description_, " '", key, "' is already defined");
  }
  template <class Part>
  std::vector<Part> collect(Part std::pair<Key, Value>::*part) const {
    std::vector<Part> all;
    all.reserve(size());
    for (const Item& item : items_) all.push_back(item.pair().*part);
    return all;
  }

  std::vector<Item> items_;
  std::unordered_map<Key, size_t> positions_;
  std::string description_ = "Key";
};

}  // namespace spoolgrad
