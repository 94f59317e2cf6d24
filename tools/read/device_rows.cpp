#include "read/device_rows.h"

#include <algorithm>
#include <cctype>
#include <map>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr size_t kMostRowsNamed = 3;

/// Whether the text is one of the words and then a number, as in "GPU 0", "gpu:1" or "Queue [2]".
bool isNumbered(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::any_of(words.begin(), words.end(), [&](std::string_view word) {
    const size_t next = text.find_first_not_of(" :#[(_-", word.size());
    return startsWith(text, word) && next != std::string_view::npos &&
           std::isdigit(static_cast<unsigned char>(text[next]));
  });
}

bool namesDevice(std::string_view label) {
  // A merged trace puts the rank first.
  if (const size_t colon = label.find(": ");
      startsWith(label, "rank ") && colon != std::string::npos)
    label.remove_prefix(colon + 2);
  const std::string lower = lowerCase(trim(label));
  const auto has = [&](std::string_view part) { return lower.find(part) != std::string::npos; };
  if (has("/device:")) return !has("/device:cpu");
  const std::initializer_list<std::string_view> kinds = {
      "gpu", "tpu", "npu", "xpu", "hpu", "ipu", "mtia", "cuda", "device", "accelerator"};
  return isNumbered(lower, kinds) || std::count(kinds.begin(), kinds.end(), lower) > 0 ||
         startsWith(lower, "cuda hw") || lower == "ascend hardware" || lower == "copy";
}

bool namesStream(std::string_view label) {
  return isNumbered(lowerCase(trim(label)), {"stream", "cuda stream", "gpu stream", "hip stream",
                                             "gpu queue", "compute agent"});
}

bool isDeviceRow(const Rows& rows, uint32_t index) {
  const Rows::Row& row = rows[index];
  if (row.hasHostEvents) return false;
  return namesDevice(rows.processNameOf(index)) || namesDevice(rows.processLabelOf(index)) ||
         namesDevice(row.pid) || namesStream(row.name) || namesStream(row.tid);
}

std::string titleOf(const Rows& rows, uint32_t index) {
  const Rows::Row& row = rows[index];
  std::string_view process = rows.processLabelOf(index);
  if (process.empty()) process = rows.processNameOf(index);
  return quote(format("{} / {}", process.empty() ? row.pid : process,
                      trim(row.name.empty() ? row.tid : row.name)));
}

}  // namespace

void leaveOutDeviceRows(const Rows& rows, StoredTrace& trace) {
  std::vector<bool> isOfDevice(rows.size());
  for (uint32_t index = 0; index < rows.size(); ++index)
    isOfDevice[index] = isDeviceRow(rows, index);
  if (std::find(isOfDevice.begin(), isOfDevice.end(), true) == isOfDevice.end()) return;

  std::map<uint32_t, uint64_t> counts;
  uint64_t total = 0;
  for (StoredRange& range : trace.ranges) {
    if (!isOfDevice[range.thread] || (range.flags & StoredRange::kLeftOut)) continue;
    range.flags |= StoredRange::kLeftOut;
    ++counts[range.thread];
    ++total;
  }
  // A mark would make a thread of its row.
  const auto isMarkOfDevice = [&](const StoredInstant& instant) {
    return instant.kind == StoredInstant::Kind::Mark && isOfDevice[instant.thread];
  };
  trace.instants.erase(std::remove_if(trace.instants.begin(), trace.instants.end(), isMarkOfDevice),
                       trace.instants.end());
  if (counts.empty()) return;

  std::string titles;
  size_t named = 0;
  for (auto row = counts.begin(); row != counts.end() && named < kMostRowsNamed; ++row)
    titles += (named++ > 0 ? ", " : "") + titleOf(rows, row->first);
  if (counts.size() > named) titles += format(" and {} more", counts.size() - named);
  trace.losses.notes.push_back(
      format("{} {} on rows of a device, but of no kind that autoprof knows, and left out of both "
             "CPU and GPU time: {}",
             total, total == 1 ? "event is" : "events are", titles));
}

}  // namespace autoprof
