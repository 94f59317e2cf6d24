#include "read/nsys_tables.h"

#include <algorithm>
#include <stdexcept>

#include "read/nsys_processes.h"
#include "read/rows.h"
#include "support/format.h"

namespace autoprof {

NsysTables::NsysTables(Database& database, uint32_t pid, bool isFirst, StoredTrace& trace)
    : database_(database),
      trace_(trace),
      condition_(format("(c0 >> 24) & 0xFFFFFF = {}{}", pid, isFirst ? " OR c0 IS NULL" : "")) {
  database.scan("StringIds", {"id", "value"}, [&](const Database::Row& row) {
    strings_.emplace(row.integer(0).value_or(-1), row.text(1));
  });
}

void NsysTables::scan(const std::string& table, Database::Columns columns,
                      const Database::Visitor& visit) {
  database_.scan(table, columns, visit, condition_);
}

std::string_view NsysTables::string(std::optional<int64_t> id) {
  if (!id) return {};
  const auto [entry, isMissing] = strings_.try_emplace(*id);
  if (isMissing) entry->second = format("(missing string {})", *id);
  return entry->second;
}

bool NsysTables::isSound(Nanos time) {
  // Times count from the session's start, or in a normalised export from 1970.
  constexpr Nanos kEarliest = -100'000'000'000'000'000;
  constexpr Nanos kLatest = 4'000'000'000'000'000'000;
  return time >= kEarliest && time <= kLatest;
}

std::optional<std::pair<Nanos, Nanos>> NsysTables::timesOf(const Database::Row& row) {
  const std::optional<Nanos> start = row.integer(1);
  const std::optional<Nanos> end = row.integer(2);
  if (!start || !end || !isSound(*start) || !isSound(*end) || *end < *start) {
    trace_.losses.add("events_without_time");
    return std::nullopt;
  }
  latest_ = std::max(latest_, *end);
  return std::pair(*start, *end);
}

uint32_t NsysTables::threadOf(int64_t globalTid) {
  const auto [entry, isNew] = threads_.try_emplace(tidOfGlobalId(globalTid));
  if (isNew) entry->second = addThread(entry->first, {});
  return entry->second;
}

uint32_t NsysTables::addSpareThread(std::string name) {
  // Above any tid of 24 bits.
  constexpr uint32_t kFirstSpare = 20'000'000;
  return addThread(kFirstSpare + static_cast<uint32_t>(trace_.threads.size()), std::move(name));
}

uint32_t NsysTables::addThread(uint32_t id, std::string name) {
  const auto index = static_cast<uint32_t>(trace_.threads.size());
  if (index == Rows::kMost)
    throw std::length_error(format("more threads than the limit of {}", Rows::kMost));
  trace_.threads.push_back({id, index, std::move(name)});
  return index;
}

}  // namespace autoprof
