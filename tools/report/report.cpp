#include "report/report.h"

#include <algorithm>
#include <deque>
#include <future>
#include <set>
#include <stdexcept>
#include <thread>
#include <tuple>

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

// Each takes the memory of one trace.
constexpr unsigned kMostReaders = 4;
// A process stays open to further windows until this many others have come after it.
constexpr size_t kMostOpenProcesses = 8;

std::shared_ptr<Detail> readDetail(const std::string& file, bool groupByShape) {
  auto detail = std::make_shared<Detail>(groupByShape);
  ClueCollector clues(detail->clues);
  MemoryUseCollector memory(detail->memory);
  SinkGroup sinks;
  sinks.add(detail->profile);
  sinks.add(clues);
  sinks.add(memory);
  readTrace(file, sinks);
  return detail;
}

void addWindow(Detail& detail, const Detail& later) {
  detail.profile.add(later.profile);
  detail.clues.add(later.clues);
  for (const auto& [space, use] : later.memory) detail.memory[space].add(use);
}

/// Brings the windows of each process together, as far as their names tell.
void sortByProcess(std::vector<std::string>& files) {
  std::stable_sort(files.begin(), files.end(), [](const std::string& a, const std::string& b) {
    return rankInPath(a) < rankInPath(b);
  });
}

bool isNamedIn(const std::vector<std::string>& paths, const std::string& file) {
  return std::find(paths.begin(), paths.end(), file) != paths.end();
}

/// Other tools' processes that ran at the same time may be one job whose files do not tell.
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

  static Process summarise(Open& open) {
    const Profile& profile = open.detail->profile;
    Process process;
    process.files = std::move(open.files);
    process.info = profile.info();
    for (const auto& [start, end] : open.windows) process.recorded += end - start;
    std::vector<Nanos> times;
    Nanos inSteps = 0;
    for (const uint32_t index : ownSteps(profile)) {
      const Profile::Step& step = process.steps.emplace_back(profile.steps()[index]);
      if (!step.cut) times.push_back(step.duration);
      inSteps += step.duration;
    }
    const Clues& clues = open.detail->clues;
    if (2 * (inSteps + clues.betweenSteps) >= clues.loop) process.loopSteps = process.steps.size();
    if (times.empty()) times.push_back(process.recorded);
    process.stepTime = spreadOf(std::move(times));
    process.gpu = profile.gpuTimeline();
    process.communication =
        process.gpu.communication > 0 ? process.gpu.communication : clues.collectives;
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
      reading.push_back(std::async(policy, readDetail, files[next], settings.groupByShape));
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
  const std::shared_ptr<Detail> detail = readDetail(process.files.front(), groupByShape);
  for (size_t i = 1; i < process.files.size(); ++i)
    addWindow(*detail, *readDetail(process.files[i], groupByShape));
  return detail;
}

}  // namespace autoprof
