// Captures and callbacks, with GCC and no plugin.
// RUN: rm -rf %t.out && %gxx -std=c++11 -Wall -Wextra -Wpedantic -Wshadow -Werror %s %link-runtime -o %t
// RUN: %profile AUTOPROF_NAME=n AUTOPROF_QUIET=1 %t 2>%t.err | FileCheck %s --check-prefix=OUT
// RUN: FileCheck %s --check-prefix=ERR < %t.err
// RUN: %show-trace %t.out | FileCheck %s
// RUN: %gxx -std=c++11 -Wall -Wextra -Wpedantic -Werror -DAUTOPROF_DISABLE %s -o %t.off
// RUN: %t.off | FileCheck %s --check-prefix=OFF --implicit-check-not=rank0
#include <autoprof/autoprof.hpp>
#include <cstdio>

void work(int layer) {
  AUTOPROF_SCOPE("work");
  const autoprof::Range range("layer " + std::to_string(layer));
}

void captures() {
  const autoprof::Capture outer("outer");
  work(1);
  autoprof::Capture inner("inner", {{"outputs", "folded,trace"}, {"name", "own"}});
  work(2);
  // OUT:      {{.*}}/own-inner-0/rank0.{{[0-9]+}}.pt.trace.json.gz
  // OUT-NEXT: {{.*}}/own-inner-0/rank0.{{[0-9]+}}.folded
  for (const std::string& path : inner.end()) std::puts(path.c_str());

  const autoprof::Capture disabled("disabled", {}, false);
  const autoprof::Capture refused("refused", {{"steps", "5"}});
  // ERR: steps="5" holds for the whole process, not one capture
  // OUT-NEXT: open 1 0 0
  // OFF: open 0 0 0
  std::printf("open %d %d %d\n", static_cast<bool>(outer), static_cast<bool>(disabled),
              static_cast<bool>(refused));
}

int batchSize = 0;

int main() {
  captures();

  // OUT-NEXT: ready {{.*}}/n-decode-3/
  autoprof::setTraceReady([](const std::string& path) { std::printf("ready %s\n", path.c_str()); });
  autoprof::setSchedule([](const std::string& kind, std::int64_t /*step*/) {
    return kind == "decode" && batchSize >= 8 ? autoprof::Action::Record : autoprof::Action::None;
  });
  {
    const autoprof::UncountedSteps sanityCheck;
    const autoprof::Step step("decode");
  }
  for (const int size : {1, 2, 4, 8, 16, 4, 2}) {
    batchSize = size;
    const autoprof::Step step("decode");
    const autoprof::Step reentered("decode");
    work(size);
  }
}

// CHECK:      trace n-decode-3
// CHECK:      ProfilerStep#3
// CHECK-NEXT:   work
// CHECK-NEXT:     layer 8
// CHECK-NEXT: ProfilerStep#4
// CHECK-NEXT:   work
// CHECK-NEXT:     layer 16
// CHECK-NEXT: trace n-outer-0
// CHECK:      layer 1
// CHECK:      layer 2
// CHECK-NEXT: trace own-inner-0
// CHECK-NOT:  layer 1
// CHECK:      layer 2
// CHECK-NOT:  trace
