#include "read/nsys_export.h"

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "read/nsys_processes.h"
#include "read/nsys_tables.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

constexpr size_t kMostDiagnostics = 3;

std::string pidsOf(const std::vector<NsysProcess>& processes) {
  std::string pids;
  for (const NsysProcess& process : processes)
    pids += format("{}{}", pids.empty() ? "" : ", ", process.pid);
  return pids;
}

/// The calls of MPI, cuBLAS and cuDNN, which nsys times itself.
void readLibraryCalls(NsysTables& tables) {
  StoredTrace& trace = tables.trace();
  for (const char* table : {"MPI_COLLECTIVES_EVENTS", "MPI_P2P_EVENTS", "MPI_START_WAIT_EVENTS",
                            "MPI_OTHER_EVENTS", "CUBLAS_EVENTS", "CUDNN_EVENTS"}) {
    // A call such as MPI_Waitall has a row for each request.
    std::set<std::pair<int64_t, Nanos>> seen;
    tables.scan(table, {"globalTid", "start", "end", "textId", "nameId"},
                [&](const Database::Row& row) {
                  const auto times = tables.timesOf(row);
                  const int64_t thread = row.integer(0).value_or(0);
                  if (!times) return;
                  if (startsWith(table, "MPI") && !seen.emplace(thread, times->first).second)
                    return;
                  StoredRange& range = trace.addRange(tables.threadOf(thread));
                  std::tie(range.start, range.end) = *times;
                  const std::string_view name = tables.string(row.integer(row.integer(3) ? 3 : 4));
                  range.type = trace.types.intern(name, Category::Range).index;
                });
  }
}

void readNames(NsysTables& tables) {
  StoredTrace& trace = tables.trace();
  tables.scan("ThreadNames", {"globalTid", "nameId"}, [&](const Database::Row& row) {
    const uint32_t thread = tables.threadOf(row.integer(0).value_or(0));
    trace.threads[thread].name = tables.string(row.integer(1));
  });
  tables.scan("PROCESSES", {"globalPid", "name"},
              [&](const Database::Row& row) { trace.processName = row.text(1); });
}

void readSession(NsysTables& tables, TraceHeader& header) {
  Database& database = tables.database();
  database.scan("TARGET_INFO_SESSION_START_TIME", {"utcEpochNs"}, [&](const Database::Row& row) {
    const Nanos start = row.integer(0).value_or(0);
    // The times of a normalised export count from 1970 already.
    if (NsysTables::isSound(start) && tables.latest() < start / 2) header.base = start;
  });
  database.scan(
      "TARGET_INFO_SYSTEM_ENV", {"name", "value"},
      [&](const Database::Row& row) { header.info.host = row.text(1); }, "c0 = 'Hostname'");
  header.info.devices = readNsysDevices(tables);
}

void noteWhatIsMissing(NsysTables& tables) {
  Losses& losses = tables.trace().losses;
  size_t diagnostics = 0;
  tables.scan("DIAGNOSTIC_EVENT", {"globalPid", "text"}, [&](const Database::Row& row) {
    const std::string_view text = row.text(1);
    const bool isOfCudaOrNvtx = text.find("CUDA") != std::string::npos ||
                                text.find("CUPTI") != std::string::npos ||
                                text.find("NVTX") != std::string::npos;
    const bool isOfLoss = startsWith(text, "Not all") || text.find("dropped") != std::string::npos;
    if (isOfCudaOrNvtx && isOfLoss && diagnostics++ < kMostDiagnostics)
      losses.noteOnce("nsys warns: " + printable(text));
  });
  for (const char* table : {"OPENGL_WORKLOAD", "VULKAN_WORKLOAD", "DX12_WORKLOAD"}) {
    uint64_t count = 0;
    tables.scan(table, {"globalTid"}, [&](const Database::Row& /*row*/) { ++count; });
    if (count == 0) continue;
    losses.notes.push_back(
        format("graphics work is not read, so the GPU may be busier than shown: {} has {} rows",
               table, count));
  }
}

Losses damageOf(const Database& database, const Input& input) {
  Losses losses;
  std::string tables;
  for (const std::string& table : database.damagedTables())
    tables += (tables.empty() ? "" : ", ") + table;
  if (tables.empty() && input.damage().empty()) return losses;
  losses.add("file_damaged");
  losses.notes.push_back(
      format("{} is damaged or cut off, and was read as far as it goes{}{}; export "
             "it again",
             printable(input.path()), tables.empty() ? "" : " in ", tables));
  return losses;
}

}  // namespace

Losses readNsysExport(Input& input, std::optional<uint32_t> pid,
                      const std::vector<std::string>& wantedArguments, TraceHeader& header,
                      StoredTrace& trace) {
  Database database(input);
  const std::vector<NsysProcess> processes = listNsysProcesses(database, input.path());
  const auto process = std::find_if(processes.begin(), processes.end(),
                                    [&](const auto& other) { return !pid || other.pid == *pid; });
  if (process == processes.end()) {
    throw std::runtime_error(format("{} has no events of a process {}; after the #, give one of {}",
                                    printable(input.path()), pid.value_or(0), pidsOf(processes)));
  }
  trace.processId = static_cast<int>(process->pid);
  header.info.rank = process->rank.value_or(header.info.rank);
  header.info.worldSize = process->worldSize;
  if (process->isRankGuessed) {
    trace.losses.notes.push_back(format(
        "the export names no ranks, so its processes are numbered by GPU and pid; this is pid {}",
        process->pid));
  }

  NsysTables tables(database, process->pid, process == processes.begin(), trace);
  readNames(tables);
  readNsysCuda(tables);
  readLibraryCalls(tables);
  readNsysNvtx(tables, wantedArguments);
  readSession(tables, header);
  noteWhatIsMissing(tables);

  Losses unread = damageOf(database, input);
  if (!unread.notes.empty() && trace.ranges.empty() && trace.work.empty()) {
    throw std::runtime_error(
        format("{} is damaged or cut off, and has no events that can be read; "
               "export it again with `nsys export --type sqlite`",
               printable(input.path())));
  }
  if (!pid && processes.size() > 1) {
    unread.notes.push_back(
        format("{} has the processes {}, and only the first was read; to read "
               "all, give it as a file",
               printable(input.path()), pidsOf(processes)));
  }
  return unread;
}

}  // namespace autoprof
