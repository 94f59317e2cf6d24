// Trains a small classifier. The attributes are all that autoprof needs: no header, no link flag.
//
//   clang++ -std=c++17 -O2 -fplugin=libautoprof.so -I/usr/include/eigen3 train.cpp -o train
//   AUTOPROF_STEPS=train=5:8 ./train
//   AUTOPROF_STEPS=validate=0:2 AUTOPROF_SHAPES=1 ./train

#include <cmath>
#include <cstdio>

#include "data.h"
#include "network.h"

constexpr int kEpochs = 6;
constexpr int kTrainSteps = 50;
constexpr int kValidateSteps = 4;
constexpr int kBatchSize = 256;
constexpr int kHidden = 128;
constexpr float kLearningRate = 0.1f;

struct Loss {
  float value;
  Matrix gradient;
};

[[autoprof::range]] Loss crossEntropy(const Matrix& logits, const Eigen::VectorXi& labels) {
  const auto samples = static_cast<float>(labels.size());
  Matrix odds = (logits.rowwise() - logits.colwise().maxCoeff()).array().exp();
  float sum = 0;
  for (Eigen::Index i = 0; i < labels.size(); ++i) {
    odds.col(i) /= odds.col(i).sum();
    sum -= std::log(odds(labels(i), i));
    odds(labels(i), i) -= 1;
  }
  return {sum / samples, odds / samples};
}

// Returns the loss.
[[autoprof::step("train")]] float trainStep(Network& network, DataLoader& loader) {
  const Batch batch = loader.next();
  const Loss loss = crossEntropy(network.forward(batch.points), batch.labels);
  network.backward(loss.gradient);
  network.update(kLearningRate);
  return loss.value;
}

// Returns the share of right answers.
[[autoprof::step("validate")]] float validateStep(Network& network, DataLoader& loader) {
  const Batch batch = loader.next();
  const Matrix logits = network.forward(batch.points);
  float right = 0;
  for (Eigen::Index i = 0; i < logits.cols(); ++i) {
    int guess = 0;
    logits.col(i).maxCoeff(&guess);
    if (guess == batch.labels(i)) ++right;
  }
  return right / static_cast<float>(logits.cols());
}

int main() {
  Network network(kFeatures, kHidden, kClasses, /*seed=*/1);
  DataLoader loader(kBatchSize, /*seed=*/2);
  for (int epoch = 1; epoch <= kEpochs; ++epoch) {
    float loss = 0;
    for (int step = 0; step < kTrainSteps; ++step) loss += trainStep(network, loader);
    float accuracy = 0;
    for (int step = 0; step < kValidateSteps; ++step) accuracy += validateStep(network, loader);
    std::printf("epoch %d: loss %.3f, accuracy %.1f%%\n", epoch, loss / kTrainSteps,
                100 * accuracy / kValidateSteps);
    std::fflush(stdout);
  }
}
