#include "nn/src/state_copy.h"

#include <spoolgrad/core/process.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "core/src/block_cache.h"
#include "core/src/held_kernels.h"
#include "core/src/layout.h"

namespace spoolgrad::detail {
namespace {

constexpr int64_t kPieceBytes = int64_t{1} << 20;
/// Less is not worth the time that emptying the allocator's cache takes.
constexpr size_t kLeastBytesToReturn = size_t{4} << 20;
constexpr size_t kMaxReturns = 32;

/// Copies in the order of the source's memory, and discards what lies behind, up to `limit`.
void copy_in_pieces(const Tensor& target, const Tensor& source, std::byte* limit) {
  std::byte* const begin = address_of(source.impl());
  const auto copy_piece = [&](const Tensor& to, const Tensor& from, int64_t elements_done) {
    to.copy_(from);
    wait_for_held_kernels(*source.impl().storage, Access::kWrite);
    discard_pages(begin, std::min(begin + elements_done * source.element_size(), limit));
  };
  if (!target.is_cpu() || !is_dense(source) || std::cmp_less_equal(source.nbytes(), kPieceBytes)) {
    return copy_piece(target, source, span_of("copy", source.sizes(), source.strides()));
  }
  int64_t outermost = 0;
  while (source.size(outermost) == 1 ||
         source.size(outermost) * source.stride(outermost) != source.numel()) {
    ++outermost;
  }
  const int64_t rows = source.size(outermost);
  const int64_t row_elements = source.stride(outermost);
  const int64_t step = std::max<int64_t>(kPieceBytes / (row_elements * source.element_size()), 1);
  for (int64_t row = 0; row < rows; row += step) {
    const int64_t count = std::min(step, rows - row);
    copy_piece(target.narrow(outermost, row, count), source.narrow(outermost, row, count),
               (row + count) * row_elements);
  }
}

}  // namespace

void copy_and_free(std::vector<KeyCopy> copies, nn::StateDict state) {
  size_t cached_before = cached_bytes();
  // With one new handle for each source, a storage's other owners are the program's.
  std::unordered_map<const Storage*, size_t> handles;
  for (KeyCopy& copy : copies) {
    copy.source = make_alias(copy.source);
    ++handles[copy.source.impl().storage.get()];
  }
  state.clear();

  // Sources may be views of one storage. Each may discard only what lies before the next.
  std::ranges::stable_sort(copies, {}, [](const KeyCopy& it) {
    return it.source.storage_offset() * it.source.element_size();
  });
  std::vector<std::byte*> limits(copies.size(), nullptr);
  std::unordered_map<const Storage*, std::byte*> next_begins;
  const bool is_watched = Observer::first() != nullptr;  // a trace may read the sources again
  size_t owned_bytes = 0;
  for (size_t i = copies.size(); i-- > 0;) {
    const TensorImpl& source = copies[i].source.impl();
    const Storage& storage = *source.storage;
    const bool is_plain = source.device.is_cpu() && !storage.is_borrowed() && !storage.is_pinned();
    if (is_watched || !is_plain || storage.owners() != handles[&storage]) continue;
    const auto next = next_begins.try_emplace(&storage, storage.data() + storage.bytes()).first;
    limits[i] = std::exchange(next->second, address_of(source));
    owned_bytes += copies[i].source.nbytes();
  }

  // The allocator would keep the freed blocks for tensors of the same sizes, which may never come.
  const size_t batch = std::max(kLeastBytesToReturn, owned_bytes / kMaxReturns);
  for (size_t i = 0; i < copies.size(); ++i) {
    if (cached_bytes() >= cached_before + batch) {
      empty_cache();
      cached_before = 0;
    }
    const Tensor source = std::move(copies[i].source);
    if (limits[i] != nullptr) {
      copy_in_pieces(copies[i].target, source, limits[i]);
      Storage& written = *copies[i].target.impl().storage;
      written.discard_from(written.bytes());
    } else {
      copies[i].target.copy_(source);
    }
  }
  if (owned_bytes >= kLeastBytesToReturn) empty_cache();
}

}  // namespace spoolgrad::detail
