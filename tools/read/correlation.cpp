#include "read/correlation.h"

#include <algorithm>
#include <tuple>

namespace autoprof {
namespace {

using WorkIterator = std::deque<StoredWork>::iterator;

void sortByCorrelation(std::deque<StoredWork>& work) {
  std::sort(work.begin(), work.end(), [](const auto& a, const auto& b) {
    return std::tie(a.correlation, a.start, a.end, a.details) <
           std::tie(b.correlation, b.start, b.end, b.details);
  });
}

/// The calls are by start, and have their new ids.
void shareOut(const std::vector<const StoredRange*>& calls, const WorkIterator& first,
              const WorkIterator& last) {
  // One piece for each call is paired in order, as the host may have run ahead.
  const bool isOneEach = std::equal(
      first, last, calls.begin(), calls.end(),
      [](const StoredWork& work, const StoredRange* call) { return work.end >= call->start; });
  size_t call = 0;
  for (WorkIterator work = first; work != last; ++work) {
    while (!isOneEach && call + 1 < calls.size() && calls[call + 1]->start <= work->start) ++call;
    work->correlation = calls[isOneEach ? call++ : call]->number;
  }
}

std::vector<StoredRange*> callsById(StoredTrace& trace) {
  std::vector<StoredRange*> calls;
  for (StoredRange& range : trace.ranges) {
    if (range.number != 0 && isApiCall(trace.types[range.type].category)) calls.push_back(&range);
  }
  std::stable_sort(calls.begin(), calls.end(), [](const auto* a, const auto* b) {
    return std::tie(a->number, a->start, b->end) < std::tie(b->number, b->start, a->end);
  });
  return calls;
}

}  // namespace

void separateReusedCorrelations(StoredTrace& trace) {
  sortByCorrelation(trace.work);
  if (trace.work.empty()) return;
  const std::vector<StoredRange*> calls = callsById(trace);
  if (calls.empty()) return;

  const int64_t highest =
      std::max({calls.back()->number, trace.work.back().correlation, int64_t{0}});
  int64_t lastId = highest;
  auto work = trace.work.begin();
  std::vector<const StoredRange*> outermost;
  for (size_t next = 0; next < calls.size();) {
    const int64_t id = calls[next]->number;
    outermost.assign(1, calls[next]);
    for (++next; next < calls.size() && calls[next]->number == id; ++next) {
      StoredRange& call = *calls[next];
      // The driver's call inside the runtime's has the same id.
      const StoredRange& before = *outermost.back();
      const bool isInner = call.thread == before.thread && call.start < before.end;
      call.number = isInner ? before.number : ++lastId;
      if (!isInner) outermost.push_back(&call);
    }
    if (outermost.size() == 1) continue;
    while (work != trace.work.end() && work->correlation < id) ++work;
    const WorkIterator first = work;
    while (work != trace.work.end() && work->correlation == id) ++work;
    shareOut(outermost, first, work);
  }
  if (lastId != highest) sortByCorrelation(trace.work);
}

}  // namespace autoprof
