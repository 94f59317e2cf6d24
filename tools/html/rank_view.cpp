#include "html/rank_view.h"

#include <algorithm>
#include <numeric>

#include "read/read.h"
#include "report/call_tree.h"
#include "report/phrases.h"
#include "support/format.h"
#include "support/text.h"
#include "write/summary.h"

namespace autoprof {
namespace {

constexpr size_t kMostBoxes = 150'000;
constexpr size_t kMostNodes = 10'000;
constexpr size_t kMostRows = 4000;
constexpr size_t kMostBars = 400;
constexpr size_t kMostSpaces = 32;

Nanos weightOf(const Profile::Range* range) {
  return std::max(range->cpuTotal, range->gpuTotal);
}

/// The sums after some of the steps, evenly spread.
std::vector<std::pair<size_t, int64_t>> growthCurve(const std::vector<int64_t>& growth) {
  const size_t stride = growth.size() / kMostBars + 1;
  std::vector<std::pair<size_t, int64_t>> curve{{0, 0}};
  int64_t sum = 0;
  for (size_t steps = 1; steps <= growth.size(); ++steps) {
    sum += growth[steps - 1];
    if (steps % stride == 0 || steps == growth.size()) curve.emplace_back(steps, sum);
  }
  return curve;
}

}  // namespace

RankView::RankView(const Process& process, bool groupByShape, double share)
    : process_(process),
      detail_(detailOf(process, groupByShape)),
      timeline_(roomFor(kMostBoxes, share)) {
  for (const std::string& file : process.files) readTrace(file, timeline_);
}

void RankView::writeSteps(PageData& page, size_t most) {
  const std::vector<Profile::Step>& steps = process_.steps;
  const size_t group = (steps.size() + most - 1) / most;
  std::vector<const Profile::Step*> shown;
  for (size_t i = 0; i < steps.size(); ++i) {
    if (i % group == 0) shown.push_back(&steps[i]);
    if (steps[i].duration > shown.back()->duration) shown.back() = &steps[i];
  }
  if (group > 1) {
    thinned_["steps"] =
        format("Of {} steps, each bar is the slowest of {} in a row.", steps.size(), group);
  }
  page.write(R"(,"stepCount":)", steps.size(), R"(,"medianStep":)", process_.stepTime.median);
  page.writeList("steps", shown, [&](const Profile::Step* step) {
    const Nanos end = std::max(step->start + step->duration, timeline_.endOfWork(step->start));
    page.write(R"({"name":)", page.indexOf(step->name), R"(,"start":)", sinceStart(step->start),
               R"(,"end":)", sinceStart(end), R"(,"duration":)", step->duration, R"(,"gpuBusy":)",
               step->gpuBusy, R"(,"cut":)", jsonBool(step->cut), "}");
  });
}

void RankView::writeRanges(PageData& page, size_t most) {
  std::vector<const Profile::Range*> ranges = detail_->profile.ranges();
  if (ranges.size() > most) {
    thinned_["ranges"] = format("The {} of {} with the most time are here; --format csv has all.",
                                most, ranges.size());
    std::stable_sort(ranges.begin(), ranges.end(),
                     [](const auto* a, const auto* b) { return weightOf(a) > weightOf(b); });
    ranges.resize(most);
  }
  page.writeList("ranges", ranges, [&](const Profile::Range* range) {
    page.write(R"({"name":)", page.indexOf(range->name), R"(,"shapes":)",
               page.indexOf(range->shapes), R"(,"count":)", range->count, R"(,"self":)",
               range->cpuSelf, R"(,"total":)", range->cpuTotal, R"(,"mean":)",
               range->durations.mean(), R"(,"p99":)", range->durations.percentile(99),
               R"(,"gpuSelf":)", range->gpuSelf, R"(,"gpuTotal":)", range->gpuTotal,
               R"(,"hostBytes":)", range->memory.host, R"(,"gpuBytes":)", range->memory.gpu);
    page.writeList("metrics", range->metrics, [&](const auto& metric) {
      page.write("[", page.indexOf(metric.first), ",", metric.second, "]");
    });
    page.write("}");
  });
}

void RankView::writeKernels(PageData& page, size_t most) {
  std::vector<const Profile::Work*> work = sortedWork(detail_->profile, std::nullopt);
  if (work.size() > most) {
    thinned_["kernels"] = format("The {} of {} with the most time are here; --format csv has all.",
                                 most, work.size());
    work.resize(most);
  }
  page.writeList("kernels", work, [&](const Profile::Work* row) {
    page.write(R"({"name":)", page.indexOf(row->name), R"(,"count":)", row->durations.count(),
               R"(,"total":)", row->total, R"(,"mean":)", row->durations.mean(), R"(,"p99":)",
               row->durations.percentile(99), R"(,"bytes":)", row->bytes, "}");
  });
}

void RankView::writeCallTree(PageData& page, size_t most) {
  const std::vector<Profile::Node>& nodes = detail_->profile.callTree();
  const std::vector<Branch> branches = branchesOf(detail_->profile);
  const auto shareOf = [&](size_t node) {
    return std::max(ratio(branches[node].cpuTotal, branches[0].cpuTotal),
                    ratio(branches[node].gpuTotal, branches[0].gpuTotal));
  };
  std::vector<size_t> shown(nodes.size());
  std::iota(shown.begin(), shown.end(), 0);
  if (shown.size() > most) {
    thinned_["flame"] =
        format("The {} widest of {} frames are here; --format folded has all.", most, shown.size());
    // A caller is no narrower than what it calls, and comes before it.
    std::stable_sort(shown.begin(), shown.end(),
                     [&](size_t a, size_t b) { return shareOf(a) > shareOf(b); });
    shown.resize(most);
    std::sort(shown.begin(), shown.end());
  }
  page.writeList("calls", shown, [&](size_t index) {
    const Profile::Node& node = nodes[index];
    const auto parent = std::lower_bound(shown.begin(), shown.end(), node.parent) - shown.begin();
    page.write("[", parent, ",", page.indexOf(node.range ? node.range->name : std::string_view()),
               ",", node.count, ",", branches[index].cpuTotal, ",", branches[index].gpuTotal, "]");
  });
}

void RankView::writeTimeline(PageData& page, size_t most) {
  timeline_.thinTo(most);
  if (timeline_.resolution() > 0) {
    thinned_["timeline"] =
        format("Neighbours shorter than {} are joined; Perfetto shows each of them. ",
               formatDuration(timeline_.resolution()));
  }
  if (timeline_.slicesLeftOut() > 0) {
    thinned_["timeline"] +=
        format("Left out, below depth {} or after {} threads: {}.", TimelineSketch::kDeepestLane,
               TimelineSketch::kMostTracks / 2, counted(timeline_.slicesLeftOut(), "slice"));
  }
  page.writeList("tracks", timeline_.tracks(), [&](const TimelineSketch::Track* track) {
    page.write(R"({"name":)", page.indexOf(track->name), R"(,"isGpu":)", jsonBool(track->isGpu));
    page.writeList("lanes", track->lanes, [&](const TimelineSketch::Lane& lane) {
      Nanos previous = process_.info.start;
      page.write("[");
      for (const TimelineSketch::Box& box : lane) {
        page.write(&box == lane.data() ? "" : ",", box.start - std::exchange(previous, box.start),
                   ",", box.end - box.start, ",", page.indexOf(box.name), ",", box.count);
      }
      page.write("]");
    });
    page.write("}");
  });
}

void RankView::writeMemory(PageData& page, size_t mostSpaces) {
  std::vector<Space> spaces;
  for (const auto& [space, use] : detail_->memory) spaces.push_back(space);
  if (spaces.size() > mostSpaces) {
    thinned_["memory"] = format("The first {} of {} devices are here.", mostSpaces, spaces.size());
    spaces.resize(mostSpaces);
  }
  page.writeList("memory", spaces, [&](Space space) {
    const SpaceUse& use = detail_->memory.at(space);
    page.write(R"({"name":)", Quoted{spaceName(space)}, R"(,"atStart":)", use.atStart,
               R"(,"atEnd":)", use.atEnd, R"(,"peak":)", use.peak, R"(,"peakIn":)",
               page.indexOf(use.peakIn));
    page.writeList("curve", use.curve, [&](const SpaceUse::Point& point) {
      page.write("[", sinceStart(point.time), ",", point.allocated, ",", point.reserved, "]");
    });
    page.writeList("growth", growthCurve(use.growth), [&](const auto& point) {
      page.write("[", point.first, ",", point.second, ",0]");
    });
    page.write("}");
  });
}

void RankView::write(PageData& page, double share) {
  thinned_.clear();
  const TraceInfo& info = process_.info;
  const Profile::GpuTimeline& gpu = process_.gpu;
  page.write(R"({"rank":)", info.rank, R"(,"host":)", page.indexOf(info.host), R"(,"file":)",
             page.indexOf(process_.files.front()), R"(,"windows":)", process_.files.size(),
             R"(,"device":)",
             page.indexOf(info.devices.empty() ? std::string_view() : info.devices.front().name),
             R"(,"recorded":)", process_.recorded, R"(,"gpu":{"span":)", gpu.span, R"(,"idle":)",
             gpu.idle, R"(,"communication":)", gpu.communication, R"(,"overlapped":)",
             gpu.communicationOverlapped, "}");
  writeSteps(page, std::min(kMostBars, roomFor(8 * kMostBars, share)));
  writeRanges(page, roomFor(kMostRows, share));
  writeKernels(page, roomFor(kMostRows, share));
  writeCallTree(page, roomFor(kMostNodes, share));
  writeTimeline(page, roomFor(kMostBoxes, share));
  writeMemory(page, roomFor(kMostSpaces, share));

  const std::string losses = renderLosses(process_.losses) + renderNotes(process_.losses);
  page.writeList("notes", splitList(losses, '\n'),
                 [&](std::string_view line) { page.write(Quoted{PageData::shortened(line)}); });
  page.write(R"(,"thinned":{)");
  std::string_view separator;
  for (const auto& [section, sentence] : thinned_) {
    page.write(std::exchange(separator, ","), Quoted{section}, ":", Quoted{sentence});
  }
  page.write("}}");
}

}  // namespace autoprof
