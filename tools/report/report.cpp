#include "report/report.h"

#include <algorithm>
#include <deque>
#include <future>
#include <set>
#include <stdexcept>
#include <thread>
#include <tuple>

#include "model/budget_collector.h"
#include "read/find.h"
#include "read/header.h"
#include "read/read.h"
#include "report/findings.h"
#include "report/jobs.h"
#include "report/phrases.h"
#include "report/series.h"
#include "support/format.h"
#include "support/log.h"
#include "support/text.h"

namespace autoprof {
namespace {

// Each reader holds one whole trace in memory, so there are few.
constexpr unsigned kMostReaders = 4;
// More windows can be added to a process until this many other processes have been read after it.
constexpr size_t kMostOpenProcesses = 8;

std::shared_ptr<Detail> readDetail(const std::string& file, const RowSettings& rows) {
  auto detail = std::make_shared<Detail>(rows);
  GroupReader groups(rows.groupBy, rows.allRanges, detail->groupings);
  TimelineStatsCollector stats(detail->stats);
  MemoryUseCollector memory(detail->memory);
  GpuRatesCollector rates(detail->rates);
  BudgetCollector budget(detail->budget);
  SinkGroup sinks;
  rates.add(detail->profile);
  sinks.add(budget);
  sinks.add(stats);
  sinks.add(memory);
  sinks.add(rates);
  groups.addSinksTo(sinks);
  readTrace(file, sinks);
  groups.finish(file);
  return detail;
}

void addWindow(Detail& detail, const Detail& later) {
  detail.profile.add(later.profile);
  for (size_t i = 0; i < detail.groupings.size(); ++i)
    detail.groupings[i].profile.add(later.groupings[i].profile);
  detail.budget.add(later.budget);
  detail.stats.add(later.stats);
  detail.rates.add(later.rates);
  for (const auto& [space, use] : later.memory) detail.memory[space].add(use);
}

/// The statistics know a range by its plain name, but are asked for it by the name of its row.
void addNamesakes(TimelineStats& stats, const Profile& profile) {
  for (const Profile::Range* range : profile.ranges()) {
    if (range->name != range->plainName()) stats.ranges[range->name] = stats.of(range->plainName());
  }
}

/// Sorts the files so that the windows of each process are adjacent, judging by their names.
void sortByProcess(std::vector<std::string>& files) {
  std::stable_sort(files.begin(), files.end(), [](const std::string& a, const std::string& b) {
    return rankInPath(a) < rankInPath(b);
  });
}

bool isNamedIn(const std::vector<std::string>& paths, const std::string& file) {
  return std::find(paths.begin(), paths.end(), file) != paths.end();
}

/// Other tools' traces may lack ranks. Processes that ran at the same time may then be one job.
void sayIfRanksAreUnnamed(const std::vector<Job>& jobs) {
  const TraceInfo& first = jobs.front().processes.front().info;
  const auto mayBeRank = [&](const Job& job) {
    const TraceInfo& info = job.processes.front().info;
    return job.processes.size() == 1 && info.options.empty() && info.worldSize == 1 &&
           info.start < first.end && first.start < info.end;
  };
  if (jobs.size() < 2 || !std::all_of(jobs.begin(), jobs.end(), mayBeRank)) return;
  sayOnce(
      "these traces name no ranks, so each stands alone; to compare them as a job, call them "
      "rank0.json, rank1.json and so on");
}

/// Joins windows into processes, and keeps the detail of only the last few.
class Assembly {
 public:
  explicit Assembly(const ReportSettings& settings) : settings_(settings) {}

  void add(const std::string& file, const std::shared_ptr<Detail>& detail) {
    const TraceInfo& info = detail->profile.info();
    seenRanks_.insert(info.rank);
    const auto hasRank = [&](const auto& span) {
      return info.rank >= span.first && info.rank <= span.second;
    };
    const auto& ranks = settings_.ranks;
    if (!ranks.empty() && std::none_of(ranks.begin(), ranks.end(), hasRank)) return;

    auto open = std::find_if(open_.begin(), open_.end(),
                             [&](const Open& other) { return other.continuesWith(info); });
    if (open == open_.end()) {
      if (open_.size() == kMostOpenProcesses) closeOldest(false);
      open = open_.insert(open_.end(), {detail, {}, {}});
    } else {
      addWindow(*open->detail, *detail);
    }
    open->files.push_back(file);
    open->windows.emplace_back(info.start, info.end);
  }

  std::vector<MeasuredProcess> finish() {
    if (open_.empty()) {
      throw std::runtime_error(format("--rank names no rank of these traces; they are of {}",
                                      describeRanks({seenRanks_.begin(), seenRanks_.end()})));
    }
    while (!open_.empty()) closeOldest(true);
    return std::move(closed_);
  }

 private:
  struct Open {
    std::shared_ptr<Detail> detail;
    std::vector<std::string> files;
    std::vector<std::pair<Nanos, Nanos>> windows;

    /// Windows that overlap hold the same events, which must not count twice.
    bool continuesWith(const TraceInfo& next) const {
      const TraceInfo& info = detail->profile.info();
      return std::tie(info.host, info.processId, info.rank) ==
                 std::tie(next.host, next.processId, next.rank) &&
             playSameRole(info, next) && runIdOf(info) == runIdOf(next) &&
             std::none_of(windows.begin(), windows.end(), [&](const auto& window) {
               // Windows that adjoin may share their edge.
               const Nanos overlap =
                   std::min(window.second, next.end) - std::max(window.first, next.start);
               return overlap > std::min(window.second - window.first, next.end - next.start) / 100;
             });
    }
  };

  Process summarise(Open& open) const {
    const Profile& profile = open.detail->profile;
    Process process;
    process.files = std::move(open.files);
    process.info = profile.info();
    process.rows = settings_;
    for (const uint32_t index : ownSteps(profile)) {
      if (!profile.steps()[index].isStub) process.steps.push_back(profile.steps()[index]);
    }
    addNamesakes(open.detail->stats, profile);
    for (const auto& [start, end] : open.windows) process.recorded += end - start;
    std::vector<Nanos> times;
    Nanos inSteps = 0;
    for (const Profile::Step& step : process.steps) {
      if (!step.cut) times.push_back(step.pace);
      inSteps += step.duration;
    }
    const TimelineStats& stats = open.detail->stats;
    if (2 * (inSteps + stats.betweenSteps) >= stats.loop) process.loopSteps = process.steps.size();
    if (times.empty()) times.push_back(process.recorded);
    process.stepTime = spreadOf(std::move(times));
    process.gpu = profile.gpuTimeline();
    process.communication = process.gpu.communication > 0 ? process.gpu.communication
                                                          : timeInCollectives(open.detail->budget);
    process.losses = profile.losses();
    process.detail = open.detail;
    process.findings = findingsOf(process);
    return process;
  }

  void closeOldest(bool keepDetail) {
    Process process = summarise(open_.front());
    open_.pop_front();
    if (settings_.onProcess) settings_.onProcess(process);
    RankCosts costs = measureCosts(process, names_);
    if (!keepDetail) process.detail.reset();
    closed_.push_back({std::move(process), std::move(costs)});
  }

  const ReportSettings& settings_;
  std::deque<Open> open_;
  std::vector<MeasuredProcess> closed_;
  std::set<int> seenRanks_;
  StringPool names_;
};

}  // namespace

Report readReport(const std::vector<std::string>& paths, const ReportSettings& settings) {
  std::vector<std::string> files = findTraces(paths);
  sortByProcess(files);

  Report report;
  Assembly assembly(settings);
  const size_t readers = std::clamp(std::thread::hardware_concurrency(), 1U, kMostReaders);
  const auto policy = files.size() > 1 ? std::launch::async : std::launch::deferred;
  std::deque<std::future<std::shared_ptr<Detail>>> reading;
  for (size_t next = 0, done = 0; done < files.size(); ++done) {
    for (; next < files.size() && reading.size() < readers; ++next)
      reading.push_back(std::async(policy, readDetail, files[next], RowSettings(settings)));
    std::shared_ptr<Detail> detail;
    try {
      detail = reading.front().get();
    } catch (const std::runtime_error& fault) {
      // One rank that died as it wrote must not hide the others.
      if (isNamedIn(paths, files[done]) || report.unread.size() + 1 == files.size()) throw;
      report.unread.push_back({files[done], fault.what()});
      say(report.unread.back().reason + " (left out)");
    }
    reading.pop_front();
    if (detail) assembly.add(files[done], detail);
  }

  report.jobs = formJobs(assembly.finish());
  sayIfRanksAreUnnamed(report.jobs);
  for (size_t i = 0; i < std::min(report.jobs.size(), Report::kMostShownJobs); ++i) {
    Process& shown = report.jobs[i].processes[report.jobs[i].shown];
    shown.detail = detailOf(shown, settings.groupByShape);
  }
  return report;
}

std::shared_ptr<const Detail> detailOf(const Process& process, bool groupByShape) {
  if (process.detail) return process.detail;
  RowSettings rows = process.rows;
  rows.groupByShape = groupByShape;
  const std::shared_ptr<Detail> detail = readDetail(process.files.front(), rows);
  for (size_t i = 1; i < process.files.size(); ++i)
    addWindow(*detail, *readDetail(process.files[i], rows));
  return detail;
}

}  // namespace autoprof
