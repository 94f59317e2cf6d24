// Times a malloc and a free. Every contender runs this one program.
//
//   heap THREADS PAIRS LIVE
//
// Each thread keeps LIVE blocks and replaces one with each pair. Prints the nanoseconds of a pair
// on the slowest thread, and the library that `malloc` comes from.

#include <dlfcn.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#include "cores.h"

namespace {

/// The number of blocks is a power of two, so an odd stride visits each, out of address order.
[[autoprof::range, gnu::noinline]] void replaceBlocks(std::vector<void*>& blocks, size_t pairs) {
  constexpr size_t kStride = 40503;
  const size_t mask = blocks.size() - 1;
  for (size_t i = 0; i < pairs; ++i) {
    void*& block = blocks[i * kStride & mask];
    std::free(block);
    block = std::malloc(64);
  }
}

[[autoprof::step]] double timePairs(int threadCount, size_t pairs, size_t live) {
  std::vector<double> nanos(threadCount);
  std::atomic<int> ready = 0;
  const auto run = [&](int index) {
    pinToAllowedCore(index);
    std::vector<void*> blocks(live);
    replaceBlocks(blocks, live);
    for (++ready; ready < threadCount;) std::this_thread::yield();
    const auto start = std::chrono::steady_clock::now();
    replaceBlocks(blocks, pairs);
    const std::chrono::duration<double, std::nano> time = std::chrono::steady_clock::now() - start;
    nanos[index] = time.count() / static_cast<double>(pairs);
    for (void* block : blocks) std::free(block);
  };

  std::vector<std::thread> threads;
  threads.reserve(threadCount);
  for (int index = 0; index < threadCount; ++index) threads.emplace_back(run, index);
  for (std::thread& thread : threads) thread.join();
  return *std::max_element(nanos.begin(), nanos.end());
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 4) fail("usage: heap THREADS PAIRS LIVE");
  const size_t live = std::stoul(argv[3]);
  if (__builtin_popcountl(live) != 1) fail("LIVE must be a power of two");
  const double nanos = timePairs(std::stoi(argv[1]), std::stoul(argv[2]), live);
  Dl_info allocator{};
  dladdr(dlsym(RTLD_DEFAULT, "malloc"), &allocator);
  std::printf("pair: %f ns from %s\n", nanos, allocator.dli_fname);
}
