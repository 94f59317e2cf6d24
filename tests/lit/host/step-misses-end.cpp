// A step of the API that misses its end does not keep the window open, and later steps count.
// Steps that are handed to another thread last until that thread ends them.
// RUN: %enter && %clangxx -O1 -pthread %plugin %link-runtime %s -o program
// RUN: for way in throws thread-exits jumps hands-over interprets; do \
// RUN:   %profile AUTOPROF_STEPS=5:8 ./program $way && %show-trace out >tree \
// RUN:   && grep -o 'ProfilerStep#[0-9]*' tree | sort -u | FileCheck %s --match-full-lines \
// RUN:   && not grep after tree || { echo $way; exit 1; }; done
// CHECK-NOT:  {{.+}}
// CHECK:      ProfilerStep#5
// CHECK-NEXT: ProfilerStep#6
// CHECK-NEXT: ProfilerStep#7
// CHECK-NOT:  {{.+}}
#include <pthread.h>

#include <autoprof/autoprof.hpp>
#include <string_view>
#include <thread>

namespace {

constexpr int kSteps = 20;
constexpr int kFailingStep = 6;

[[autoprof::range]] void after() {}

[[autoprof::range]] void throwOnce(int number) {
  const autoprof_token step = autoprof_step_begin("step");
  if (number == kFailingStep) throw number;
  autoprof_step_end(step);
}

void exitThreadOnce(int number) {
  const autoprof_token step = autoprof_step_begin("step");
  if (number == kFailingStep) pthread_exit(nullptr);
  autoprof_step_end(step);
}

/// To the runtime, this looks like a longjmp to a setjmp that the plugin did not compile.
[[gnu::noinline]] void skipEndOnce(int number) {
  const autoprof_token step = autoprof_step_begin("step");
  if (number != kFailingStep) autoprof_step_end(step);
}

/// The inner step is a part of the outer, also once the kind is known to change threads.
void handOver() {
  const autoprof_token step = autoprof_step_begin("step");
  autoprof_step_end(autoprof_step_begin("step"));
  std::thread(autoprof_step_end, step).join();
}

/// An interpreter makes nested calls from one place, and at one depth of the native stack.
void interpret() {
  autoprof_token steps[2];
  for (volatile int depth = 0; depth < 2; depth = depth + 1) {
    steps[depth] = autoprof_step_begin("step");
  }
  autoprof_step_end(steps[1]);
  autoprof_step_end(steps[0]);
}

}  // namespace

int main(int /*count*/, char** words) try {
  const std::string_view way = words[1];
  for (volatile int number = 0; number < kSteps; number = number + 1) {
    if (way == "throws") {
      try {
        throwOnce(number);
      } catch (int) {
        continue;
      }
    }
    if (way == "thread-exits") std::thread(exitThreadOnce, int{number}).join();
    if (way == "jumps") skipEndOnce(number);
    if (way == "hands-over") handOver();
    if (way == "interprets") interpret();
  }
  after();
  return autoprof_get_step_counter("step") != kSteps;
} catch (...) {
  return 2;
}
