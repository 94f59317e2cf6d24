// What the probe's scenarios share.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <vector>

#include "../kernels.cuh"
#include "spy.h"

constexpr size_t kBytes = 1 << 20;
char* device;
char* pinned;
char pageable[2 * kBytes];
cudaStream_t stream;
cudaStream_t other;

template <typename Action>
double millisecondsOf(Action action) {
  const auto start = std::chrono::steady_clock::now();
  action();
  return std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start)
      .count();
}

#define TIME(...) \
  std::printf("%s took %.3f ms\n", #__VA_ARGS__, millisecondsOf([&] { __VA_ARGS__; }))

void setUp() {
  cudaMalloc(&device, 16 * kBytes);
  cudaMallocHost(&pinned, kBytes);
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking);
  empty<<<1, 1, 0, stream>>>();
  spin<<<1, 1, 0, stream>>>(0);
  cudaDeviceSynchronize();
}

void flush() {
  cudaDeviceSynchronize();
  SHOW(cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED));
}

cudaGraph_t captureMixedGraph() {
  cudaGraph_t graph = nullptr;
  SHOW(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  empty<<<1, 1, 0, stream>>>();
  cudaMemsetAsync(device, 0, kBytes, stream);
  cudaMemcpyAsync(device + kBytes, device, kBytes, cudaMemcpyDeviceToDevice, stream);
  cudaMemcpyAsync(pinned, device, kBytes, cudaMemcpyDeviceToHost, stream);
  spin<<<1, 1, 0, stream>>>(0);
  SHOW(cudaStreamEndCapture(stream, &graph));
  return graph;
}

template <typename Batch>
double medianOf(Batch batch) {
  std::vector<double> times(101);
  for (double& time : times) {
    time = millisecondsOf([&] {
      batch();
      cudaStreamSynchronize(stream);
    });
  }
  std::sort(times.begin(), times.end());
  return times[times.size() / 2];
}

double microsecondsPerLaunch() {
  return medianOf([] {
    for (int i = 0; i < 1000; ++i) empty<<<1, 1, 0, stream>>>();
  });
}
