#include "support/elf_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace autoprof {

/// Empty unless the file holds all of them.
template <class Item>
std::vector<Item> ElfFile::read(uint64_t offset, uint64_t count) const {
  const int file = file_.get();
  const auto size = static_cast<uint64_t>(std::max<off_t>(lseek(file, 0, SEEK_END), 0));
  if (offset > size || count > (size - offset) / sizeof(Item)) return {};
  std::vector<Item> items(count);
  const size_t bytes = count * sizeof(Item);
  const ssize_t got = pread(file, items.data(), bytes, static_cast<off_t>(offset));
  if (got != static_cast<ssize_t>(bytes)) items.clear();
  return items;
}

template <class Item>
std::vector<Item> ElfFile::read(const Elf64_Shdr& section) const {
  return read<Item>(section.sh_offset, section.sh_size / sizeof(Item));
}

ElfFile::ElfFile(const std::string& path) : file_(open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  const auto header = read<Elf64_Ehdr>(0, 1);
  if (header.empty() || std::memcmp(header[0].e_ident, ELFMAG, SELFMAG) != 0) return;
  header_ = header[0];
  sections_ = read<Elf64_Shdr>(header_.e_shoff, header_.e_shnum);
}

std::string ElfFile::readStrings(size_t section) const {
  if (section >= sections_.size()) return {};
  const std::vector<char> bytes = read<char>(sections_[section]);
  return {bytes.begin(), bytes.end()};
}

std::optional<uint64_t> ElfFile::firstAddress() const {
  for (const Elf64_Phdr& segment : read<Elf64_Phdr>(header_.e_phoff, header_.e_phnum)) {
    if (segment.p_type == PT_LOAD) return segment.p_vaddr - segment.p_offset;
  }
  return std::nullopt;
}

bool ElfFile::hasSection(std::string_view name) const {
  const std::string names = readStrings(header_.e_shstrndx);
  return std::any_of(sections_.begin(), sections_.end(), [&](const Elf64_Shdr& section) {
    return section.sh_name < names.size() && &names[section.sh_name] == name;
  });
}

ElfFile::SymbolTable ElfFile::symbolTable(uint32_t type) const {
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type == type) return {read<Elf64_Sym>(section), readStrings(section.sh_link)};
  }
  return {};
}

std::vector<Elf64_Rela> ElfFile::dynamicRelocations() const {
  std::vector<Elf64_Rela> all;
  for (const Elf64_Shdr& section : sections_) {
    if (section.sh_type != SHT_RELA || !(section.sh_flags & SHF_ALLOC)) continue;
    const auto relocations = read<Elf64_Rela>(section);
    all.insert(all.end(), relocations.begin(), relocations.end());
  }
  return all;
}

}  // namespace autoprof
