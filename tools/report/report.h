// What `report` and `diff` know of a set of traces.
#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "model/budget.h"
#include "model/profile.h"
#include "report/finding.h"
#include "report/gpu_rates.h"
#include "report/groups.h"
#include "report/memory_use.h"
#include "report/spread.h"
#include "report/timeline_stats.h"

namespace autoprof {

/// Which rows the tables have.
struct RowSettings {
  bool groupByShape = false;
  bool allRanges = false;
  std::vector<std::string> groupBy;  ///< the keys of `--group-by`
};

/// All that is known of one process, over all its windows.
struct Detail {
  explicit Detail(const RowSettings& rows)
      : profile({rows.groupByShape, true, true, rows.allRanges}) {}

  Profile profile;
  std::deque<Grouping> groupings;
  Budget budget;
  TimelineStats stats;
  GpuRates rates;
  MemoryUse memory;
};

/// As in the trace, but steps have one of their own.
inline std::string_view reportedCategory(const Profile::Range& range) {
  return range.category == Category::Step ? std::string_view("step") : range.categoryName;
}

/// A rank that the others wait for. Times are per step, over what a typical other rank takes.
struct Straggler {
  int rank = 0;
  std::string range;
  std::string kernel;  ///< empty unless the time is lost on the GPU
  Nanos excess = 0;
  Nanos usual = 0;
  Nanos excessOfAllRanges = 0;
  std::string othersWaitIn;  ///< may be empty
};

/// How the ranks differ in the self time per step of one range or kernel.
struct Imbalance {
  std::string name;
  Nanos least = 0;
  Nanos median = 0;
  Nanos most = 0;
  int leastRank = 0;
  int mostRank = 0;
};

/// The digest of one process. It is small, because a job may have thousands of them.
struct Process {
  std::vector<std::string> files;  ///< one for each window
  TraceInfo info;                  ///< of the first window
  Nanos recorded = 0;
  RowSettings rows;                  ///< with which it was read
  std::vector<Profile::Step> steps;  ///< the windows' own, without other kinds and stubs
  /// Totals are divided by this to give figures per step. It is 0 if steps of other kinds take most
  /// of the time.
  size_t loopSteps = 0;
  Spread stepTime;  ///< the whole recording counts as a step if there is none
  Profile::GpuTimeline gpu;
  Nanos communication = 0;  ///< in collectives, on the GPU or else on the thread that steps
  Losses losses;
  std::vector<Finding> findings;
  /// Null for most processes of a large job, but never for the shown one; see `detailOf`.
  std::shared_ptr<const Detail> detail;
};

/// The ranks of one run that play one role and recorded one kind of step. Often a single process.
struct Job {
  std::vector<Process> processes;     ///< by rank
  std::vector<Straggler> stragglers;  ///< worst first
  std::vector<Imbalance> imbalances;  ///< those of 1% of a step or more, widest first
  std::vector<Finding> findings;      ///< of the job and its processes, gravest first
  size_t shown = 0;                   ///< the worst straggler, one that was cut short, or the first
};

/// A file that was found in a folder, and left out.
struct UnreadFile {
  std::string file;
  std::string reason;  ///< a message that names the file
};

struct Report {
  /// Jobs past this many have no detail, even for their shown process.
  static constexpr size_t kMostShownJobs = 8;

  std::vector<Job> jobs;  ///< at least one
  std::vector<UnreadFile> unread;
};

struct ReportSettings : RowSettings {
  std::vector<std::pair<int64_t, int64_t>> ranks;  ///< both ends included; empty for all
  /// Sees each process once, with its detail, while the traces are still being read.
  std::function<void(const Process&)> onProcess;
};

/// Takes files and folders; none means the newest capture. Throws if nothing can be read.
Report readReport(const std::vector<std::string>& paths, const ReportSettings& settings);

/// Reads the process's files again if its detail was not kept.
std::shared_ptr<const Detail> detailOf(const Process& process, bool groupByShape);

}  // namespace autoprof
