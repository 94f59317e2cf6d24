// Step 1 makes every kind of allocation, each of a size of its own.
#include <malloc.h>
#include <semaphore.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <new>
#include <thread>

void* weights;
void* kept[3];
void* handedOver;
sem_t given, taken;

[[autoprof::range]] void load() {
  weights = malloc(100000);
}

[[autoprof::range]] void family() {
  void* blocks[6] = {malloc(101), calloc(2, 51), aligned_alloc(64, 128), memalign(256, 104),
                     valloc(105)};
  if (posix_memalign(&blocks[5], 32, 106) != 0) abort();
  for (void* block : blocks) free(block);
  free(nullptr);
}

[[autoprof::range]] void operators() {
  constexpr std::align_val_t kAlignment{64};
  operator delete(operator new(201));
  operator delete[](operator new[](202));
  operator delete(operator new(203, std::nothrow), std::nothrow);
  operator delete(operator new(256, kAlignment), kAlignment);
  operator delete[](operator new[](320, kAlignment, std::nothrow), kAlignment);
}

[[autoprof::range]] void grow() {
  kept[0] = realloc(nullptr, 301);
  kept[0] = realloc(kept[0], 302);
  kept[0] = reallocarray(kept[0], 1000, 3);
}

[[autoprof::range]] void reuse() {
  free(malloc(401));
  kept[1] = malloc(402);
}

[[autoprof::range]] void spike() {
  free(malloc(50000));
}

[[autoprof::range]] void handOver() {
  handedOver = malloc(501);
  sem_post(&given);
  sem_wait(&taken);
}

[[autoprof::step]] void step(int number) {
  if (number != 1) return;
  family();
  operators();
  grow();
  reuse();
  spike();
  handOver();
  free(weights);
}

int main() {
  sem_init(&given, 0, 0);
  sem_init(&taken, 0, 0);
  std::thread other([] {
    pthread_setname_np(pthread_self(), "other");
    sem_post(&taken);
    sem_wait(&given);
    free(handedOver);
    sem_post(&taken);
    sem_wait(&given);
  });
  sem_wait(&taken);
  load();
  errno = EDOM;
  for (int i = 0; i < 3; ++i) step(i);
  const bool errnoIsKept = errno == EDOM;
  sem_post(&given);
  other.join();
  std::printf("errno kept %d\n", errnoIsKept);
}
