// A CUPTI client that traces one kernel and, if asked, makes one mistake on the way. It shows that
// the simulator notices each: `careless-client [MISTAKE]`.

#include <cudaProfiler.h>
#include <cuda_runtime_api.h>
#include <cupti.h>
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cinttypes>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string_view>

#include "cudart/compiler_abi.h"

#define CUPTI(name) reinterpret_cast<decltype(&(name))>(dlsym(library, #name))

namespace {

constexpr size_t kBufferSize = 1 << 16;
constexpr char kStub = 0;

std::string_view mistake;
void* library = nullptr;
std::mutex bufferMutex;

void requestBuffer(uint8_t** buffer, size_t* size, size_t* maxRecords) {
  alignas(8) static uint8_t onlyBuffer[kBufferSize];
  const std::lock_guard lock(bufferMutex);
  *buffer = static_cast<uint8_t*>(std::malloc(kBufferSize + 8));
  *size = kBufferSize;
  if (mistake != "max-records") *maxRecords = 0;
  if (mistake == "misaligned") *buffer += 4;
  if (mistake == "refuse") *buffer = nullptr;
  if (mistake == "same-buffer") *buffer = onlyBuffer;
}

void print(const CUpti_Activity* record) {
  if (record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
    const auto* kernel = reinterpret_cast<const CUpti_ActivityKernel9*>(record);
    std::printf("%s took %" PRIu64 " ns\n", kernel->name, kernel->end - kernel->start);
  } else if (record->kind == CUPTI_ACTIVITY_KIND_RUNTIME) {
    const auto* call = reinterpret_cast<const CUpti_ActivityAPI*>(record);
    const bool known = static_cast<pid_t>(call->threadId) == getpid();
    std::printf("call %u on %s thread\n", call->cbid, known ? "the main" : "an unknown");
  }
}

void completeBuffer(CUcontext /*context*/, uint32_t /*stream*/, uint8_t* buffer, size_t /*size*/,
                    size_t validSize) {
  if (mistake == "flush-in-buffer-callback") CUPTI(cuptiActivityFlushAll)(0);
  if (mistake == "driver-in-buffer-callback") cuCtxSynchronize();
  CUpti_Activity* record = nullptr;
  while (CUPTI(cuptiActivityGetNextRecord)(buffer, validSize, &record) == CUPTI_SUCCESS)
    print(record);
}

void onCallback(void* /*data*/, CUpti_CallbackDomain /*domain*/, CUpti_CallbackId /*id*/,
                const void* /*details*/) {
  if (mistake == "flush-in-resource-callback") CUPTI(cuptiActivityFlushAll)(0);
}

void start() {
  if (mistake != "no-driver") cuInit(0);
  CUpti_SubscriberHandle subscriber = nullptr;
  if (mistake != "no-subscription") CUPTI(cuptiSubscribe)(&subscriber, onCallback, nullptr);
  if (mistake != "pthread-ids") CUPTI(cuptiSetThreadIdType)(CUPTI_ACTIVITY_THREAD_ID_TYPE_SYSTEM);
  if (mistake == "own-clock")
    CUPTI(cuptiActivityRegisterTimestampCallback)([] { return uint64_t{1}; });
  if (mistake != "no-callbacks")
    CUPTI(cuptiActivityRegisterCallbacks)(requestBuffer, completeBuffer);
  if (mistake == "early-filter") CUPTI(cuptiActivityEnableRuntimeApi)(1, 0);
  if (mistake == "serial-kernels") CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_KERNEL);
  CUPTI(cuptiEnableDomain)(1, subscriber, CUPTI_CB_DOMAIN_RESOURCE);
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL);
  CUPTI(cuptiActivityEnable)(CUPTI_ACTIVITY_KIND_RUNTIME);
  if (mistake == "late-thread-ids")
    CUPTI(cuptiSetThreadIdType)(CUPTI_ACTIVITY_THREAD_ID_TYPE_DEFAULT);
}

void misuseDriver() {
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  if (mistake == "new-context") cuDevicePrimaryCtxRetain(&context, 1);
  if (mistake == "no-release") cuDevicePrimaryCtxRetain(&context, 0);
  if (mistake == "no-pop") cuCtxPushCurrent(context);
  if (mistake == "no-profiler-stop") cuProfilerStart();
  if (mistake == "no-profiler-start") cuProfilerStop();
  if (mistake == "sync-in-capture") {
    cudaStream_t stream = nullptr;
    cudaStreamCreate(&stream);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    cuCtxSynchronize();
  }
}

void stop() {
  if (mistake == "flush-in-child") {
    int status = 0;
    if (fork() != 0 && wait(&status) > 0) std::_Exit(WEXITSTATUS(status));
  }
  if (mistake == "flush-under-lock") bufferMutex.lock();
  if (mistake != "no-flush") CUPTI(cuptiActivityFlushAll)(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
  if (mistake == "finalize") CUPTI(cuptiFinalize)();
  if (mistake == "unload") dlclose(library);
  if (mistake == "second-copy") {
    uint32_t version = 0;
    library = dlopen("libcupti.so.12", RTLD_NOW);
    CUPTI(cuptiGetVersion)(&version);
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc > 1) mistake = argv[1];
  if (mistake == "sync-after-shutdown") {
    std::atexit([] {
      if (cuCtxSynchronize() == CUDA_ERROR_DEINITIALIZED) cuCtxSynchronize();
    });
  }
  library = dlopen("libcupti.so.13", RTLD_NOW);
  start();
  __cudaRegisterFunction(nullptr, &kStub, nullptr, "kernel", -1, nullptr, nullptr, nullptr, nullptr,
                         nullptr);
  cudaLaunchKernel(&kStub, 1, 1, nullptr, 0, nullptr);
  cudaDeviceSynchronize();
  misuseDriver();
  stop();
}
