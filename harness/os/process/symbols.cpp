#include "os/process/symbols.hpp"

#include <elf.h>

#include <fstream>
#include <vector>

namespace userbench {
namespace {

template <class Item>
std::vector<Item> read_items(std::ifstream& file, std::uint64_t offset, std::uint64_t bytes) {
  std::vector<Item> items(bytes / sizeof(Item));
  file.seekg(static_cast<std::streamoff>(offset));
  file.read(reinterpret_cast<char*>(items.data()),
            static_cast<std::streamsize>(items.size() * sizeof(Item)));
  return file ? items : std::vector<Item>{};
}

}  // namespace

FunctionSymbols::FunctionSymbols(const fs::path& file) {
  std::ifstream stream(file, std::ios::binary);
  const auto header = read_items<Elf64_Ehdr>(stream, 0, sizeof(Elf64_Ehdr));
  if (header.empty()) return;
  const auto sections =
      read_items<Elf64_Shdr>(stream, header[0].e_shoff, header[0].e_shnum * sizeof(Elf64_Shdr));
  for (const Elf64_Shdr& table : sections) {
    if (table.sh_type != SHT_SYMTAB || table.sh_link >= sections.size()) continue;
    const Elf64_Shdr& strings = sections[table.sh_link];
    std::vector<char> names = read_items<char>(stream, strings.sh_offset, strings.sh_size);
    names.push_back('\0');
    for (const Elf64_Sym& symbol : read_items<Elf64_Sym>(stream, table.sh_offset, table.sh_size)) {
      if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0 &&
          symbol.st_name < names.size())
        by_end_[symbol.st_value + symbol.st_size] = {symbol.st_value, &names[symbol.st_name]};
    }
  }
}

std::string FunctionSymbols::name_at(std::uintptr_t address) const {
  const auto found = by_end_.upper_bound(address);
  return found != by_end_.end() && found->second.start <= address ? found->second.name : "";
}

}  // namespace userbench
