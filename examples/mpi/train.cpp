// Data-parallel training of a linear classifier. Each rank draws its own batches, and all ranks add
// their gradients up. Name a rank to give it a slow disk, and see `autoprof report` find it.
//
//   OMPI_CXX=clang++ mpicxx -std=c++17 -O2 -fplugin=libautoprof.so train.cpp -o mpi
//   mpirun -n 4 autoprof run --steps 10:40 -- ./mpi --slow-rank 2
//   autoprof report

#include <mpi.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <map>
#include <numeric>
#include <random>
#include <string_view>
#include <thread>
#include <vector>

constexpr size_t kBatchSize = 256;
constexpr size_t kFeatures = 256;
constexpr float kLearningRate = 2;

struct Settings {
  long steps = 50;
  long slowRank = -1;
  long slowMs = 50;
};

using Vector = std::vector<float>;

struct Batch {
  std::vector<Vector> samples;
  Vector labels;
};

// A sample's label says which half of its features has the larger sum.
[[autoprof::range]] Batch readBatch(std::mt19937& random, long delayMs) {
  std::this_thread::sleep_for(std::chrono::milliseconds(delayMs));
  std::uniform_real_distribution<float> anyValue(-1, 1);
  Batch batch{std::vector<Vector>(kBatchSize, Vector(kFeatures)), {}};
  for (Vector& sample : batch.samples) {
    std::generate(sample.begin(), sample.end(), [&] { return anyValue(random); });
    const auto middle = sample.begin() + kFeatures / 2;
    const bool isFirst =
        std::accumulate(sample.begin(), middle, 0.0f) > std::accumulate(middle, sample.end(), 0.0f);
    batch.labels.push_back(isFirst ? 1 : 0);
  }
  return batch;
}

[[autoprof::range]] Vector forward(const Vector& weights, const Batch& batch) {
  Vector odds;
  odds.reserve(kBatchSize);
  for (const Vector& sample : batch.samples) {
    const float score = std::inner_product(sample.begin(), sample.end(), weights.begin(), 0.0f);
    odds.push_back(1 / (1 + std::exp(-score)));
  }
  return odds;
}

[[autoprof::range]] Vector backward(const Vector& odds, const Batch& batch) {
  Vector gradient(kFeatures);
  for (size_t i = 0; i < kBatchSize; ++i) {
    const float error = (odds[i] - batch.labels[i]) / kBatchSize;
    for (size_t j = 0; j < kFeatures; ++j) gradient[j] += error * batch.samples[i][j];
  }
  return gradient;
}

// The ranks wait here for the slowest.
[[autoprof::range]] void averageGradients(Vector& gradient, int ranks) {
  MPI_Allreduce(MPI_IN_PLACE, gradient.data(), static_cast<int>(gradient.size()), MPI_FLOAT,
                MPI_SUM, MPI_COMM_WORLD);
  for (float& part : gradient) part /= static_cast<float>(ranks);
}

// Returns the share of right answers.
[[autoprof::step("train")]] double trainStep(Vector& weights, std::mt19937& random, int ranks,
                                             long delayMs) {
  const Batch batch = readBatch(random, delayMs);
  const Vector odds = forward(weights, batch);
  Vector gradient = backward(odds, batch);
  averageGradients(gradient, ranks);
  for (size_t j = 0; j < kFeatures; ++j) weights[j] -= kLearningRate * gradient[j];

  double right = 0;
  for (size_t i = 0; i < kBatchSize; ++i) right += std::round(odds[i]) == batch.labels[i];
  return right / kBatchSize;
}

bool readFlags(int argc, char** argv, Settings& settings) {
  const std::map<std::string_view, long*> flags{{"--steps", &settings.steps},
                                                {"--slow-rank", &settings.slowRank},
                                                {"--slow-ms", &settings.slowMs}};
  for (int i = 1; i < argc; i += 2) {
    if (i + 1 == argc || !flags.count(argv[i])) return false;
    char* end = nullptr;
    *flags.at(argv[i]) = std::strtol(argv[i + 1], &end, 10);
    if (end == argv[i + 1] || *end != '\0') return false;
  }
  return true;
}

int main(int argc, char** argv) {
  Settings settings;
  if (!readFlags(argc, argv, settings)) {
    std::fprintf(stderr, "usage: %s [--steps N] [--slow-rank N] [--slow-ms N]\n", argv[0]);
    return 2;
  }
  MPI_Init(&argc, &argv);
  int rank = 0;
  int ranks = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const long delayMs = rank == settings.slowRank ? settings.slowMs : 0;

  Vector weights(kFeatures);
  std::mt19937 random(rank);
  double accuracy = 0;
  for (long step = 0; step < settings.steps; ++step)
    accuracy = trainStep(weights, random, ranks, delayMs);
  if (rank == 0) std::printf("%d ranks: accuracy %.1f%%\n", ranks, 100 * accuracy);
  MPI_Finalize();
}
