#include <spoolgrad/nn/io/archive.h>
#include <spoolgrad/nn/optim/options.h>
#include <spoolgrad/nn/optim/param_state.h>
#include <spoolgrad/ops/compare.h>

#include <algorithm>

#include "nn/src/optim/option_tools.h"

// One group's options or one parameter's state in an archive, and their comparison.

namespace spoolgrad::optim {
namespace {

using serialize::InputArchive;
using serialize::OutputArchive;

void check_serializable(bool is_built_in, const std::type_info& type) {
  SPOOLGRAD_REQUIRE(is_built_in, "serialize", "the members of ", detail::type_name(type),
                    " are unknown; override serialize()");
}

IValue value_in(const InputArchive& archive, const char* key) {
  IValue value;
  archive.read(key, value);
  return value;
}

template <class Part>
bool serialize_alike(const Part& a, const Part& b) {
  if (typeid(a) != typeid(b)) return false;
  OutputArchive first, second;
  a.serialize(first);
  b.serialize(second);
  return std::ranges::equal(first.tensors(), second.tensors(), [](const auto& x, const auto& y) {
    return x.key() == y.key() && x->dtype() == y->dtype() && equal(x->cpu(), y->cpu());
  });
}

}  // namespace

void OptimizerOptions::serialize(OutputArchive& archive) const {
  const std::unique_ptr<OptimizerOptions> copy = clone();
  const std::vector<detail::OptionSlot> all = copy->slots();
  check_serializable(!all.empty(), typeid(*this));
  for (const detail::OptionSlot& slot : all) {
    archive.write(slot.name, slot.number != nullptr ? IValue(*slot.number) : IValue(*slot.flag));
  }
}

void OptimizerOptions::serialize(InputArchive& archive) {
  const std::unique_ptr<OptimizerOptions> loaded = clone();
  const std::vector<detail::OptionSlot> from = loaded->slots(), to = slots();
  check_serializable(!to.empty(), typeid(*this));
  for (const detail::OptionSlot& slot : from) {
    if (slot.number != nullptr) *slot.number = value_in(archive, slot.name).toDouble();
    if (slot.flag != nullptr) *slot.flag = value_in(archive, slot.name).toBool();
  }
  loaded->check();
  for (size_t i = 0; i < to.size(); ++i) copy_value(to[i], from[i]);
}

bool OptimizerOptions::equals(const OptimizerOptions& other) const {
  return serialize_alike(*this, other);
}

void OptimizerParamState::serialize(OutputArchive& archive) const {
  const detail::StateSlots parts = const_cast<OptimizerParamState&>(*this).slots();
  check_serializable(parts.step != nullptr, typeid(*this));
  if (parts.shows_step) archive.write("step", IValue(parts.step->value()));
  for (int k = 0; k < detail::StateSlots::kBuffers && parts.buffers[k] != nullptr; ++k) {
    if (parts.buffers[k]->defined()) archive.write(parts.names[k], *parts.buffers[k]);
  }
}

void OptimizerParamState::serialize(InputArchive& archive) {
  const detail::StateSlots parts = slots();
  check_serializable(parts.step != nullptr, typeid(*this));
  if (parts.shows_step) parts.step->set(value_in(archive, "step").toInt());
  for (int k = 0; k < detail::StateSlots::kBuffers && parts.buffers[k] != nullptr; ++k) {
    parts.buffers[k]->reset();
    archive.try_read(parts.names[k], *parts.buffers[k]);
  }
}

bool OptimizerParamState::equals(const OptimizerParamState& other) const {
  return serialize_alike(*this, other);
}

}  // namespace spoolgrad::optim
