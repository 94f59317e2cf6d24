// Forks land at any point of other threads' recording and of the writer's work. No child hangs,
// whether it leaves at once or records first, and the parent loses nothing.
// NO-SANITIZERS: their allocators are not safe in the child of a fork among running threads
// REQUIRES: thorough
// RUN: %build %s && %profile AUTOPROF_QUIET=1 AUTOPROF_NAME=n AUTOPROF_SCHEDULE=active=5 timeout 300 %t
// RUN: %show-trace %t.out/*/n-step-* --depth 1 | grep ProfilerStep | count 40
// RUN: %show-trace %t.out/*/child*-* | grep inChild | count 20
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <autoprof/autoprof.hpp>
#include <cstdlib>
#include <string>
#include <thread>

std::atomic<bool> isDone;

[[autoprof::range]] void inChild() {}

void churn() {
  for (int i = 0; !isDone; ++i) {
    std::thread([i] {
      autoprof_range_push(std::to_string(i).c_str());
      autoprof_set_metadata("round", "any");
      autoprof_range_pop();
    }).join();
  }
}

[[autoprof::step]] void step(int number) {
  if (fork() == 0) {
    if (number % 2 == 0) {
      const std::string name = "child" + std::to_string(number);
      const autoprof_option option{"name", name.c_str()};
      autoprof_capture* capture = autoprof_capture_begin("capture", &option, 1);
      inChild();
      autoprof_capture_end(capture);
    }
    std::exit(0);
  }
  int status = -1;
  if (wait(&status) < 0 || status != 0) std::abort();
}

int main() {
  std::thread first(churn);
  std::thread second(churn);
  for (int i = 0; i < 40; ++i) step(i);
  isDone = true;
  first.join();
  second.join();
}
