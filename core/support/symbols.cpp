#include "support/symbols.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <tuple>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

/// Compilers name a function's copies and cold parts by adding a dot and a suffix, and linkers its
/// version by adding "@".
std::string functionName(std::string_view symbol) {
  return demangle(std::string(symbol.substr(0, symbol.find_first_of(".@"))).c_str());
}

}  // namespace

std::string demangle(const char* name) {
  // The demangler would also take a C function "f" for the type float.
  if (!startsWith(name, "_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(
      abi::__cxa_demangle(name, nullptr, nullptr, nullptr), std::free);
  return plain ? plain.get() : name;
}

Symbolizer::Functions Symbolizer::read(const Module& module) {
  const ElfFile file(module.path);
  ElfFile::SymbolTable table = file.symbolTable(SHT_SYMTAB);
  if (table.symbols.empty()) table = file.symbolTable(SHT_DYNSYM);

  std::vector<Elf64_Sym>& symbols = table.symbols;
  const auto isNoFunction = [](const Elf64_Sym& symbol) {
    return ELF64_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_size == 0;
  };
  symbols.erase(std::remove_if(symbols.begin(), symbols.end(), isNoFunction), symbols.end());
  // Of a function's names the last is used, so a public one goes there.
  const auto order = [&](const Elf64_Sym& symbol) {
    const char* name = table.nameOf(symbol);
    return std::tuple(symbol.st_value, ELF64_ST_BIND(symbol.st_info) != STB_LOCAL, *name != '_');
  };
  std::sort(symbols.begin(), symbols.end(),
            [&](const Elf64_Sym& a, const Elf64_Sym& b) { return order(a) < order(b); });
  return {module.start - file.firstAddress().value_or(0), std::move(table)};
}

Symbolizer::Frame Symbolizer::describe(const void* returnAddress) {
  if (modules_.empty()) modules_ = mappedModules();
  // A call that ends its function returns to the start of the next one.
  const uintptr_t call = reinterpret_cast<uintptr_t>(returnAddress) - 1;
  const Module* module = findModule(modules_, call);
  if (!module) return {"", format("{}", returnAddress)};

  const auto [entry, isNew] = functions_.try_emplace(module);
  if (isNew) entry->second = read(*module);
  const auto& [loadBias, table] = entry->second;
  const std::string name = module->fileName();
  const uint64_t offset = call - loadBias;
  const auto after = std::upper_bound(
      table.symbols.begin(), table.symbols.end(), offset,
      [](uint64_t place, const Elf64_Sym& symbol) { return place < symbol.st_value; });
  if (after != table.symbols.begin() && offset - after[-1].st_value < after[-1].st_size) {
    return {name, functionName(table.nameOf(after[-1]))};
  }
  return {name, format("{}+{:#x}", name, offset)};
}

}  // namespace autoprof
