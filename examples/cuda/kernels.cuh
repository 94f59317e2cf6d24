// The perceptron's kernels. autoprof leaves device code alone, so nothing here is annotated.
#pragma once

constexpr int kThreads = 256;
constexpr int kTile = 16;

inline unsigned blocksFor(int count, int perBlock = kThreads) {
  return (count + perBlock - 1) / perBlock;
}

// A matrix in device memory, read with any strides.
struct View {
  View transposed() const { return {data, cols, rows, colStride, rowStride}; }

  // Zero outside the matrix, so that tiles may overhang it.
  __device__ float at(int row, int col) const {
    return row < rows && col < cols ? data[row * rowStride + col * colStride] : 0.0f;
  }

  const float* data;
  int rows, cols, rowStride, colStride;
};

__device__ inline int threadIndex() {
  return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x);
}

__global__ void matmul(View a, View b, float* product) {
  __shared__ float tileA[kTile][kTile];
  __shared__ float tileB[kTile][kTile];
  const int x = static_cast<int>(threadIdx.x);
  const int y = static_cast<int>(threadIdx.y);
  const int row = static_cast<int>(blockIdx.y) * kTile + y;
  const int col = static_cast<int>(blockIdx.x) * kTile + x;
  float sum = 0;
  for (int first = 0; first < a.cols; first += kTile) {
    tileA[y][x] = a.at(row, first + x);
    tileB[y][x] = b.at(first + y, col);
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += tileA[y][k] * tileB[k][x];
    __syncthreads();
  }
  if (row < a.rows && col < b.cols) product[row * b.cols + col] = sum;
}

__global__ void addBias(float* y, const float* bias, int size, int cols) {
  const int i = threadIndex();
  if (i < size) y[i] += bias[i % cols];
}

__global__ void sumRows(View m, float* sums) {
  const int col = threadIndex();
  if (col >= m.cols) return;
  float sum = 0;
  for (int row = 0; row < m.rows; ++row) sum += m.at(row, col);
  sums[col] = sum;
}

__global__ void relu(float* h, int size) {
  const int i = threadIndex();
  if (i < size && h[i] < 0) h[i] = 0;
}

__global__ void reluBackward(const float* h, float* gradient, int size) {
  const int i = threadIndex();
  if (i < size && h[i] <= 0) gradient[i] = 0;
}

// Adds the mean squared error to `loss` and writes its gradient.
__global__ void squaredError(const float* prediction, const float* target, int size,
                             float* gradient, float* loss) {
  const int i = threadIndex();
  if (i >= size) return;
  const float error = prediction[i] - target[i];
  gradient[i] = 2 * error / static_cast<float>(size);
  atomicAdd(loss, error * error / static_cast<float>(size));
}

// Gradient descent with momentum.
__global__ void descend(float* value, const float* gradient, float* velocity, int size, float rate,
                        float momentum) {
  const int i = threadIndex();
  if (i >= size) return;
  velocity[i] = momentum * velocity[i] + gradient[i];
  value[i] -= rate * velocity[i];
}
