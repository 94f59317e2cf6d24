// A server loop with a slow leak, hidden behind far larger allocations that do come back.
//
//   clang++ -O2 -fplugin=libautoprof.so leak.cpp -o leak
//   LD_PRELOAD=libautoprof_heap.so AUTOPROF_ACTIVITIES=cpu,heap AUTOPROF_STEPS=20:30 ./leak

#include <algorithm>
#include <cstdio>
#include <deque>
#include <map>
#include <string>
#include <vector>

// NOLINTBEGIN(misc-use-internal-linkage): the namespace is part of each range's name.
namespace server {

using Scores = std::vector<float>;

class Model {
 public:
  [[autoprof::range]] Model() : weights_(1'000'000, 0.5F) {}

  [[autoprof::range]] Scores score(int request) const {
    Scores scores(weights_.size() / 4);
    for (size_t i = 0; i < scores.size(); ++i) {
      scores[i] = weights_[i] * static_cast<float>((i + request) % 7);
    }
    return scores;
  }

 private:
  std::vector<float> weights_;
};

/// Holds much, but stops growing.
class RecentResults {
 public:
  [[autoprof::range]] void keep(const Scores& scores) {
    results_.push_back(scores);
    if (results_.size() > 4) results_.pop_front();
  }

 private:
  std::deque<Scores> results_;
};

/// The leak: each request has its own name, so no entry is ever used again or removed.
class Metrics {
 public:
  [[autoprof::range]] void observe(int request, const Scores& scores) {
    Scores& samples = samplesByName_["latency/request-" + std::to_string(request)];
    samples.assign(scores.begin(), scores.begin() + 64);
  }

 private:
  std::map<std::string, Scores> samplesByName_;
};

class Server {
 public:
  [[autoprof::step("request")]] float serve(int request) {
    const Scores scores = model_.score(request);
    recent_.keep(scores);
    metrics_.observe(request, scores);
    return *std::max_element(scores.begin(), scores.end());
  }

 private:
  Model model_;
  RecentResults recent_;
  Metrics metrics_;
};

}  // namespace server
// NOLINTEND(misc-use-internal-linkage)

int main() {
  server::Server server;
  float total = 0;
  for (int request = 0; request < 100; ++request) total += server.serve(request);
  std::printf("served 100 requests, with a total score of %.0f\n", total);
}
