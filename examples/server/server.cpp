// A server whose requests all cost the same, but for one. No schedule could know which:
//
//   AUTOPROF_TRIGGER=slow:50ms ./server           saves that request and names the cause
//   AUTOPROF_LISTEN=unix ./server 1000000 &       serves for minutes; meanwhile:
//   autoprof capture --pid $! --next 3

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <random>
#include <thread>
#include <vector>

// NOLINTBEGIN(misc-use-internal-linkage): the namespace is part of each range's name.
namespace server {

using Scores = std::vector<uint32_t>;

class Index {
 public:
  [[autoprof::range]] Scores search(uint32_t query) {
    if (++searches_ == kSearchesBeforeReload) reload();
    std::minstd_rand hash(query);
    Scores scores(kDocuments);
    std::generate(scores.begin(), scores.end(), hash);
    return scores;
  }

 private:
  static constexpr size_t kDocuments = 8192;
  static constexpr int kSearchesBeforeReload = 7001;

  // The sleep stands in for a slow disk.
  [[autoprof::range]] static void reload() {
    std::this_thread::sleep_for(std::chrono::milliseconds(800));
  }

  int searches_ = 0;
};

[[autoprof::range]] uint32_t rank(Scores& scores) {
  std::partial_sort(scores.begin(), scores.begin() + 100, scores.end());
  return scores.front();
}

[[autoprof::step("request")]] uint32_t serve(Index& index, uint32_t query) {
  Scores scores = index.search(query);
  return rank(scores);
}

}  // namespace server
// NOLINTEND(misc-use-internal-linkage)

int main(int argc, char** argv) {
  const long requests = argc > 1 ? std::strtol(argv[1], nullptr, 10) : 10'000;
  server::Index index;
  uint64_t checksum = 0;
  for (long request = 0; request < requests; ++request) {
    checksum += server::serve(index, static_cast<uint32_t>(request));
  }
  std::printf("served %ld requests, checksum %lu\n", requests, checksum);
}
