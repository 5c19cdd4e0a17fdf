#include "nn/src/formats/safetensors.h"

#include <algorithm>
#include <numeric>

#include "core/src/output_file.h"
#include "nn/src/formats/safetensors_header.h"

// A safetensors file is the length of its header in 8 bytes, the header, and then the elements of
// all tensors, with no gaps. All numbers are little-endian.

namespace spoolgrad::detail {
namespace {

using Entry = SafetensorsHeader::Entry;

/// The key of the metadata which says that a tensor of float64 pairs stands for complex128.
std::string complex_mark(const std::string& name) { return "spoolgrad.complex128:" + name; }

/// The positions of the entries, sorted by a key.
template <class Key>
std::vector<size_t> sorted_by(const std::vector<Entry>& entries, const Key& key) {
  std::vector<size_t> order(entries.size());
  std::iota(order.begin(), order.end(), 0);
  std::sort(order.begin(), order.end(), [&](size_t a, size_t b) {
    return std::pair(key(entries[a]), a) < std::pair(key(entries[b]), b);
  });
  return order;
}

void check_place(const ByteStream& file, const Entry& entry, uint64_t begin, uint64_t room) {
  if (entry.begin != begin) {
    file.reject("is corrupt: ", excerpt(entry.name), " starts at byte ", entry.begin,
                " of the data, but what comes before it ends at ", begin);
  }
  const uint64_t bytes = entry.end - entry.begin;
  if (entry.end < entry.begin || bytes_within(bytes, entry.shape, entry.dtype) != bytes) {
    file.reject("is corrupt: the offsets ", entry.begin, " and ", entry.end, " of ",
                excerpt(entry.name), " do not match its ", IntArrayRef(entry.shape),
                " elements of ", entry.dtype);
  }
  if (entry.end > room) {
    file.reject("is truncated: ", excerpt(entry.name), " ends at byte ", entry.end,
                " of the data, which has only ", room);
  }
}

void pairs_to_complex(const ByteStream& file, Entry& entry) {
  if (entry.dtype != kFloat64 || entry.shape.empty() || entry.shape.back() != 2) {
    file.reject("is corrupt: ", excerpt(entry.name),
                " is marked as complex128, but is not pairs of float64");
  }
  entry.dtype = kComplexDouble;
  entry.shape.pop_back();
}

}  // namespace

Safetensors read_safetensors(ByteStream& file) {
  uint64_t length = 0;
  file.read(&length, sizeof(length), "safetensors header's length");
  SafetensorsHeader header = parse_safetensors_header(
      file, file.read_string(length, kMostHeaderBytes, "safetensors header"));
  std::vector<Entry>& entries = header.entries;

  const std::vector<size_t> order =
      sorted_by(entries, [](const Entry& entry) { return std::pair(entry.begin, entry.end); });
  uint64_t end = 0;
  for (const size_t i : order) {
    check_place(file, entries[i], end, file.most_bytes() - sizeof(length) - length);
    end = entries[i].end;
    if (header.metadata.erase(complex_mark(entries[i].name)) > 0) {
      pairs_to_complex(file, entries[i]);
    }
  }

  Safetensors content{{}, std::move(header.metadata)};
  for (const Entry& entry : entries) content.tensors.insert(entry.name, Tensor());
  for (const size_t i : order) {
    *content.tensors[i] =
        read_elements(file, entries[i].shape, entries[i].dtype, std::endian::little);
  }
  file.expect_end();
  return content;
}

void write_safetensors(const char* operation, const std::function<void(std::string_view)>& write,
                       const Safetensors& content) {
  SafetensorsHeader header{{}, content.metadata};
  for (const auto& item : content.tensors) {
    check_savable(operation, item.key(), *item);
    Entry entry{item.key(), item->dtype(), item->sizes().vec()};
    if (entry.dtype == kComplexDouble) {
      header.metadata[complex_mark(entry.name)] = "pairs";
      entry.dtype = kFloat64;
      entry.shape.push_back(2);
    }
    header.entries.push_back(std::move(entry));
  }

  // With the widest elements first, every tensor is aligned for a reader that maps the file.
  const std::vector<size_t> order = sorted_by(header.entries, [](const Entry& entry) {
    return -static_cast<int>(elementSize(entry.dtype));
  });
  uint64_t end = 0;
  for (const size_t i : order) {
    header.entries[i].begin = end;
    end += content.tensors[i]->nbytes();
    header.entries[i].end = end;
  }

  const std::string text = format_safetensors_header(operation, header);
  const uint64_t length = text.size();
  write({reinterpret_cast<const char*>(&length), sizeof(length)});
  write(text);
  for (const size_t i : order) write(HostBytes(operation, *content.tensors[i]).view());
}

void write_safetensors(const char* operation, const std::string& path, const Safetensors& content) {
  OutputFile file(operation, path);
  write_safetensors(
      operation, [&](std::string_view bytes) { file.write(bytes); }, content);
  file.commit();
}

}  // namespace spoolgrad::detail
