// Owners of the CUDA resources that the training loop uses.
#pragma once

#include <cuda_runtime.h>

#include <cstdio>
#include <cstdlib>
#include <memory>

#include "kernels.cuh"

#define CHECK(call) check((call), #call)

inline void check(cudaError_t error, const char* call) {
  if (error == cudaSuccess) return;
  std::fprintf(stderr, "train: %s failed: %s\n", call, cudaGetErrorString(error));
  std::exit(1);
}

template <typename T, auto destroy>
struct Destroy {
  void operator()(T* resource) const { destroy(resource); }
};

template <typename T, auto destroy>
using Owner = std::unique_ptr<T, Destroy<T, destroy>>;

// Row-major, on the device, and zero at first. autoprof records rows() and cols() as its shape.
class Matrix {
 public:
  Matrix(int rows, int cols) : rows_(rows), cols_(cols) {
    float* data = nullptr;
    CHECK(cudaMalloc(&data, bytes()));
    data_.reset(data);
    CHECK(cudaMemset(data, 0, bytes()));
  }

  int rows() const { return rows_; }
  int cols() const { return cols_; }
  int size() const { return rows_ * cols_; }
  size_t bytes() const { return sizeof(float) * size(); }
  float* data() const { return data_.get(); }
  View view() const { return {data(), rows_, cols_, cols_, 1}; }

 private:
  int rows_, cols_;
  Owner<float, cudaFree> data_;
};

class PinnedFloats {
 public:
  explicit PinnedFloats(int size) {
    float* data = nullptr;
    CHECK(cudaMallocHost(&data, sizeof(float) * size));
    data_.reset(data);
  }

  float* data() const { return data_.get(); }

 private:
  Owner<float, cudaFreeHost> data_;
};

class Stream {
 public:
  Stream() {
    cudaStream_t stream = nullptr;
    CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
  }

  operator cudaStream_t() const { return stream_.get(); }

 private:
  Owner<CUstream_st, cudaStreamDestroy> stream_;
};

class Event {
 public:
  Event() {
    cudaEvent_t event = nullptr;
    CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
    event_.reset(event);
  }

  operator cudaEvent_t() const { return event_.get(); }

 private:
  Owner<CUevent_st, cudaEventDestroy> event_;
};

class Graph {
 public:
  // Ends the stream's capture and makes what it captured ready to launch.
  void endCapture(cudaStream_t stream) {
    cudaGraph_t graph = nullptr;
    CHECK(cudaStreamEndCapture(stream, &graph));
    const Owner<CUgraph_st, cudaGraphDestroy> captured(graph);
    cudaGraphExec_t executable = nullptr;
    CHECK(cudaGraphInstantiate(&executable, graph, 0));
    executable_.reset(executable);
  }

  operator cudaGraphExec_t() const { return executable_.get(); }

 private:
  Owner<CUgraphExec_st, cudaGraphExecDestroy> executable_;
};
