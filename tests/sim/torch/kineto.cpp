// libkineto.so: the calls of CUPTI that torch.profiler makes, in their order. They are those of
// Kineto's init.cpp, CuptiActivityApi.cpp, CuptiCallbackApi.cpp and CuptiTimestamp.cpp, in the year
// that the fault `kineto` names.

#include <cuda_runtime_api.h>
#include <cupti.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "core/contract.h"
#include "core/faults.h"

namespace cudasim {
namespace {

constexpr double kCyclesPerNanosecond = 2.7;
constexpr CUpti_ActivityKind kKinds[] = {CUPTI_ACTIVITY_KIND_MEMCPY,
                                         CUPTI_ACTIVITY_KIND_MEMSET,
                                         CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL,
                                         CUPTI_ACTIVITY_KIND_OVERHEAD,
                                         CUPTI_ACTIVITY_KIND_RUNTIME,
                                         CUPTI_ACTIVITY_KIND_DRIVER};

bool subscribesAtFirstUse() {
  return fault(Fault::Kineto) < 2026;
}
bool countsCycles() {
  return fault(Fault::Kineto) >= 2025;
}
bool forgetsReturnedBuffers() {
  return fault(Fault::Kineto) < 2026;
}

struct Kineto {
  bool isInitialized = false;
  bool isCpuOnly = false;
  CUpti_SubscriberHandle subscriber = nullptr;
  bool isTearingDown = false;

  std::mutex mutex;
  std::map<uint8_t*, std::vector<uint8_t>> lent;
  std::vector<std::vector<uint8_t>> returned;
};

Kineto& kineto() {
  return immortal<Kineto>();
}

uint64_t readCycles() {
  const std::chrono::nanoseconds time = std::chrono::steady_clock::now().time_since_epoch();
  return static_cast<uint64_t>(static_cast<double>(time.count()) * kCyclesPerNanosecond);
}

void onCallback(void* /*user*/, CUpti_CallbackDomain domain, CUpti_CallbackId /*id*/,
                const void* data) {
  if (domain != CUPTI_CB_DOMAIN_RUNTIME_API || !kineto().isTearingDown) return;
  if (static_cast<const CUpti_CallbackData*>(data)->callbackSite != CUPTI_API_EXIT) return;
  cuptiUnsubscribe(kineto().subscriber);
  cuptiFinalize();
  kineto().subscriber = nullptr;
  kineto().isTearingDown = false;
}

bool subscribe() {
  return kineto().subscriber ||
         cuptiSubscribe(&kineto().subscriber, onCallback, nullptr) == CUPTI_SUCCESS;
}

void lendBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  std::vector<uint8_t> bytes(size_t{4} << 20U);
  *buffer = bytes.data();
  *size = bytes.size();
  *maxRecords = 0;
  const std::lock_guard lock(kineto().mutex);
  kineto().lent[*buffer] = std::move(bytes);
}

void takeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                size_t validSize) {
  const std::lock_guard lock(kineto().mutex);
  auto loan = kineto().lent.extract(buffer);
  if (!loan) {
    std::puts("torch.profiler: got an unknown buffer");
    return;
  }
  kineto().returned.emplace_back(std::move(loan.mapped())).resize(validSize);
}

void enableKinds() {
  cuptiActivityRegisterCallbacks(lendBuffer, takeBuffer);
  for (const CUpti_ActivityKind kind : kKinds) cuptiActivityEnable(kind);
}

void disableKinds() {
  for (const CUpti_ActivityKind kind : kKinds) cuptiActivityDisable(kind);
}

std::vector<std::vector<uint8_t>> collectBuffers() {
  std::unique_lock lock(kineto().mutex);
  if (!kineto().lent.empty()) {
    lock.unlock();
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    lock.lock();
  } else if (forgetsReturnedBuffers()) {
    kineto().returned.clear();
  }
  return std::exchange(kineto().returned, {});
}

void printKernels(std::vector<uint8_t>& buffer) {
  const double perMicrosecond = 1000 * (countsCycles() ? kCyclesPerNanosecond : 1);
  CUpti_Activity* record = nullptr;
  while (cuptiActivityGetNextRecord(buffer.data(), buffer.size(), &record) == CUPTI_SUCCESS) {
    if (record->kind != CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) continue;
    const auto& kernel = *reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    std::printf("torch.profiler: %s, %.0f us\n", kernel.name,
                static_cast<double>(kernel.end - kernel.start) / perMicrosecond);
  }
}

void tearDownIfAsked() {
  if (!std::getenv("TEARDOWN_CUPTI") || !subscribe()) return;
  if (cuptiEnableDomain(1, kineto().subscriber, CUPTI_CB_DOMAIN_RUNTIME_API)) return;
  cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  kineto().isTearingDown = true;
}

}  // namespace

extern "C" void startProfiler() {
  // PyTorch has asked for the devices by then, which starts CUDA.
  int devices = 0;
  cudaGetDeviceCount(&devices);
  if (!std::exchange(kineto().isInitialized, true) && subscribesAtFirstUse()) {
    kineto().isCpuOnly =
        !subscribe() || cuptiEnableCallback(1, kineto().subscriber, CUPTI_CB_DOMAIN_RESOURCE,
                                            CUPTI_CBID_RESOURCE_CONTEXT_CREATED);
    if (kineto().isCpuOnly) std::puts("torch.profiler: CUDA activities will be missing");
  }
  if (kineto().isCpuOnly) return;
  if (countsCycles()) cuptiActivityRegisterTimestampCallback(readCycles);
  enableKinds();
}

// As `toggle_collection_dynamic`, which does not set the clock again.
extern "C" void toggleProfiler(bool isOn) {
  cudaDeviceSynchronize();
  if (!kineto().isCpuOnly) isOn ? enableKinds() : disableKinds();
}

extern "C" void stopProfiler() {
  cudaDeviceSynchronize();
  if (!kineto().isCpuOnly) {
    disableKinds();
    for (std::vector<uint8_t>& buffer : collectBuffers()) printKernels(buffer);
    tearDownIfAsked();
  }
  std::puts("torch.profiler: stopped");
}

}  // namespace cudasim
