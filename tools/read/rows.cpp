#include "read/rows.h"

#include <stdexcept>
#include <unordered_set>

#include "support/format.h"
#include "support/text.h"

namespace autoprof {

uint32_t Rows::indexOf(std::string_view pid, std::string_view tid) {
  if (!rows_.empty() && rows_[last_].tid == tid && rows_[last_].pid == pid) return last_;
  const auto [entry, isNew] = indices_.try_emplace(std::string(pid).append(1, '\0').append(tid),
                                                   static_cast<uint32_t>(rows_.size()));
  if (isNew) rows_.push_back({std::string(pid), std::string(tid), {}});
  if (rows_.size() > kMost)
    throw std::length_error(format("more threads than the limit of {}", kMost));
  return last_ = entry->second;
}

void Rows::addLabel(const Json& event) {
  const std::string_view what = event["name"].text;
  const std::string_view label = event["args"]["name"].text;
  if (what == "thread_name")
    rows_[indexOf(event["pid"].identifier(), event["tid"].identifier())].name = label;
  if (what == "process_name") processNames_[std::string(event["pid"].identifier())] = label;
  if (what == "process_labels")
    processLabels_[std::string(event["pid"].identifier())] = event["args"]["labels"].text;
}

std::string_view Rows::processNameOf(uint32_t index) const {
  const auto name = processNames_.find(rows_[index].pid);
  return name == processNames_.end() ? std::string_view() : name->second;
}

std::string_view Rows::processLabelOf(uint32_t index) const {
  const auto label = processLabels_.find(rows_[index].pid);
  return label == processLabels_.end() ? std::string_view() : label->second;
}

void Rows::describe(uint32_t mainRow, StoredTrace& trace) const {
  if (rows_.empty()) return;
  const std::string& mainPid = rows_[mainRow].pid;
  trace.processId = static_cast<int>(parseInteger(mainPid).value_or(0));
  // XLA gives every process the name "/host:CPU".
  if (!startsWith(processNameOf(mainRow), "/host:")) trace.processName = processNameOf(mainRow);

  // A thread keeps its tid if that is a number of its own, and those of the main process go first.
  trace.threads.resize(rows_.size());
  std::unordered_set<uint32_t> taken;
  uint32_t nextSpare = 20'000'000;
  for (const bool isMainProcess : {true, false}) {
    for (uint32_t index = 0; index < rows_.size(); ++index) {
      const Row& row = rows_[index];
      if ((row.pid == mainPid) != isMainProcess) continue;
      const std::optional<int64_t> tid = parseInteger(row.tid);
      auto id = static_cast<uint32_t>(tid ? *tid : nextSpare++);
      while (!taken.insert(id).second) id = nextSpare++;
      trace.threads[index] = {id, index, row.name.empty() && !tid ? row.tid : row.name};
    }
  }
}

}  // namespace autoprof
