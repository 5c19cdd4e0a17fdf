#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/nn/module.h>
#include <spoolgrad/nn/optim/fused_optimizer.h>
#include <spoolgrad/ops/creation.h>

#include <algorithm>
#include <set>

#include "nn/src/formats/plain_values.h"
#include "nn/src/serialize/foreign_state.h"

namespace spoolgrad {
namespace {

using detail::kEmptyArchiveMark;
using detail::kNumberMark;
using detail::kNumbersMark;
using detail::kTextMark;

void check_found(bool found, const std::string& key, const char* kind) {
  SPOOLGRAD_REQUIRE(found, "InputArchive", "there is no ", kind, " under the key '", key, "'");
}

bool has_plain_value(const OrderedDict<std::string, Tensor>& tensors, const std::string& key) {
  return tensors.contains(key + kNumberMark) || tensors.contains(key + kTextMark) ||
         tensors.contains(key + kNumbersMark);
}

void check_unused(bool is_used, const std::string& key) {
  SPOOLGRAD_REQUIRE(!is_used, "OutputArchive", "the key '", key, "' is already used");
}

void write_all(serialize::OutputArchive& archive, const nn::StateDict& state) {
  for (const auto& entry : state) archive.write(entry.key(), *entry);
}

template <class Wanted>
nn::StateDict entries_of(const serialize::InputArchive& archive, Wanted wanted) {
  nn::StateDict state;
  for (const auto& entry : archive.tensors()) {
    if (wanted(entry.key())) state.insert(entry.key(), *entry);
  }
  return state;
}

}  // namespace

namespace serialize {

void OutputArchive::write(const std::string& key, const Tensor& tensor, bool /*is_buffer*/) {
  SPOOLGRAD_REQUIRE(tensor.defined(), "OutputArchive", "the tensor for '", key, "' is undefined");
  check_unused(tensors_.contains(key) || has_plain_value(tensors_, key), key);
  tensors_.insert(key, tensor.detach());
  sorted_keys_.insert(key);
}

void OutputArchive::write(const std::string& key, const IValue& value) {
  if (value.isTensor()) return write(key, value.toTensor());
  const std::string prefix = key + ".";
  const auto inner = sorted_keys_.lower_bound(prefix);
  const bool has_inner = inner != sorted_keys_.end() && inner->starts_with(prefix);
  check_unused(tensors_.contains(key) || has_inner, key);
  if (value.isString()) {
    const std::vector<uint8_t> bytes(value.toStringRef().begin(), value.toStringRef().end());
    return write(key + kTextMark, tensor(bytes, kUInt8));
  }
  SPOOLGRAD_REQUIRE(value.isBool() || value.isInt() || value.isDouble(), "OutputArchive", "'", key,
                    "' must be a tensor, a real number or text");
  write(key + kNumberMark, scalar_tensor(value.toScalar(), value.toScalar().type()));
}

void OutputArchive::write(const std::string& key, const OutputArchive& nested) {
  check_unused(has_plain_value(tensors_, key), key);
  OrderedDict<std::string, Tensor> added;
  for (const auto& entry : nested.tensors_) added.insert(key + "." + entry.key(), *entry);
  if (added.is_empty()) added.insert(key + kEmptyArchiveMark, empty({0}));
  tensors_.update(added);
  for (const auto& entry : added) sorted_keys_.insert(entry.key());
}

InputArchive::InputArchive(OrderedDict<std::string, Tensor> tensors)
    : tensors_(std::move(tensors)) {
  for (size_t i = 0; i < tensors_.size(); ++i) sorted_keys_[tensors_[i].key()] = i;
}

bool InputArchive::try_read(const std::string& key, Tensor& tensor, bool /*is_buffer*/) const {
  const Tensor* found = tensors_.find(key);
  if (found == nullptr) return false;
  // A copy, so that two tensors that are read from one key do not share their elements.
  if (tensor.defined()) {
    tensor.set_data(found->clone());
  } else {
    tensor = found->clone();
  }
  return true;
}

bool InputArchive::try_read(const std::string& key, IValue& value) const {
  if (const Tensor* number = tensors_.find(key + kNumberMark)) {
    value = number->item();
  } else if (const Tensor* numbers = tensors_.find(key + kNumbersMark)) {
    value = numbers->dtype() == kInt64 ? IValue(numbers->to_vector<int64_t>())
                                       : IValue(numbers->to_vector<double>());
  } else if (const Tensor* text = tensors_.find(key + kTextMark)) {
    const std::vector<uint8_t> bytes = text->to_vector<uint8_t>();
    value = std::string(bytes.begin(), bytes.end());
  } else if (const Tensor* found = tensors_.find(key)) {
    value = found->clone();
  } else {
    std::vector<Tensor> list;
    while (const Tensor* item = tensors_.find(str(key, ".", list.size()))) {
      list.push_back(item->clone());
    }
    if (list.empty()) return false;
    value = std::move(list);
  }
  return true;
}

bool InputArchive::try_read(const std::string& key, InputArchive& nested) const {
  const std::string prefix = key + ".";
  std::vector<size_t> positions;
  for (auto at = sorted_keys_.lower_bound(prefix);
       at != sorted_keys_.end() && at->first.starts_with(prefix); ++at) {
    positions.push_back(at->second);
  }
  std::ranges::sort(positions);
  OrderedDict<std::string, Tensor> inner;
  for (const size_t at : positions) {
    inner.insert(tensors_[at].key().substr(prefix.size()), *tensors_[at]);
  }
  if (inner.is_empty() || has_plain_value(tensors_, key)) return false;
  if (tensors_.contains(key + kEmptyArchiveMark)) inner.erase(kEmptyArchiveMark + 1);
  nested = InputArchive(std::move(inner));
  return true;
}

void InputArchive::read(const std::string& key, Tensor& tensor, bool is_buffer) const {
  check_found(try_read(key, tensor, is_buffer), key, "tensor");
}
void InputArchive::read(const std::string& key, IValue& value) const {
  check_found(try_read(key, value), key, "value");
}
void InputArchive::read(const std::string& key, InputArchive& nested) const {
  check_found(try_read(key, nested), key, "archive");
}

std::vector<std::string> InputArchive::keys() const {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const auto& entry : tensors_) {
    const std::string name = entry.key().substr(0, entry.key().find('.'));
    if (seen.insert(name).second) names.push_back(name);
  }
  return names;
}

}  // namespace serialize

void nn::Module::save(serialize::OutputArchive& archive) const { write_all(archive, state_dict()); }

void nn::Module::load(const serialize::InputArchive& archive) {
  const StateDict own = state_dict();
  load_state_dict(entries_of(archive, [&](const std::string& key) { return own.contains(key); }));
}

void optim::FusedOptimizer::save(serialize::OutputArchive& archive) const {
  write_all(archive, state_dict());
}

void optim::FusedOptimizer::load(serialize::InputArchive& archive) {
  if (detail::is_foreign_optimizer(archive.tensors())) {
    return load_state_dict(detail::from_foreign_optimizer(archive.tensors(), *this));
  }
  load_state_dict(entries_of(archive, [](const std::string& key) {
    return key.starts_with("state.") || key.starts_with("param_groups.");
  }));
}

}  // namespace spoolgrad
