#include "spy.h"

#include <dlfcn.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <initializer_list>

namespace spy {

std::atomic<bool> printing{true};
std::atomic<int> buffersOut{0};
std::atomic<int> finishedKernels{0};

namespace {

constexpr size_t kBufferBytes = 1 << 20;
constexpr CUpti_ActivityKind kKinds[] = {
    CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
    CUPTI_ACTIVITY_KIND_MEMCPY2,           CUPTI_ACTIVITY_KIND_MEMSET,
    CUPTI_ACTIVITY_KIND_RUNTIME,           CUPTI_ACTIVITY_KIND_DRIVER,
    CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,   CUPTI_ACTIVITY_KIND_OVERHEAD};

CUpti_SubscriberHandle subscriber;
thread_local int depth = 0;

uint64_t nodeId(CUgraphNode node) {
  uint64_t id = 0;
  if (node) cuptiGetGraphNodeId(node, &id);
  return id;
}

void printCall(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData& call) {
  const char* layer = domain == CUPTI_CB_DOMAIN_DRIVER_API ? "driver" : "runtime";
  if (call.callbackSite == CUPTI_API_ENTER) {
    std::printf("  %*s> %s %u %s corr=%u\n", 2 * depth++, "", layer, id, call.functionName,
                call.correlationId);
    return;
  }
  --depth;
  const int result = call.functionReturnValue ? *static_cast<int*>(call.functionReturnValue) : 0;
  if (result != 0) std::printf("  %*s< %s = %d\n", 2 * depth, "", call.functionName, result);
}

void printResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) {
  std::printf("  %*s* resource %u", 2 * depth, "", id);
  if (id >= CUPTI_CBID_RESOURCE_GRAPH_CREATED && id <= CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED) {
    const auto& graph = *static_cast<CUpti_GraphData*>(resource.resourceDescriptor);
    std::printf(" graph=%p exec=%p", graph.graph, graph.graphExec);
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED || id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED ||
        id == CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING)
      std::printf(" type=%d node=%#lx", graph.nodeType, nodeId(graph.node));
    if (id == CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED)
      std::printf(" original=%#lx", nodeId(graph.originalNode));
  } else if (id <= CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING) {
    uint32_t context = 0;
    uint32_t device = ~0U;
    cuptiGetContextId(resource.context, &context);
    cuptiGetDeviceId(resource.context, &device);
    std::printf(" handle=%p context=%u device=%d", resource.context, context, device);
  }
  std::printf("\n");
}

void onCallback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                const void* data) {
  if (!printing) return;
  if (domain == CUPTI_CB_DOMAIN_RESOURCE)
    printResource(id, *static_cast<const CUpti_ResourceData*>(data));
  else if (domain == CUPTI_CB_DOMAIN_STATE)
    std::printf("  state %u %s\n", id,
                static_cast<const CUpti_StateData*>(data)->notification.message);
  else
    printCall(domain, id, *static_cast<const CUpti_CallbackData*>(data));
}

template <typename Record>
const Record& as(const CUpti_Activity& record) {
  return reinterpret_cast<const Record&>(record);
}

template <typename Work>
void printWork(const Work& work) {
  std::printf(" corr=%u ctx=%u stream=%u graph=%u node=%#lx start=%lu ns=%ld\n", work.correlationId,
              work.contextId, work.streamId, work.graphId, work.graphNodeId, work.start,
              static_cast<int64_t>(work.end - work.start));
}

void printRecord(const CUpti_Activity& record) {
  switch (record.kind) {
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER: {
      const auto& call = as<CUpti_ActivityAPI>(record);
      const char* name = "?";
      cuptiGetCallbackName(record.kind == CUPTI_ACTIVITY_KIND_DRIVER ? CUPTI_CB_DOMAIN_DRIVER_API
                                                                     : CUPTI_CB_DOMAIN_RUNTIME_API,
                           call.cbid, &name);
      std::printf("    call %u %s corr=%u tid=%u result=%u start=%lu ns=%ld\n", call.cbid, name,
                  call.correlationId, call.threadId, call.returnValue, call.start,
                  static_cast<int64_t>(call.end - call.start));
      return;
    }
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
      std::printf("    kernel %.60s", as<CUpti_ActivityKernel9>(record).name);
      printWork(as<CUpti_ActivityKernel9>(record));
      return;
    case CUPTI_ACTIVITY_KIND_MEMCPY: {
      const auto& copy = as<CUpti_ActivityMemcpy5>(record);
      std::printf("    copy kind=%u %u->%u bytes=%lu runtimeCorr=%u", copy.copyKind, copy.srcKind,
                  copy.dstKind, copy.bytes, copy.runtimeCorrelationId);
      printWork(copy);
      return;
    }
    case CUPTI_ACTIVITY_KIND_MEMSET:
      std::printf("    fill memory=%u bytes=%lu", as<CUpti_ActivityMemset4>(record).memoryKind,
                  as<CUpti_ActivityMemset4>(record).bytes);
      printWork(as<CUpti_ActivityMemset4>(record));
      return;
    case CUPTI_ACTIVITY_KIND_SYNCHRONIZATION: {
      const auto& sync = as<CUpti_ActivitySynchronization>(record);
      std::printf("    sync type=%d corr=%u ctx=%d stream=%d event=%d\n", sync.type,
                  sync.correlationId, sync.contextId, sync.streamId, sync.cudaEventId);
      return;
    }
    case CUPTI_ACTIVITY_KIND_OVERHEAD: {
      const auto& cost = as<CUpti_ActivityOverhead>(record);
      std::printf("    overhead kind=%#x object=%d tid=%u ns=%lu\n", cost.overheadKind,
                  cost.objectKind, cost.objectId.pt.threadId, cost.end - cost.start);
      return;
    }
    case CUPTI_ACTIVITY_KIND_CONTEXT:
      std::printf("    context %u device=%u\n", as<CUpti_ActivityContext>(record).contextId,
                  as<CUpti_ActivityContext>(record).deviceId);
      return;
    case CUPTI_ACTIVITY_KIND_MEMORY2: {
      const auto& memory = as<CUpti_ActivityMemory3>(record);
      std::printf("    memory op=%d kind=%d corr=%u at=%#lx bytes=%lu async=%u pool=%lu used=%lu\n",
                  memory.memoryOperationType, memory.memoryKind, memory.correlationId,
                  memory.address, memory.bytes, memory.isAsync, memory.memoryPoolConfig.pool.size,
                  memory.memoryPoolConfig.utilizedSize);
      return;
    }
    case CUPTI_ACTIVITY_KIND_MEMORY_POOL: {
      const auto& pool = as<CUpti_ActivityMemoryPool2>(record);
      std::printf("    pool op=%d corr=%u size=%lu\n", pool.memoryPoolOperationType,
                  pool.correlationId, pool.size);
      return;
    }
    default:
      std::printf("    record of kind %d\n", record.kind);
  }
}

void onBufferRequested(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  *buffer = static_cast<uint8_t*>(std::calloc(kBufferBytes, 1));
  *size = kBufferBytes;
  *maxRecords = 0;
  ++buffersOut;
  if (printing) std::printf("  buffer requested on tid %d\n", gettid());
}

void onBufferCompleted(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                       size_t validSize) {
  if (printing) std::printf("  buffer of %zu bytes returned on tid %d\n", validSize, gettid());
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer, validSize, &record) == CUPTI_SUCCESS) {
    if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL &&
        as<CUpti_ActivityKernel9>(*record).end != 0)
      ++finishedKernels;
    if (printing) printRecord(*record);
  }
  std::free(buffer);
  --buffersOut;
}

void expectSuccess(CUptiResult result, const char* action) {
  if (result != CUPTI_SUCCESS) std::printf("%s failed with %d\n", action, result);
}

void reportExit(const char* handler) {
  const auto countDevices = reinterpret_cast<decltype(&cuDeviceGetCount)>(
      dlsym(dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD), "cuDeviceGetCount"));
  int count = 0;
  std::printf("exit handler from %s:\n", handler);
  SHOW(countDevices(&count));
  SHOW(cuptiActivityFlushAll(0));
}

}  // namespace

void subscribe() {
  expectSuccess(cuptiSubscribe(&subscriber, onCallback, nullptr), "subscribing");
  expectSuccess(cuptiSetThreadIdType(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM), "choosing thread ids");
  expectSuccess(cuptiActivityRegisterCallbacks(onBufferRequested, onBufferCompleted),
                "registering buffers");
  expectSuccess(cuptiEnableDomain(1, subscriber, CUPTI_CB_DOMAIN_STATE), "following the state");
}

void unsubscribe() {
  SHOW(cuptiUnsubscribe(subscriber));
}

void followEverything(bool on) {
  for (auto domain :
       {CUPTI_CB_DOMAIN_DRIVER_API, CUPTI_CB_DOMAIN_RUNTIME_API, CUPTI_CB_DOMAIN_RESOURCE})
    expectSuccess(cuptiEnableDomain(on, subscriber, domain), "following a domain");
}

void followGraphs() {
  for (auto id : {CUPTI_CBID_RESOURCE_CONTEXT_CREATED, CUPTI_CBID_RESOURCE_CONTEXT_DESTROY_STARTING,
                  CUPTI_CBID_RESOURCE_GRAPHNODE_CREATED, CUPTI_CBID_RESOURCE_GRAPHNODE_CLONED,
                  CUPTI_CBID_RESOURCE_GRAPHNODE_DESTROY_STARTING})
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE, id);
  for (auto id : {CUPTI_DRIVER_TRACE_CBID_cuStreamBeginCapture_v2,
                  CUPTI_DRIVER_TRACE_CBID_cuStreamEndCapture})
    cuptiEnableCallback(1, subscriber, CUPTI_CB_DOMAIN_DRIVER_API, id);
}

void enableKinds() {
  for (auto kind : kKinds) expectSuccess(cuptiActivityEnable(kind), "enabling a kind");
}

void enableMemoryKinds() {
  for (auto kind : {CUPTI_ACTIVITY_KIND_MEMORY2, CUPTI_ACTIVITY_KIND_MEMORY_POOL})
    expectSuccess(cuptiActivityEnable(kind), "enabling a memory kind");
}

void disableKinds() {
  for (auto kind : kKinds) expectSuccess(cuptiActivityDisable(kind), "disabling a kind");
}

}  // namespace spy

// NOLINTNEXTLINE(readability-identifier-naming): the driver looks for this name.
extern "C" int InitializeInjection() {
  std::printf("InitializeInjection on tid %d\n", gettid());
  spy::subscribe();
  spy::followEverything(true);
  spy::enableKinds();
  SHOW(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_CONTEXT));
  std::atexit([] { spy::reportExit("InitializeInjection"); });
  return 1;
}
