// The record types read here are prefixes of their successors in every CUPTI from CUDA 12.0 on.
#include "sources/cuda/decoder.h"

#include <array>

#include "support/format.h"
#include "support/symbols.h"

namespace autoprof::cuda {
namespace {

// PyTorch's names, indexed by CUPTI's enumerations.
constexpr std::array kCopyKinds = {"Unknown", "HtoD", "DtoH", "HtoA", "AtoH", "AtoA",
                                   "AtoD",    "DtoA", "DtoD", "HtoH", "PtoP"};
constexpr std::array kMemoryKinds = {"Unknown", "Pageable", "Pinned",        "Device",
                                     "Array",   "Managed",  "Device Static", "Managed Static"};
constexpr std::array kSyncTypes = {"Unknown Sync", "Event Sync", "Stream Wait Event", "Stream Sync",
                                   "Context Sync"};
constexpr std::array kOverheadKinds = {"CUPTI Overhead",
                                       "Buffer Flush",
                                       "Instrumentation",
                                       "Resource",
                                       "Runtime Triggered Module Loading",
                                       "Lazy Function Loading",
                                       "Command Buffer Full",
                                       "Activity Buffer Request",
                                       "UVM Activity Init"};

template <size_t Size>
const char* nameOf(const std::array<const char*, Size>& names, size_t value) {
  return names[value < Size ? value : 0];
}

template <class Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

template <class Record, class Event>
bool copyTimes(const Record& record, Event& event) {
  event.start = static_cast<Nanos>(record.start);
  event.end = static_cast<Nanos>(record.end);
  return event.start > 0 && event.end >= event.start;
}

void addSync(const CUpti_ActivitySynchronization& record, Batch& batch) {
  GpuWork sync;
  sync.type = GpuWork::Type::Sync;
  sync.name = nameOf(kSyncTypes, record.type);
  sync.correlation = record.correlationId;
  sync.context = record.contextId;
  sync.stream = record.streamId;
  if (copyTimes(record, sync)) batch.work.push_back(sync);
}

void addOverhead(const CUpti_ActivityOverhead& record, Batch& batch) {
  TracingOverhead overhead;
  overhead.name = record.overheadKind == CUPTI_ACTIVITY_OVERHEAD_DRIVER_COMPILER
                      ? "Driver Compiler"
                      : nameOf(kOverheadKinds, static_cast<size_t>(record.overheadKind) >> 16U);
  if (copyTimes(record, overhead)) batch.overheads.push_back(overhead);
}

std::array<uint32_t, 3> extent(int32_t x, int32_t y, int32_t z) {
  return {static_cast<uint32_t>(x), static_cast<uint32_t>(y), static_cast<uint32_t>(z)};
}

}  // namespace

Batch Decoder::decode(uint8_t* buffer, size_t validBytes) {
  const std::lock_guard lock(mutex_);
  Batch batch;
  CUpti_Activity* record = nullptr;
  CUptiResult result = CUPTI_SUCCESS;
  while ((result = cupti_.getNextRecord(buffer, validBytes, &record)) == CUPTI_SUCCESS) {
    add(*record, batch);
  }
  batch.cutShort = result != CUPTI_ERROR_MAX_LIMIT_REACHED;
  batch.calls.shrink_to_fit();
  batch.work.shrink_to_fit();
  return batch;
}

DevicesByContext Decoder::devicesByContext() const {
  const std::lock_guard lock(mutex_);
  return devicesByContext_;
}

void Decoder::add(const CUpti_Activity& record, Batch& batch) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
      addCall(as<CUpti_ActivityAPI>(record), batch);
      break;
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      addKernel(as<CUpti_ActivityKernel9>(record), batch);
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
      addCopy(as<CUpti_ActivityMemcpy5>(record), batch);
      break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
      addCopy(as<CUpti_ActivityMemcpyPtoP4>(record), batch);
      break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
      addFill(as<CUpti_ActivityMemset4>(record), batch);
      break;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION:
      addSync(as<CUpti_ActivitySynchronization>(record), batch);
      break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
      addOverhead(as<CUpti_ActivityOverhead>(record), batch);
      break;
    case CUPTI_ACTIVITY_KIND_CONTEXT: {
      const auto& context = as<CUpti_ActivityContext>(record);
      devicesByContext_[uint32_t{context.contextId}] = context.deviceId;
      break;
    }
    default:
      break;
  }
}

void Decoder::addCall(const CUpti_ActivityAPI& record, Batch& batch) const {
  ApiCall call;
  call.isDriver = record.kind == CUPTI_ACTIVITY_KIND_DRIVER;
  const Function& function = calls_.find(
      call.isDriver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API, record.cbid);
  call.name = function.name;
  call.correlation = record.correlationId;
  call.threadId = record.threadId;
  if (function.role != Role::Noise && copyTimes(record, call)) batch.calls.push_back(call);
}

void Decoder::addKernel(const CUpti_ActivityKernel9& record, Batch& batch) {
  GpuWork work;
  work.type = GpuWork::Type::Kernel;
  work.name = kernelName(record.name);
  work.kernel.grid = extent(record.gridX, record.gridY, record.gridZ);
  work.kernel.block = extent(record.blockX, record.blockY, record.blockZ);
  work.kernel.registersPerThread = record.registersPerThread;
  work.kernel.sharedMemory = static_cast<uint32_t>(record.staticSharedMemory) +
                             static_cast<uint32_t>(record.dynamicSharedMemory);
  addWork(record, work, batch);
}

void Decoder::addFill(const CUpti_ActivityMemset4& record, Batch& batch) {
  GpuWork work;
  work.type = GpuWork::Type::Fill;
  work.name = names_.keep(format("Memset ({})", nameOf(kMemoryKinds, record.memoryKind)));
  work.bytes = record.bytes;
  addWork(record, work, batch);
}

template <class Record>
void Decoder::addCopy(const Record& record, Batch& batch) {
  GpuWork work;
  work.type = GpuWork::Type::Copy;
  work.name = names_.keep(format("Memcpy {} ({} -> {})", nameOf(kCopyKinds, record.copyKind),
                                 nameOf(kMemoryKinds, record.srcKind),
                                 nameOf(kMemoryKinds, record.dstKind)));
  work.bytes = record.bytes;
  addWork(record, work, batch);
}

template <class Record>
void Decoder::addWork(const Record& record, GpuWork work, Batch& batch) {
  work.correlation = record.correlationId;
  if (!copyTimes(record, work)) {
    batch.unfinished.push_back(work.correlation);
    return;
  }
  work.device = record.deviceId;
  work.context = record.contextId;
  work.stream = record.streamId;
  work.graphId = record.graphId;
  work.graphNodeId = record.graphNodeId;
  if (work.graphNodeId != 0) work.capturedIn = graphs_.rangeOf(work.graphNodeId);
  devicesByContext_.try_emplace(work.context, work.device);
  batch.work.push_back(work);
}

std::string_view Decoder::kernelName(const char* mangled) {
  if (!mangled || *mangled == '\0') return "unnamed kernel";
  if (const auto known = demangled_.find(mangled); known != demangled_.end()) return known->second;
  return demangled_[names_.keep(mangled)] = names_.keep(demangle(mangled));
}

}  // namespace autoprof::cuda
