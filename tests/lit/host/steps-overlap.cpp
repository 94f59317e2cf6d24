// A loop may hand its steps to a pool faster than they end. Each counts, however the program is
// optimised, and a step inside another of its kind still counts once.
// RUN: %enter && for level in 0 2; do %clangxx -O$level -pthread %plugin %link-runtime %s -o program \
// RUN:   && %profile AUTOPROF_STEPS=request=5:8 ./program \
// RUN:   && %show-trace out | grep -o 'ProfilerStep.*' | sort | FileCheck %s --match-full-lines || exit 1; done
// CHECK-NOT:  {{.+}}
// CHECK:      ProfilerStep#5
// CHECK-NEXT: ProfilerStep#6
// CHECK-NEXT: ProfilerStep#7
// CHECK-NOT:  {{.+}}
#include <autoprof/autoprof.hpp>
#include <memory>
#include <thread>
#include <vector>

int main() {
  for (int i = 0; i < 3; ++i) {
    const autoprof::Step outer("nested");
    const autoprof::Step inner("nested");
  }

  std::vector<std::unique_ptr<autoprof::Step>> requests;
  for (volatile int i = 0; i < 200; i = i + 1) {
    requests.push_back(std::make_unique<autoprof::Step>("request"));
  }
  std::thread([&] {
    for (auto& request : requests) request.reset();
  }).join();
  return autoprof_get_step_counter("request") != 200 || autoprof_get_step_counter("nested") != 3;
}
