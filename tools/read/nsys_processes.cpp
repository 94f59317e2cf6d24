#include "read/nsys_processes.h"

#include <algorithm>
#include <climits>
#include <filesystem>
#include <map>
#include <stdexcept>

#include "read/other_formats.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

struct Activity {
  int64_t first = INT64_MAX;
  int64_t last = INT64_MIN;
  std::optional<int64_t> device;  ///< the lowest with its work

  void add(int64_t time) {
    first = std::min(first, time);
    last = std::max(last, time);
  }
};
using ActivityByPid = std::map<uint32_t, Activity>;

void refuseOtherDatabase(const Database& database, const std::string& path) {
  if (database.hasTableStartingWith("StringIds") || database.hasTableStartingWith("NVTX_EVENTS"))
    return;
  std::string what =
      "is an SQLite database, but no export of Nsight Systems; `nsys export --type sqlite` makes "
      "one";
  if (database.hasTableStartingWith("rocpd_"))
    what = format("is a database of rocprofv3; {}", kRocprofWayOut);
  if (database.hasTableStartingWith("CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL"))
    what = "is a profile of nvprof; record with `nsys profile --export=sqlite`";
  throw std::runtime_error(format("{} {}", printable(path), what));
}

ActivityByPid findActivities(Database& database) {
  ActivityByPid activities;
  for (const char* table : {"CUPTI_ACTIVITY_KIND_KERNEL", "CUPTI_ACTIVITY_KIND_MEMCPY",
                            "CUPTI_ACTIVITY_KIND_MEMSET", "CUPTI_ACTIVITY_KIND_GRAPH_TRACE"}) {
    database.scan(
        table, {"globalPid", "start", "deviceId"},
        [&](const Database::Row& row) {
          Activity& activity = activities[pidOfGlobalId(row.integer(0).value_or(0))];
          activity.add(row.integer(1).value_or(0));
          activity.device = std::min<int64_t>(activity.device.value_or(INT64_MAX), row.count(2));
        },
        "c0 IS NOT NULL");
  }
  const auto addHostEvent = [&](const Database::Row& row) {
    activities[pidOfGlobalId(row.integer(0).value_or(0))].add(row.integer(1).value_or(0));
  };
  // A launcher that only loads a library creates its NVTX domain, and has no range or mark.
  database.scan("NVTX_EVENTS", {"globalTid", "start", "eventType"}, addHostEvent,
                "c0 IS NOT NULL AND (c2 IS NULL OR c2 IN (34, 59, 60, 65, 70, 71))");
  for (const char* table : {"MPI_COLLECTIVES_EVENTS", "MPI_P2P_EVENTS"})
    database.scan(table, {"globalTid", "start"}, addHostEvent);
  if (activities.empty())
    database.scan("CUPTI_ACTIVITY_KIND_RUNTIME", {"globalTid", "start"}, addHostEvent);
  return activities;
}

/// With CUDA_VISIBLE_DEVICES, each process may call its own GPU device 0.
void numberDevicesAsTheHostDoes(Database& database, ActivityByPid& activities) {
  std::map<uint32_t, int64_t> gpus;
  database.scan("TARGET_INFO_CUDA_DEVICE", {"pid", "cudaId", "gpuId"},
                [&](const Database::Row& row) {
                  const auto found = activities.find(row.count(0));
                  if (found != activities.end() && found->second.device == row.count(1))
                    gpus[found->first] = row.count(2);
                });
  const bool areAllZero = std::all_of(activities.begin(), activities.end(), [](const auto& entry) {
    return entry.second.device.value_or(0) == 0;
  });
  if (!areAllZero) return;
  for (const auto& [pid, gpu] : gpus) activities[pid].device = gpu;
}

/// Returns whether the file has any.
bool readMpiRanks(Database& database, std::vector<NsysProcess>& processes) {
  std::map<uint32_t, int> ranks;
  int worldSize = 0;
  database.scan("MPI_RANKS", {"globalTid", "rank"}, [&](const Database::Row& row) {
    const int rank = static_cast<int>(std::min<uint32_t>(row.count(1), INT_MAX - 1));
    ranks[pidOfGlobalId(row.integer(0).value_or(0))] = rank;
    worldSize = std::max(worldSize, rank + 1);
  });
  for (NsysProcess& process : processes) {
    const auto found = ranks.find(process.pid);
    if (found != ranks.end()) process = {process.pid, found->second, worldSize, false};
  }
  return !ranks.empty();
}

/// The processes that do the work are taken for a job, if there is a moment when all of them run.
void guessRanks(const ActivityByPid& activities, std::vector<NsysProcess>& processes) {
  const bool usesGpus = activities.at(processes.front().pid).device.has_value();
  int64_t lastStart = INT64_MIN;
  int64_t firstEnd = INT64_MAX;
  int count = 0;
  for (const NsysProcess& process : processes) {
    const Activity& activity = activities.at(process.pid);
    if (usesGpus && !activity.device) break;
    lastStart = std::max(lastStart, activity.first);
    firstEnd = std::min(firstEnd, activity.last);
    ++count;
  }
  if (count < 2 || lastStart > firstEnd) return;
  for (int rank = 0; rank < count; ++rank)
    processes[rank] = {processes[rank].pid, rank, count, true};
}

}  // namespace

std::vector<NsysProcess> listNsysProcesses(Database& database, const std::string& path) {
  refuseOtherDatabase(database, path);
  ActivityByPid activities = findActivities(database);
  if (activities.empty()) return {NsysProcess()};
  numberDevicesAsTheHostDoes(database, activities);
  std::vector<NsysProcess> processes;
  for (const auto& [pid, activity] : activities) processes.emplace_back().pid = pid;
  std::stable_sort(processes.begin(), processes.end(), [&](const auto& a, const auto& b) {
    return activities[a.pid].device.value_or(INT64_MAX) <
           activities[b.pid].device.value_or(INT64_MAX);
  });
  if (!readMpiRanks(database, processes)) guessRanks(activities, processes);
  return processes;
}

TracePath::TracePath(const std::string& path) : file(path) {
  const size_t sign = path.rfind('#');
  std::error_code absent;
  if (sign == std::string::npos || std::filesystem::exists(path, absent)) return;
  const std::optional<int64_t> number = parseInteger(path.substr(sign + 1));
  if (!number || *number < 0 || *number > INT_MAX) return;
  file.resize(sign);
  pid = *number;
}

std::vector<std::string> splitByProcess(const std::string& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) return {path};
  std::vector<std::string> paths;
  try {
    Input input(path);
    if (!holdsDatabase(input)) return {path};
    Database database(input);
    for (const NsysProcess& process : listNsysProcesses(database, path))
      paths.push_back(format("{}#{}", path, process.pid));
  } catch (const std::runtime_error&) {
    // Reading it will say what is wrong.
    return {path};
  }
  return paths.size() > 1 ? paths : std::vector{path};
}

}  // namespace autoprof
