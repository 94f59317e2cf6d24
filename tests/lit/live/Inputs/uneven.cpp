// uneven STEPS USUAL_US [SLOW_STEP...] takes steps, of which the named ones stall for 600 ms. It
// prints its resident KiB after a tenth of them and at the end.
#include <autoprof/autoprof.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <thread>

static volatile long usualMicroseconds;

[[autoprof::range]] static void compute() {
  if (usualMicroseconds > 0) usleep(usualMicroseconds);
}

[[autoprof::range]] static void fetch(bool stalls) {
  if (stalls) usleep(600'000);
}

[[autoprof::step("train")]] static void train(bool stalls) {
  compute();
  fetch(stalls);
}

[[autoprof::step("epoch")]] static void epoch(bool stalls) {
  for (int step = 0; step < 10; ++step) train(stalls && step % 5 == 0);
}

[[autoprof::range]] static void runOut() {
  autoprof_pool_out_of_memory(0, 4096);
  _exit(0);
}

static void printResident() {
  FILE* sizes = std::fopen("/proc/self/statm", "r");
  char text[64] = {};
  if (!sizes || !std::fgets(text, sizeof text, sizes)) std::abort();
  std::fclose(sizes);
  const std::string fields = text;
  std::printf("%ld\n", std::stol(fields.substr(fields.find(' '))) * sysconf(_SC_PAGESIZE) / 1024);
}

int main(int argc, char** argv) {
  const long steps = std::stol(argv[1]);
  usualMicroseconds = std::stol(argv[2]);
  const std::set<std::string> words(argv + 3, argv + argc);
  if (words.count("fork") && fork() != 0) return wait(nullptr) < 0;
  for (size_t i = 0; i < 3 * words.count("pollers"); ++i) {
    std::thread([] {
      while (usualMicroseconds > 0) compute();
    }).detach();
  }
  for (long step = 0; step < steps; ++step) {
    (words.count("epochs") ? epoch : train)(words.count(std::to_string(step)));
    if (step == steps / 10) printResident();
  }
  if (words.count("oom")) runOut();
  printResident();
}
