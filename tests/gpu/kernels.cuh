// Kernels whose duration is known.
#pragma once

#include <cstdint>

__device__ inline uint64_t nanoseconds() {
  uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void empty() {}

__global__ void spin(uint64_t milliseconds) {
  const uint64_t start = nanoseconds();
  while (nanoseconds() - start < milliseconds * 1000000) continue;
}

__global__ void crash() {
  __trap();
}
