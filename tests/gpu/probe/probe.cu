// Asks a real driver and CUPTI the questions that the CUDA source and the simulator depend on.
// `probe` lists the scenarios and `probe NAME` runs one; each needs a fresh process.
#include <cublas_v2.h>
#include <cuda.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <thread>

#include "fixture.cuh"

namespace {

void calls() {
  setUp();
  cublasHandle_t blas = nullptr;
  cublasCreate(&blas);
  const float one = 1;
  auto* matrix = reinterpret_cast<float*>(device);
  const auto multiply = [&] {
    return cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_N, 256, 256, 256, &one, matrix, 256, matrix,
                       256, &one, matrix + kBytes, 256);
  };
  multiply();
  cudaFunction_t function = nullptr;
  cudaGetFuncBySymbol(&function, reinterpret_cast<void*>(empty));
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);

  TIME(spy::subscribe());
  TIME(spy::enableKinds());
  SHOW(cuptiActivityEnableAndDump(CUPTI_ACTIVITY_KIND_CONTEXT));
  spy::followEverything(true);
  empty<<<1, 1, 0, stream>>>();
  SHOW(cudaLaunchKernel(reinterpret_cast<void*>(empty), 1, 1, nullptr, 0, stream));
  const cudaLaunchConfig_t config{1, 1, 0, stream, nullptr, 0};
  SHOW(cudaLaunchKernelEx(&config, empty));
  SHOW(cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr));
  empty<<<1, 4096, 0, stream>>>();
  SHOW(cudaGetLastError());
  SHOW(multiply());
  SHOW(cudaMemcpy(device, pageable, 8, cudaMemcpyHostToDevice));
  SHOW(cudaMemcpy(pageable, device, 2 * kBytes, cudaMemcpyDeviceToHost));
  SHOW(cudaMemcpyAsync(device, pinned, kBytes, cudaMemcpyHostToDevice, stream));
  SHOW(cudaMemcpyAsync(device + kBytes, device, kBytes, cudaMemcpyDeviceToDevice, stream));
  SHOW(cudaMemcpyAsync(device, pinned, 0, cudaMemcpyHostToDevice, stream));
  SHOW(cudaMemcpy(pageable, pinned, kBytes, cudaMemcpyHostToHost));
  SHOW(cudaMemcpy(pageable, pinned, kBytes, cudaMemcpyDefault));
  SHOW(cudaMemcpy2DAsync(device, 512, pinned, 256, 100, 10, cudaMemcpyHostToDevice, stream));
  SHOW(cudaMemsetAsync(device + 1, 0, 1001, stream));
  SHOW(cudaMemsetAsync(device, 0, 0, stream));
  SHOW(cudaMemset(pinned, 0, 64));
  SHOW(cudaLaunchHostFunc(stream, [](void*) {}, nullptr));
  SHOW(cudaEventRecord(event, stream));
  SHOW(cudaStreamWaitEvent(other, event));
  SHOW(cudaEventSynchronize(event));
  SHOW(cudaEventQuery(event));
  SHOW(cudaStreamQuery(stream));
  SHOW(cudaStreamSynchronize(stream));
  std::thread([] { empty<<<1, 1, 0, other>>>(); }).join();
  flush();
}

void graphs() {
  setUp();
  spy::subscribe();
  spy::followEverything(true);
  cudaGraph_t captured = captureMixedGraph();
  cudaGraphExec_t executable = nullptr;
  SHOW(cudaGraphInstantiate(&executable, captured));
  cudaGraph_t outer = nullptr;
  cudaGraphNode_t child = nullptr;
  cudaGraphExec_t nested = nullptr;
  cudaGraphCreate(&outer, 0);
  SHOW(cudaGraphAddChildGraphNode(&child, outer, nullptr, 0, captured));
  SHOW(cudaGraphInstantiate(&nested, outer));
  SHOW(cudaGraphDestroy(captured));
  SHOW(cudaGraphLaunch(executable, stream));
  for (int window = 0; window < 2; ++window) {
    spy::enableKinds();
    SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaGraphLaunch(executable, stream));
    SHOW(cudaGraphLaunch(nested, stream));
    flush();
    spy::disableKinds();
    SHOW(cudaGraphLaunch(executable, stream));
  }
  spy::enableKinds();
  cudaGraphExecUpdateResultInfo update;
  SHOW(cudaGraphExecUpdate(executable, captureMixedGraph(), &update));
  SHOW(cudaGraphLaunch(executable, stream));
  SHOW(cudaGraphExecDestroy(executable));
  flush();
}

void graphBeforeCupti() {
  setUp();
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, captureMixedGraph());
  cudaGraphLaunch(executable, stream);
  spy::subscribe();
  spy::enableKinds();
  cudaGraphLaunch(executable, stream);
  flush();
}

void memory() {
  setUp();
  spy::subscribe();
  spy::enableKinds();
  spy::enableMemoryKinds();
  spy::followEverything(true);
  void* block = nullptr;
  size_t pitch = 0;
  SHOW(cudaMalloc(&block, 1000));
  SHOW(cudaFree(block));
  SHOW(cudaFree(device));
  SHOW(cudaMallocPitch(&block, &pitch, 100, 10));
  SHOW(cudaMallocManaged(&block, kBytes));
  SHOW(cudaMallocHost(&block, kBytes));
  SHOW(cudaFreeHost(block));
  SHOW(cudaHostRegister(pageable, kBytes, 0));
  cudaArray_t array = nullptr;
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  SHOW(cudaMallocArray(&array, &format, 64, 64));
  SHOW(cudaMallocAsync(&block, kBytes, stream));
  SHOW(cudaFreeAsync(block, other));
  cudaMemPool_t pool = nullptr;
  cudaDeviceGetDefaultMemPool(&pool, 0);
  SHOW(cudaMallocFromPoolAsync(&block, kBytes, pool, stream));
  SHOW(cudaFreeAsync(block, stream));
  cudaDeviceSynchronize();
  SHOW(cudaMemPoolTrimTo(pool, 0));
  SHOW(cudaMalloc(&block, size_t{1} << 40));

  CUmemAllocationProp properties{};
  properties.type = CU_MEM_ALLOCATION_TYPE_PINNED;
  properties.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  CUmemGenericAllocationHandle handle = 0;
  CUdeviceptr address = 0;
  SHOW(cuMemCreate(&handle, 2 * kBytes, &properties, 0));
  SHOW(cuMemAddressReserve(&address, 2 * kBytes, 0, 0, 0));
  SHOW(cuMemMap(address, 2 * kBytes, 0, handle, 0));
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  SHOW(cuMemSetAccess(address, 2 * kBytes, &access, 1));
  SHOW(cuMemUnmap(address, 2 * kBytes));
  SHOW(cuMemRelease(handle));
  flush();
}

// What a profiler's thread may do while the program's thread launches or captures.
void otherThread() {
  setUp();
  spy::printing = false;
  CUcontext context = nullptr;
  cuCtxGetCurrent(&context);
  const auto synchronize = [&] {
    cuCtxSetCurrent(context);
    TIME(SHOW(cuCtxSynchronize()));
  };
  const auto duringCapture = [](const char* name, auto action) {
    std::printf("-- %s during a capture\n", name);
    cudaGraph_t graph = nullptr;
    cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal);
    empty<<<1, 1, 0, other>>>();
    TIME(std::thread(action).join());
    empty<<<1, 1, 0, other>>>();
    SHOW(cudaStreamEndCapture(other, &graph));
    cudaGetLastError();
  };
  duringCapture("subscribe", spy::subscribe);
  duringCapture("enable", spy::enableKinds);
  spin<<<1, 1, 0, stream>>>(100);
  duringCapture("flush", [] { cuptiActivityFlushAll(0); });
  duringCapture("forced flush", [] { cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED); });
  duringCapture("disable", spy::disableKinds);
  duringCapture("synchronize", synchronize);

  spy::enableKinds();
  std::printf("-- launch of 200 ms and capture during a wait for 200 ms\n");
  spin<<<1, 1, 0, stream>>>(200);
  std::thread waiter(synchronize);
  usleep(20000);
  TIME(spin<<<1, 1, 0, stream>>>(200));
  cudaGraph_t graph = nullptr;
  TIME(SHOW(cudaStreamBeginCapture(other, cudaStreamCaptureModeGlobal)));
  empty<<<1, 1, 0, other>>>();
  waiter.join();
  SHOW(cudaStreamEndCapture(other, &graph));
}

void pollUntilBuffersReturn() {
  TIME(for (int i = 0; i < 1000 && spy::buffersOut > 0; ++i) {
    cuptiActivityFlushAll(0);
    usleep(1000);
  });
  std::printf("buffers out: %d, finished kernels: %d\n", spy::buffersOut.load(),
              spy::finishedKernels.exchange(0));
}

// Whether plain flushes can stand in for a synchronisation.
void unfinished() {
  setUp();
  spy::subscribe();
  spy::followGraphs();
  cudaGraphExec_t executable = nullptr;
  cudaGraphInstantiate(&executable, captureMixedGraph());
  spy::enableKinds();
  std::printf("-- disabled with 200 ms of work in flight\n");
  spin<<<1, 1, 0, stream>>>(200);
  cudaMemsetAsync(device, 0, kBytes, stream);
  cudaMemcpyAsync(pinned, device, kBytes, cudaMemcpyDeviceToHost, stream);
  cudaGraphLaunch(executable, stream);
  std::thread([] {
    TIME(spy::disableKinds());
    pollUntilBuffersReturn();
  }).join();
  flush();

  std::printf("-- a launch after a plain flush that withheld the buffer\n");
  TIME(spy::enableKinds());
  spin<<<1, 1, 0, stream>>>(100);
  std::thread([] { SHOW(cuptiActivityFlushAll(0)); }).join();
  spin<<<1, 1, 0, stream>>>(200);
  usleep(150000);
  std::thread([] { SHOW(cuptiActivityFlushAll(0)); }).join();
  pollUntilBuffersReturn();

  std::printf("-- a graph alone behind 100 ms of untraced work\n");
  spy::disableKinds();
  spin<<<1, 1, 0, stream>>>(100);
  spy::enableKinds();
  cudaGraphLaunch(executable, stream);
  std::thread(pollUntilBuffersReturn).join();
  flush();

  std::printf("-- a forced flush with work in flight\n");
  spin<<<1, 1, 0, stream>>>(100);
  empty<<<1, 1, 0, stream>>>();
  usleep(10000);
  TIME(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  flush();

  std::printf("-- a plain flush while another thread is inside a call\n");
  spin<<<1, 1, 0, stream>>>(100);
  cudaEvent_t event = nullptr;
  cudaEventCreate(&event);
  cudaEventRecord(event, stream);
  spy::disableKinds();
  spin<<<1, 1, 0, stream>>>(200);
  spy::enableKinds();
  std::thread poller([] {
    usleep(20000);
    spy::disableKinds();
    pollUntilBuffersReturn();
  });
  cudaStreamSynchronize(stream);
  poller.join();
  flush();
}

void clocks() {
  setUp();
  spy::subscribe();
  spy::enableKinds();
  for (int i = 0; i < 4; ++i) {
    uint64_t stamp = 0;
    cuptiGetTimestamp(&stamp);
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    std::printf("CLOCK_REALTIME - cuptiGetTimestamp = %ld ns\n",
                static_cast<int64_t>(now.count() - stamp));
    spin<<<1, 1, 0, stream>>>(10);
    cudaStreamSynchronize(stream);
    usleep(300000);
  }
  flush();
  uint64_t stamp = 0;
  TIME(for (int i = 0; i < 1000000; ++i) cuptiGetTimestamp(&stamp));
}

// Which kind of record leaves launches slower once it is off again.
void residue() {
  setUp();
  spy::printing = false;
  std::printf("no CUPTI: %.3f us\n", microsecondsPerLaunch());
  for (const auto kind : {CUPTI_ACTIVITY_KIND_RUNTIME, CUPTI_ACTIVITY_KIND_DRIVER,
                          CUPTI_ACTIVITY_KIND_MEMCPY, CUPTI_ACTIVITY_KIND_SYNCHRONIZATION,
                          CUPTI_ACTIVITY_KIND_OVERHEAD, CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL}) {
    spy::subscribe();
    const double before = microsecondsPerLaunch();
    cuptiActivityEnable(kind);
    const double during = microsecondsPerLaunch();
    cuptiActivityDisable(kind);
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    const double after = microsecondsPerLaunch();
    cuptiFinalize();
    std::printf("kind %d: %.3f us before, %.3f during, %.3f after, %.3f finalised\n", kind, before,
                during, after, microsecondsPerLaunch());
  }
}

void stickyError() {
  setUp();
  spy::subscribe();
  spy::enableKinds();
  cuptiActivityDisable(CUPTI_ACTIVITY_KIND_OVERHEAD);
  empty<<<1, 1, 0, stream>>>();
  crash<<<1, 1, 0, stream>>>();
  empty<<<1, 1, 0, stream>>>();
  std::thread(pollUntilBuffersReturn).join();
  SHOW(cudaStreamSynchronize(stream));
  std::thread(pollUntilBuffersReturn).join();
  flush();
}

// Whether work survives cuptiFinalize, and CUPTI can then be attached again.
template <bool WithGraph, bool WhileBusy>
void finalise() {
  setUp();
  spy::printing = false;
  spy::subscribe();
  cudaGraphExec_t executable = nullptr;
  if (WithGraph) cudaGraphInstantiate(&executable, captureMixedGraph());
  const auto launch = [&] {
    spin<<<1, 1, 0, stream>>>(50);
    empty<<<1, 1, 0, stream>>>();
    if (WithGraph) cudaGraphLaunch(executable, stream);
  };
  for (int round = 0; round < 2; ++round) {
    spy::enableKinds();
    launch();
    flush();
    spy::disableKinds();
    launch();
    if (!WhileBusy) cudaDeviceSynchronize();
    TIME(SHOW(cuptiFinalize()));
    SHOW(cudaStreamSynchronize(stream));
    launch();
    SHOW(cudaStreamSynchronize(stream));
    if (cudaGetLastError() != cudaSuccess) return;
    spy::subscribe();
  }
}

void cost() {
  setUp();
  spy::printing = false;
  cudaGraph_t graph = nullptr;
  cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
  for (int i = 0; i < 100; ++i) empty<<<1, 1, 0, stream>>>();
  cudaStreamEndCapture(stream, &graph);
  const auto measure = [&](const char* state) {
    cudaGraphExec_t executable = nullptr;
    cudaGraphInstantiate(&executable, graph);
    const double launch = microsecondsPerLaunch();
    const double node = medianOf([&] {
      for (int i = 0; i < 10; ++i) cudaGraphLaunch(executable, stream);
    });
    std::printf("%-24s %.3f us a launch, %.3f us a graph node\n", state, launch, node);
  };
  measure("warming up");
  measure("no CUPTI");
  TIME(spy::subscribe());
  measure("subscribed");
  spy::followGraphs();
  measure("following graphs");
  TIME(spy::enableKinds());
  measure("recording");
  spy::followEverything(true);
  measure("with every callback");
  spy::followEverything(false);
  spy::followGraphs();
  TIME(spy::disableKinds());
  TIME(flush());
  measure("after the window");
  spy::followEverything(false);
  measure("callbacks off");
  spy::unsubscribe();
  measure("unsubscribed");
  TIME(SHOW(cuptiFinalize()));
  measure("finalised");
}

void reportExit(const char* handler) {
  int count = 0;
  std::printf("exit handler from %s:\n", handler);
  SHOW(cuDeviceGetCount(&count));
  SHOW(cudaGetDeviceCount(&count));
}

void exitOrder() {
  std::atexit([] {
    reportExit("before CUDA");
    SHOW(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
  });
  cuInit(0);
  std::atexit([] { reportExit("after cuInit"); });
  setUp();
  std::atexit([] { reportExit("after the first launch"); });
  spy::subscribe();
  spy::enableKinds();
  spin<<<1, 1, 0, stream>>>(100);
}

void reset() {
  setUp();
  spy::subscribe();
  spy::followGraphs();
  spy::enableKinds();
  spin<<<1, 1, 0, stream>>>(50);
  SHOW(cudaDeviceReset());
  empty<<<1, 1>>>();
  flush();
}

// Run with CUDA_INJECTION64_PATH naming the spy.
void injected() {
  std::atexit([] { reportExit("before CUDA"); });
  SHOW(cudaFree(nullptr));
  spin<<<1, 1>>>(50);
}

}  // namespace

int main(int argc, char** argv) {
  const std::map<std::string, void (*)()> scenarios = {
      {"calls", calls},
      {"graphs", graphs},
      {"graph-before-cupti", graphBeforeCupti},
      {"memory", memory},
      {"other-thread", otherThread},
      {"unfinished", unfinished},
      {"clocks", clocks},
      {"cost", cost},
      {"exit-order", exitOrder},
      {"reset", reset},
      {"injected", injected},
      {"residue", residue},
      {"sticky-error", stickyError},
      {"finalise-busy", finalise<false, true>},
      {"finalise-graph", finalise<true, false>},
      {"finalise-busy-graph", finalise<true, true>}};
  const auto chosen = scenarios.find(argc == 2 ? argv[1] : "");
  if (chosen == scenarios.end()) {
    for (const auto& scenario : scenarios) std::puts(scenario.first.c_str());
    return argc == 1 ? 0 : 2;
  }
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  chosen->second();
}
