// Arguments, metrics and flows, from the API and from sources.
#pragma once

#include <cstdint>
#include <string_view>

#include "log/lane.h"
#include "log/scope.h"

namespace autoprof {

inline Entry attributeEntry(AttributeType type, std::string_view name, uint64_t bits,
                            std::string_view text = {},
                            AttributeOwner owner = AttributeOwner::InnermostRange) {
  return {
      Tag::Attribute, static_cast<uint32_t>(type), bits, static_cast<uint32_t>(owner), name, text};
}

inline Entry flowEntry(FlowEnd end, uint64_t id) {
  return {Tag::Flow, static_cast<uint32_t>(end), id};
}

/// Takes one of those two entries. It needs a RuntimeScope.
void recordDetail(const Entry& entry);

/// The hot path for an attribute, outside any RuntimeScope. If it returns false, use
/// `recordDetail`.
[[gnu::always_inline]] inline bool tryRecordAttribute(const Entry& entry) noexcept {
  Lane* lane = threadState.lane;
  if (!lane || threadState.busyBelow != 0 || threadState.muted) return false;
  if (entry.text.size() + entry.secondText.size() > kLongestText) return false;
  const HotPathScope scope;
  Word* at = lane->cursor.load(std::memory_order_relaxed);
  if (!lane->fastLimit || static_cast<size_t>(lane->fastLimit - at) < wordsOf(entry)) return false;
  lane->cursor.store(writeEntry(at, entry, 0), std::memory_order_release);
  return true;
}

}  // namespace autoprof
