#include "nn/src/state_reader.h"

#include <algorithm>

#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

constexpr const char* kOperation = "load_state_dict";
constexpr size_t kMaxFaultsShown = 20;

const char* kind_of(ScalarType dtype) {
  if (dtype == kBool) return "bool";
  if (isFloatingType(dtype)) return "floating";
  return isComplexType(dtype) ? "complex" : "integer";
}

}  // namespace

Tensor StateReader::copy(const std::string& key, IntArrayRef sizes, ScalarType dtype) {
  asked_.insert(key);
  Tensor result = make_tensor(kOperation, sizes, dtype, kCPU);
  const Tensor* entry = saved_.find(key);
  if (entry == nullptr || !entry->defined()) {
    complain(key, "is missing");
  } else if (entry->sizes() != sizes) {
    complain(key, str("is ", entry->sizes(), ", not ", sizes));
  } else if (std::string_view(kind_of(entry->dtype())) != kind_of(dtype)) {
    complain(key, str("holds ", entry->dtype(), ", not ", kind_of(dtype), " values"));
  } else {
    return result.copy_(entry->detach());
  }
  return result.zero_();
}

double StateReader::number(const std::string& key) {
  return copy(key, {}, kFloat64).item<double>();
}

int64_t StateReader::count(const std::string& key, int64_t max) {
  const auto value = copy(key, {}, kInt64).item<int64_t>();
  if (value < 0 || value > max) complain(key, str("is ", value, ", not between 0 and ", max));
  return value;
}

bool StateReader::flag(const std::string& key) { return copy(key, {}, kBool).item<bool>(); }

void StateReader::complain(const std::string& key, const std::string& fault) {
  faults_.push_back(str("'", key, "' ", fault));
}

void StateReader::check() {
  for (const auto& entry : saved_) {
    if (!asked_.contains(entry.key())) complain(entry.key(), "is unexpected");
  }
  if (faults_.empty()) return;

  const size_t shown = std::min(faults_.size(), kMaxFaultsShown);
  std::string list;
  for (size_t i = 0; i < shown; ++i) list += "\n  " + faults_[i];
  if (shown < faults_.size()) list += str("\n  and ", faults_.size() - shown, " more");
  fail_in(kOperation, "nothing was loaded, because the state comes from another kind of object ",
          "or from other parameters or data:", list);
}

}  // namespace spoolgrad::detail
