#include <algorithm>
#include <array>
#include <map>

#include "read/nsys_tables.h"
#include "support/format.h"
#include "support/text.h"

namespace autoprof {
namespace {

using TableRow = Database::Row;

// PyTorch's names, indexed by nsys's enumerations.
constexpr std::array kCopyDirections = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA", "AtoD",
                                        "DtoA",    "DtoD", "HtoH", "PtoP", "HtoD", "DtoH", "DtoD"};
constexpr uint32_t kFirstUnifiedCopy = 11;
constexpr std::array kMemories = {"Pageable", "Pinned",        "Device",        "Array",
                                  "Managed",  "Device Static", "Managed Static"};
constexpr std::array kSyncs = {"Unknown Sync", "Event Sync", "Stream Wait Event", "Stream Sync",
                               "Context Sync"};

template <size_t Size>
const char* labelOf(const std::array<const char*, Size>& labels, std::optional<int64_t> value) {
  return value && *value >= 0 && *value < static_cast<int64_t>(Size) ? labels[*value] : "Unknown";
}

/// CUPTI appends the CUDA version, as in "cudaMalloc_v3020". The "_v2" of a driver's call is its
/// own.
std::string_view withoutVersion(std::string_view name) {
  constexpr size_t kFewestDigits = 4;
  const size_t digits = name.find_last_not_of("0123456789") + 1;
  const bool hasVersion =
      name.size() - digits >= kFewestDigits && endsWith(name.substr(0, digits), "_v");
  return hasVersion ? name.substr(0, digits - 2) : name;
}

int64_t correlationIn(const TableRow& row) {
  return row.count(3);
}

void readCalls(NsysTables& tables) {
  StoredTrace& trace = tables.trace();
  tables.scan(
      "CUPTI_ACTIVITY_KIND_RUNTIME", {"globalTid", "start", "end", "correlationId", "nameId"},
      [&](const TableRow& row) {
        const auto times = tables.timesOf(row);
        if (!times) return;
        const std::string_view name = withoutVersion(tables.string(row.integer(4)));
        // Old versions give the driver's calls the runtime's class, so the name decides.
        const bool isDriver = startsWith(name, "cu") && !startsWith(name, "cuda");
        StoredRange& call = trace.addRange(tables.threadOf(row.integer(0).value_or(0)));
        std::tie(call.start, call.end) = *times;
        call.number = correlationIn(row);
        call.type =
            trace.types.intern(name, isDriver ? Category::CudaDriver : Category::CudaRuntime).index;
      });
}

/// For the tables of work, whose first seven columns are the same.
void addWorkRow(NsysTables& tables, const TableRow& row, GpuWork& work) {
  const auto times = tables.timesOf(row);
  if (!times) return;
  work.device = row.count(4);
  work.context = row.count(5);
  work.stream = row.count(6);
  StoredTrace& trace = tables.trace();
  trace.work.push_back({times->first, times->second, correlationIn(row), trace.detailsIdOf(work)});
}

uint64_t bytesIn(const TableRow& row, int column) {
  return std::min<uint64_t>(std::max<int64_t>(row.integer(column).value_or(0), 0),
                            StoredTrace::kMostBytes);
}

void readKernels(NsysTables& tables) {
  tables.scan("CUPTI_ACTIVITY_KIND_KERNEL",
              {"globalPid",
               "start",
               "end",
               "correlationId",
               "deviceId",
               "contextId",
               "streamId",
               "demangledName",
               "shortName",
               "gridX",
               "gridY",
               "gridZ",
               "blockX",
               "blockY",
               "blockZ",
               "registersPerThread",
               "staticSharedMemory",
               "dynamicSharedMemory",
               "graphNodeId",
               "graphId"},
              [&](const TableRow& row) {
                GpuWork work;
                work.name = tables.string(row.integer(7));
                if (work.name.empty()) work.name = tables.string(row.integer(8));
                work.kernel = {{row.count(9), row.count(10), row.count(11)},
                               {row.count(12), row.count(13), row.count(14)},
                               row.count(15),
                               row.count(16) + row.count(17)};
                work.graphNodeId = row.integer(18).value_or(0);
                // Versions without a column for the graph have its id in that of the node.
                work.graphId = row.integer(19) ? row.count(19) : work.graphNodeId >> 32U;
                addWorkRow(tables, row, work);
              });
}

void readCopiesAndFills(NsysTables& tables) {
  tables.scan("CUPTI_ACTIVITY_KIND_MEMCPY",
              {"globalPid", "start", "end", "correlationId", "deviceId", "contextId", "streamId",
               "bytes", "copyKind", "srcKind", "dstKind"},
              [&](const TableRow& row) {
                std::string name = format("Memcpy {}", labelOf(kCopyDirections, row.integer(8)));
                if (row.count(8) >= kFirstUnifiedCopy) {
                  name += " (Unified)";
                } else if (row.integer(9)) {
                  name += format(" ({} -> {})", labelOf(kMemories, row.integer(9)),
                                 labelOf(kMemories, row.integer(10)));
                }
                GpuWork work;
                work.type = GpuWork::Type::Copy;
                work.name = name;
                work.bytes = bytesIn(row, 7);
                addWorkRow(tables, row, work);
              });
  tables.scan("CUPTI_ACTIVITY_KIND_MEMSET",
              {"globalPid", "start", "end", "correlationId", "deviceId", "contextId", "streamId",
               "bytes", "memKind"},
              [&](const TableRow& row) {
                const std::string name = format("Memset ({})", labelOf(kMemories, row.integer(8)));
                GpuWork work;
                work.type = GpuWork::Type::Fill;
                work.name = name;
                work.bytes = bytesIn(row, 7);
                addWorkRow(tables, row, work);
              });
}

void readGraphsAndSyncs(NsysTables& tables) {
  tables.scan("CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
              {"globalPid", "start", "end", "correlationId", "deviceId", "contextId", "streamId",
               "graphId"},
              [&](const TableRow& row) {
                const std::string name = format("CUDA graph {}", row.count(7));
                GpuWork work;
                work.name = name;
                work.graphId = row.count(7);
                addWorkRow(tables, row, work);
                tables.trace().losses.noteOnce(
                    "nsys timed each CUDA graph as a whole, so it counts as one kernel, with its "
                    "pauses; to "
                    "see its kernels, record with --cuda-graph-trace=node");
              });
  tables.scan("CUPTI_ACTIVITY_KIND_SYNCHRONIZATION",
              {"globalPid", "start", "end", "correlationId", "deviceId", "contextId", "streamId",
               "syncType"},
              [&](const TableRow& row) {
                GpuWork work;
                work.type = GpuWork::Type::Sync;
                work.name = labelOf(kSyncs, row.integer(7));
                addWorkRow(tables, row, work);
              });
}

}  // namespace

void readNsysCuda(NsysTables& tables) {
  readCalls(tables);
  readKernels(tables);
  readCopiesAndFills(tables);
  readGraphsAndSyncs(tables);
}

std::vector<Device> readNsysDevices(NsysTables& tables) {
  Database& database = tables.database();
  const auto pid = static_cast<uint32_t>(tables.trace().processId);
  // Columns 0 and 1 are an id and the name.
  const auto deviceIn = [](const TableRow& row, std::initializer_list<const char*> properties) {
    Device device{row.count(0), std::string(row.text(1)), {}};
    int column = 2;
    for (const char* property : properties) {
      if (const auto value = row.integer(column++))
        device.properties.emplace_back(property, *value);
    }
    return device;
  };
  std::map<uint32_t, Device> gpus;     // as the host numbers them
  std::map<uint32_t, Device> devices;  // as the process does
  database.scan(
      "TARGET_INFO_GPU",
      {"id", "name", "computeMajor", "computeMinor", "smCount", "totalMemory", "cuDevice"},
      [&](const TableRow& row) {
        const Device& gpu = gpus[row.count(0)] =
            deviceIn(row, {"computeMajor", "computeMinor", "numSms", "totalGlobalMem"});
        devices[row.count(row.integer(6) ? 6 : 0)] = gpu;
      },
      "c0 IS NOT NULL");
  database.scan("TARGET_INFO_CUDA_DEVICE", {"cudaId", "gpuId", "pid"}, [&](const TableRow& row) {
    if (row.count(2) == pid && gpus.count(row.count(1)) > 0)
      devices[row.count(0)] = gpus[row.count(1)];
  });
  // Old versions have this table instead.
  database.scan("TARGET_INFO_CUDA_GPU",
                {"deviceId", "name", "computeCapabilityMajor", "computeCapabilityMinor",
                 "numMultiprocessors", "pid"},
                [&](const TableRow& row) {
                  if (!row.integer(0) || row.count(5) != pid) return;
                  devices[row.count(0)] = deviceIn(row, {"computeMajor", "computeMinor", "numSms"});
                });
  std::vector<Device> list;
  for (auto& [id, device] : devices) list.emplace_back(std::move(device)).id = id;
  return list;
}

}  // namespace autoprof
