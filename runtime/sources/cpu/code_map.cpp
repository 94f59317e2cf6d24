#include "sources/cpu/code_map.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <memory>
#include <tuple>

#include "log/clock.h"
#include "log/sites.h"
#include "support/elf_file.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof::cpu {
namespace {

// No file has this identity, so its frames show as offsets.
constexpr std::string_view kUnknownFile = "@0";

CodeAddress addressIn(std::string_view identity, std::string_view path, uint64_t offset) {
  const SiteId site = siteNamed(format("{} {}", identity, path)).id;
  return CodeAddress{site} << kCodeOffsetBits | (offset & kLargestCodeOffset);
}

/// Whether the path may now name another file than the one that was mapped.
bool isReplaced(const CodeMapping& mapping, Nanos seenAt) {
  // While it is mapped, the kernel marks the link to a file that has been replaced.
  std::array<char, PATH_MAX> target{};
  const std::string link = format("/proc/self/map_files/{:x}-{:x}", mapping.start, mapping.end);
  const ssize_t size = readlink(link.c_str(), target.data(), target.size());
  const std::string_view mapped(target.data(), static_cast<size_t>(std::max<ssize_t>(size, 0)));
  if (startsWith(mapped, mapping.path)) return mapped != mapping.path;
  struct stat file{};
  return stat(mapping.path.c_str(), &file) != 0 || toNanos(file.st_ctim) > seenAt;
}

}  // namespace

void CodeMap::refresh() {
  const auto buffers = std::make_unique<ModuleScanner::Buffers>();
  for (CodeMapping& mapping : ModuleScanner(*buffers).readCodeMappings()) {
    const auto tied = [](const CodeMapping& one) {
      return std::tie(one.start, one.end, one.offset, one.path);
    };
    const Entry* known = find(mapping.start);
    if (!known || tied(known->mapping) != tied(mapping)) add(std::move(mapping));
  }
}

void CodeMap::add(CodeMapping mapping) {
  auto next = entries_.upper_bound(mapping.start);
  std::vector<Entry> rests;
  // A program may change the protection of a part of its code, and the rest then stays.
  for (; next != entries_.end() && next->second.mapping.start < mapping.end;
       next = entries_.erase(next)) {
    const auto& [start, end, offset, path] = next->second.mapping;
    const Nanos seenAt = next->second.seenAt;
    if (start < mapping.start) rests.push_back({{start, mapping.start, offset, path}, seenAt});
    if (end > mapping.end)
      rests.push_back({{mapping.end, end, offset + mapping.end - start, path}, seenAt});
  }
  rests.push_back({std::move(mapping), readAllClocks().unixTime});
  for (Entry& entry : rests) entries_.emplace(entry.mapping.end, std::move(entry));
}

CodeMap::Entry* CodeMap::find(uint64_t address) {
  const auto found = entries_.upper_bound(address);
  return found != entries_.end() && found->second.mapping.start <= address ? &found->second
                                                                           : nullptr;
}

CodeAddress CodeMap::describe(const Entry& entry) {
  constexpr std::string_view kDeleted = " (deleted)";
  const CodeMapping& mapping = entry.mapping;
  std::string_view path = mapping.path;
  if (!startsWith(path, "/"))
    return addressIn(kUnknownFile, path.empty() ? "[generated]" : path, 0);

  const ElfFile file(mapping.path);
  const std::optional<uint64_t> address = file.addressOfCode(mapping.offset);
  if (!address || isReplaced(mapping, entry.seenAt)) {
    if (endsWith(path, kDeleted)) path.remove_suffix(kDeleted.size());
    return addressIn(kUnknownFile, path, mapping.offset);
  }
  std::string identity;
  for (const char byte : file.buildId()) identity += format("{:02x}", static_cast<uint8_t>(byte));
  if (identity.empty()) identity = format("@{}", modificationTime(mapping.path.c_str()));
  return addressIn(identity, path, *address - file.firstAddress().value_or(0));
}

CodeAddress CodeMap::encode(uint64_t address) {
  Entry* entry = find(address - 1);
  if (!entry) return addressIn(kUnknownFile, "[unknown]", 1);
  if (!entry->start) entry->start = describe(*entry);
  return *entry->start + ((address - entry->mapping.start) & kLargestCodeOffset);
}

}  // namespace autoprof::cpu
