#include "support/symbols.h"

#include <cxxabi.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>

#include "support/descriptor.h"
#include "support/format.h"
#include "support/process.h"
#include "support/text.h"

namespace autoprof {
namespace {

/// Empty unless the file holds all of it.
template <class Item>
std::vector<Item> readItems(const Descriptor& file, uint64_t offset, uint64_t count) {
  const auto size = static_cast<uint64_t>(std::max<off_t>(lseek(file.get(), 0, SEEK_END), 0));
  if (offset > size || count > (size - offset) / sizeof(Item)) return {};
  std::vector<Item> items(count);
  const size_t bytes = count * sizeof(Item);
  const ssize_t got = pread(file.get(), items.data(), bytes, static_cast<off_t>(offset));
  if (got != static_cast<ssize_t>(bytes)) items.clear();
  return items;
}

/// Compilers name a function's copies and cold parts by adding a dot and a suffix.
std::string functionName(std::string_view symbol) {
  return demangle(std::string(symbol.substr(0, symbol.find('.'))).c_str());
}

}  // namespace

std::string demangle(const char* name) {
  // The demangler would also take a C function "f" for the type float.
  if (!startsWith(name, "_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

bool hasSection(const std::string& path, std::string_view name) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto header = readItems<Elf64_Ehdr>(file, 0, 1);
  if (header.empty()) return false;
  const auto sections = readItems<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  if (header[0].e_shstrndx >= sections.size()) return false;
  const Elf64_Shdr& strings = sections[header[0].e_shstrndx];
  const auto names = readItems<char>(file, strings.sh_offset, strings.sh_size);
  return std::search(names.begin(), names.end(), name.begin(), name.end()) != names.end();
}

Symbolizer::Table Symbolizer::read(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  const auto header = readItems<Elf64_Ehdr>(file, 0, 1);
  if (header.empty()) return {};
  const auto sections = readItems<Elf64_Shdr>(file, header[0].e_shoff, header[0].e_shnum);
  const auto symbols = std::find_if(sections.begin(), sections.end(), [](const auto& section) {
    return section.sh_type == SHT_SYMTAB;
  });
  if (symbols == sections.end() || symbols->sh_link >= sections.size()) return {};

  Table table;
  const Elf64_Shdr& strings = sections[symbols->sh_link];
  const auto names = readItems<char>(file, strings.sh_offset, strings.sh_size);
  table.names.assign(names.begin(), names.end());
  for (const Elf64_Sym& symbol :
       readItems<Elf64_Sym>(file, symbols->sh_offset, symbols->sh_size / sizeof(Elf64_Sym))) {
    if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0 &&
        symbol.st_name < names.size()) {
      table.functions.push_back({symbol.st_value, symbol.st_size, symbol.st_name});
    }
  }
  std::sort(table.functions.begin(), table.functions.end(),
            [](const Symbol& a, const Symbol& b) { return a.start < b.start; });
  return table;
}

Symbolizer::Frame Symbolizer::describe(const void* returnAddress) {
  // A call that ends its function returns to the start of the next one.
  const char* call = static_cast<const char*>(returnAddress) - 1;
  Dl_info exported{};
  link_map* module = nullptr;
  if (!dladdr1(call, &exported, reinterpret_cast<void**>(&module), RTLD_DL_LINKMAP)) {
    return {"", format("{}", returnAddress)};
  }
  const std::string path = modulePath(call);
  const std::string name = std::filesystem::path(path).filename();
  if (exported.dli_sname) return {name, functionName(exported.dli_sname)};

  const auto [entry, isNew] = tables_.try_emplace(path);
  Table& table = entry->second;
  if (isNew) table = read(path);
  const uint64_t offset = reinterpret_cast<uint64_t>(call) - module->l_addr;
  const auto after =
      std::upper_bound(table.functions.begin(), table.functions.end(), offset,
                       [](uint64_t place, const Symbol& symbol) { return place < symbol.start; });
  if (after != table.functions.begin() && offset - after[-1].start < after[-1].size) {
    return {name, functionName(table.names.c_str() + after[-1].nameOffset)};
  }
  return {name, format("{}+{:#x}", name, offset)};
}

}  // namespace autoprof
