#include <cuda_runtime.h>

// NOLINTBEGIN(misc-use-internal-linkage): as in a file of a larger program.
__device__ int counter;
#ifdef __NVCC__
__managed__ int managed;  // Clang has no managed variables for CUDA.
#endif

__host__ __device__ int twice(int x) {
  return 2 * x;
}

template <int kScale>
__global__ void scale(int* x) {
  *x = twice(counter * kScale);
}

void train(int* x) {
  const int blocks = twice(1);
  scale<3><<<blocks, 64>>>(x);
  cudaDeviceSynchronize();
}

// NOLINTEND(misc-use-internal-linkage)

int main() {
  int* x = nullptr;
  cudaMalloc(&x, sizeof *x);
  for (int step = 0; step < 3; ++step) train(x);
  return cudaGetLastError();
}
