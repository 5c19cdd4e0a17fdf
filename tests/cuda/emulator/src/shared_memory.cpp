#include "tests/cuda/emulator/src/shared_memory.h"

#include <elf.h>

#include <bit>
#include <cstring>
#include <fstream>

#include "tests/cuda/emulator/src/fault.h"
#include "tests/cuda/emulator/src/memory.h"

namespace cuda_emulator::detail {
namespace {

constexpr size_t kMargin = 1024;

template <class T>
std::vector<T> read_array(std::ifstream& file, size_t offset, size_t bytes) {
  std::vector<T> items(bytes / sizeof(T));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(bytes));
  if (!file) fault("cannot read the program's own symbol table");
  return items;
}

/// Every __shared__ variable of the program, known by the tag in its symbol.
std::vector<std::span<std::byte>> find_variables() {
  std::ifstream file("/proc/self/exe", std::ios::binary);
  const Elf64_Ehdr header = read_array<Elf64_Ehdr>(file, 0, sizeof(Elf64_Ehdr))[0];
  const auto sections =
      read_array<Elf64_Shdr>(file, header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
  std::vector<std::span<std::byte>> variables;
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB) continue;
    const Elf64_Shdr& strings = sections[table.sh_link];
    const auto names = read_array<char>(file, strings.sh_offset, strings.sh_size);
    for (const Elf64_Sym& symbol : read_array<Elf64_Sym>(file, table.sh_offset, table.sh_size)) {
      const char* name = &names[symbol.st_name];
      if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT && std::strncmp(name, "_ZZ", 3) == 0 &&
          std::strstr(name, "B11cuda_shared") != nullptr) {
        variables.emplace_back(reinterpret_cast<std::byte*>(load_address() + symbol.st_value),
                               symbol.st_size);
      }
    }
  }
  return variables;
}

struct SharedMemory {
  SharedMemory() {
    poison(dynamic, sizeof dynamic);
    for (const std::span<std::byte> variable : variables) poison(variable.data(), variable.size());
  }

  std::vector<std::span<std::byte>> variables = find_variables();
  alignas(16) std::byte dynamic[kMargin + kSharedBytesOnRequest + kMargin];
};

}  // namespace

void prepare_shared_memory() { the<SharedMemory>(); }

void SharedVariables::clean_up(size_t dynamic_bytes) {
  SharedMemory& memory = the<SharedMemory>();
  std::byte* dynamic = memory.dynamic + kMargin;
  if (!is_poisoned(memory.dynamic, kMargin) || !is_poisoned(dynamic + dynamic_bytes, kMargin)) {
    fault("a write out of bounds of %zu bytes of dynamic shared memory", dynamic_bytes);
  }
  poison(dynamic, dynamic_bytes);
  for (const std::span<std::byte> variable : written_) poison(variable.data(), variable.size());

  // To look through all the program's variables takes long, so it is done ever more rarely.
  if (!std::has_single_bit(++blocks_)) return;
  for (const std::span<std::byte> variable : memory.variables) {
    if (is_poisoned(variable.data(), variable.size())) continue;
    written_.push_back(variable);
    poison(variable.data(), variable.size());
  }
}

}  // namespace cuda_emulator::detail

void* cuda_emulator::dynamic_shared_memory() {
  return detail::the<detail::SharedMemory>().dynamic + detail::kMargin;
}
