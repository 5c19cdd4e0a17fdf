#pragma once

#include <spoolgrad/core/ordered_dict.h>
#include <spoolgrad/core/tensor.h>

#include <cstdint>
#include <string>
#include <unordered_set>
#include <vector>

namespace spoolgrad::detail {

/// Takes the entries of a saved state apart, and gathers all that is wrong with them for one error.
/// What it returns for a faulty entry is a placeholder, to be used for nothing before check().
class StateReader {
 public:
  /// Far beyond any training run, and far from overflowing.
  static constexpr int64_t kMaxSteps = int64_t{1} << 53;

  explicit StateReader(const OrderedDict<std::string, Tensor>& saved) : saved_(saved) {}

  bool has(const std::string& key) const { return saved_.contains(key); }

  /// A contiguous CPU copy of an entry that must have these sizes, and the same kind of dtype.
  Tensor copy(const std::string& key, IntArrayRef sizes, ScalarType dtype);

  // Entries of one element. A count is not negative.
  double number(const std::string& key);
  int64_t count(const std::string& key, int64_t max = kMaxSteps);
  bool flag(const std::string& key);

  /// Notes a fault that the caller has found.
  void complain(const std::string& key, const std::string& fault);
  size_t fault_count() const { return faults_.size(); }

  /// Throws if an entry was faulty, or if one has not been asked for.
  void check();

 private:
  const OrderedDict<std::string, Tensor>& saved_;
  std::unordered_set<std::string> asked_;
  std::vector<std::string> faults_;
};

}  // namespace spoolgrad::detail
