#include "sources/memory/bypass.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "support/elf_file.h"
#include "support/format.h"
#include "support/modules.h"
#include "support/mutex.h"
#include "support/text.h"
#include "system/abandon.h"

namespace autoprof::memory {
namespace {

/// `new` and `delete` are not among them: the C++ library's go on to call these.
bool isAllocatorFunction(std::string_view name) {
  constexpr std::string_view kDirectPrefix = "__libc_";
  if (startsWith(name, kDirectPrefix)) name.remove_prefix(kDirectPrefix.size());
  return name == "malloc" || name == "calloc" || name == "realloc" || name == "free" ||
         name == "aligned_alloc" || name == "memalign" || name == "posix_memalign";
}

/// How a module's file uses the allocator.
struct AllocatorUse {
  bool definesIt = false;
  /// From the module's start, the places where the loader writes the functions' addresses.
  std::vector<uint64_t> slots;
};

AllocatorUse readAllocatorUse(const std::string& path) {
  const ElfFile file(path);
  const ElfFile::SymbolTable table = file.symbolTable(SHT_DYNSYM);
  AllocatorUse use;
  std::set<uint64_t> imports;
  for (size_t index = 0; index < table.symbols.size(); ++index) {
    const Elf64_Sym& symbol = table.symbols[index];
    if (!isAllocatorFunction(table.nameOf(symbol))) continue;
    use.definesIt |= symbol.st_shndx != SHN_UNDEF;
    imports.insert(index);
  }
  // An allocator may well call the one behind it.
  if (use.definesIt || imports.empty()) return use;
  const uint64_t firstAddress = file.firstAddress().value_or(0);
  for (const Elf64_Rela& relocation : file.dynamicRelocations()) {
    if (imports.count(ELF64_R_SYM(relocation.r_info))) {
      use.slots.push_back(relocation.r_offset - firstAddress);
    }
  }
  return use;
}

class Bypasses {
 public:
  void look() {
    const std::vector<Module> modules = mappedModules();
    // A library may be unloaded meanwhile, so its memory is read through the kernel.
    const Descriptor memory(open("/proc/thread-self/mem", O_RDONLY | O_CLOEXEC));
    const int descriptor = memory.get();
    for (const Module& module : modules) {
      for (const uint64_t slot : useOf(module).slots) {
        uintptr_t address = 0;
        if (pread(descriptor, &address, sizeof address, static_cast<off_t>(module.start + slot)) <
            0)
          continue;
        const Module* target = findModule(modules, address);
        if (target && useOf(*target).definesIt && target->fileName() != kHeapLibrary) {
          found_.insert(module.fileName());
        }
      }
    }
  }

  const std::set<std::string>& found() const { return found_; }

 private:
  const AllocatorUse& useOf(const Module& module) {
    const auto known = uses_.find(module.path);
    if (known != uses_.end()) return known->second;
    return uses_.emplace(module.path, readAllocatorUse(module.path)).first->second;
  }

  std::map<std::string, AllocatorUse> uses_;  ///< by path
  std::set<std::string> found_;
};

Mutex mutex;
Bypasses* bypasses = nullptr;  ///< never destroyed

}  // namespace

void lookForBypasses() {
  const std::lock_guard lock(mutex);
  if (!bypasses) bypasses = new Bypasses;
  bypasses->look();
}

std::vector<std::string> describeBypasses() {
  constexpr size_t kMostNamed = 5;
  const std::lock_guard lock(mutex);
  if (!bypasses) return {};
  std::vector<std::string> warnings;
  for (const std::string& library : bypasses->found()) {
    if (warnings.size() == kMostNamed) {
      warnings.push_back(format("{} more libraries bypass the heap tracker",
                                bypasses->found().size() - kMostNamed));
      break;
    }
    warnings.push_back(
        format("{} bypasses the heap tracker: its allocations are not seen, and blocks that it "
               "frees look like leaks; load it without RTLD_DEEPBIND or dlmopen",
               quote(library)));
  }
  return warnings;
}

void resetBypassesInChild() {
  if (mutex.resetInChild()) abandon(std::exchange(bypasses, nullptr));
}

}  // namespace autoprof::memory
