// Fits a two-layer perceptron to a smooth function. One stream uploads the next batch while the
// other trains on the current one, and the optimizer is a CUDA graph that is captured once.
//
// Build it with either compiler, where autoprof is installed in P, and record three steps:
//
//   flags="-std=c++17 -O2 -I P/include train.cu -o train"
//   nvcc $flags -ccbin clang++ -Xcompiler -fplugin=P/lib/libautoprof.so
//   clang++ $flags -fplugin=P/lib/libautoprof.so -L/usr/local/cuda/lib64 -lcudart
//   AUTOPROF_STEPS=5:8 ./train

#include <autoprof/attributes.h>
#include <cuda_runtime.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <vector>

#include "kernels.cuh"
#include "resources.cuh"

constexpr int kBatch = 1024;
constexpr int kInputs = 16;
constexpr int kHidden = 256;
constexpr float kLearningRate = 0.02f;
constexpr float kMomentum = 0.9f;

// NOLINTBEGIN(misc-use-internal-linkage): an unnamed namespace would show in the ranges' names.
struct Parameter {
  Parameter(int rows, int cols) : value(rows, cols), gradient(rows, cols), velocity(rows, cols) {}

  Matrix value, gradient, velocity;
};

class Linear {
 public:
  Linear(const char* name, int inputs, int outputs, std::mt19937& random)
      : name_(name), weight_(inputs, outputs), bias_(1, outputs) {
    std::normal_distribution<float> normal(0, 1 / std::sqrt(static_cast<float>(inputs)));
    std::vector<float> initial(weight_.value.size());
    for (float& value : initial) value = normal(random);
    CHECK(cudaMemcpy(weight_.value.data(), initial.data(), weight_.value.bytes(),
                     cudaMemcpyHostToDevice));
  }

  // Labels this object's ranges, as in `Linear::forward[hidden]`.
  const char* name() const { return name_; }
  std::array<Parameter*, 2> parameters() { return {&weight_, &bias_}; }

  AUTOPROF_RANGE void forward(const Matrix& x, Matrix& y, cudaStream_t stream) const {
    multiply(x.view(), weight_.value.view(), y, stream);
    addBias<<<blocksFor(y.size()), kThreads, 0, stream>>>(y.data(), bias_.value.data(), y.size(),
                                                          y.cols());
  }

  AUTOPROF_RANGE void backward(const Matrix& x, const Matrix& dy, Matrix* dx, cudaStream_t stream) {
    multiply(x.view().transposed(), dy.view(), weight_.gradient, stream);
    sumRows<<<blocksFor(dy.cols()), kThreads, 0, stream>>>(dy.view(), bias_.gradient.data());
    if (dx) multiply(dy.view(), weight_.value.view().transposed(), *dx, stream);
  }

 private:
  static void multiply(View a, View b, Matrix& product, cudaStream_t stream) {
    const dim3 grid(blocksFor(b.cols, kTile), blocksFor(a.rows, kTile));
    matmul<<<grid, dim3(kTile, kTile), 0, stream>>>(a, b, product.data());
  }

  const char* name_;
  Parameter weight_, bias_;
};

struct Batch {
  Matrix x{kBatch, kInputs}, y{kBatch, 1};
  PinnedFloats hostX{x.size()}, hostY{y.size()};
  Event uploaded;
};

class Trainer {
 public:
  Trainer() {
    // The matrices were filled on the default stream, which the two streams do not wait for.
    CHECK(cudaDeviceSynchronize());
    CHECK(cudaStreamBeginCapture(compute_, cudaStreamCaptureModeGlobal));
    update();
    optimizer_.endCapture(compute_);
    load(batches_[0]);
  }

  // Returns the batch's mean squared error.
  AUTOPROF_STEP_NAMED("train") float step(int index) {
    const Batch& batch = batches_[index % 2];
    CHECK(cudaStreamWaitEvent(compute_, batch.uploaded));
    forward(batch);
    backward(batch);
    optimize();
    load(batches_[(index + 1) % 2]);
    return readLoss();
  }

 private:
  AUTOPROF_RANGE_NAMED("load") void load(Batch& batch) {
    std::uniform_real_distribution<float> uniform(-1, 1);
    for (int row = 0; row < kBatch; ++row) {
      float* x = batch.hostX.data() + static_cast<size_t>(row) * kInputs;
      for (int col = 0; col < kInputs; ++col) x[col] = uniform(random_);
      batch.hostY.data()[row] = std::sin(2 * x[0]) + std::abs(x[1] + x[2]) - x[3];
    }
    CHECK(cudaMemcpyAsync(batch.x.data(), batch.hostX.data(), batch.x.bytes(),
                          cudaMemcpyHostToDevice, upload_));
    CHECK(cudaMemcpyAsync(batch.y.data(), batch.hostY.data(), batch.y.bytes(),
                          cudaMemcpyHostToDevice, upload_));
    CHECK(cudaEventRecord(batch.uploaded, upload_));
  }

  AUTOPROF_RANGE_NAMED("forward") void forward(const Batch& batch) {
    hidden_.forward(batch.x, h_, compute_);
    relu<<<blocksFor(h_.size()), kThreads, 0, compute_>>>(h_.data(), h_.size());
    output_.forward(h_, prediction_, compute_);
    CHECK(cudaMemsetAsync(loss_.data(), 0, loss_.bytes(), compute_));
    squaredError<<<blocksFor(kBatch), kThreads, 0, compute_>>>(
        prediction_.data(), batch.y.data(), kBatch, dPrediction_.data(), loss_.data());
  }

  AUTOPROF_RANGE_NAMED("backward") void backward(const Batch& batch) {
    output_.backward(h_, dPrediction_, &dH_, compute_);
    reluBackward<<<blocksFor(h_.size()), kThreads, 0, compute_>>>(h_.data(), dH_.data(), h_.size());
    hidden_.backward(batch.x, dH_, nullptr, compute_);
  }

  // Runs once, under capture. The replayed kernels name this range as "captured in".
  AUTOPROF_RANGE_NAMED("update") void update() {
    for (Linear* layer : {&hidden_, &output_}) {
      for (Parameter* p : layer->parameters()) {
        descend<<<blocksFor(p->value.size()), kThreads, 0, compute_>>>(
            p->value.data(), p->gradient.data(), p->velocity.data(), p->value.size(), kLearningRate,
            kMomentum);
      }
    }
  }

  AUTOPROF_RANGE_NAMED("optimize") void optimize() { CHECK(cudaGraphLaunch(optimizer_, compute_)); }

  AUTOPROF_RANGE_NAMED("read loss") float readLoss() {
    CHECK(cudaMemcpyAsync(hostLoss_.data(), loss_.data(), loss_.bytes(), cudaMemcpyDeviceToHost,
                          compute_));
    CHECK(cudaStreamSynchronize(compute_));
    CHECK(cudaGetLastError());
    return *hostLoss_.data();
  }

  std::mt19937 random_{1};  // NOLINT(bugprone-random-generator-seed): runs repeat
  Stream compute_, upload_;
  Graph optimizer_;
  Linear hidden_{"hidden", kInputs, kHidden, random_}, output_{"output", kHidden, 1, random_};
  std::array<Batch, 2> batches_;
  Matrix h_{kBatch, kHidden}, dH_{kBatch, kHidden};
  Matrix prediction_{kBatch, 1}, dPrediction_{kBatch, 1};
  Matrix loss_{1, 1};
  PinnedFloats hostLoss_{1};
};
// NOLINTEND(misc-use-internal-linkage)

int main(int argc, char** argv) {
  const long steps = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 200;
  if (steps < 1) {
    std::fprintf(stderr, "train: \"%s\" is not a number of steps: give one above 0\n", argv[1]);
    return 2;
  }
  Trainer trainer;
  for (int step = 0; step < steps; ++step) {
    const float loss = trainer.step(step);
    if (step % 20 == 0 || step == steps - 1) std::printf("step %d: loss %.4f\n", step, loss);
  }
}
