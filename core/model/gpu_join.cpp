#include "model/gpu_join.h"

#include <algorithm>
#include <tuple>

namespace autoprof {
namespace {

constexpr size_t kOutsideWindow = SIZE_MAX;

/// One use of a correlation id.
struct Claim {
  uint32_t correlation;
  Nanos start;
  size_t launch;

  bool operator<(const Claim& other) const {
    return std::tie(correlation, start) < std::tie(other.correlation, other.start);
  }
};

std::vector<const ApiCall*> outerCallsFirst(const std::vector<ApiCall>& calls) {
  std::vector<const ApiCall*> sorted;
  sorted.reserve(calls.size());
  for (const ApiCall& call : calls) sorted.push_back(&call);
  std::sort(sorted.begin(), sorted.end(), [](const ApiCall* a, const ApiCall* b) {
    return std::tie(a->threadId, a->start, b->end, a->isDriver) <
           std::tie(b->threadId, b->start, a->end, b->isDriver);
  });
  return sorted;
}

bool isInside(const ApiCall& inner, const ApiCall& outer) {
  if (inner.threadId != outer.threadId || inner.start > outer.end) return false;
  if (inner.correlation != 0 && inner.correlation == outer.correlation) return true;
  return inner.start < outer.end && inner.end <= outer.end;
}

/// The last claim on the work's id before the work began, or else the first after. Null if none.
const Claim* findClaim(const std::vector<Claim>& claims, const GpuWork& work) {
  const auto after =
      std::upper_bound(claims.begin(), claims.end(), Claim{work.correlation, work.start, 0});
  if (after != claims.begin() && after[-1].correlation == work.correlation) return &after[-1];
  return after != claims.end() && after->correlation == work.correlation ? &*after : nullptr;
}

void numberLaunches(const std::vector<Claim>& claims, std::vector<GpuJoin::Launch>& launches) {
  uint32_t previous = 0;
  int64_t reuse = 0;
  for (const Claim& claim : claims) {
    if (claim.launch == kOutsideWindow || launches[claim.launch].correlation != 0) continue;
    reuse = claim.correlation == previous ? reuse + 1 : 0;
    previous = claim.correlation;
    launches[claim.launch].correlation = (reuse << 32) + claim.correlation;
  }
}

}  // namespace

GpuJoin::GpuJoin(const GpuRecords& records, Nanos windowStart, Nanos windowEnd) {
  const auto inWindow = [&](Nanos time) { return time >= windowStart && time <= windowEnd; };

  std::vector<Claim> claims;
  const ApiCall* outer = nullptr;
  for (const ApiCall* call : outerCallsFirst(records.calls)) {
    if (!outer || !isInside(*call, *outer)) {
      outer = call;
      if (inWindow(call->start)) launches.push_back({call});
    }
    const size_t launch = inWindow(outer->start) ? launches.size() - 1 : kOutsideWindow;
    if (call->correlation != 0) claims.push_back({call->correlation, call->start, launch});
  }
  std::sort(claims.begin(), claims.end());
  numberLaunches(claims, launches);

  std::vector<std::pair<size_t, const GpuWork*>> pairs;
  for (const GpuWork& work : records.work) {
    const Claim* claim = findClaim(claims, work);
    if (!claim && inWindow(work.start)) workWithoutLaunch.push_back(&work);
    if (!claim || claim->launch == kOutsideWindow) continue;
    pairs.emplace_back(claim->launch, &work);
    const bool early = work.start < launches[claim->launch].call->start;
    if (early && work.type != GpuWork::Type::Sync) ++workBeforeLaunch;
  }
  std::sort(pairs.begin(), pairs.end());

  launchedWork.reserve(pairs.size());
  for (const auto& [index, work] : pairs) {
    Launch& launch = launches[index];
    if (launch.endWork == 0) launch.firstWork = launchedWork.size();
    launchedWork.push_back(work);
    launch.endWork = launchedWork.size();
  }
}

}  // namespace autoprof
