// Points on interleaved spirals, one spiral a class, made ahead of time by a thread.
#pragma once

#include <pthread.h>

#include <Eigen/Core>
#include <cmath>
#include <condition_variable>
#include <mutex>
#include <queue>
#include <random>
#include <thread>
#include <utility>

constexpr int kFeatures = 2;
constexpr int kClasses = 3;

struct Batch {
  Eigen::MatrixXf points;
  Eigen::VectorXi labels;
};

[[autoprof::range]] inline Batch makeBatch(int size, std::mt19937& random) {
  constexpr float kTurn = 6.2831853f;
  std::uniform_int_distribution<int> anyClass(0, kClasses - 1);
  std::uniform_real_distribution<float> anyRadius(0.1f, 1);
  std::normal_distribution<float> noise(0, 0.2f);

  Batch batch{Eigen::MatrixXf(kFeatures, size), Eigen::VectorXi(size)};
  for (int i = 0; i < size; ++i) {
    const int label = anyClass(random);
    const float radius = anyRadius(random);
    const float angle = kTurn * (radius + static_cast<float>(label) / kClasses) + noise(random);
    batch.points(0, i) = 2 * radius * std::cos(angle);
    batch.points(1, i) = 2 * radius * std::sin(angle);
    batch.labels(i) = label;
  }
  return batch;
}

class DataLoader {
 public:
  DataLoader(int batchSize, unsigned seed) : thread_(&DataLoader::produce, this, batchSize, seed) {}

  ~DataLoader() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    changed_.notify_all();
    thread_.join();
  }

  [[autoprof::range("wait for data")]] Batch next() {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !ready_.empty(); });
    Batch batch = std::move(ready_.front());
    ready_.pop();
    changed_.notify_all();
    return batch;
  }

 private:
  static constexpr size_t kPrefetch = 2;

  void produce(int batchSize, unsigned seed) {
    pthread_setname_np(pthread_self(), "data loader");  // the name of its row in the trace
    std::mt19937 random(seed);
    for (;;) {
      Batch batch = makeBatch(batchSize, random);
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [this] { return stopping_ || ready_.size() < kPrefetch; });
      if (stopping_) return;
      ready_.push(std::move(batch));
      changed_.notify_all();
    }
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  std::queue<Batch> ready_;
  bool stopping_ = false;
  std::thread thread_;  // last, as it starts at once and uses the others
};
