#include "report/findings.h"

#include <algorithm>
#include <map>
#include <optional>
#include <tuple>

#include "model/dump.h"
#include "report/phrases.h"
#include "report/series.h"
#include "support/format.h"
#include "support/text.h"
#include "write/text_table.h"

namespace autoprof {
namespace {

// The share of the time from which something is worth a finding.
constexpr double kNotable = 0.2;
constexpr double kNotableWait = 0.1;

std::string portion(Nanos part, Nanos whole) {
  if (part == 0) return "none";
  return ratio(part, whole) >= 0.995 ? "all" : percent(ratio(part, whole));
}

template <class Map>
auto largestOf(const Map& amounts) {
  return std::max_element(amounts.begin(), amounts.end(),
                          [](const auto& a, const auto& b) { return a.second < b.second; });
}

class Examination {
 public:
  explicit Examination(const Process& process)
      : process_(process), profile_(process.detail->profile), clues_(process.detail->clues) {}

  std::vector<Finding> run() {
    crash();
    endedEarly();
    lostEvents();
    inputWait();
    launchBound();
    hostBound();
    syncWait();
    communication();
    betweenSteps();
    outlierStep();
    for (const auto& [space, use] : process_.detail->memory) memoryGrowth(space, use);
    for (Finding& finding : findings_) finding.ranks = {process_.info.rank};
    return std::move(findings_);
  }

 private:
  /// As in "3.20 ms a step (41% of the time)".
  std::string cost(Nanos time, Nanos whole) const {
    const auto steps = static_cast<Nanos>(process_.loopSteps);
    return format("{} ({} of the time)",
                  steps > 0 ? formatDuration(time / steps) + " a step" : formatDuration(time),
                  percent(ratio(time, whole)));
  }

  std::string countPerStep(uint64_t count, std::string_view one, std::string_view many) const {
    const size_t steps = process_.loopSteps;
    const bool isPerStep = steps > 0 && count >= steps;
    const uint64_t shown = isPerStep ? (count + steps / 2) / steps : count;
    return format("{} {}{}", shown, shown == 1 ? one : many, isPerStep ? " a step" : "");
  }

  void endedEarly() {
    for (const Clues::OpenStack& stack : clues_.openAtEnd) {
      const auto step =
          std::find_if(stack.ranges.begin(), stack.ranges.end(),
                       [](const auto& name) { return startsWith(name, kOwnStepName); });
      if (step == stack.ranges.end()) continue;
      std::string text = "The recording ended inside " + printable(*step);
      if (*step != stack.ranges.back())
        text += format(", {} into {}", formatDuration(stack.innermostFor),
                       quoteName(stack.ranges.back()));
      findings_.push_back({"cut_short", "Cut short", text + '.', stack.ranges.back()});
      return;
    }
  }

  void crash() {
    for (const std::string& note : process_.losses.notes) {
      if (tellsOfCrash(note)) findings_.push_back({"crash", "Crash", printable(note) + '.', {}});
    }
  }

  void lostEvents() {
    std::string causes;
    for (const auto& [cause, count] : process_.losses.counts) {
      // These are in the trace all the same.
      if (cause == "ranges_cut" || cause == "texts_cut" || startsWith(cause, "gpu_work_")) continue;
      causes += format("{}{} {}", causes.empty() ? "" : ", ", printable(cause), count);
    }
    if (causes.empty()) return;
    std::string text = "The trace lacks events, so some figures are too low: " + causes + '.';
    if (process_.losses.counts.count("buffer_full"))
      text += " Raise buffer_mb, or record fewer steps or ranges.";
    findings_.push_back({"lost_events", "Lost events", text, {}});
  }

  void inputWait() {
    std::map<std::string_view, Nanos> waits;
    for (const Profile::Range* range : profile_.ranges()) {
      if (purposeOf(range->name, range->category) == Purpose::Input)
        waits[range->name] = clues_.of(range->name).onStepThread;
    }
    if (waits.empty()) return;
    const auto [name, time] = *largestOf(waits);
    // A wait that the GPU's queue bridges costs nothing.
    const Nanos starved = clues_.of(name).gpuStarved;
    const bool isBridged = clues_.launches > 0 && ratio(starved, time) < kNotable;
    const bool costsGpuTime = ratio(starved, clues_.loop) >= kNotableWait / 2;
    if (!costsGpuTime && (ratio(time, clues_.loop) < kNotableWait || isBridged)) return;
    starvedByInput_ = starved;
    findings_.push_back(
        {"input_wait", "Waiting for input",
         format("{} takes {}{}. Prepare batches ahead, on more threads.", quoteName(name),
                cost(time, clues_.loop), 2 * starved > time ? ", and the GPU runs dry" : ""),
         std::string(name), ratio(time, clues_.loop)});
  }

  void launchBound() {
    constexpr uint64_t kFewestLaunches = 20;
    const double share = ratio(clues_.shortGaps, process_.gpu.span);
    if (share < kNotable || clues_.launches < kFewestLaunches) return;
    Distribution durations;
    for (const Profile::Work& work : profile_.work()) durations.add(work.durations);
    findings_.push_back(
        {"launch_bound",
         "Launch-bound",
         format(
             "The GPU waits for the next launch for {}: there are {}, and the median kernel runs "
             "for only {}. Fuse kernels, enlarge the batch or use a CUDA graph.",
             cost(clues_.shortGaps, process_.gpu.span),
             countPerStep(clues_.launches, "launch", "launches"),
             formatDuration(durations.percentile(50))),
         {},
         share});
  }

  /// The narrowest range that holds much of the GPU's idle time, or else the one that holds most.
  const Clues::Range* starver(std::string& name) const {
    const Clues::Range* best = nullptr;
    const auto merit = [&](const Clues::Range& range) {
      const bool holdsMuch = 3 * range.gpuStarved >= clues_.longGaps;
      return std::pair(holdsMuch, holdsMuch ? -range.total : range.gpuStarved);
    };
    for (const auto& [candidate, range] : clues_.ranges) {
      if (!range.drives || startsWith(candidate, kOwnStepName) ||
          ratio(range.gpuStarved, clues_.longGaps) < kNotable) {
        continue;
      }
      if (best && merit(range) <= merit(*best)) continue;
      best = &range;
      name = candidate;
    }
    return best;
  }

  void hostBound() {
    const double share = ratio(clues_.longGaps, process_.gpu.span);
    if (ratio(clues_.longGaps - starvedByInput_, process_.gpu.span) < kNotable) return;
    std::string text =
        format("The GPU has nothing queued for {}, in pauses of over {}.",
               cost(clues_.longGaps, process_.gpu.span), formatDuration(Clues::kLongestLaunchGap));
    std::string name;
    if (const Clues::Range* range = starver(name)) {
      text += format(" The host spends {} of them in {}.",
                     portion(range->gpuStarved, clues_.longGaps), quoteName(name));
    }
    findings_.push_back({"host_bound", "Host-bound", text, name, share});
  }

  void syncWait() {
    Nanos time = 0;
    for (const auto& [place, part] : clues_.syncs) time += part;
    time = std::min(time, clues_.loop);
    if (ratio(time, clues_.loop) < kNotable) return;
    const auto& [place, most] = *largestOf(clues_.syncs);
    const Profile::GpuTimeline& gpu = process_.gpu;
    std::string text = format(
        "The host waits for the GPU for {}, in {}; {} of that in {}.", cost(time, clues_.loop),
        countPerStep(clues_.syncCount, "call", "calls"), portion(most, time), quote(place));
    if (gpu.span > 0 && ratio(gpu.idle, gpu.span) < kNotableWait) {
      text += format(" The GPU is busy for {} of the time, so its work sets the pace.",
                     percent(1 - ratio(gpu.idle, gpu.span)));
    } else if (ratio(time, clues_.loop) + ratio(gpu.idle, gpu.span) > 1 + kNotable &&
               time > Clues::kLongestLaunchGap * static_cast<Nanos>(clues_.syncCount)) {
      text +=
          " The GPU seems idle for much of the wait, so it may run work that is not in the trace.";
    } else if (gpu.span > 0) {
      text += format(" Each wait drains the GPU, which is idle for {} of the time.",
                     percent(ratio(gpu.idle, gpu.span)));
    }
    findings_.push_back({"sync_wait", "Waiting on a sync", text, place, ratio(time, clues_.loop)});
  }

  void communication() {
    const Profile::GpuTimeline& gpu = process_.gpu;
    const Nanos exposed = gpu.communication - gpu.communicationOverlapped;
    Finding finding{"exposed_communication", "Exposed communication", {}, {}};
    if (ratio(exposed, gpu.span) >= kNotableWait) {
      finding.share = ratio(exposed, gpu.span);
      finding.text =
          format("The GPU runs only collectives for {}; computation hides {} of them.",
                 cost(exposed, gpu.span), portion(gpu.communicationOverlapped, gpu.communication));
    } else if (gpu.communication == 0 && ratio(clues_.collectives, clues_.loop) >= kNotable) {
      finding.share = ratio(clues_.collectives, clues_.loop);
      finding.text = format("Collectives take {}, with the wait for other ranks.",
                            cost(clues_.collectives, clues_.loop));
    } else {
      return;
    }
    findings_.push_back(std::move(finding));
  }

  void betweenSteps() {
    const double share = ratio(clues_.betweenSteps, clues_.loop);
    if (share < kNotable) return;
    findings_.push_back(
        {"between_steps",
         "Time between steps",
         format("{} of the time ({} in all) passes outside any step, so step times leave it out.",
                percent(share), formatDuration(clues_.betweenSteps)),
         {},
         share});
  }

  void outlierStep() {
    constexpr Nanos kSmallestExcess = 100'000;
    const Spread& usual = process_.stepTime;
    std::vector<const Profile::Step*> steps;
    for (const uint32_t index : ownSteps(profile_)) {
      if (!profile_.steps()[index].cut) steps.push_back(&profile_.steps()[index]);
    }
    if (steps.size() < 3) return;
    // With few steps, the high quartile is the outlier itself.
    const bool hasQuartiles = steps.size() >= 5;
    const Nanos limit = std::max({usual.median + kSmallestExcess, usual.median + usual.median / 2,
                                  hasQuartiles ? usual.high + 3 * (usual.high - usual.low)
                                               : usual.median + 6 * (usual.median - usual.low)});
    const Profile::Step* slowest = steps.front();
    size_t count = 0;
    Nanos lost = 0;
    for (const Profile::Step* step : steps) {
      if (step->duration > slowest->duration) slowest = step;
      if (step->duration <= limit) continue;
      ++count;
      lost += step->duration - usual.median;
    }
    if (count == 0) return;

    Finding finding{"outlier_step",
                    "Outlier step",
                    format("{} took {}, {:.1f} times the median of {}.", printable(slowest->name),
                           formatDuration(slowest->duration),
                           ratio(slowest->duration, usual.median), formatDuration(usual.median)),
                    {},
                    ratio(lost, clues_.loop)};
    explainOutlier(*slowest, finding);
    if (count > 1)
      finding.text += format(" In all, {} of {} steps stand out.", count, steps.size());
    findings_.push_back(std::move(finding));
  }

  void explainOutlier(const Profile::Step& step, Finding& finding) const {
    const StepSeries series(profile_, StepSeries::OtherKinds::Nested);
    const auto found =
        std::find_if(series.steps().begin(), series.steps().end(),
                     [&](uint32_t index) { return &profile_.steps()[index] == &step; });
    if (found == series.steps().end()) return;
    const auto slot = static_cast<size_t>(found - series.steps().begin());
    // A wait for the GPU or for other ranks is the answer only if nothing explains it in turn.
    std::pair<Nanos, Nanos> best{};
    series.forEach([&](const Series& row) {
      if (!row.isGpuWork && !clues_.of(row.name).drives) return;
      const std::vector<Nanos>& times = row.isGpuWork ? row.gpuSelf : row.cpuSelf;
      const Nanos excess = times[slot] - spreadOf(times).median;
      const bool waits = !row.isGpuWork && waitsForOthers(purposeOf(row.name, row.category));
      const Nanos merit = waits ? excess / 2 : excess;
      if (merit <= best.first) return;
      best = {merit, excess};
      finding.range = row.name;
    });
    if (finding.range.empty()) return;
    const bool isStep = startsWith(finding.range, kOwnStepName);
    finding.text += format(" {} took {} more than usual.",
                           isStep ? "Code outside its ranges" : quoteName(finding.range),
                           formatDuration(best.second));
  }

  void memoryGrowth(Space space, const SpaceUse& use) {
    constexpr int64_t kSmallestGrowth = 1024;
    int64_t net = 0;
    int64_t gained = 0;
    int64_t largest = 0;
    size_t rises = 0;
    for (const int64_t bytes : use.growth) {
      net += bytes;
      gained += std::max<int64_t>(bytes, 0);
      largest = std::max(largest, bytes);
      rises += bytes > 0;
    }
    // One rise may be a cache that has filled, and rises that are undone a queue.
    const bool recurs = rises >= std::max<size_t>(2, use.growth.size() / 5);
    if (!recurs || net - largest < kSmallestGrowth || 2 * net < gained) return;
    Finding finding{
        "memory_growth",
        "Memory growth",
        format("Memory on {} grows by {} a step, to {}.", spaceName(space),
               formatBytes(net / static_cast<int64_t>(use.growth.size())), formatBytes(use.atEnd)),
        {}};
    if (!use.kept.empty()) {
      const auto& [range, bytes] = *largestOf(use.kept);
      finding.range = range;
      finding.text +=
          format(" {} allocated {} that was not freed.", quoteName(range), formatBytes(bytes));
    }
    findings_.push_back(std::move(finding));
  }

  const Process& process_;
  const Profile& profile_;
  const Clues& clues_;
  Nanos starvedByInput_ = 0;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> findingsOf(const Process& process) {
  return Examination(process).run();
}

}  // namespace autoprof
